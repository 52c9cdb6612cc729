//! Streams products out of JSON: an array, an object that holds one, or JSON Lines.
//! A product with variants becomes one record for each; Shopify's become the rows of its CSV.

use std::{
    cell::Cell,
    fmt,
    io::{BufRead, Read},
};

use anyhow::{Context, anyhow};
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::source::{NOT_UTF8, Named, Visit};
use crate::domain::{product::Product, text::listed};

type Object = Map<String, Value>;

pub(super) fn is_our_export(text: impl BufRead) -> bool {
    let first = text.take(16 << 20).lines().map_while(Result::ok).find(|line| !line.trim().is_empty());
    first.is_some_and(|line| serde_json::from_str::<Product>(&line).is_ok())
}

pub(super) fn each_exported(text: impl BufRead, visit: Visit<(u64, Product)>) -> anyhow::Result<()> {
    for (number, line) in (1..).zip(text.lines()) {
        let line = line.with_context(|| format!("line {number}: {NOT_UTF8}"))?;
        if !line.trim().is_empty()
            && !visit((
                number,
                serde_json::from_str(&line).with_context(|| format!("line {number} is not an exported product"))?,
            ))?
        {
            break;
        }
    }
    Ok(())
}

/// Counts the lines that the parser has read.
struct Counting<'a, R>(R, &'a Cell<u64>);

impl<R: BufRead> Read for Counting<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> std::io::Result<usize> {
        let length = self.0.read(into)?;
        self.1.set(self.1.get() + into[..length].iter().filter(|byte| **byte == b'\n').count() as u64);
        Ok(length)
    }
}

pub(super) fn each_record(text: impl BufRead, visit: Visit<Named>) -> anyhow::Result<()> {
    let line = Cell::new(1);
    let mut parser = serde_json::Deserializer::from_reader(Counting(text, &line));
    let mut stopped = None;
    let mut found = |object: Object| {
        let outcome =
            records(object).into_iter().try_fold(true, |go_on, values| Ok(go_on && visit((line.get(), values))?));
        stopped = outcome.map(|go_on| (!go_on).then_some(())).transpose();
        stopped.is_none()
    };
    let outcome = loop {
        match Products(&mut found, None).deserialize(&mut parser) {
            Ok(()) if parser.end().is_err() => {}
            outcome => break outcome,
        }
    };
    stopped.unwrap_or(outcome.map_err(|error| {
        if error.to_string().contains("unicode") {
            anyhow!("{NOT_UTF8}")
        } else {
            anyhow!("it is not valid JSON: {error}")
        }
    }))
}

/// Hands over each product as soon as it is parsed, so a file is never held whole.
/// A plain value in a list's place is kept in the second field.
struct Products<'a>(&'a mut dyn FnMut(Object) -> bool, Option<&'a mut Option<Value>>);

impl<'de> DeserializeSeed<'de> for Products<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Products<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a product or a list of products")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.1
            .map(|value| *value = Some(text.into()))
            .ok_or_else(|| E::custom("expected a product or a list of products"))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<(), E> {
        self.visit_str(&number.to_string())
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element::<Value>()? {
            if let Value::Object(object) = item
                && !self.0(object)
            {
                return Err(de::Error::custom("stopped"));
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let (mut object, mut is_wrapper) = (Object::new(), false);
        while let Some(key) = entries.next_key::<String>()? {
            let is_list = listed("products items data results records entries catalog", &key.to_lowercase())
                || (key == "product" && object.is_empty());
            if is_list && !object.contains_key("price") {
                let mut value = None;
                let mut inner = |product| {
                    is_wrapper = true;
                    self.0(product)
                };
                entries.next_value_seed(Products(&mut inner, Some(&mut value)))?;
                object.extend(value.map(|value| (key, value)));
            } else {
                object.insert(key, entries.next_value()?);
            }
        }
        if is_wrapper || self.0(object) { Ok(()) } else { Err(de::Error::custom("stopped")) }
    }
}

fn cell(name: &str, value: &Value) -> (String, String, bool) {
    let text = match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    };
    (name.to_owned(), text, value.is_number())
}

