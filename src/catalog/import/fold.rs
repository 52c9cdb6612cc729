//! Folds the rows of each product into one, with its variants.
//! Every row that is left out is counted, with its line and the reason.

use anyhow::ensure;
use foldhash::HashSet;
use indexmap::IndexMap;

use super::{
    Options,
    platforms::NO_PRODUCT,
    pricer::{NO_PRICE, Pricer},
    record::{Record, Role},
    report::{DUPLICATE, Report},
    values,
};
use crate::domain::{
    digest, markup,
    product::{Attributes, Product, Variant},
};

const HIDDEN: &str = "draft or hidden";
const MAX_VARIANTS: usize = 2048;

pub(super) struct Folder {
    pub report: Report,
    /// Rows left out for a fault, not by the shop's choice.
    pub faulty_rows: u64,
    /// Products of the last slice whose rows could not be read.
    pub unreadable: HashSet<String>,
    /// Those that the shop has hidden, which must leave the catalog.
    pub hidden: Vec<String>,
    pub pricer: Pricer,
    files: Vec<String>,
    same_titles: u64,
}

impl Folder {
    pub fn new(options: &Options) -> Self {
        let (report, unreadable, hidden, files) = Default::default();
        Self { report, faulty_rows: 0, unreadable, hidden, pricer: Pricer::new(options), files, same_titles: 0 }
    }

    pub fn begin_file(&mut self, name: &str) -> usize {
        self.pricer.begin_file();
        self.files.push(name.into());
        self.files.len() - 1
    }

    pub fn skip(&mut self, file: usize, line: u64, reason: &str) {
        self.faulty_rows += u64::from(![HIDDEN, DUPLICATE, NO_PRODUCT].contains(&reason));
        self.report.leave_out(&self.files[file], line, reason);
    }

    /// The products of one slice, each with its first line.
    pub fn fold(&mut self, shop: &str, records: Vec<(u64, Record)>) -> anyhow::Result<Vec<(Product, u64)>> {
        let mut products = Vec::new();
        for rows in records.chunk_by(|a, b| a.0 == b.0) {
            let (id, rows): (_, Vec<&Record>) =
                (&format!("{:016x}", rows[0].0), rows.iter().map(|(_, record)| record).collect());
            let faulty = self.faulty_rows - self.report.skipped.get(NO_PRICE).unwrap_or(&0);
            let product = match rows.iter().rposition(|row| row.exported.is_some()) {
                Some(last) => self.restore(id, shop, &rows, last)?,
                None => self.assemble(id, shop, &rows),
            };
            if product.is_none() && self.faulty_rows - self.report.skipped.get(NO_PRICE).unwrap_or(&0) > faulty {
                self.unreadable.insert(id.clone());
            }
            products.extend(product.map(|product| (product, rows[0].line)));
        }
        Ok(products)
    }

    fn assemble(&mut self, id: &str, shop: &str, rows: &[&Record]) -> Option<Product> {
        // Of whole products the last wins; a product in several rows is described by its first.
        let is_family = rows.iter().any(|row| {
            row.role != Role::Whole || (row.sku != rows[0].sku && row.sku.is_some() && rows[0].sku.is_some())
        });
        let mut describing: Vec<&Record> = rows.iter().copied().filter(|row| row.role != Role::Child).collect();
        if !is_family {
            describing.drain(..describing.len() - 1);
        }
        let main = describing.iter().copied().find(|row| row.title.is_some());
        let Some(main) =
            main.filter(|main| !main.is_hidden || describing.iter().any(|row| row.title.is_some() && !row.is_hidden))
        else {
            let reason = if main.is_some() {
                HIDDEN
            } else if describing.is_empty() {
                "a variation whose parent is missing"
            } else {
                "no title"
            };
            rows.iter().for_each(|row| self.skip(row.file, row.line, reason));
            self.hidden.extend((reason == HIDDEN).then(|| id.into()));
            return None;
        };
        let title = shared_title(&describing).unwrap_or_else(|| main.title.clone().unwrap_or_default());
        let mut variants: IndexMap<String, (Variant, bool, &Record)> = IndexMap::new();
        for row in rows {
            let is_filler = is_family
                && row.prices.iter().all(Option::is_none)
                && (row.role != Role::Child && row.options.is_empty());
            match self.pricer.variant(row) {
                _ if row.role == Role::Parent || is_filler => {}
                _ if row.is_hidden => self.skip(row.file, row.line, HIDDEN),
                Err(reason) => self.skip(row.file, row.line, reason),
                Ok(_) if variants.len() >= MAX_VARIANTS => self.skip(row.file, row.line, "more than 2,048 variants"),
                Ok((variant, _))
                    if variants
                        .first()
                        .is_some_and(|(_, first)| is_family && first.0.price.currency != variant.price.currency) =>
                {
                    self.skip(row.file, row.line, "a currency other than its product's");
                }
                Ok((mut variant, is_from)) => {
                    name_options(
                        &mut variant.options,
                        main,
                        row.title.as_deref().and_then(|own| own.strip_prefix(&title)),
                    );
                    // Variants may also differ in an attribute, such as their material.
                    let differs = |(name, value): &&(String, String)| {
                        is_family
                            && describing
                                .iter()
                                .flat_map(|other| &other.attributes)
                                .any(|other| other.0 == *name && other.1 != *value)
                            && crate::domain::text::listed("Material Pattern", name)
                    };
                    variant.options.extend(row.attributes.iter().filter(differs).cloned());
                    variant.id = variant_id(id, &variant, is_family);
                    variants.retain(|_, (other, ..)| other.price.currency == variant.price.currency);
                    if let Some((.., earlier)) = variants.insert(variant.id.clone(), (variant, is_from, row)) {
                        self.same_titles += u64::from(row.key_is_title);
                        self.skip(earlier.file, earlier.line, DUPLICATE);
                    }
                }
            }
        }
        if variants.is_empty()
            && rows.iter().all(|row| {
                row.prices.iter().all(Option::is_none)
                    && (row.role == Role::Parent || is_family && row.options.is_empty())
            })
        {
            self.skip(main.file, main.line, NO_PRICE);
        }
        let first =
            |field: fn(&Record) -> &Option<String>| describing.iter().chain(rows).find_map(|row| field(row).clone());
        let price_from = variants.values().any(|(_, is_from, _)| *is_from);
        let variants: Vec<Variant> = variants.into_values().map(|(variant, ..)| variant).collect();
        let is_option = |name: &String| variants.iter().any(|variant| variant.options.contains_key(name));
        let mut product = Product {
            id: id.into(),
            shop: shop.into(),
            source_id: main.key.clone(),
            title,
            price: variants.first()?.price,
            list_price: None,
            price_from,
            in_stock: None,
            brand: first(|row| &row.brand),
            category: first(|row| &row.category),
            description: first(|row| &row.description),
            url: first(|row| &row.url),
            image_url: first(|row| &row.image_url),
            rating: main.rating,
            rating_count: main.rating_count.filter(|_| main.rating.is_some()),
            gtin: first(|row| &row.gtin),
            model: first(|row| &row.model),
            tags: main.tags.clone(),
            attributes: main.attributes.iter().filter(|(name, _)| !is_option(name)).cloned().collect(),
            variants,
            group: None,
        };
        product.settle();
        Some(product)
    }

