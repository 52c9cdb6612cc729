//! The WebSocket: one shopper's turns and their events on one connection.
//! A bad frame gets an error and the socket stays open; closing it stops no task.

use std::{sync::Arc, time::Duration};

use axum::{
    Extension,
    extract::ws::{Message, WebSocket, WebSocketUpgrade, rejection::WebSocketUpgradeRejection},
    http::HeaderMap,
    response::Response,
};
use foldhash::HashMap;
use futures_util::{
    SinkExt, StreamExt,
    stream::{AbortHandle, BoxStream, SelectAll},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Server, State,
    access::Shopper,
    extract,
    limits::Peer,
    problem::Problem,
    turns::{Reply, Turn},
};
use crate::{
    domain::{text, to_json},
    tasks::Stored,
};

const AUTH_WITHIN: Duration = Duration::from_secs(20);
/// A client that takes nothing for this long has stopped reading, and is dropped.
const SEND_WITHIN: Duration = Duration::from_secs(30);
const MAX_FOLLOWED: usize = 256;

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum ClientFrame {
    Auth {
        token: String,
    },
    Turn(Turn),
    Answer {
        task_id: String,
        text: String,
        question_id: Option<String>,
    },
    Cancel {
        task_id: String,
    },
    Resume {
        task_id: String,
        #[serde(default)]
        after: u32,
    },
    Ping {},
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum ServerFrame {
    Ready {
        shopper_id: String,
    },
    Pong {},
    Error {
        code: &'static str,
        message: String,
        #[serde(flatten)]
        about: About,
        /// Seconds.
        #[serde(skip_serializing_if = "Option::is_none")]
        retry_after: Option<u64>,
    },
}

/// Which of the client's frames an error answers.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub(super) struct About {
    #[serde(skip_serializing_if = "Option::is_none")]
    request_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    task_id: Option<String>,
}

/// Each batch of a task's events, and then `None`, with the task's id.
type Followed = BoxStream<'static, (Arc<str>, Option<Vec<Stored>>)>;

struct Session {
    server: Arc<Server>,
    peer: Peer,
    shopper: Option<Shopper>,
    events: SelectAll<Followed>,
    followed: HashMap<Arc<str>, AbortHandle>,
}

