//! `category_insight`: price bands, leading brands and telling attributes, from the catalog itself.
//! An insight is reused only until the catalog next changes.

use indexmap::IndexMap;

use super::Tools;
use crate::{
    catalog::search::{Mode, Query, naming_part},
    domain::{
        artifact::{Insight, ToolError},
        money::{Currency, Money},
        product::Product,
        text,
    },
};

/// The subject, the currency, and the catalog's version.
pub(super) type Key = (String, Option<Currency>, i64);

impl Tools {
    pub(super) async fn category_insight(
        &self,
        subject: &str,
        currency: Option<Currency>,
    ) -> Result<Insight, ToolError> {
        let summary = self.catalog.summary().await?;
        let category = summary.category_named_by(subject);
        // Without a category of that name, the last two words stand for the kind of thing.
        let words: Vec<&str> = naming_part(subject).split_whitespace().collect();
        let name = category.map_or_else(|| words[words.len().saturating_sub(2)..].join(" "), str::to_owned);
        let key = (text::fold(&name), currency, summary.version);
        if let Some(insight) = self.insights.get(&key) {
            return Ok(insight);
        }
        let query = match category {
            Some(category) => Query { categories: &[category.to_owned()], limit: 200, ..Query::default() },
            None => Query { text: &name, limit: 16, mode: Mode::Keyword, ..Query::fitting() },
        };
        let products: Vec<Product> =
            self.catalog.search(&query).await?.matches.into_iter().map(|found| found.product).collect();
        let insight = self.describe(name.clone(), &products, currency);
        self.insights.insert(key, insight.clone());
        Ok(insight)
    }

    fn describe(&self, category: String, products: &[Product], currency: Option<Currency>) -> Insight {
        let rates = self.catalog.rates();
        let currency = currency.or(commonest(products.iter().map(|product| product.price.currency)).first().copied());
        let mut prices: Vec<Money> =
            products.iter().filter_map(|product| rates.convert(product.price, currency?)).collect();
        prices.sort_by_key(|price| price.amount_minor);
        let names = commonest(products.iter().flat_map(|product| product.attributes.keys()));
        let telling = names.into_iter().filter_map(|name| {
            let all: Vec<&String> = products.iter().filter_map(|product| product.attributes.get(name)).collect();
            let values = commonest(all.iter().copied());
            // One value tells nothing apart, and a different one for each product is no choice.
            (values.len() > 1 && values.len() < all.len())
                .then(|| (name.clone(), values.into_iter().take(4).cloned().collect()))
        });
        Insight {
            category,
            sample: prices.len(),
            bands: (0..5)
                .filter_map(|quarter| prices.get(prices.len().saturating_sub(1) * quarter / 4).copied())
                .collect(),
            brands: commonest(products.iter().filter_map(|product| product.brand.as_ref()))
                .into_iter()
                .take(5)
                .cloned()
                .collect(),
            attributes: telling.take(4).collect(),
        }
    }
}

/// The distinct values, commonest first.
fn commonest<T: std::hash::Hash + Eq>(values: impl Iterator<Item = T>) -> Vec<T> {
    let mut counts: IndexMap<T, usize> = IndexMap::new();
    values.for_each(|value| *counts.entry(value).or_default() += 1);
    counts.sorted_by(|_, a, _, b| b.cmp(a)).map(|(value, _)| value).collect()
}
