//! Recognises a file's columns from its header.
//! Only columns known to be public come in; any other stays out, and is listed, until `--map` names it.

use std::sync::LazyLock;

use anyhow::{Context, bail, ensure};
use foldhash::HashMap;

use super::report::Column;
use crate::domain::{amounts::currencies_for, money::Currency, text};

macro_rules! fields {
    ($($field:ident $name:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(super) enum Field { $($field),* }
        pub const FIELD_NAMES: &[&str] = &[$($name),*];
        const FIELDS: &[Field] = &[$(Field::$field),*];
    };
}

fields! {
    Id "id" Sku "sku" Parent "parent" Title "title" Description "description" Brand "brand" Category "category" Department "department"
    Price "price" SalePrice "sale_price" ListPrice "list_price" Currency "currency" SaleStart "sale_start" SaleEnd "sale_end" SaleDates "sale_dates"
    Url "url" Image "image_url" Rating "rating" RatingCount "rating_count" Gtin "gtin" Model "model" Tags "tags"
    Quantity "quantity" InStock "in_stock" Backorders "backorders" StockTracker "stock_tracker" Published "published" Hidden "hidden" OnSale "on_sale" Kind "kind"
    Option "option" Attribute "attribute" Attributes "attributes"
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Table,
    Merchant,
    Shopify,
    WooCommerce,
}

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Self::Table => "table",
            Self::Merchant => "Google Merchant",
            Self::Shopify => "Shopify",
            Self::WooCommerce => "WooCommerce",
        }
    }
}

