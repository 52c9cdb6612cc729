//! The AG-UI view of tasks, for CopilotKit and other front ends.
//! Questions and confirmations are interrupts; a resume is the shopper's own HTTP call, so it may decide one.

use axum::{
    Extension,
    response::{Response, sse},
};
use futures_util::{StreamExt, stream};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Server, State,
    access::{Shopper, hash},
    extract::Body,
    limits::Peer,
    orders::Amendment,
    problem::Problem,
    turns::{Reply, Turn},
};
use crate::{
    domain::{
        event::{Envelope, Event, StopReason},
        order::{Confirmation, ConfirmationState},
    },
    orders::OrderError,
    tasks::Ticket,
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "AgUiRun")]
pub(super) struct Run {
    thread_id: String,
    run_id: String,
    #[serde(default)]
    messages: Vec<Value>,
    /// May hold `ship_to` and `currency`.
    #[serde(default)]
    forwarded_props: Value,
    resume: Option<Vec<Resume>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Resume {
    interrupt_id: String,
    /// `resolved` or `cancelled`.
    status: String,
    /// `{text}` for a question; `{approve, quote_hash?, address?, variants?}` for a confirmation.
    #[serde(default)]
    payload: Value,
}

/// Turns one run's events into AG-UI's.
struct Translator {
    run: Run,
    out: Vec<Value>,
    interrupts: Vec<Value>,
    open_message: Option<String>,
    /// Text was withdrawn, which AG-UI can only say with a snapshot.
    withdrew: bool,
    has_preview: bool,
    is_finished: bool,
}

pub(super) async fn run(
    server: State,
    Extension(shopper): Extension<Shopper>,
    Extension(peer): Extension<Peer>,
    Body(mut run): Body<Run>,
) -> Result<Response, Problem> {
    let slot = server.limits.stream_slot(peer)?;
    let resumes = run.resume.take().unwrap_or_default();
    let out = vec![json!({"type": "RUN_STARTED", "threadId": run.thread_id, "runId": run.run_id})];
    let mut translator = Translator {
        run,
        out,
        interrupts: Vec::new(),
        open_message: None,
        withdrew: false,
        has_preview: false,
        is_finished: false,
    };
    let mut ticket = match resumes.is_empty() {
        true => Some(server.start_turn(&shopper, peer, translator.run.turn(&shopper)?, true).await?),
        false => None,
    };
    for resume in resumes.iter().take(16) {
        let resumed = translator.resume(&server, &shopper, resume).await?;
        ticket = ticket.or(resumed);
    }
    let batches = ticket.map(|ticket| server.events(&ticket.task_id, ticket.after));
    let is_task = batches.is_some();
    let frames = stream::unfold((translator, batches), move |(mut translator, mut batches)| async move {
        while translator.out.is_empty() && !translator.is_finished {
            match futures_util::future::OptionFuture::from(batches.as_mut().map(StreamExt::next)).await.flatten() {
                Some(batch) => translator.translate(batch.iter().filter_map(|event| event.parse())),
                None if is_task => translator.end(json!({"type": "RUN_ERROR", "message": "The stream ended early. Run again with the same runId.", "code": "unavailable"})),
                None => translator.finish(None),
            }
        }
        Some(std::mem::take(&mut translator.out))
            .filter(|frames| !frames.is_empty())
            .map(|frames| (stream::iter(frames), (translator, batches)))
    });
    Ok(server.event_stream(slot, frames.flatten().map(|frame| sse::Event::default().data(frame.to_string()))))
}

impl Run {
    fn turn(&self, shopper: &Shopper) -> Result<Turn, Problem> {
        let content = &self
            .messages
            .iter()
            .rfind(|message| message["role"] == "user")
            .ok_or_else(|| Problem::bad_request("messages holds no message from the user."))?["content"];
        let parts = content.as_array().map_or(&[][..], Vec::as_slice);
        let text = content
            .as_str()
            .into_iter()
            .chain(parts.iter().filter_map(|part| part["text"].as_str()))
            .collect::<Vec<_>>()
            .join("\n");
        let images = parts
            .iter()
            .filter_map(|part| part["data"].as_str().or(part["source"]["value"].as_str()).or(part["url"].as_str()))
            .map(str::to_owned)
            .collect();
        // Any client's thread id works, and no two shoppers' can meet.
        let thread_id = format!("thread_{}", &hash(&format!("{} {}", shopper.0, self.thread_id))[..32]);
        Ok(Turn {
            text,
            request_id: Some(hash(&format!("{thread_id} {}", self.run_id))),
            thread_id: Some(thread_id),
            images: Some(images),
            ship_to: self.forwarded_props["ship_to"].as_str().map(Into::into),
            currency: self.forwarded_props["currency"]
                .as_str()
                .map(str::parse)
                .transpose()
                .map_err(Problem::bad_request)?,
        })
    }
}

impl Translator {
    async fn resume(&mut self, server: &Server, shopper: &Shopper, resume: &Resume) -> Result<Option<Ticket>, Problem> {
        let (payload, is_resolved) = (&resume.payload, resume.status == "resolved");
        if let Some((task_id, question_id)) = resume.interrupt_id.split_once('/') {
            let reply = Reply {
                text: payload["text"].as_str().or(payload.as_str()).unwrap_or("").into(),
                question_id: Some(question_id.into()),
            };
            return Ok(Some(match is_resolved {
                true => server.give_answer(shopper, task_id, &reply).await?,
                false => server.tasks.cancel(&shopper.0, task_id).await?,
            }));
        }
        let (orders, id) = (&server.orders, &resume.interrupt_id);
        let approve = is_resolved && (payload["approve"] == true || payload["approved"] == true);
        let seen = orders.confirmation(&shopper.0, id).await?;
        let amendment: Amendment = if approve {
            serde_json::from_value(payload.clone()).map_err(Problem::bad_request)?
        } else {
            Amendment::default()
        };
        let decision = async {
            let mut hash = payload["quote_hash"].as_str().unwrap_or(&seen.quote_hash).to_owned();
            if seen.state == ConfirmationState::Pending && (amendment.address.is_some() || amendment.variants.is_some())
            {
                let fresh = orders.amend(&shopper.0, id, amendment.address.clone(), &amendment.choices()).await?;
                // The shopper agreed to a total; a different one needs their word again.
                if fresh.quote.total == seen.quote.total && hash == seen.quote_hash {
                    hash = fresh.quote_hash;
                }
            }
            orders.decide(&shopper.0, id, approve, &hash).await
        };
        match decision.await {
            Ok((confirmation, order)) => {
                self.activity(id, "confirmation", json!(confirmation));
                order.iter().for_each(|order| self.activity(&order.id, "order", json!(order)));
                self.say(&order.map_or("Declined: nothing was changed.".into(), |order| {
                    format!("Order {} is {}.", order.id, order.status.words().0)
                }));
            }
            Err(again @ (OrderError::Repriced(_) | OrderError::Incomplete(_) | OrderError::Invalid(_))) => {
                self.say(&again.to_string());
                self.confirm(&orders.confirmation(&shopper.0, id).await?);
            }
            Err(OrderError::Store(error)) => return Err(error.into()),
            Err(refusal) => self.say(&refusal.to_string()),
        }
        self.close_message();
        Ok(None)
    }

