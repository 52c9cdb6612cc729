//! The catalog's public search and lookup.
//! It shows what a card would show, and nothing more.

use axum::Json;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Answer, State,
    extract::{Id, Params},
    problem::Problem,
};
pub(super) use crate::catalog::search::Browse as Search;
use crate::{catalog::search::BrowseError, domain::product::Product};

#[derive(Serialize, JsonSchema)]
pub(super) struct Items {
    items: Vec<Product>,
    /// Set when part of search was down.
    #[serde(skip_serializing_if = "Option::is_none")]
    notice: Option<String>,
}

impl From<BrowseError> for Problem {
    fn from(error: BrowseError) -> Self {
        match error {
            BrowseError::Invalid(detail) => Self::bad_request(detail),
            BrowseError::Down(fault) => fault.into(),
        }
    }
}

pub(super) async fn search(server: State, Params(mut search): Params<Search>) -> Answer<Items> {
    search.limit = search.limit.map(|limit| limit.min(100));
    let (items, notice) = server.catalog.browse(&search, &[]).await?;
    Ok(Json(Items { items, notice }))
}

pub(super) async fn product(server: State, Id(id): Id) -> Answer<Product> {
    server.catalog.products(&[id]).await?.pop().map(Json).ok_or_else(|| Problem::not_found("product"))
}