    /// A product from our own export, checked as any other input is.
    fn restore(&mut self, id: &str, shop: &str, rows: &[&Record], last: usize) -> anyhow::Result<Option<Product>> {
        rows.iter()
            .enumerate()
            .filter(|(at, _)| *at != last)
            .for_each(|(_, row)| self.skip(row.file, row.line, DUPLICATE));
        let mut product: Product = serde_json::from_str(rows[last].exported.as_deref().unwrap_or_default())?;
        (product.id, product.shop, product.group) = (id.into(), shop.into(), None);
        product.url = product.url.as_deref().and_then(markup::web_link);
        product.image_url = product.image_url.as_deref().and_then(values::image_link);
        let currency = product.variants.first().map(|variant| variant.price.currency);
        product.variants.retain(|variant| variant.price.is_price() && Some(variant.price.currency) == currency);
        for variant in &mut product.variants {
            variant.id = format!("{id}-{}", variant.id.rsplit('-').next().unwrap_or_default());
            if let Some(sale) = &variant.sale {
                (variant.price, variant.list_price) = (sale.regular, None);
            }
        }
        product.settle();
        if product.variants.is_empty() || product.title.trim().is_empty() {
            self.skip(
                rows[last].file,
                rows[last].line,
                if product.variants.is_empty() { NO_PRICE } else { "no title" },
            );
            return Ok(None);
        }
        Ok(Some(product))
    }

    /// With no id, rows that share a title replace each other, so the wrong column there would lose most of the file.
    pub fn check_titles(&self) -> anyhow::Result<()> {
        let (same, rows) = (self.same_titles, self.report.rows);
        ensure!(
            same < 10 || same * 2 < rows,
            "nothing was imported: {same} of {rows} rows repeat a title, so the header may mislead; name the right column with --map title=COLUMN or --map id=COLUMN"
        );
        Ok(())
    }
}

/// It holds while the variant's own id and options do.
fn variant_id(product_id: &str, variant: &Variant, by_sku: bool) -> String {
    let sku = variant.sku.as_deref().filter(|_| by_sku).unwrap_or("");
    format!("{product_id}-{}", &digest(&[sku, &variant.label()])[..8])
}

/// What the titles of a product's variants share, as in "Ski Jacket" of "Ski Jacket — Black, Size M".
fn shared_title(rows: &[&Record]) -> Option<String> {
    let titles: Vec<&str> = rows.iter().filter_map(|row| row.title.as_deref()).collect();
    let first = titles.first().filter(|first| titles.iter().any(|title| title != *first))?;
    let is_shared = |end: &usize| {
        titles.iter().all(|title| {
            title.strip_prefix(&first[..*end]).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
        })
    };
    let ends: Vec<usize> =
        first.match_indices([' ', ',']).map(|(at, _)| at).chain([first.len()]).filter(is_shared).collect();
    let at_dash =
        ends.iter().rfind(|end| [" — ", " – ", " - ", " | ", " ("].iter().any(|dash| first[**end..].starts_with(dash)));
    let shared = first[..*at_dash.or(ends.last())?].trim_end_matches([' ', ',', '-', '–', '—', '/', '|']);
    (shared.len() * 3 >= first.len()).then(|| shared.into())
}

/// Gives numbered options their names, and tells apart variants that have only their titles to differ by.
fn name_options(options: &mut Attributes, main: &Record, title_ending: Option<&str>) {
    let named = |(name, value): (String, String)| match name
        .strip_prefix('#')
        .and_then(|number| number.parse::<usize>().ok())
    {
        Some(number) => {
            (main.options.get(number).map_or(format!("Option {}", number + 1), |(name, _)| name.clone()), value)
        }
        None => (name, value),
    };
    *options = std::mem::take(options).into_iter().map(named).filter(|(_, value)| value != "Default Title").collect();
    let ending = title_ending
        .map(|ending| ending.trim_matches(|c: char| !c.is_alphanumeric()))
        .filter(|ending| !ending.is_empty() && options.is_empty());
    options.extend(ending.map(|ending| ("Variant".to_owned(), ending.to_owned())));
}