pub(super) async fn open(
    server: State,
    peer: Extension<Peer>,
    headers: HeaderMap,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, Problem> {
    if !server.allows_origin(&headers) {
        return Err(Problem::new(403, "origin_not_allowed", "This page's origin is not in allowed_origins."));
    }
    let upgrade = upgrade.map_err(|rejection| Problem::bad_request(rejection.body_text()))?;
    let (slot, most) = (server.limits.stream_slot(*peer)?, server.settings.limits.turn_bytes());
    let session = Session {
        server: server.0.clone(),
        peer: *peer,
        shopper: None,
        events: SelectAll::new(),
        followed: HashMap::default(),
    };
    let running = server.connections.token();
    Ok(upgrade
        .read_buffer_size(4096)
        .write_buffer_size(16 * 1024)
        .max_message_size(most)
        .max_frame_size(most)
        .on_upgrade(async move |socket| {
            session.run(socket).await;
            drop((slot, running));
        }))
}

fn error(problem: Problem, frame: &[u8]) -> Message {
    let about: About = serde_json::from_slice(frame).unwrap_or_default();
    let short = |id: Option<String>| id.map(|id| text::clip(&id, 200).to_owned());
    let about = About { request_id: short(about.request_id), task_id: short(about.task_id) };
    Message::text(to_json(&ServerFrame::Error {
        code: problem.code,
        message: problem.detail,
        about,
        retry_after: problem.retry_after,
    }))
}

impl Session {
    async fn run(mut self, mut socket: WebSocket) {
        let (opened, pause, closing) = (
            tokio::time::Instant::now(),
            self.server.settings.tasks.heartbeat_secs.duration(),
            self.server.closing.clone(),
        );
        let mut heartbeat = tokio::time::interval_at(opened + pause, pause.max(Duration::from_millis(10)));
        let (mut heard, mut is_last) = (opened, false);
        while !is_last {
            let messages: Vec<Message> = tokio::select! {
                biased;
                Some((task_id, batch)) = self.events.next() => {
                    if batch.as_ref().is_none_or(|batch| batch.last().is_some_and(Stored::is_result)) {
                        self.followed.remove(&task_id).inspect(|handle| handle.abort());
                    }
                    batch.into_iter().flatten().filter_map(|event| event.json.try_into().ok()).map(Message::Text).collect()
                }
                () = closing.cancelled() => {
                    is_last = true;
                    vec![Message::Close(None)]
                }
                received = socket.recv() => {
                    heard = tokio::time::Instant::now();
                    match received {
                        Some(Ok(Message::Text(frame))) => match self.handle(frame.as_bytes()).await {
                            Ok(reply) => reply.iter().map(|reply| Message::text(to_json(reply))).collect(),
                            Err(problem) => vec![error(problem, frame.as_bytes())],
                        },
                        Some(Ok(Message::Binary(_))) => vec![error(Problem::bad_request("Frames must be JSON text."), b"")],
                        Some(Ok(_)) => Vec::new(),
                        Some(Err(cause)) => {
                            is_last = true;
                            vec![error(Problem::too_large(format!("The frame cannot be read: {cause}.")), b""), Message::Close(None)]
                        }
                        None => return,
                    }
                }
                _ = heartbeat.tick() => {
                    is_last = heard.elapsed() > (pause * 4).max(SEND_WITHIN * 2) || (self.shopper.is_none() && opened.elapsed() > AUTH_WITHIN);
                    vec![if is_last { Message::Close(None) } else { Message::Ping(Default::default()) }]
                }
            };
            let mut messages = futures_util::stream::iter(messages).map(Ok);
            is_last |= !matches!(tokio::time::timeout(SEND_WITHIN, socket.send_all(&mut messages)).await, Ok(Ok(())));
        }
    }

    async fn handle(&mut self, frame: &[u8]) -> Result<Option<ServerFrame>, Problem> {
        let server = self.server.clone();
        server.limits.requests.check(&self.peer)?;
        match (extract::parse(frame, &server)?, self.shopper.clone()) {
            (ClientFrame::Ping {}, _) => return Ok(Some(ServerFrame::Pong {})),
            (ClientFrame::Auth { token }, earlier) => {
                let shopper = server.authenticate(&token).await?;
                if earlier.is_some_and(|earlier| earlier.0 != shopper.0) {
                    (self.events, self.followed) = Default::default();
                }
                return Ok(Some(ServerFrame::Ready { shopper_id: self.shopper.insert(shopper).0.clone() }));
            }
            (_, None) => return Err(Problem::new(401, "unauthorized", "Send an auth frame with a token first.")),
            (ClientFrame::Cancel { task_id }, Some(shopper)) => drop(server.tasks.cancel(&shopper.0, &task_id).await?),
            _ if self.followed.len() >= MAX_FOLLOWED => {
                return Err(Problem::rate_limited("This socket follows too many unfinished tasks.", 5));
            }
            (ClientFrame::Turn(turn), Some(shopper)) => {
                server.check_size(frame.len(), &turn)?;
                let ticket = server.start_turn(&shopper, self.peer, turn, false).await?;
                self.follow(&ticket.task_id, ticket.after);
            }
            (ClientFrame::Answer { task_id, text, question_id }, Some(shopper)) => {
                let ticket = server.give_answer(&shopper, &task_id, &Reply { text, question_id }).await?;
                self.follow(&task_id, ticket.after);
            }
            (ClientFrame::Resume { task_id, after }, Some(shopper)) => {
                server.tasks.owned(&shopper.0, &task_id).await?;
                self.followed.remove(task_id.as_str()).inspect(|handle| handle.abort());
                self.follow(&task_id, after);
            }
        }
        Ok(None)
    }

    /// A task that is already followed goes on from where it is, so no event comes twice.
    fn follow(&mut self, task_id: &str, after: u32) {
        if !self.followed.contains_key(task_id) {
            let task_id: Arc<str> = task_id.into();
            let (id, batches) = (
                task_id.clone(),
                self.server.events(&task_id, after).map(Some).chain(futures_util::stream::iter([None])),
            );
            let (events, handle) = futures_util::stream::abortable(batches.map(move |batch| (id.clone(), batch)));
            self.events.push(events.boxed());
            self.followed.insert(task_id, handle);
        }
    }
}
