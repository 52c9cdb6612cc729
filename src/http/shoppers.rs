//! Guests, their threads and preferences, and erasing a shopper.
//! Another shopper's thing is a 404.

use axum::{Extension, Json, http::StatusCode};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;

use super::{
    Answer, State,
    access::{Shopper, hash},
    extract::Id,
    limits::Peer,
    problem::Problem,
    turns::Task,
};
use crate::{
    domain::{event::Envelope, memory::Preference, new_id, now, timestamp},
    store::shoppers::ThreadHead,
};

#[derive(Serialize, JsonSchema)]
pub(super) struct Guest {
    token: String,
    shopper_id: String,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Threads {
    threads: Vec<ThreadHead>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Thread {
    #[serde(flatten)]
    head: ThreadHead,
    tasks: Vec<PastTask>,
}

#[derive(Serialize, JsonSchema)]
struct PastTask {
    #[serde(flatten)]
    task: Task,
    text: String,
    created_at: String,
    #[schemars(with = "Vec<Envelope>")]
    events: Vec<Box<RawValue>>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Preferences {
    preferences: Vec<Preference>,
}

pub(super) async fn new_guest(server: State, peer: Extension<Peer>) -> Result<(StatusCode, Json<Guest>), Problem> {
    if !server.settings.auth.guests {
        return Err(Problem::new(403, "guests_off", "This shop's chat is for signed-in customers."));
    }
    server.limits.guests.check(&peer)?;
    let guest = Guest {
        token: format!("cw_{}{}", uuid::Uuid::new_v4().simple(), uuid::Uuid::new_v4().simple()),
        shopper_id: new_id("guest"),
    };
    let mut db = server.store.write().await?;
    db.see_shopper(&guest.shopper_id, Some(&hash(&guest.token)), now()).await?;
    db.commit().await?;
    Ok((StatusCode::CREATED, Json(guest)))
}

pub(super) async fn threads(server: State, Extension(shopper): Extension<Shopper>) -> Answer<Threads> {
    Ok(Json(Threads { threads: server.store.read().await?.threads(&shopper.0).await? }))
}

pub(super) async fn thread(server: State, Extension(shopper): Extension<Shopper>, Id(id): Id) -> Answer<Thread> {
    let mut db = server.store.read().await?;
    let head = db.thread(&shopper.0, &id).await?.ok_or_else(|| Problem::not_found("thread"))?;
    let mut tasks = Vec::new();
    for row in db.tasks_of(&id).await? {
        let events = db.events(&row.id, 0).await?;
        let task = Task::new(&row, events.last().map(|(_, json)| json.clone()));
        let events = events.into_iter().filter_map(|(_, json)| RawValue::from_string(json).ok()).collect();
        tasks.push(PastTask {
            task,
            text: row.request.text,
            created_at: timestamp(row.created_at).to_string(),
            events,
        });
    }
    Ok(Json(Thread { head, tasks }))
}

pub(super) async fn delete_thread(
    server: State,
    Extension(shopper): Extension<Shopper>,
    Id(id): Id,
) -> Result<StatusCode, Problem> {
    let mut db = server.store.write().await?;
    db.delete_thread(&shopper.0, &id).await?.then_some(()).ok_or_else(|| Problem::not_found("thread"))?;
    db.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn preferences(server: State, Extension(shopper): Extension<Shopper>) -> Answer<Preferences> {
    Ok(Json(Preferences { preferences: server.store.read().await?.preferences(&shopper.0).await? }))
}

pub(super) async fn forget(
    server: State,
    Extension(shopper): Extension<Shopper>,
    Id(id): Id,
) -> Result<StatusCode, Problem> {
    let mut db = server.store.write().await?;
    db.forget(&shopper.0, &id).await?.then_some(()).ok_or_else(|| Problem::not_found("preference"))?;
    db.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn erase(server: State, Extension(shopper): Extension<Shopper>) -> Result<StatusCode, Problem> {
    server.store.erase(&shopper.0).await?;
    Ok(StatusCode::NO_CONTENT)
}
