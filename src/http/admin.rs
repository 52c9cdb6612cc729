//! The operator's routes for products, orders and past turns.
//! The table of routes puts each behind the admin key.

use axum::{Json, http::StatusCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Answer, State,
    extract::{Body, Id, Params},
    orders::Orders,
    problem::Problem,
};
use crate::{
    catalog::updates::ProductUpdate,
    domain::{
        event::{Envelope, StopReason, TraceStep, name_of},
        now,
        order::{Order, OrderStatus},
        product::Product,
    },
    store::{
        off_thread,
        reports::{Miss, Stats, TurnLine},
        tasks::Status,
    },
    tasks,
};

#[derive(Serialize, JsonSchema)]
pub(super) struct Shops {
    shops: Vec<Shop>,
}

#[derive(Serialize, JsonSchema)]
struct Shop {
    name: String,
    products: u64,
    takes_orders: bool,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Page {
    /// 50 unless given; at most 1,000.
    limit: Option<u32>,
    /// For turns: only those before this task.
    before: Option<String>,
    stop_reason: Option<StopReason>,
}

impl Page {
    fn limit(&self) -> u32 {
        self.limit.unwrap_or(50).min(1000)
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Period {
    /// 14 unless given; at most 366.
    days: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Turns {
    turns: Vec<TurnLine>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Trace {
    task_id: String,
    thread_id: String,
    text: String,
    status: Status,
    steps: Vec<TraceStep>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Envelope>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Misses {
    misses: Vec<Miss>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct OrderUpdate {
    status: Option<OrderStatus>,
    checkout_url: Option<String>,
}

pub(super) async fn shops(server: State) -> Answer<Shops> {
    let shop = |(name, products): &(String, u64)| Shop {
        name: name.clone(),
        products: *products,
        takes_orders: server.settings.shop(name).takes_orders,
    };
    Ok(Json(Shops { shops: server.catalog.summary().await?.shops.iter().map(shop).collect() }))
}

pub(super) async fn update_product(server: State, Id(id): Id, Body(update): Body<ProductUpdate>) -> Answer<Product> {
    Ok(Json(server.catalog.update(&id, &update).await?))
}

pub(super) async fn remove_product(server: State, Id(id): Id) -> Result<StatusCode, Problem> {
    server.catalog.remove(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn turns(server: State, Params(page): Params<Page>) -> Answer<Turns> {
    let reason = page.stop_reason.as_ref().map(name_of);
    Ok(Json(Turns {
        turns: server.store.read().await?.turns(page.before.as_deref(), reason.as_deref(), page.limit()).await?,
    }))
}

pub(super) async fn trace(server: State, Id(id): Id) -> Answer<Trace> {
    let told = tasks::explain(&server.store, &id, server.settings.secrets().into())
        .await?
        .ok_or_else(|| Problem::not_found("task"))?;
    let (task, result) = (told.task, told.result.map(|(_, envelope)| envelope));
    Ok(Json(Trace {
        task_id: task.id,
        thread_id: task.thread_id,
        text: task.request.text,
        status: task.status,
        steps: told.steps,
        result,
    }))
}

pub(super) async fn stats(server: State, Params(period): Params<Period>) -> Answer<Stats> {
    Ok(Json(
        off_thread(async move { server.store.read().await?.stats(period.days.unwrap_or(14).min(366), now()).await })
            .await?,
    ))
}

pub(super) async fn misses(server: State) -> Answer<Misses> {
    Ok(Json(Misses { misses: off_thread(async move { server.store.read().await?.misses().await }).await? }))
}

pub(super) async fn orders(server: State, Params(page): Params<Page>) -> Answer<Orders> {
    Ok(Json(Orders { orders: server.store.read().await?.orders(None, page.limit()).await? }))
}

pub(super) async fn update_order(server: State, Id(id): Id, Body(update): Body<OrderUpdate>) -> Answer<Order> {
    Ok(Json(server.orders.update(&id, update.status, update.checkout_url.as_deref()).await?))
}