    fn translate(&mut self, events: impl Iterator<Item = Envelope>) {
        let mut is_waiting = false;
        for Envelope { event, task_id, .. } in events {
            let named = |kind: &str| format!("{task_id}-{kind}");
            is_waiting = matches!(event, Event::AskUser { closes_turn: false, .. });
            match event {
                Event::ToolStart { call_id, tool } => self.out.extend([
                    json!({"type": "TOOL_CALL_START", "toolCallId": named(&call_id), "toolCallName": tool}),
                    json!({"type": "TOOL_CALL_ARGS", "toolCallId": named(&call_id), "delta": "{}"}),
                    json!({"type": "TOOL_CALL_END", "toolCallId": named(&call_id)}),
                ]),
                Event::ToolEnd { call_id, summary, .. } => {
                    self.out.push(json!({"type": "TOOL_CALL_RESULT", "messageId": named(&format!("{call_id}-result")), "toolCallId": named(&call_id), "content": summary}));
                }
                Event::ItemsPreview { items } => self.activity(&named("items"), "items", json!({"items": items})),
                Event::SummaryDelta { text } => self.say(&text),
                Event::SummaryReset {} => {
                    self.withdrew = true;
                    self.close_message();
                }
                Event::AskUser { question_id, question, options, closes_turn: false } => self.interrupts.push(json!({
                    "id": format!("{task_id}/{question_id}"), "reason": "input_required", "message": question, "metadata": {"options": options},
                    "responseSchema": {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
                })),
                Event::AskUser { question, options, .. } => self.activity(&named("question"), "question", json!({"question": question, "options": options})),
                Event::Confirmation(confirmation) => self.confirm(&confirmation),
                Event::Comparison { items, rows } => self.activity(&named("comparison"), "comparison", json!({"items": items, "rows": rows})),
                Event::Guide { title, body } => self.activity(&named("guide"), "guide", json!({"title": title, "body": body})),
                Event::Sources { sources } => self.activity(&named("sources"), "sources", json!({"sources": sources})),
                Event::Preferences { applied, remembered } => self.activity(&named("preferences"), "preferences", json!({"applied": applied, "remembered": remembered})),
                Event::TaskResult(result) => {
                    let id = self.open_message.clone().unwrap_or(named("text"));
                    self.close_message();
                    if self.withdrew {
                        let messages: Vec<Value> = self.run.messages.iter().cloned().chain([json!({"id": id, "role": "assistant", "content": result.text})]).collect();
                        self.out.push(json!({"type": "MESSAGES_SNAPSHOT", "messages": messages}));
                    }
                    if !result.items.is_empty() || self.has_preview {
                        self.activity(&named("items"), "items", json!({"items": result.items}));
                    }
                    self.finish(Some(json!({"task_id": task_id, "stop_reason": result.stop_reason, "degraded": result.degraded, "usage": result.usage})));
                }
                Event::TaskAccepted { .. } | Event::Answered { .. } => {}
            }
        }
        if is_waiting {
            self.finish(None);
        }
    }

    fn activity(&mut self, id: &str, kind: &str, content: Value) {
        self.has_preview |= kind == "items";
        self.out.push(json!({"type": "ACTIVITY_SNAPSHOT", "messageId": id, "activityType": kind, "content": content}));
    }

    fn confirm(&mut self, confirmation: &Confirmation) {
        self.activity(&confirmation.id, "confirmation", json!(confirmation));
        self.interrupts.push(json!({
            "id": confirmation.id, "reason": "confirmation", "message": format!("Approve for {}?", confirmation.quote.total), "metadata": {"confirmation": confirmation},
            "responseSchema": {"type": "object", "required": ["approve"], "properties": {
                "approve": {"type": "boolean"}, "quote_hash": {"type": "string"}, "address": {"type": "object"}, "variants": {"type": "object"},
            }},
        }));
    }

    fn say(&mut self, text: &str) {
        if self.open_message.is_none() {
            let id = self.open_message.insert(crate::domain::new_id("message"));
            self.out.push(json!({"type": "TEXT_MESSAGE_START", "messageId": id, "role": "assistant"}));
        }
        self.out.push(json!({"type": "TEXT_MESSAGE_CONTENT", "messageId": self.open_message, "delta": text}));
    }

    fn close_message(&mut self) {
        self.out.extend(self.open_message.take().map(|id| json!({"type": "TEXT_MESSAGE_END", "messageId": id})));
    }

    fn finish(&mut self, result: Option<Value>) {
        let outcome = match &result {
            _ if !self.interrupts.is_empty() => json!({"type": "interrupt", "interrupts": self.interrupts}),
            Some(result) if result["stop_reason"] == json!(StopReason::Cancelled) => json!({"type": "cancelled"}),
            _ => json!({"type": "success"}),
        };
        let mut last = json!({"type": "RUN_FINISHED", "threadId": self.run.thread_id, "runId": self.run.run_id, "outcome": outcome});
        if let Some(result) = result {
            last["metadata"] = result;
        }
        self.end(last);
    }

    fn end(&mut self, last: Value) {
        self.close_message();
        self.out.push(last);
        self.is_finished = true;
    }
}
