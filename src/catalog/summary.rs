//! What the catalog holds, in brief, for planning and for filters.
//! It is worked out again whenever the catalog has changed.

use std::{collections::BTreeMap, sync::Arc};

use foldhash::HashSet;

use super::Catalog;
use crate::{
    domain::{
        money::Currency,
        product::Outline,
        text::{self, Language},
    },
    store,
};

const OUTLINE_CATEGORIES: usize = 60;
const KNOWN_CATEGORIES: usize = 2000;

#[derive(Default)]
pub struct Summary {
    /// The number of the last change that it reflects.
    pub version: i64,
    pub outline: Arc<Outline>,
    /// Each shop with its count of products.
    pub shops: Vec<(String, u64)>,
    /// Each category with its terms, largest first.
    categories: Vec<(String, Vec<String>)>,
    /// The nouns that name categories.
    pub(super) kinds: HashSet<String>,
}

impl Summary {
    /// The category whose name ends a query, as "Keyboards" ends "quiet keyboard".
    pub fn category_named_by(&self, query: &str) -> Option<&str> {
        let terms = text::terms(super::search::naming_part(query));
        let named = self.categories.iter().filter(|(_, name)| !name.is_empty() && terms.ends_with(name));
        named.rev().max_by_key(|(_, name)| name.len()).map(|(category, _)| category.as_str())
    }
}

fn largest_first<T: Ord>(counts: BTreeMap<T, u64>) -> Vec<T> {
    let mut counts: Vec<(T, u64)> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    counts.into_iter().map(|(value, _)| value).collect()
}

impl Catalog {
    pub async fn summary(&self) -> store::Result<Arc<Summary>> {
        let mut db = self.store.read().await?;
        let (version, known) = (db.last_change().await?, self.summary.read().clone());
        if known.version == version {
            return Ok(known);
        }
        let shops = db.shops().await?;
        let (mut currencies, mut languages, mut categories) =
            (BTreeMap::<Currency, u64>::new(), BTreeMap::new(), BTreeMap::new());
        for (facets, count) in shops.iter().flat_map(|(_, facets)| facets) {
            let [currency, language, category] = facets.splitn(3, '\t').collect::<Vec<_>>()[..] else { continue };
            currency.parse().into_iter().for_each(|currency| *currencies.entry(currency).or_default() += count);
            *languages.entry(if language == "Chinese" { Language::Chinese } else { Language::English }).or_default() +=
                count;
            *categories.entry(category).or_default() += count;
        }
        categories.remove("");
        let categories: Vec<(String, Vec<String>)> = largest_first(categories)
            .into_iter()
            .take(KNOWN_CATEGORIES)
            .map(|name| (name.to_owned(), text::terms(name)))
            .collect();
        let shops: Vec<(String, u64)> =
            shops.iter().map(|(name, facets)| (name.clone(), facets.values().sum())).collect();
        let outline = Outline {
            products: shops.iter().map(|(_, count)| count).sum(),
            shops: shops.iter().map(|(name, _)| name.clone()).collect(),
            categories: categories.iter().take(OUTLINE_CATEGORIES).map(|(name, _)| name.clone()).collect(),
            currencies: largest_first(currencies),
            languages: largest_first(languages),
        };
        // Only plurals: a category can also be named after a brand or a theme.
        let kinds = categories
            .iter()
            .filter(|(name, _)| name.ends_with('s') && !name.contains(['&', ',']))
            .filter_map(|(_, terms)| terms.last().cloned())
            .collect();
        let summary = Arc::new(Summary { version, outline: Arc::new(outline), shops, categories, kinds });
        *self.summary.write() = summary.clone();
        Ok(summary)
    }
}