/// A format's prefix, and a header.
type Spelling = (&'static str, String);

/// Each header's field, and its rank among that field's names.
static NAMES: LazyLock<HashMap<Spelling, (Field, usize)>> = LazyLock::new(|| {
    let mut names = HashMap::default();
    for (key, spellings) in include_str!("../../../config/columns.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(|line| line.split_once(':'))
    {
        let (format, name) = key.split_once('.').unwrap_or(("", key));
        let field = field_named(name).expect("columns.txt names only fields");
        names.extend(spellings.split(',').enumerate().map(|(rank, spelling)| {
            ((format, plain(spelling)), (field, rank + if format.is_empty() { 100 } else { 0 }))
        }));
    }
    names
});

fn field_named(name: &str) -> Option<Field> {
    let name = match plain(name).as_str() {
        "sourceid" => "id".into(),
        "name" => "title".into(),
        "image" => "imageurl".into(),
        "link" => "url".into(),
        "stock" => "quantity".into(),
        other => other.to_owned(),
    };
    FIELD_NAMES.iter().position(|known| plain(known) == name).map(|at| FIELDS[at])
}

/// A header without case, spaces or punctuation.
pub(super) fn plain(header: &str) -> String {
    text::fold(header.trim().trim_start_matches("g:")).chars().filter(|c| c.is_alphanumeric()).collect()
}

/// Whether a row could be the header: how many of its cells name a field.
pub(super) fn recognised(cells: &[String], map: &[String]) -> usize {
    let is_mapped = |cell: &str| {
        map.iter()
            .filter_map(|pair| pair.split_once('='))
            .any(|(_, column)| !cell.is_empty() && plain(column) == plain(cell))
    };
    cells
        .iter()
        .filter(|cell| {
            cell.len() < 200
                && (is_mapped(cell)
                    || [Format::Shopify, Format::WooCommerce].iter().any(|format| recognise(cell, *format).is_some()))
        })
        .count()
}

fn recognise(header: &str, format: Format) -> Option<(Field, usize, Option<Currency>)> {
    let prefix = match format {
        Format::Shopify => "shopify",
        Format::WooCommerce => "woocommerce",
        Format::Table | Format::Merchant => "table",
    };
    let look_up = |name: &str| NAMES.get(&(prefix, plain(name))).or_else(|| NAMES.get(&("", plain(name)))).copied();
    // "Price (USD)", "price_eur", "Weight [kg]"
    let trimmed = header.trim().trim_end_matches([')', ']', '）']);
    let (name, note) =
        trimmed.rsplit_once(['(', '[', '（']).or(trimmed.rsplit_once([' ', '_', '/'])).unwrap_or((trimmed, ""));
    let currency = currencies_for(note);
    let is_priced = |(field, _): &(Field, usize)| {
        matches!(field, Field::Price | Field::SalePrice | Field::ListPrice) && !currency.is_empty()
    };
    let has_unit = |(field, _): &(Field, usize)| {
        *field == Field::Attribute && note.len() <= 4 && trimmed.len() < header.trim().len()
    };
    if format == Format::Shopify && header.contains("(product.metafields.shopify.") {
        return Some((Field::Attribute, 0, None));
    }
    match look_up(name.trim_end().trim_end_matches(" in")).filter(|found| is_priced(found) || has_unit(found)) {
        Some((field, rank)) => Some((field, rank, currency.first().copied().filter(|_| currency.len() == 1))),
        None => look_up(header).map(|(field, rank)| (field, rank, None)),
    }
}

pub(super) struct Mapping {
    pub format: Format,
    pub header: Vec<String>,
    pub names: Vec<String>,
    /// Each field's columns, likeliest first.
    columns: Vec<Vec<usize>>,
    /// The currency that a price column's header names.
    pub currency: Option<Currency>,
    /// Columns such as "Option1 Name" and "Option1 Value", with WooCommerce's "visible".
    pub pairs: Vec<(usize, usize, Option<usize>)>,
    /// The id of each WooCommerce parent, by its SKU.
    pub parents: HashMap<String, String>,
    ambiguity: Option<String>,
}

impl Mapping {
    pub fn new(header: &[String], format: Format, map: &[String]) -> anyhow::Result<Self> {
        let names: Vec<String> = header.iter().map(|name| plain(name)).collect();
        let has = |name: &str| names.iter().any(|known| known == name);
        let woo = |field: Field| {
            names.iter().any(|name| NAMES.get(&("woocommerce", name.clone())).is_some_and(|found| found.0 == field))
        };
        let format = match format {
            Format::Table if (has("handle") || has("urlhandle")) && (has("variantprice") || has("option1value")) => {
                Format::Shopify
            }
            Format::Table if woo(Field::Kind) && woo(Field::Price) && (woo(Field::Published) || has("parent")) => {
                Format::WooCommerce
            }
            Format::Table if has("imagelink") && has("availability") => Format::Merchant,
            format => format,
        };
        let mut found: Vec<Option<(Field, usize, Option<Currency>)>> =
            header.iter().map(|name| recognise(name, format)).collect();
        let mut chosen = Vec::new();
        for pair in map {
            let (name, column) =
                pair.split_once('=').with_context(|| format!("--map takes FIELD=COLUMN, not {pair:?}"))?;
            // Any other name makes the column a public attribute.
            let field = field_named(name)
                .or((plain(name) == plain(column) || name.starts_with("attr")).then_some(Field::Attribute));
            let field = field
                .or(recognise(name, Format::Table).map(|found| found.0))
                .with_context(|| format!("--map {pair}: the fields are {}", FIELD_NAMES.join(", ")))?;
            let is_repeatable = matches!(field, Field::Attribute | Field::Option) && !column.is_empty();
            let rivals = |other: Field| {
                other == field
                    || (field == Field::Price
                        && other == Field::SalePrice
                        && format == Format::Table
                        && !column.is_empty())
            };
            for (at, slot) in found.iter_mut().enumerate() {
                slot.take_if(|(other, ..)| rivals(*other) && !is_repeatable && !chosen.contains(&at));
            }
            if !column.is_empty() {
                let at = header
                    .iter()
                    .position(|name| name == column)
                    .or(names.iter().position(|name| *name == plain(column)));
                let at = at.with_context(|| {
                    format!("--map {pair}: there is no such column; the columns are {}", header.join(", "))
                })?;
                found[at] = Some((field, 0, recognise(&header[at], format).and_then(|found| found.2)));
                chosen.push(at);
            }
        }
        let mut columns = vec![Vec::new(); FIELDS.len()];
        found
            .iter()
            .enumerate()
            .for_each(|(at, found)| found.iter().for_each(|(field, ..)| columns[*field as usize].push(at)));
        let mut ambiguity = None;
        for (field, columns) in
            FIELDS.iter().zip(&mut columns).filter(|(field, _)| !matches!(field, Field::Attribute | Field::Option))
        {
            columns.sort_by_key(|at| found[*at].map(|found| found.1));
            if let ([first, second, ..], Field::Price | Field::SalePrice) = (&columns[..], field)
                && (*field == Field::Price && format == Format::Table
                    || found[*first].map(|found| found.1) == found[*second].map(|found| found.1))
            {
                ambiguity = Some(format!(
                    "both {:?} and {:?} could be the price; choose with --map price=COLUMN",
                    header[*first], header[*second]
                ));
            }
            if matches!(field, Field::Id | Field::Title | Field::Price | Field::SalePrice | Field::ListPrice) {
                columns.truncate(1);
            }
        }
        if let (Format::Table, [price]) = (format, &columns[Field::Price as usize][..])
            && let Some(rival) = names
                .iter()
                .position(|name| name == "retailprice" || name.starts_with("price"))
                .filter(|_| names[*price] == "unitprice" && !chosen.contains(price))
        {
            ambiguity = Some(format!(
                "both {:?} and {:?} could be the price; choose with --map price=COLUMN",
                header[*price], header[rival]
            ));
        }
        let currency = [Field::Price, Field::SalePrice, Field::ListPrice]
            .iter()
            .find_map(|field| found[*columns[*field as usize].first()?]?.2);
        let column = |name: String| names.iter().position(|known| *known == name);
        let pair = |(prefix, number): (&str, u32)| {
            let value = column(format!("{prefix}{number}value")).or(column(format!("{prefix}{number}values")))?;
            Some((column(format!("{prefix}{number}name"))?, value, column(format!("{prefix}{number}visible"))))
        };
        let mut pairs: Vec<_> =
            (1..=30).flat_map(|number| [("option", number), ("attribute", number)]).filter_map(pair).collect();
        // In any language, WooCommerce writes an attribute's name, values and visibility in that order.
        let translated = |number: u32| {
            let is_attribute = |at: &usize| {
                !header[*at].contains(':')
                    && ["attribut", "atribut", "атрибут", "eigenschap", "属性"]
                        .iter()
                        .any(|word| names[*at].contains(word))
            };
            let mut columns = (0..names.len())
                .filter(is_attribute)
                .filter(|at| names[*at].trim_matches(|c: char| !c.is_ascii_digit()) == number.to_string());
            Some((columns.next()?, columns.next()?, columns.next()))
        };
        if pairs.is_empty() && format == Format::WooCommerce {
            pairs.extend((1..=30).filter_map(translated));
        }
        pairs.retain(|_| !map.iter().any(|pair| pair == "option="));
        Ok(Self {
            format,
            header: header.to_vec(),
            names,
            columns,
            currency,
            pairs,
            parents: HashMap::default(),
            ambiguity,
        })
    }

    pub fn columns(&self, field: Field) -> &[usize] {
        &self.columns[field as usize]
    }

    pub fn has(&self, field: Field) -> bool {
        !self.columns(field).is_empty()
    }

    /// Whether the field's column has one of these plain names.
    pub fn is_named(&self, field: Field, names: &str) -> bool {
        self.columns(field).first().is_some_and(|at| text::listed(names, &self.names[*at]))
    }

    /// A maker's or a former price is not what the shop charges.
    pub fn has_only_advised_price(&self) -> bool {
        self.is_named(Field::ListPrice, "msrp rrp uvp compareatprice oldprice wasprice 市场价")
    }

    pub fn check(&self) -> anyhow::Result<()> {
        let names = self.header.join(", ");
        if let Some(ambiguity) = &self.ambiguity {
            bail!("{ambiguity}");
        }
        ensure!(
            self.has(Field::Title),
            "no column looks like the title; name it with --map title=COLUMN. The columns are: {names}"
        );
        let has_price = self.has(Field::Price)
            || self.has(Field::SalePrice)
            || (self.has(Field::ListPrice) && !self.has_only_advised_price());
        let misses_dates = self.format == Format::WooCommerce
            && self.has(Field::SalePrice)
            && !self.has(Field::SaleEnd)
            && self.header.len() >= 38;
        ensure!(
            !misses_dates,
            "this WooCommerce export's sale dates were not recognised; name them with --map sale_start=COLUMN --map sale_end=COLUMN"
        );
        ensure!(
            has_price,
            "no column looks like the selling price; name it with --map price=COLUMN. The columns are: {names}"
        );
        Ok(())
    }

    pub fn describe(&self) -> Vec<Column> {
        let field = |at: usize| {
            let paired = self
                .pairs
                .iter()
                .any(|(name, value, visible)| [Some(*name), Some(*value), *visible].contains(&Some(at)));
            self.columns
                .iter()
                .position(|columns| columns.contains(&at))
                .map(|field| FIELD_NAMES[field])
                .or(paired.then_some("option"))
        };
        self.header
            .iter()
            .enumerate()
            .map(|(at, name)| Column { name: name.clone(), field: field(at), sample: None })
            .collect()
    }

    pub fn ignored(&self) -> impl Iterator<Item = String> {
        self.describe()
            .into_iter()
            .filter(|column| column.field.is_none() && !column.name.is_empty())
            .map(|column| column.name)
    }
}
