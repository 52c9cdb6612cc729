//! One row of any format, in one shape, with only its public fields.
//! Prices stay as written until their whole column has been seen.

use serde::{Deserialize, Serialize};

use super::{
    columns::{Field, Format, Mapping},
    source::{Row, Source},
    values::{self, plain_text},
};
use crate::domain::{markup, product::Product, text, to_json};

const MAX_ATTRIBUTES: usize = 40;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Role {
    /// A product in itself.
    #[default]
    Whole,
    /// One variant, which may also carry what all its product's variants share.
    Variant,
    /// What the variants share, with no price of its own.
    Parent,
    /// A variant that says nothing of its product, and needs a parent.
    Child,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Record {
    pub file: usize,
    pub line: u64,
    /// The product's `source_id`.
    pub key: String,
    pub key_is_title: bool,
    pub role: Role,
    /// A product from our own export, as JSON.
    pub exported: Option<String>,
    pub is_hidden: bool,
    pub sku: Option<String>,
    pub title: Option<String>,
    pub description: Option<String>,
    pub brand: Option<String>,
    pub category: Option<String>,
    pub url: Option<String>,
    pub image_url: Option<String>,
    pub gtin: Option<String>,
    pub model: Option<String>,
    pub rating: Option<f64>,
    pub rating_count: Option<u64>,
    pub tags: Vec<String>,
    pub attributes: Vec<(String, String)>,
    pub options: Vec<(String, String)>,
    /// The regular, sale and list prices.
    pub prices: [Option<String>; 3],
    /// The file has a column of regular prices, so a list price is never what one pays.
    pub has_price_column: bool,
    /// Its sale column is named as what one pays, even above another price.
    pub sale_is_final: bool,
    /// What this variant adds to the price.
    pub surcharge: Option<String>,
    /// What comes off it, and whether that is in percent.
    pub discount: Option<(String, bool)>,
    pub is_ragged: bool,
    pub currency: Option<String>,
    pub sale_dates: [Option<String>; 2],
    pub quantity: Option<u32>,
    pub in_stock: Option<bool>,
}

impl Record {
    pub fn exported(file: usize, line: u64, product: Product) -> Self {
        Self { file, line, exported: Some(to_json(&product)), key: product.source_id, ..Self::default() }
    }
}

impl Mapping {
    fn cells<'a>(&'a self, row: &'a Row, field: Field) -> impl Iterator<Item = (usize, &'a str)> {
        self.columns(field)
            .iter()
            .filter_map(|at| Some((*at, row.cells.get(*at)?.as_str())))
            .filter(|(_, cell)| !values::is_blank(cell))
    }

    fn cell<'a>(&'a self, row: &'a Row, field: Field) -> Option<&'a str> {
        self.cells(row, field).next().map(|(_, cell)| cell)
    }

    fn own_id(&self, row: &Row) -> Option<String> {
        // A spreadsheet rounds a long id to "4.00638E+12", which many products then share.
        let is_whole = |id: &&str| !(id.contains("E+") && id.replace(',', ".").parse::<f64>().is_ok());
        self.cell(row, Field::Id)
            .filter(is_whole)
            .or(self.cell(row, Field::Sku).filter(is_whole))
            .map(|id| text::tidy(text::clip(id.trim_start_matches('\''), 300)))
    }

    fn sku(&self, row: &Row) -> Option<String> {
        self.cell(row, Field::Sku).map(|sku| text::tidy(text::clip(sku.trim_start_matches('\''), 100)))
    }

    /// WooCommerce variations may name their parent by its SKU, before or after its own row.
    pub fn learn_parents(&mut self, source: &Source) -> anyhow::Result<()> {
        let mut parents = foldhash::HashMap::default();
        if self.format == Format::WooCommerce && self.has(Field::Parent) {
            source.each_row(|row| {
                let is_parent =
                    self.cell(row, Field::Kind).is_some_and(|kind| kind.to_lowercase().contains("variable"));
                parents
                    .extend(self.cell(row, Field::Sku).filter(|_| is_parent).map(str::to_owned).zip(self.own_id(row)));
                Ok(true)
            })?;
        }
        self.parents = parents;
        Ok(())
    }

    /// With a `parent`, the row is a variant of that product. The error is the reason to skip the row.
    pub fn record(&self, file: usize, row: &Row, parent: Option<&str>) -> Result<Record, &'static str> {
        let cell = |field| self.cell(row, field);
        let first = |field, read: fn(&str) -> Option<String>| {
            self.cells(row, field).find_map(|(_, cell)| read(cell).filter(|text| !text.is_empty()))
        };
        let price = |field| {
            self.cells(row, field).next().map(|(at, cell)| {
                if row.numbers.contains(&at) && !cell.contains('e') { format!("{cell}e0") } else { cell.into() }
            })
        };
        let dates = cell(Field::SaleDates).map(|period| period.split_once('/').unwrap_or((period, period)));
        let mut record = Record {
            file,
            line: row.line,
            is_hidden: self.is_hidden(row),
            title: first(Field::Title, |cell| Some(plain_text(values::unguarded(cell), 500))),
            description: first(Field::Description, |cell| Some(plain_text(&values::without_shortcodes(cell), 2000))),
            brand: first(Field::Brand, |cell| Some(values::name(cell))).filter(|brand| {
                !text::listed("nobrand unbranded generic none", &brand.to_lowercase().replace(' ', ""))
            }),
            category: self.category(row),
            url: first(Field::Url, markup::web_link),
            image_url: first(Field::Image, values::first_image),
            gtin: first(Field::Gtin, values::gtin),
            model: first(Field::Model, |cell| Some(plain_text(cell, 100))),
            rating: cell(Field::Rating).and_then(values::rating),
            rating_count: cell(Field::RatingCount).and_then(values::count).filter(|count| *count > 0),
            tags: cell(Field::Tags).map(values::tags).unwrap_or_default(),
            prices: [Field::Price, Field::SalePrice, Field::ListPrice].map(price),
            has_price_column: self.has(Field::Price) || self.has_only_advised_price(),
            sale_is_final: self.is_named(Field::SalePrice, "sellingprice finalprice currentprice ourprice salesprice"),
            is_ragged: row.cells.iter().skip(self.header.len()).any(|cell| !cell.is_empty()),
            currency: cell(Field::Currency).map(Into::into).or(self.currency.map(|currency| currency.to_string())),
            sale_dates: [
                cell(Field::SaleStart).or(dates.map(|dates| dates.0)),
                cell(Field::SaleEnd).or(dates.map(|dates| dates.1)),
            ]
            .map(|date| date.map(|date| date.trim().into())),
            ..Record::default()
        };
        match parent {
            Some(parent) => (record.key, record.role, record.sku) = (parent.into(), Role::Child, self.sku(row)),
            None => self.identify(row, &mut record)?,
        }
        record.prices[1].take_if(|_| cell(Field::OnSale).and_then(values::flag) == Some(false));
        // In "Item, Description, Price" the item is a code and the description is the title.
        let is_code =
            |title: &String| title.is_ascii() && !title.contains(' ') && title.contains(|c: char| c.is_ascii_digit());
        if self.is_named(Field::Title, "item product artikel produkt")
            && record.title.as_ref().is_some_and(is_code)
            && let Some(words) = record.description.take_if(|words| words.len() <= 150)
        {
            record.model = record.title.replace(words).filter(|_| record.model.is_none()).or(record.model.take());
        }
        self.read_stock(row, &mut record);
        self.read_attributes(row, &mut record);
        Ok(record)
    }

    fn is_hidden(&self, row: &Row) -> bool {
        // Magento writes 2 for a product that is switched off.
        self.cells(row, Field::Published)
            .filter(|(_, cell)| !values::is_about_stock(cell))
            .any(|(at, cell)| values::flag(cell) == Some(false) || (cell == "2" && self.names[at] == "productonline"))
            || self.cells(row, Field::Hidden).any(|(_, cell)| values::flag(cell) == Some(true))
    }

    fn identify(&self, row: &Row, record: &mut Record) -> Result<(), &'static str> {
        let (own, parent) = (
            self.own_id(row),
            self.cell(row, Field::Parent)
                .filter(|parent| *parent != "0")
                .map(|parent| text::tidy(text::clip(parent, 300))),
        );
        let kind = self.cell(row, Field::Kind).unwrap_or("").to_lowercase();
        let sku = self.sku(row);
        (record.key, record.role, record.sku) = match (parent, own) {
            (Some(parent), own) if self.format == Format::WooCommerce => (
                self.parents.get(&parent).cloned().unwrap_or_else(|| parent.trim_start_matches("id:").into()),
                Role::Child,
                sku.or(own),
            ),
            (Some(parent), _) if self.format == Format::Shopify => (parent, Role::Variant, sku),
            (Some(parent), own) => (parent, Role::Variant, own),
            (None, _) if kind.contains("variation") => return Err("a variation with no parent"),
            (None, Some(own)) => (own, if kind.contains("variable") { Role::Parent } else { Role::Whole }, sku),
            (None, None) => {
                let link = record.url.as_deref().and_then(values::link_identity);
                record.key_is_title = link.is_none();
                (link.or(record.title.clone()).ok_or("no title")?, Role::Whole, None)
            }
        };
        Ok(())
    }

    fn category(&self, row: &Row) -> Option<String> {
        let mut names = self.cells(row, Field::Category).map(|(_, cell)| values::name(cell));
        // Some platforms call their own kind of record a "type".
        let name = names.find(|name| {
            name.contains(char::is_alphabetic)
                && !text::listed("simple configurable virtual physical digital P D", name)
        });
        // WooCommerce lists several paths; the deepest says most.
        let name = name.map(|name| match self.format {
            Format::WooCommerce => name
                .replace("\\,", "\u{1}")
                .rsplit(", ")
                .max_by_key(|path| path.matches('>').count())
                .unwrap_or("")
                .replace('\u{1}', ","),
            _ => name,
        });
        match (self.cell(row, Field::Department).map(values::name), name) {
            (Some(department), Some(name)) if !name.starts_with(&department) => Some(format!("{department} > {name}")),
            (department, name) => name.or(department),
        }
    }

    fn read_stock(&self, row: &Row, record: &mut Record) {
        let cells = || self.cells(row, Field::InStock).chain(self.cells(row, Field::Quantity)).map(|(_, cell)| cell);
        let count = self
            .cell(row, Field::Quantity)
            .and_then(values::count)
            .or(cells().find_map(values::count).filter(|count| *count > 1));
        let status =
            self.cells(row, Field::Published).map(|(_, cell)| cell).filter(|cell| values::is_about_stock(cell));
        let listed = cells().chain(status).find_map(values::flag);
        let is_untracked = self.has(Field::StockTracker) && self.cell(row, Field::StockTracker).is_none();
        let takes_backorders = self.cell(row, Field::Backorders).and_then(values::flag) == Some(true);
        (record.quantity, record.in_stock) = if is_untracked || takes_backorders {
            (None, self.cell(row, Field::InStock).and_then(values::flag).or(Some(true)))
        } else {
            (
                count.map(|count| count.min(u32::MAX.into()) as u32),
                count.map(|count| count > 0 && listed != Some(false)).or(listed),
            )
        };
    }

    fn read_attributes(&self, row: &Row, record: &mut Record) {
        let is_unset = |field, cell: &str| field == Field::Attribute && cell.parse() == Ok(0.0_f64);
        let named = |field| {
            self.cells(row, field)
                .filter(move |(_, cell)| !is_unset(field, cell))
                .map(|(at, cell)| (label(&self.header[at]), values::readable(cell)))
        };
        let mut attributes: Vec<(String, String)> = named(Field::Attribute)
            .chain(self.cells(row, Field::Attributes).flat_map(|(_, cell)| values::attributes(cell)))
            .collect();
        let mut options: Vec<(String, String)> = named(Field::Option).collect();
        let cell = |at: usize| row.cells.get(at).map_or("", String::as_str);
        for (number, &(name, value, visible)) in
            self.pairs.iter().enumerate().filter(|(_, pair)| !cell(pair.1).is_empty())
        {
            // Shopify names an option on a product's first row only; a number holds its place.
            let pair =
                (if cell(name).is_empty() { format!("#{number}") } else { cell(name).into() }, cell(value).to_owned());
            match record.role {
                Role::Variant | Role::Child => options.push(pair),
                _ if visible.is_some_and(|at| values::flag(cell(at)) == Some(false)) || values::is_private(&pair.0) => {
                }
                _ => attributes.push(pair),
            }
        }
        let clean = |pairs: Vec<(String, String)>| {
            let pairs = pairs.into_iter().map(|(name, value)| (plain_text(&name, 60), plain_text(&value, 300)));
            pairs.filter(|(name, value)| !name.is_empty() && !values::is_blank(value)).take(MAX_ATTRIBUTES).collect()
        };
        (record.attributes, record.options) = (clean(attributes), clean(options));
    }
}

/// "age_group" gives "Age group".
fn label(header: &str) -> String {
    let name = header.split(" (product.").next().unwrap_or(header).replace('_', " ").to_lowercase();
    let mut letters = name.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
