//! One search over whichever indexes there are: recall, rank, then check each product again in SQL.
//! If one index is down, search goes on with the other and says so.

mod browse;
mod fit;
mod rank;
mod wanted;

use std::sync::Arc;

pub use browse::{Browse, BrowseError};
use schemars::JsonSchema;
use serde::Deserialize;
pub use wanted::naming_part;

use self::{fit::Judge, rank::Ranked, wanted::Wanted};
use super::{
    Catalog, Summary,
    index::{Filter, Hit, PriceRange, Recall, category_tag, shop_tag},
};
use crate::domain::{
    constraints::Constraints,
    message::{Fault, FaultClass},
    money::{Money, Rates},
    product::Product,
    text::{self, Mentions},
    tool::Sort,
};

const KEYWORD_DEPTH: usize = 30;
const VECTOR_DEPTH: usize = 20;
const SORTED_DEPTH: usize = 200;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Hybrid,
    Keyword,
    Vector,
}

#[derive(Clone, Copy)]
pub struct Query<'a> {
    /// Empty matches everything.
    pub text: &'a str,
    pub constraints: &'a Constraints,
    pub categories: &'a [String],
    pub sort: Option<Sort>,
    pub limit: usize,
    pub mode: Mode,
    /// Leave out accessories and near misses, instead of ranking them lower.
    pub only_fitting: bool,
}

impl Default for Query<'_> {
    fn default() -> Self {
        static NONE: std::sync::LazyLock<Constraints> = std::sync::LazyLock::new(Constraints::default);
        Self {
            text: "",
            constraints: &NONE,
            categories: &[],
            sort: None,
            limit: 10,
            mode: Mode::Hybrid,
            only_fitting: false,
        }
    }
}

impl Query<'_> {
    pub fn fitting() -> Self {
        Self { only_fitting: true, ..Self::default() }
    }
}

pub struct Match {
    pub product: Product,
    /// The position of the variant that keeps the constraints.
    pub variant: usize,
    /// From 0 to 1, against the best match.
    pub relevance: f32,
}

#[derive(Default)]
pub struct Results {
    pub matches: Vec<Match>,
    /// Set when part of search was down.
    pub impaired: Option<String>,
}

impl Catalog {
    pub async fn search(self: &Arc<Self>, query: &Query<'_>) -> Result<Results, Fault> {
        let summary = self.summary().await?;
        if summary.outline.products == 0 {
            return Ok(Results::default());
        }
        if !self.is_searchable().await {
            self.sync(Default::default())
                .await
                .map_err(|error| Fault::new(FaultClass::Server, format!("{error:#}")))?;
        }
        let rates = self.rates();
        let filter = filter(query, &summary, &rates);
        let mut wanted = Wanted::new(query.text, summary.outline.products);
        if wanted.terms.is_empty() && !query.text.trim().is_empty() {
            return Ok(Results::default());
        }
        let (by_keywords, by_vector) =
            tokio::join!(self.by_keywords(query, &mut wanted, &filter), self.by_vector(query, &filter));
        let (hits, vector, impaired) = match (by_keywords, by_vector) {
            (Err(fault), Err(_) | Ok(None)) => return Err(fault),
            (Ok(hits), Ok(None)) => (hits, None, None),
            (Ok(hits), Ok(Some((vector, near)))) => (hits.into_iter().chain(near).collect(), Some(vector), None),
            (Ok(hits), Err(fault)) => (hits, None, Some((fault, "vector search is down, so keywords alone were used"))),
            (Err(fault), Ok(Some((vector, near)))) => {
                (near, Some(vector), Some((fault, "keyword search is down, so vectors alone were used")))
            }
        };
        let impaired = impaired
            .inspect(|(fault, notice)| tracing::warn!("{notice}: {fault}"))
            .map(|(_, notice)| notice.to_owned());
        let ranked = rank::rank(hits, &wanted, vector.as_deref().map(Vec::as_slice), query.mode);
        let matches = self.verify(query, &ranked, &wanted, &summary, &rates).await?;
        Ok(Results { matches, impaired })
    }

    async fn by_keywords(&self, query: &Query<'_>, wanted: &mut Wanted, filter: &Filter) -> Result<Vec<Hit>, Fault> {
        let index = &*self.indexes.keywords;
        if wanted.terms.is_empty() {
            return index.search(&Recall { terms: &[], filter, sort: query.sort, limit: query.limit * 2 + 20 }).await;
        } else if query.mode == Mode::Vector {
            return Ok(Vec::new());
        }
        // A turn would rather find nothing than take a real word for a typo.
        let is_word = |word: &str| self.embedder.as_ref().and_then(|embedder| embedder.knows_word(word));
        wanted.look_up(index, |word| if query.only_fitting { is_word(word) } else { Some(false) }).await?;
        let terms = wanted.spellings();
        let limit = KEYWORD_DEPTH.max(query.limit + 10) * if query.only_fitting { 2 } else { 1 };
        let mut hits = if terms.is_empty() {
            Vec::new()
        } else {
            index.search(&Recall { terms: &terms, filter, sort: None, limit }).await?
        };
        // The rare words of a detail, as in "a printer for homework", can crowd out the thing itself.
        let name: Vec<String> = wanted.naming_terms().map(|term| term.text.clone()).collect();
        let has_name = |hit: &&Hit| name.iter().all(|term| hit.title.split(' ').any(|word| word == term));
        if query.only_fitting
            && !name.is_empty()
            && wanted.terms.iter().any(|term| !term.names)
            && hits.iter().filter(has_name).count() < limit / 2
        {
            hits.extend(index.search(&Recall { terms: &name, filter, sort: None, limit }).await?);
        }
        if query.sort.is_some() && !hits.is_empty() {
            let mut filter = filter.clone();
            filter.required.extend(name);
            hits.extend(
                index.search(&Recall { terms: &[], filter: &filter, sort: query.sort, limit: SORTED_DEPTH }).await?,
            );
        }
        Ok(hits)
    }