fn records(mut object: Object) -> Vec<Vec<(String, String, bool)>> {
    let variants = match object.remove("variants") {
        Some(Value::Array(variants)) if !variants.is_empty() => variants,
        _ => return vec![flatten(&object)],
    };
    if object.contains_key("handle") && (variants[0].get("option1").is_some() || object.contains_key("body_html")) {
        let product = Value::Object(object);
        return variants.iter().map(|variant| shopify_row(&product, variant)).collect();
    }
    let parent = ["id", "product_id", "sku", "title", "name"]
        .iter()
        .find_map(|key| object.get(*key))
        .map(|id| cell("parent id", id));
    let row = |variant: &Value| {
        let mut own = variant.as_object().cloned().unwrap_or_default();
        let label = own
            .remove("title")
            .or(own.remove("name"))
            .map(|label| [("Variant".to_owned(), label)].into_iter().collect());
        let options: Object =
            own.remove("options").and_then(|options| options.as_object().cloned()).or(label).unwrap_or_default();
        let options = options.iter().zip(1..).flat_map(|((name, value), n)| {
            [(format!("Option{n} Name"), name.clone(), false), cell(&format!("Option{n} Value"), value)]
        });
        own.retain(|_, value| !value.is_null());
        // A variant with a price of its own takes no sale price from its product.
        let is_price = |name: &str| name.to_lowercase().contains("price") && !name.to_lowercase().contains("currency");
        let reprices = own.iter().any(|(name, value)| is_price(name) && object.get(name) != Some(value));
        let shared = flatten(&object)
            .into_iter()
            .filter(move |(name, ..)| !(listed("id sku", name) || (reprices && is_price(name))));
        flatten(&own).into_iter().chain(options).chain(parent.clone()).chain(shared).collect()
    };
    variants.iter().map(row).collect()
}

/// `{"price": {"amount": 5, "currency": "USD"}}` gives a price and a currency.
fn flatten(object: &Object) -> Vec<(String, String, bool)> {
    let mut cells = Vec::new();
    for (name, value) in object {
        // WooCommerce's Store API counts in minor units.
        if let Some(decimals) = value["currency_minor_unit"].as_u64() {
            let price = |(name, key): (&str, &str)| {
                Some((name.to_owned(), format!("{}e-{decimals}", value[key].as_str()?), true))
            };
            cells.extend([("price", "price"), ("list price", "regular_price")].into_iter().filter_map(price));
            cells.push(cell("currency", &value["currency_code"]));
            continue;
        }
        let minor = value["amount_minor"].as_i64().zip(value["currency"].as_str().and_then(|code| code.parse().ok()));
        let amount = minor.map(|(minor, currency)| {
            (name.clone(), crate::domain::money::Money::new(minor, currency).major().to_string(), true)
        });
        match amount
            .or_else(|| ["amount", "value"].iter().find_map(|key| value.get(key)).map(|amount| cell(name, amount)))
        {
            Some(amount) => cells.extend(
                [amount].into_iter().chain(
                    ["currency", "currencyCode", "currency_code"]
                        .iter()
                        .find_map(|key| value.get(key))
                        .map(|code| cell("currency", code)),
                ),
            ),
            // Each inner field is a column of its own, and stays out unless it is known.
            None if !listed("brand category image attributes specifications specs", &name.to_lowercase())
                && let Some(inner) = value.as_object() =>
            {
                cells.extend(flatten(inner).into_iter().map(|(key, text, is_number)| {
                    (if key == "currency" { key } else { format!("{name}.{key}") }, text, is_number)
                }));
            }
            None => cells.push(cell(name, value)),
        }
    }
    cells
}

fn shopify_row(product: &Value, variant: &Value) -> Vec<(String, String, bool)> {
    let is_published = Value::Bool(product.get("published_at").is_none_or(|at| !at.is_null()));
    let image = [&product["image"]["src"], &product["images"][0]["src"], &product["images"][0]]
        .into_iter()
        .find(|link| link.is_string())
        .unwrap_or(&Value::Null);
    // An export that does not say how stock is managed counts it.
    let tracker = variant.get("inventory_management").cloned().unwrap_or("shopify".into());
    let mut row =
        vec![cell("Published", &is_published), cell("Image Src", image), cell("Variant Inventory Tracker", &tracker)];
    let shared = [
        ("Handle", "handle"),
        ("Title", "title"),
        ("Body (HTML)", "body_html"),
        ("Vendor", "vendor"),
        ("Type", "product_type"),
        ("Tags", "tags"),
        ("Status", "status"),
    ];
    row.extend(shared.map(|(name, key)| cell(name, &product[key])));
    let own = [
        ("Variant SKU", "sku"),
        ("Variant Barcode", "barcode"),
        ("Variant Inventory Qty", "inventory_quantity"),
        ("Variant Inventory Policy", "inventory_policy"),
        ("Available", "available"),
        ("Currency", "price_currency"),
    ];
    row.extend(own.map(|(name, key)| cell(name, &variant[key])));
    // Shopify always writes a decimal point, except in a theme's JSON, which counts cents.
    row.extend([("Variant Price", "price"), ("Variant Compare At Price", "compare_at_price")].map(|(name, key)| {
        (
            name.into(),
            cell(name, &variant[key]).1
                + if product["price_min"].is_u64() && variant[key].is_u64() { "e-2" } else { "" },
            true,
        )
    }));
    for number in 1..=3 {
        let option = &product["options"][number - 1];
        row.push(cell(&format!("Option{number} Name"), option.get("name").unwrap_or(option)));
        row.push(cell(&format!("Option{number} Value"), &variant[format!("option{number}")]));
    }
    row
}
