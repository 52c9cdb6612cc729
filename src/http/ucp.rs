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
        constraints::Constraints,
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
    #[serde(default)]
    filters: Filters,
    #[serde(default)]
    context: Context,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Get {
    id: String,
    #[serde(default)]
    selected: Vec<Selected>,
    /// Option names, those to keep longest first.
    #[serde(default)]
    preferences: Vec<String>,
    #[serde(default)]
    filters: Filters,
    #[serde(default)]
    context: Context,
}

#[derive(Deserialize, JsonSchema)]
struct Selected {
    name: String,
    label: String,
}

impl Filters {
    async fn limits(&self, catalog: &Catalog, context: &Context) -> Result<Constraints, BrowseError> {
        let currency =
            context.currency.or(catalog.summary().await?.outline.currencies.first().copied()).unwrap_or(Currency::USD);
        let [min_price, max_price] = [self.price.min, self.price.max].map(|minor| Some(Money::new(minor?, currency)));
        Ok(Constraints { min_price, max_price, ..Constraints::default() })
    }

    /// The products that pass, each with only those variants that do.
    async fn keep(
        &self,
        mut products: Vec<Product>,
        catalog: &Catalog,
        context: &Context,
    ) -> Result<Vec<Product>, BrowseError> {
        let (limits, rates) = (self.limits(catalog, context).await?, catalog.rates());
        products.retain_mut(|product| {
            let mut paths = product.category.iter().flat_map(|path| path.split('>').chain([path.as_str()]));
            let is_filed =
                paths.any(|name| self.categories.iter().any(|wanted| wanted.trim().eq_ignore_ascii_case(name.trim())));
            product.variants.retain(|variant| limits.price_fits(variant.price, &rates));
            !product.variants.is_empty() && (is_filed || self.categories.is_empty())
        });
        Ok(products)
    }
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
    let Constraints { min_price, max_price, .. } = search.filters.limits(catalog, &search.context).await?;
    // Pages come from lists of the same few lengths, so that their order holds from one to the next.
    let browse = Browse {
        q: search.query,
        limit: Some((until + 1).next_multiple_of(100)),
        min_price: min_price.map(Money::approx),
        max_price: max_price.map(Money::approx),
        currency: min_price.or(max_price).map(|price| price.currency),
        ..Browse::default()
    };
    let (found, _) = catalog.browse(&browse, &search.filters.categories).await?;
    let found = search.filters.keep(found, catalog, &search.context).await?;
    let page = found
        .iter()
        .take(until)
        .skip(from)
        .map(|found| product(found, found.variants.iter().map(|one| variant(found, one)).collect()));
    let has_next_page = found.len() > until && until <= MAX_DEPTH;
    let pagination =
        without_nulls(json!({"has_next_page": has_next_page, "cursor": has_next_page.then(|| until.to_string())}));
    let cut_short = json!({"type": "warning", "code": "too_many_results", "content": "More products match. Narrow the search to see them."});
    let messages = Vec::from_iter((found.len() > until && !has_next_page).then_some(cut_short));
    Ok(envelope(json!({"products": page.collect::<Value>(), "pagination": pagination, "messages": messages})))
}

pub(super) async fn lookup(catalog: &Catalog, Lookup { ids, filters, context }: Lookup) -> Reply {
    if !(1..=100).contains(&ids.len()) {
        return Err(BrowseError::Invalid("ids takes 1 to 100 ids.".into()));
    }
    let (mut products, mut unmatched) = (Vec::new(), ids.clone());
    for found in filters.keep(products_for(catalog, &ids).await?, catalog, &context).await? {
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

pub(super) async fn get(catalog: &Catalog, Get { id, mut selected, preferences, filters, context }: Get) -> Reply {
    let found = filters.keep(products_for(catalog, std::slice::from_ref(&id)).await?, catalog, &context).await?.pop();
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
    // Choices that no variant meets are dropped, the least preferred first.
    selected.sort_by_key(|choice| {
        preferences.iter().position(|name| name.eq_ignore_ascii_case(&choice.name)).unwrap_or(usize::MAX)
    });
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
    entry["selected"] = match fitting[..] {
        [only] => options(only),
        _ => selected.iter().map(|choice| json!({"name": choice.name, "label": choice.label})).collect(),
    };
    Ok(envelope(json!({"product": entry})))
}