    async fn by_vector(&self, query: &Query<'_>, filter: &Filter) -> Result<Option<(Arc<Vec<i8>>, Vec<Hit>)>, Fault> {
        let usable = query.mode != Mode::Keyword && !query.text.trim().is_empty();
        let Some(embedder) = self.embedder.as_ref().filter(|embedder| usable && embedder.reads(query.text)) else {
            return Ok(None);
        };
        let vector = embedder.query(query.text).await?;
        let limit = if query.mode == Mode::Vector { query.limit.max(VECTOR_DEPTH) } else { VECTOR_DEPTH };
        let hits = self.indexes.vectors.nearest(&embedder.name, &vector, filter, limit).await?;
        Ok(Some((vector, hits)))
    }

    /// Loads the best hits from SQL until enough of them hold up.
    async fn verify(
        &self,
        query: &Query<'_>,
        ranked: &[Ranked],
        wanted: &Wanted,
        summary: &Summary,
        rates: &Rates,
    ) -> crate::store::Result<Vec<Match>> {
        let sorts_matches = query.sort.is_some() && !wanted.terms.is_empty();
        let judge =
            (!wanted.terms.is_empty() && (query.only_fitting || sorts_matches)).then(|| Judge::new(wanted, summary));
        let plausible: Vec<&Ranked> =
            ranked.iter().filter(|hit| judge.as_ref().is_none_or(|judge| judge.may_fit(hit))).collect();
        let terms: Vec<String> = wanted.terms.iter().map(|term| term.text.clone()).collect();
        let mut found: Vec<(Match, f32)> = Vec::new();
        for hits in plausible.chunks(if query.sort.is_some() { 256 } else { query.limit.max(4) }) {
            let ids: Vec<String> = hits.iter().map(|hit| format!("{:016x}", hit.id)).collect();
            for product in self.products(&ids).await? {
                let hit = hits[ids.iter().position(|id| *id == product.id).unwrap_or(0)];
                // One seller's many listings of a thing must not crowd out everything else.
                let is_alike = |other: &Product| {
                    product.group.is_none()
                        && other.title.len() > 60
                        && text::clip(&other.title, 36) == text::clip(&product.title, 36)
                };
                if query.only_fitting
                    && query.sort.is_none()
                    && found.iter().filter(|(earlier, _)| is_alike(&earlier.product)).count() >= 2
                {
                    continue;
                }
                let closeness = judge.as_ref().map_or(Some(1.0), |judge| judge.closeness(&product, hit));
                if let Some((closeness, variant)) =
                    closeness.and_then(|closeness| Some((closeness, query.constraints.admit(&product, &terms, rates)?)))
                {
                    found.push((Match { product, variant, relevance: hit.score }, closeness));
                }
            }
            if found.len() >= query.limit {
                break;
            }
        }
        let (closest, best) = found.iter().fold((0.0_f32, f32::MIN_POSITIVE), |(closest, best), (found, closeness)| {
            (closest.max(*closeness), best.max(found.relevance))
        });
        found.retain(|(_, closeness)| *closeness >= closest - fit::TOLERANCE / if sorts_matches { 2.0 } else { 1.0 });
        let mut matches: Vec<Match> = found
            .into_iter()
            .map(|(found, closeness)| Match { relevance: found.relevance / best * closeness / closest, ..found })
            .collect();
        let key = |found: &Match| match (query.sort, rates.rank(found.product.variants[found.variant].price)) {
            (Some(Sort::PriceAsc), price) => price,
            (Some(Sort::PriceDesc), price) => -price,
            (Some(Sort::Rating), _) => -found.product.rating.map_or(0.0, |_| found.product.trusted_rating()),
            (None, _) => -f64::from(found.relevance),
        };
        matches.sort_by(|a, b| key(a).total_cmp(&key(b)));
        matches.truncate(query.limit);
        Ok(matches)
    }
}

fn filter(query: &Query, summary: &Summary, rates: &Rates) -> Filter {
    let limits = query.constraints;
    let range = |&currency| {
        // A little slack for rounding, since SQL checks again.
        let bound = |limit: Option<Money>, unbounded: i64, slack: i64| match limit {
            Some(limit) if limit.currency == currency => Some(limit.amount_minor),
            Some(limit) => Some(rates.convert(limit.with(limit.amount_minor + slack), currency)?.amount_minor + slack),
            None => Some(unbounded),
        };
        Some(PriceRange {
            currency,
            least: bound(limits.min_price, 0, -1)?,
            most: bound(limits.max_price, 1 << 53, 1)?,
        })
    };
    let phrases = |phrases: &[String]| {
        phrases.iter().map(|phrase| text::terms(phrase)).filter(|terms| !terms.is_empty()).collect()
    };
    let stated = limits.must_have.iter().filter(|phrase| Mentions::of(phrase).lacking.is_empty());
    let tags = [
        limits.shops.iter().map(|shop| shop_tag(shop)).collect::<Vec<_>>(),
        query.categories.iter().map(|name| category_tag(name)).collect(),
    ];
    Filter {
        prices: limits
            .min_price
            .or(limits.max_price)
            .map(|_| summary.outline.currencies.iter().filter_map(range).collect()),
        min_rating: limits.min_rating,
        tags: tags.into_iter().filter(|tags| !tags.is_empty()).collect(),
        required: stated.flat_map(|phrase| text::terms(phrase)).collect(),
        excluded: phrases(&limits.exclude),
        excluded_brands: phrases(&limits.brand_exclude),
    }
}
