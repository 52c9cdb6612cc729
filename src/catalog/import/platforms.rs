//! Reads the rows that say nothing by themselves, in exports from Wix, BigCommerce, Squarespace, eBay and Magento.
//! A variant gets its product's id and price; a row of totals, pictures or translations is no product.

use foldhash::HashMap;

use super::{
    columns::{Format, Mapping, plain},
    record::{Record, Role},
    source::{Row, Source},
};
use crate::domain::text::listed;

pub(super) const NO_PRODUCT: &str = "not a product's own row";
const COLUMNS: &str = "fieldtype itemtype surcharge discountmode discountvalue variationdetails configurablevariations \
    storeviewcode inventorytracking trackinventory";

type Options = Vec<(String, String)>;

#[derive(Default)]
pub(super) struct Platform {
    has_variant_rows: bool,
    /// The last product, with its row. It is held back until the next row shows whether it has variants.
    product: Option<(Record, Vec<String>)>,
    is_sent: bool,
    /// The parent and the options of each Magento variant, by its SKU.
    children: HashMap<String, (String, Options)>,
}

fn cell<'a>(mapping: &Mapping, cells: &'a [String], names: &str) -> &'a str {
    let at = mapping.names.iter().position(|name| listed(names, name));
    at.and_then(|at| cells.get(at)).map_or("", String::as_str)
}

/// "Color=Blue,Size=M", or BigCommerce's "Type=Swatch|Name=Color|Value=Blue".
fn options_in(text: &str) -> Options {
    let pairs = text.split([',', '|']).filter_map(|pair| pair.rsplit(']').next()?.split_once('='));
    let pairs: Vec<(&str, &str)> = pairs.collect();
    let named = pairs.windows(2).filter(|pair| pair[0].0 == "Name" && pair[1].0 == "Value");
    let named: Vec<(&str, &str)> = named.map(|pair| (pair[0].1, pair[1].1.trim_end_matches("Type"))).collect();
    let options = if named.is_empty() { pairs } else { named };
    options.into_iter().map(|(name, value)| (name.trim().into(), value.trim().into())).collect()
}

fn is_total(row: &Row) -> bool {
    let mut filled = row.cells.iter().filter(|cell| !cell.is_empty());
    filled
        .next()
        .is_some_and(|first| listed("total totals grandtotal subtotal sum summe gesamt итого 合计 总计", &plain(first)))
        && filled.all(|cell| cell.chars().filter(|c| c.is_alphabetic()).count() <= 3)
}

impl Platform {
    pub fn new(mapping: &Mapping, source: &Source) -> anyhow::Result<Self> {
        let has = |names: &str| mapping.format == Format::Table && mapping.names.iter().any(|name| listed(names, name));
        let has_variant_rows = has("fieldtype variantidnoneditable variationdetails")
            || (has("item itemtype") && has("inventorytracking trackinventory"));
        let mut children = HashMap::default();
        if has("configurablevariations") {
            source.each_row(|row| {
                for variation in cell(mapping, &row.cells, "configurablevariations").split('|') {
                    if let Some(((_, sku), options)) = options_in(variation).split_first() {
                        children.insert(sku.clone(), (cell(mapping, &row.cells, "sku").into(), options.to_vec()));
                    }
                }
                Ok(true)
            })?;
        }
        Ok(Self { has_variant_rows, children, ..Self::default() })
    }

    /// Whether a column that names no field is read here.
    pub fn reads(column: &str) -> bool {
        listed(COLUMNS, &plain(column))
    }

    /// The records that this row completes. The error is the reason to skip it.
    pub fn records(&mut self, mapping: &Mapping, file: usize, row: &Row) -> Result<[Option<Record>; 2], &'static str> {
        if is_total(row) {
            return Err(NO_PRODUCT);
        } else if mapping.format != Format::Table {
            return Ok([Some(mapping.record(file, row, None)?), None]);
        }
        let cell = |names| cell(mapping, &row.cells, names);
        let kind = if self.has_variant_rows { cell("fieldtype itemtype item").to_lowercase() } else { String::new() };
        if listed("image video", &kind)
            || !listed("admin default", cell("storeviewcode")) && !cell("storeviewcode").is_empty()
        {
            return Err(NO_PRODUCT);
        } else if kind == "rule" {
            return Err("a price rule, which is not applied");
        }
        let continues = |(product, _): &(Record, _)| {
            listed("variant sku", &kind)
                || (!cell("variantidnoneditable").is_empty() && cell("productidnoneditable").is_empty())
                || (!cell("variationdetails").is_empty() && cell("itemnumber") == product.key)
        };
        if self.product.as_ref().is_some_and(continues) {
            return self.variant(mapping, file, row);
        }
        let mut record = mapping.record(file, row, None)?;
        record.discount =
            Some((cell("discountvalue").into(), cell("discountmode") == "PERCENT")).filter(|_| self.has_variant_rows);
        if cell("inventorytracking trackinventory").eq_ignore_ascii_case("none") {
            (record.quantity, record.in_stock) = (None, Some(true));
        }
        if let Some((parent, options)) = self.children.get(&record.key) {
            record.sku = Some(std::mem::replace(&mut record.key, parent.clone()));
            (record.role, record.options) = (Role::Child, options.clone());
            record.is_hidden = cell("productonline") == "2";
        } else if !cell("configurablevariations").is_empty() {
            record.role = Role::Parent;
        }
        if !self.has_variant_rows {
            return Ok([Some(record), None]);
        }
        // Squarespace's first row is the first variant too.
        record.options = numbered_options(mapping, &row.cells, &row.cells, "optionname", "optionvalue");
        let earlier = self.finish();
        (self.product, self.is_sent) = (Some((record, row.cells.clone())), false);
        Ok([earlier, None])
    }

    fn variant(&mut self, mapping: &Mapping, file: usize, row: &Row) -> Result<[Option<Record>; 2], &'static str> {
        let Some((product, product_cells)) = &mut self.product else { return Err(NO_PRODUCT) };
        let mut variant = mapping.record(file, row, Some(&product.key))?;
        let cell = |names| cell(mapping, &row.cells, names);
        if variant.prices[0].is_none() && variant.prices[1].is_none() {
            variant.prices = product.prices.clone();
        }
        (variant.surcharge, variant.discount) = (Some(cell("surcharge").into()), product.discount.clone());
        let options = [
            numbered_options(mapping, product_cells, &row.cells, "optionname", "optionvalue"),
            numbered_options(mapping, product_cells, &row.cells, "productoptionname", "productoptiondescription"),
            options_in(cell("options variationdetails")),
            options_in(variant.title.take().as_deref().unwrap_or("")),
        ];
        variant.options = options.into_iter().find(|options| !options.is_empty()).unwrap_or_default();
        product.role = if product.options.is_empty() { Role::Parent } else { Role::Variant };
        let product = (!std::mem::replace(&mut self.is_sent, true)).then(|| product.clone());
        Ok([product, Some(variant)])
    }

    /// The product that is still held back.
    pub fn finish(&mut self) -> Option<Record> {
        self.product.take().filter(|_| !self.is_sent).map(|(record, _)| record)
    }
}

/// Options whose names stand in one row and whose values in another, under numbered headers.
fn numbered_options(mapping: &Mapping, names: &[String], values: &[String], name: &str, value: &str) -> Options {
    let option =
        |number| (cell(mapping, names, &format!("{name}{number}")), cell(mapping, values, &format!("{value}{number}")));
    let options = (1..=6).map(option).filter(|(name, value)| !name.is_empty() && !value.is_empty());
    options.map(|(name, value)| (name.into(), value.into())).collect()
}
