//! The catalog in the shapes of the Universal Commerce Protocol.
//! Prices are integer minor units, in and out.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    catalog::{
        Catalog,
        search::{Browse, BrowseError},
    },
    domain::{
        money::{Currency, Money},
        product::{Product, Variant},
    },
};

pub(super) const VERSION: &str = "2026-04-08";
const MAX_PAGE: usize = 50;
const MAX_DEPTH: usize = 500;

type Reply = Result<Value, BrowseError>;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments<T> {
    meta: Meta,
    catalog: T,
}

#[derive(Deserialize, JsonSchema)]
struct Meta {
    #[serde(rename = "ucp-agent")]
    agent: Agent,
}

#[derive(Deserialize, JsonSchema)]
struct Agent {
    /// The URL of the calling agent's profile. It is never fetched.
    profile: String,
}

impl<T> Arguments<T> {
    pub fn checked(self) -> Result<T, &'static str> {
        url::Url::parse(&self.meta.agent.profile)
            .map(|_| self.catalog)
            .map_err(|_| "meta.ucp-agent.profile must be a URL.")
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Search {
    query: String,
    filters: Filters,
    context: Context,
    pagination: Pagination,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Filters {
    categories: Vec<String>,
    price: PriceFilter,
}

/// In minor units of `context.currency`.
#[derive(Default, Deserialize, JsonSchema)]
struct PriceFilter {
    min: Option<i64>,
    max: Option<i64>,
}

#[derive(Default, Deserialize, JsonSchema)]
struct Context {
    currency: Option<Currency>,
}

#[derive(Default, Deserialize, JsonSchema)]
struct Pagination {
    cursor: Option<String>,
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Lookup {
    ids: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Get {
    id: String,
    #[serde(default)]
    selected: Vec<Selected>,
}

#[derive(Deserialize, JsonSchema)]
struct Selected {
    name: String,
    label: String,
}

pub(super) fn capabilities() -> Value {
    json!({"dev.ucp.shopping.catalog.search": [{"version": VERSION}], "dev.ucp.shopping.catalog.lookup": [{"version": VERSION}]})
}

fn envelope(mut reply: Value) -> Value {
    reply["ucp"] = json!({"version": VERSION, "status": "success", "capabilities": capabilities()});
    reply
}

fn price(money: Money) -> Value {
    json!({"amount": money.amount_minor, "currency": money.currency})
}

fn without_nulls(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    object
}

fn options(variant: &Variant) -> Value {
    variant.options.iter().map(|(name, label)| json!({"name": name, "label": label})).collect()
}

fn variant(product: &Product, variant: &Variant) -> Value {
    let title = if variant.options.is_empty() { product.title.clone() } else { variant.label() };
    without_nulls(json!({
        "id": variant.id, "sku": variant.sku, "description": {"plain": title}, "title": title, "url": product.url,
        "price": price(variant.price), "list_price": variant.list_price.map(price), "options": options(variant),
        "availability": variant.in_stock.map(|available| json!({"available": available})), "seller": {"name": product.shop},
    }))
}

fn product(product: &Product, variants: Vec<Value>) -> Value {
    let prices = || product.variants.iter().map(|variant| variant.price.amount_minor);
    let [min, max] = [prices().min(), prices().max()].map(|minor| minor.map(|minor| price(product.price.with(minor))));
    let mut choices: indexmap::IndexMap<&String, indexmap::IndexSet<&String>> = Default::default();
    product
        .variants
        .iter()
        .flat_map(|variant| &variant.options)
        .for_each(|(name, label)| choices.entry(name).or_default().extend([label]));
    let choices = choices.iter().map(|(name, labels)| json!({"name": name, "values": labels.iter().map(|label| json!({"label": label})).collect::<Value>()}));
    without_nulls(json!({
        "id": product.id, "title": product.title, "description": {"plain": product.description.as_ref().unwrap_or(&product.title)}, "url": product.url,
        "price_range": {"min": min, "max": max}, "variants": variants, "options": choices.collect::<Value>(),
        "categories": product.category.as_ref().map(|category| json!([{"value": category, "taxonomy": "merchant"}])),
        "media": product.image_url.as_ref().filter(|url| url.starts_with("http")).map(|url| json!([{"type": "image", "url": url}])),
        "rating": product.rating.map(|value| without_nulls(json!({"value": value, "scale_max": 5, "count": product.rating_count}))),
    }))
}

/// A variant's id starts with its product's.
async fn products_for(catalog: &Catalog, ids: &[String]) -> Result<Vec<Product>, BrowseError> {
    let product_ids: Vec<String> = ids.iter().map(|id| id.split('-').next().unwrap_or(id).to_owned()).collect();
    Ok(catalog.products(&product_ids).await?)
}

pub(super) async fn search(catalog: &Arc<Catalog>, search: Search) -> Reply {
    let cursor = search.pagination.cursor.map_or(Ok(0), |cursor| cursor.parse::<usize>());
    let from = cursor
        .ok()
        .filter(|from| *from <= MAX_DEPTH)
        .ok_or_else(|| BrowseError::Invalid("pagination.cursor is not one that this server gave.".into()))?;
    let until = from + search.pagination.limit.unwrap_or(10).clamp(1, MAX_PAGE);
    let currency = search
        .context
        .currency
        .or(catalog.summary().await?.outline.currencies.first().copied())
        .unwrap_or(Currency::USD);
    let [min_price, max_price] = [search.filters.price.min, search.filters.price.max]
        .map(|minor| minor.map(|minor| Money::new(minor, currency).approx()));
    // Pages come from lists of the same few lengths, so that their order holds from one to the next.
    let browse = Browse {
        q: search.query,
        limit: Some((until + 1).next_multiple_of(100)),
        min_price,
        max_price,
        currency: Some(currency),
        ..Browse::default()
    };
    let (found, _) = catalog.browse(&browse, &search.filters.categories).await?;
    let page = found
        .iter()
        .take(until)
        .skip(from)
        .map(|found| product(found, found.variants.iter().map(|one| variant(found, one)).collect()));
    let has_next_page = found.len() > until && until <= MAX_DEPTH;
    let pagination =
        without_nulls(json!({"has_next_page": has_next_page, "cursor": has_next_page.then(|| until.to_string())}));
    Ok(envelope(json!({"products": page.collect::<Value>(), "pagination": pagination})))
}

pub(super) async fn lookup(catalog: &Catalog, Lookup { ids }: Lookup) -> Reply {
    if !(1..=100).contains(&ids.len()) {
        return Err(BrowseError::Invalid("ids takes 1 to 100 ids.".into()));
    }
    let (mut products, mut unmatched) = (Vec::new(), ids.clone());
    for found in products_for(catalog, &ids).await? {
        let featured =
            found.variants.iter().min_by_key(|one| (!one.available(), one.price.amount_minor)).map(|one| &one.id);
        let mut matched = |one: &Variant| {
            let mut hits: Vec<&String> =
                ids.iter().filter(|id| **id == one.id || (**id == found.id && featured == Some(&one.id))).collect();
            hits.dedup();
            unmatched.retain(|id| !hits.contains(&id));
            let mut entry = variant(&found, one);
            entry["inputs"] = hits
                .iter()
                .map(|id| json!({"id": id, "match": if **id == one.id { "exact" } else { "featured" }}))
                .collect();
            (!hits.is_empty()).then_some(entry)
        };
        let variants: Vec<Value> = found.variants.iter().filter_map(&mut matched).collect();
        products.extend((!variants.is_empty()).then(|| product(&found, variants)));
    }
    let messages: Value =
        unmatched.iter().map(|id| json!({"type": "info", "code": "not_found", "content": id})).collect();
    Ok(envelope(json!({"products": products, "messages": messages})))
}

pub(super) async fn get(catalog: &Catalog, Get { id, mut selected }: Get) -> Reply {
    let found = products_for(catalog, std::slice::from_ref(&id)).await?.pop();
    let Some(found) = found.filter(|found| found.id == id || found.variants.iter().any(|one| one.id == id)) else {
        let mut reply = envelope(
            json!({"messages": [{"type": "error", "code": "not_found", "content": "There is no such product.", "severity": "unrecoverable"}]}),
        );
        reply["ucp"]["status"] = json!("error");
        return Ok(reply);
    };
    let has = |one: &Variant, choice: &Selected| {
        one.options
            .iter()
            .any(|(name, label)| name.eq_ignore_ascii_case(&choice.name) && label.eq_ignore_ascii_case(&choice.label))
    };
    // A choice that no variant meets is dropped, the last first.
    let mut fitting: Vec<&Variant> = loop {
        let fitting: Vec<&Variant> = found
            .variants
            .iter()
            .filter(|one| (found.id == id || one.id == id) && selected.iter().all(|choice| has(one, choice)))
            .collect();
        if !fitting.is_empty() || selected.pop().is_none() {
            break fitting;
        }
    };
    fitting.sort_by_key(|one| !one.available());
    let mut entry = product(&found, fitting.iter().map(|one| variant(&found, one)).collect());
    entry["selected"] = fitting.first().map_or(json!([]), |one| options(one));
    Ok(envelope(json!({"product": entry})))
}
