//! Plain search, as the command line, the REST route and MCP offer it.
//! Near misses are ranked lower here, not left out.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Match, Mode, Query};
use crate::{
    catalog::Catalog,
    domain::{
        constraints::Constraints,
        message::Fault,
        money::{Currency, Money},
        product::Product,
        tool::Sort,
    },
};

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct Browse {
    /// Empty matches everything.
    #[serde(default)]
    pub q: String,
    /// 10 unless given; at most 100 over HTTP.
    pub limit: Option<usize>,
    /// In major units of `currency`.
    pub max_price: Option<f64>,
    pub min_price: Option<f64>,
    /// The catalog's commonest, unless given.
    pub currency: Option<Currency>,
    pub min_rating: Option<f64>,
    pub shop: Option<String>,
    pub sort: Option<Sort>,
    pub mode: Option<Mode>,
}

#[derive(Debug, thiserror::Error)]
pub enum BrowseError {
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Down(#[from] Fault),
}

impl From<crate::store::Error> for BrowseError {
    fn from(error: crate::store::Error) -> Self {
        Self::Down(error.into())
    }
}

impl Catalog {
    /// The products, and a notice if part of search was down.
    pub async fn browse(
        self: &Arc<Self>,
        browse: &Browse,
        categories: &[String],
    ) -> Result<(Vec<Product>, Option<String>), BrowseError> {
        let summary = self.summary().await?;
        let currency = browse.currency.or(summary.outline.currencies.first().copied()).unwrap_or(Currency::USD);
        let price = |name: &str, value: Option<f64>| {
            let money = value.map(|value| Money::from_number(value, currency).filter(|money| money.amount_minor >= 0));
            money
                .map(|money| {
                    money.ok_or_else(|| BrowseError::Invalid(format!("{name} must be a price of zero or more.")))
                })
                .transpose()
        };
        let constraints = Constraints {
            max_price: price("max_price", browse.max_price)?,
            min_price: price("min_price", browse.min_price)?,
            min_rating: browse.min_rating.filter(|least| *least > 0.0),
            shops: browse.shop.iter().cloned().collect(),
            ..Constraints::default()
        };
        let (limit, mode) = (browse.limit.unwrap_or(10).min(5000), browse.mode.unwrap_or_default());
        let results = self
            .search(&Query {
                text: &browse.q,
                constraints: &constraints,
                categories,
                sort: browse.sort,
                limit,
                mode,
                only_fitting: false,
            })
            .await?;
        let in_range = |Match { mut product, variant, .. }| {
            // Under a price limit, the price shown is that of a variant within it.
            if !constraints.price_fits(product.price, &self.rates()) {
                (product.price, product.list_price) =
                    (product.variants[variant].price, product.variants[variant].list_price);
            }
            product
        };
        Ok((results.matches.into_iter().map(in_range).collect(), results.impaired))
    }
}
