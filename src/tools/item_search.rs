//! `item_search`: the products that are the thing asked for and keep every limit.
//! When there are none, it finds out whether a limit alone is in the way.

use super::Tools;
use crate::{
    catalog::search::{Match, Query},
    domain::{
        artifact::{Candidate, Found, Obstacle, Search, ToolError},
        constraints::{Constraints, Limit},
        pricing,
        tool::Sort,
    },
};

const CANDIDATES: usize = 12;

impl Tools {
    pub(super) async fn item_search(&self, search: &Search) -> Result<Found, ToolError> {
        let query = Query {
            text: &search.query,
            constraints: &search.constraints,
            sort: search.sort,
            limit: CANDIDATES + 2 * search.passed.len(),
            ..Query::fitting()
        };
        let mut results = self.catalog.search(&query).await?;
        let obstacle = if results.matches.is_empty() { self.obstacle(search).await? } else { None };
        // Another shop's offer or another colour of something seen is nothing new.
        let seen = self.catalog.products(&search.passed).await?;
        let is_new = |found: &Match| !seen.iter().any(|seen| seen.is_like(&found.product));
        let is_exhausted = !results.matches.is_empty() && !results.matches.iter().any(is_new);
        results.matches.retain(|found| is_exhausted || is_new(found));
        results.matches.truncate(CANDIDATES);
        let candidate = |Match { product, variant, relevance }| {
            let mut card = self.card(product);
            card.show_variant(variant);
            let rules = &self.settings.shop(&card.product.shop).shipping;
            card.landed = search
                .ship_to
                .as_ref()
                .map(|to| pricing::landed(rules, card.product.price, to, None, &self.catalog.rates()));
            Candidate { card, relevance }
        };

        Ok(Found {
            candidates: results.matches.into_iter().map(candidate).collect(),
            obstacle,
            is_exhausted,
            impaired: results.impaired,
        })
    }

    async fn obstacle(&self, search: &Search) -> Result<Option<Obstacle>, ToolError> {
        let all = search.constraints.limits();
        let alone = all.iter().map(|limit| (vec![*limit], search.constraints.without(*limit)));
        for (limits, constraints) in alone.chain((all.len() > 1).then(|| (all.clone(), Constraints::default()))) {
            let sort = if limits == [Limit::MinPrice] { Sort::PriceDesc } else { Sort::PriceAsc };
            let query = Query {
                text: &search.query,
                constraints: &constraints,
                sort: Some(sort),
                limit: 1,
                ..Query::fitting()
            };
            if let Some(nearest) = self.catalog.search(&query).await?.matches.first() {
                return Ok(Some(Obstacle { limits, nearest: nearest.product.variants[nearest.variant].price }));
            }
        }
        Ok(None)
    }
}
