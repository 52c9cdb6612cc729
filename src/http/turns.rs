//! Starts, follows, answers and stops tasks over REST and server-sent events.
//! Every interface admits a turn through the same checks here.

use std::convert::Infallible;

use axum::{
    Extension, Json,
    http::{HeaderMap, StatusCode},
    response::{
        IntoResponse, Response,
        sse::{self, KeepAlive, Sse},
    },
};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::{Stream, StreamExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{
    Answer, Server, State,
    access::Shopper,
    extract::{self, Body, Id, Params},
    limits::{Peer, StreamSlot},
    problem::Problem,
};
use crate::{
    domain::{
        event::{Envelope, Event},
        money::Currency,
        pricing::country_code,
    },
    store::tasks::{Request, Status, TaskRow},
    tasks::{Stored, Submission, ThreadChoice, Ticket},
};

#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Turn {
    pub text: String,
    pub thread_id: Option<String>,
    /// The same id again is the same task.
    pub request_id: Option<String>,
    /// JPEG, PNG, WebP or GIF, each as a data URL or in base64. The server fetches no links.
    pub images: Option<Vec<String>>,
    /// ISO 3166 country code.
    pub ship_to: Option<String>,
    pub currency: Option<Currency>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Wait {
    /// Reply when the task is done, or is waiting for an answer.
    wait: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Reply {
    pub text: String,
    pub question_id: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Accepted {
    task_id: String,
    thread_id: String,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Task {
    task_id: String,
    thread_id: String,
    status: Status,
    /// The `task_result` event.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Envelope>")]
    result: Option<Box<RawValue>>,
}

impl Task {
    pub fn new(task: &TaskRow, last_event: Option<String>) -> Self {
        let result =
            last_event.filter(|_| task.status == Status::Done).and_then(|json| RawValue::from_string(json).ok());
        Self { task_id: task.id.clone(), thread_id: task.thread_id.clone(), status: task.status, result }
    }
}

fn accepted(ticket: Ticket) -> Response {
    (StatusCode::ACCEPTED, Json(Accepted { task_id: ticket.task_id, thread_id: ticket.thread_id })).into_response()
}

impl Server {
    fn message(&self, text: &str, may_be_empty: bool) -> Result<String, Problem> {
        Request::message(text, self.settings.limits.message_chars, may_be_empty).map_err(|detail| {
            match text.trim().is_empty() {
                true => Problem::new(400, "empty_message", detail),
                false => Problem::new(413, "message_too_long", detail),
            }
        })
    }

    /// The room for images is for images alone. An oversized message gets an error of its own.
    pub(super) fn check_size(&self, bytes: usize, turn: &Turn) -> Result<(), Problem> {
        self.message(&turn.text, true)?;
        // Some encoders escape each slash of base64.
        let images: usize = turn.images.iter().flatten().map(|image| image.len() * 2).sum();
        let most = self.settings.limits.body_bytes;
        match bytes > most + images {
            true => Err(Problem::too_large(format!("Besides its images, a turn may have {most} bytes."))),
            false => Ok(()),
        }
    }

    /// A data URL whose type is what its bytes really are.
    fn image(&self, image: &str) -> Result<String, Problem> {
        let refused = |detail: &str| Problem::new(400, "bad_image", detail);
        let data =
            image.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,")).map_or(image, |(_, data)| data);
        let bytes = BASE64_STANDARD
            .decode(data)
            .map_err(|_| refused("An image must be a data URL or base64; the server fetches no links."))?;
        if bytes.len() > self.settings.limits.image_bytes {
            return Err(Problem::too_large(format!(
                "An image may have at most {} bytes.",
                self.settings.limits.image_bytes
            )));
        }
        let kind = infer::get(&bytes)
            .map(|kind| kind.mime_type())
            .filter(|kind| ["image/jpeg", "image/png", "image/webp", "image/gif"].contains(kind));
        Ok(format!("data:{};base64,{data}", kind.ok_or_else(|| refused("An image must be JPEG, PNG, WebP or GIF."))?))
    }

    /// With `named`, the thread is made if it is not there.
    pub(super) async fn start_turn(
        &self,
        shopper: &Shopper,
        peer: Peer,
        turn: Turn,
        named: bool,
    ) -> Result<Ticket, Problem> {
        let images = turn.images.unwrap_or_default();
        if images.len() > self.settings.limits.images {
            return Err(Problem::new(
                400,
                "too_many_images",
                format!("A turn takes at most {} images.", self.settings.limits.images),
            ));
        } else if turn.request_id.as_ref().is_some_and(|id| id.is_empty() || id.len() > 200) {
            return Err(Problem::bad_request("request_id must have 1 to 200 bytes."));
        }
        let country = |name: &String| {
            country_code(name)
                .ok_or_else(|| Problem::bad_request("ship_to must be a two-letter ISO country code such as US."))
        };
        let request = Request {
            text: self.message(&turn.text, !images.is_empty())?,
            images: images.len(),
            ship_to: turn.ship_to.as_ref().map(country).transpose()?,
            currency: turn.currency,
        };
        let images = images.iter().map(|image| self.image(image)).collect::<Result<_, _>>()?;
        if let Err(refusal) =
            self.limits.shopper_turns.check(&shopper.0).and_then(|()| self.limits.address_turns.check(&peer))
        {
            let earlier = self.store.read().await?.repeated(&shopper.0, turn.request_id.as_deref()).await?;
            return earlier.map(|(task_id, thread_id, after)| Ticket { task_id, thread_id, after }).ok_or(refusal);
        }
        let thread =
            turn.thread_id.map_or(ThreadChoice::New, if named { ThreadChoice::Named } else { ThreadChoice::Existing });
        Ok(self
            .tasks
            .submit(Submission { shopper: shopper.0.clone(), thread, request_id: turn.request_id, request, images })
            .await?)
    }

    pub(super) async fn give_answer(&self, shopper: &Shopper, task_id: &str, reply: &Reply) -> Result<Ticket, Problem> {
        Ok(self
            .tasks
            .answer(&shopper.0, task_id, reply.question_id.as_deref(), &self.message(&reply.text, false)?)
            .await?)
    }

    /// A task's events, until its result or until the server closes.
    pub(super) fn events(&self, task_id: &str, after: u32) -> impl Stream<Item = Vec<Stored>> + Send + Unpin + use<> {
        let (mut events, closing) = (self.tasks.follow(task_id, after), self.closing.clone());
        let mut closed = Box::pin(closing.cancelled_owned());
        // Events that are ready go out first, so a drained turn's result is never cut off.
        futures_util::stream::poll_fn(move |context| match events.poll_next_unpin(context) {
            std::task::Poll::Pending => closed.as_mut().poll(context).map(|()| None),
            ready => ready,
        })
    }

    pub(super) fn event_stream(
        &self,
        slot: StreamSlot,
        events: impl Stream<Item = sse::Event> + Send + 'static,
    ) -> Response {
        let events = events.map(move |event| {
            let _held = &slot;
            Ok::<_, Infallible>(event)
        });
        let stream =
            Sse::new(events).keep_alive(KeepAlive::new().interval(self.settings.tasks.heartbeat_secs.duration()));
        ([("x-accel-buffering", "no")], stream).into_response()
    }

    async fn task(&self, shopper: &Shopper, id: &str) -> Result<Task, Problem> {
        let task = self.tasks.owned(&shopper.0, id).await?;
        Ok(Task::new(&task, self.store.read().await?.last_event(id).await?))
    }
}

pub(super) async fn submit(
    server: State,
    Extension(shopper): Extension<Shopper>,
    peer: Extension<Peer>,
    Params(query): Params<Wait>,
    request: axum::extract::Request,
) -> Result<Response, Problem> {
    let (_, body) = extract::read_body(request).await?;
    let turn: Turn = extract::parse(&body, &server)?;
    server.check_size(body.len(), &turn)?;
    let slot = query.wait.filter(|wait| *wait).map(|_| server.limits.stream_slot(*peer)).transpose()?;
    let ticket = server.start_turn(&shopper, *peer, turn, false).await?;
    if slot.is_none() {
        return Ok(accepted(ticket));
    }
    let asks = |event: &Stored| {
        event.json.starts_with(br#"{"type":"ask_user""#)
            && matches!(event.parse().map(|envelope| envelope.event), Some(Event::AskUser { closes_turn: false, .. }))
    };
    server.events(&ticket.task_id, ticket.after).any(|batch| std::future::ready(batch.last().is_some_and(asks))).await;
    Ok(Json(server.task(&shopper, &ticket.task_id).await?).into_response())
}

pub(super) async fn task(server: State, Extension(shopper): Extension<Shopper>, Id(id): Id) -> Answer<Task> {
    server.task(&shopper, &id).await.map(Json)
}

pub(super) async fn events(
    server: State,
    Extension(shopper): Extension<Shopper>,
    peer: Extension<Peer>,
    Id(id): Id,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    server.tasks.owned(&shopper.0, &id).await?;
    let seq = |header: &axum::http::HeaderValue| header.to_str().ok()?.trim().parse().ok();
    let after = headers
        .get("last-event-id")
        .map_or(Some(0), seq)
        .ok_or_else(|| Problem::bad_request("Last-Event-ID must be an event's seq."))?;
    let frame =
        |event: Stored| sse::Event::default().id(event.seq.to_string()).data(String::from_utf8_lossy(&event.json));
    Ok(server.event_stream(
        server.limits.stream_slot(*peer)?,
        server.events(&id, after).flat_map(futures_util::stream::iter).map(frame),
    ))
}

pub(super) async fn answer(
    server: State,
    Extension(shopper): Extension<Shopper>,
    Id(id): Id,
    Body(reply): Body<Reply>,
) -> Result<Response, Problem> {
    server.give_answer(&shopper, &id, &reply).await.map(accepted)
}

pub(super) async fn cancel(
    server: State,
    Extension(shopper): Extension<Shopper>,
    Id(id): Id,
) -> Result<Response, Problem> {
    Ok(accepted(server.tasks.cancel(&shopper.0, &id).await?))
}
