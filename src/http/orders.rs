//! The shopper's side of orders: confirmations to complete and decide, and the orders they made.
//! These calls are the only way in which an order is ever placed or cancelled by a shopper.

use std::collections::BTreeMap;

use axum::{Extension, Json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Answer, State,
    access::Shopper,
    extract::{Body, Id},
    problem::Problem,
};
use crate::domain::order::{Address, Confirmation, Order};

#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Amendment {
    pub address: Option<Address>,
    pub variants: Option<Choices>,
}

/// Variant ids: by product id, or one for each line in order.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum Choices {
    ByProduct(BTreeMap<String, String>),
    ByLine(Vec<String>),
}

impl Amendment {
    pub fn choices(&self) -> BTreeMap<String, String> {
        match &self.variants {
            Some(Choices::ByProduct(choices)) => choices.clone(),
            Some(Choices::ByLine(ids)) => {
                ids.iter().enumerate().map(|(line, id)| (line.to_string(), id.clone())).collect()
            }
            None => BTreeMap::new(),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Decision {
    approve: bool,
    /// The hash of the quote that the shopper saw. Needed to approve.
    #[serde(default)]
    quote_hash: String,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Decided {
    #[serde(skip_serializing_if = "Option::is_none")]
    order: Option<Order>,
    confirmation: Confirmation,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Orders {
    pub orders: Vec<Order>,
}

pub(super) async fn confirmation(
    server: State,
    Extension(shopper): Extension<Shopper>,
    Id(id): Id,
) -> Answer<Confirmation> {
    Ok(Json(server.orders.confirmation(&shopper.0, &id).await?))
}

pub(super) async fn amend(
    server: State,
    Extension(shopper): Extension<Shopper>,
    Id(id): Id,
    Body(amendment): Body<Amendment>,
) -> Answer<Confirmation> {
    let choices = amendment.choices();
    Ok(Json(server.orders.amend(&shopper.0, &id, amendment.address, &choices).await?))
}

pub(super) async fn decide(
    server: State,
    Extension(shopper): Extension<Shopper>,
    Id(id): Id,
    Body(decision): Body<Decision>,
) -> Answer<Decided> {
    let (confirmation, order) = server.orders.decide(&shopper.0, &id, decision.approve, &decision.quote_hash).await?;
    Ok(Json(Decided { order, confirmation }))
}

pub(super) async fn orders(server: State, Extension(shopper): Extension<Shopper>) -> Answer<Orders> {
    Ok(Json(Orders { orders: server.store.read().await?.orders(Some(&shopper.0), 1000).await? }))
}

pub(super) async fn order(server: State, Extension(shopper): Extension<Shopper>, Id(id): Id) -> Answer<Order> {
    server.store.read().await?.order(Some(&shopper.0), &id).await?.map(Json).ok_or_else(|| Problem::not_found("order"))
}
