//! A scripted model, served over HTTP as chat completions.
//! It refuses a history that a real provider would refuse, so every test checks that too.

use std::{convert::Infallible, sync::Arc};

use axum::{Json, body::Body, http::StatusCode, response::IntoResponse};
use futures_util::StreamExt;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

#[derive(Clone)]
pub enum Step {
    /// Text, then each call's name and arguments.
    Reply(String, Vec<(String, String)>),
    Status(u16, String),
    /// Sent as it is, a byte at a time.
    Raw(String),
    Hang,
    /// Holds the reply's pieces from the given one on, until the gate opens.
    Held(Gate, usize, Box<Step>),
    /// Chosen by the request and its number.
    Computed(Arc<Chooser>),
}

type Chooser = dyn Fn(&Value, usize) -> Step + Send + Sync;

#[derive(Clone)]
pub struct Gate(Arc<Semaphore>);

impl Gate {
    pub fn shut() -> Self {
        Self(Arc::new(Semaphore::new(0)))
    }

    pub fn open(&self) {
        self.0.close();
    }

    pub fn holds(&self, from_piece: usize, step: Step) -> Step {
        Step::Held(self.clone(), from_piece, Box::new(step))
    }
}

pub fn calls<const N: usize>(calls: [(&str, Value); N]) -> Step {
    Step::Reply(
        String::new(),
        calls.iter().map(|(name, arguments)| (name.to_string(), arguments.to_string())).collect(),
    )
}

pub fn call(name: &str, arguments: Value) -> Step {
    calls([(name, arguments)])
}

pub fn computed(step: impl Fn(&Value, usize) -> Step + Send + Sync + 'static) -> Step {
    Step::Computed(Arc::new(step))
}

pub fn plan(query: &str) -> Step {
    call("planner", json!({"tasks": ["recommend"], "searches": [{"query": query}]}))
}

pub fn plan_for(task: &str) -> Step {
    call("planner", json!({"tasks": [task]}))
}

pub fn show(refs: &[&str], summary: &str) -> Step {
    call(
        "shopping_summary",
        json!({"items": refs.iter().map(|name| json!({"ref": name, "reason": "It fits."})).collect::<Value>(), "summary": summary}),
    )
}

/// Recommends whatever was last picked.
pub fn show_picks() -> Step {
    computed(|request, _| {
        let picks = last_message(request)
            .split_once("screen: ")
            .and_then(|(_, rest)| rest.split_once('.'))
            .map(|(refs, _)| refs.split(", ").collect::<Vec<_>>());
        show(&picks.unwrap_or_default(), "These fit.")
    })
}

pub fn say(message: &str) -> Step {
    call("chat_fallback", json!({"message": message}))
}

pub fn plain(text: &str) -> Step {
    Step::Reply(text.into(), Vec::new())
}

pub fn order(reference: &str) -> Step {
    call("create_order", json!({"items": [{"ref": reference, "quantity": 1}]}))
}

pub fn is_planner(request: &Value) -> bool {
    request["tools"][0]["function"]["name"] == "planner"
}

/// Answers any number of turns, in any order.
pub fn by_purpose(planner: Step, main: Step) -> Step {
    computed(move |request, _| if is_planner(request) { planner.clone() } else { main.clone() })
}

pub fn last_message(request: &Value) -> &str {
    request["messages"].as_array().and_then(|messages| messages.last()?["content"].as_str()).unwrap_or("")
}

#[derive(Clone)]
pub struct ScriptedModel {
    pub url: String,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl ScriptedModel {
    /// The last step answers every request after it.
    pub async fn start(script: Vec<Step>) -> Self {
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = requests.clone();
        let handler = async move |Json(request): Json<Value>| {
            let number = {
                let mut seen = seen.lock();
                seen.push(request.clone());
                seen.len() - 1
            };
            let step = history_fault(&request)
                .map_or_else(|| script[number.min(script.len() - 1)].clone(), |fault| Step::Status(400, fault));
            respond(step, &request, number, None)
        };
        let router = axum::Router::new().fallback(handler).layer(axum::extract::DefaultBodyLimit::disable());
        Self { url: format!("{}/v1", super::serve(router).await), requests }
    }

    pub fn requests(&self) -> Vec<Value> {
        self.requests.lock().clone()
    }

    pub fn everything_sent(&self) -> String {
        json!(self.requests()).to_string()
    }
}

fn history_fault(request: &Value) -> Option<String> {
    let mut open: Vec<&Value> = Vec::new();
    for message in request["messages"].as_array()? {
        if message["role"] == "tool" {
            if open.is_empty() || *open.remove(0) != message["tool_call_id"] {
                return Some("a result without its call".into());
            }
        } else if !open.is_empty() {
            break;
        }
        for call in message["tool_calls"].as_array().into_iter().flatten() {
            open.push(&call["id"]);
            if serde_json::from_str::<serde_json::Map<_, _>>(call["function"]["arguments"].as_str()?).is_err() {
                return Some("arguments that are not JSON".into());
            }
        }
    }
    (!open.is_empty()).then(|| "a call without its result".into())
}

fn respond(step: Step, request: &Value, number: usize, hold: Option<(Gate, usize)>) -> axum::response::Response {
    let frame = |delta: Value| format!("data: {}\n\n", json!({"choices": [{"index": 0, "delta": delta}]})).into_bytes();
    let pieces: Vec<Vec<u8>> = match step {
        Step::Computed(choose) => return respond(choose(request, number), request, number, hold),
        Step::Held(gate, from, step) => return respond(*step, request, number, Some((gate, from))),
        Step::Hang => return respond(plain(""), request, number, Some((Gate::shut(), 0))),
        Step::Status(status, body) => return (StatusCode::from_u16(status).unwrap(), body).into_response(),
        Step::Raw(stream) => stream.bytes().map(|byte| vec![byte]).collect(),
        Step::Reply(text, calls) => {
            let mut pieces = vec![frame(json!({"role": "assistant", "content": text}))];
            for (index, (name, arguments)) in calls.iter().enumerate() {
                pieces.push(frame(json!({"tool_calls": [{"index": index, "id": format!("call_{number}_{index}"), "function": {"name": name}}]})));
                let parts = arguments.chars().collect::<Vec<_>>();
                pieces.extend(parts.chunks(16).map(|part| {
                    frame(json!({"tool_calls": [{"index": index, "function": {"arguments": String::from_iter(part)}}]}))
                }));
            }
            let usage = json!({"prompt_tokens": 1000, "completion_tokens": 50, "prompt_tokens_details": {"cached_tokens": 400}});
            pieces.push(
                format!(
                    "data: {}\n\ndata: [DONE]\n\n",
                    json!({"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": usage})
                )
                .into_bytes(),
            );
            pieces
        }
    };
    let last = pieces.len() - 1;
    let stream = futures_util::stream::iter(pieces).enumerate().then(move |(at, piece)| {
        let gate = hold.clone().filter(|(_, from)| at >= (*from).min(last));
        async move {
            if let Some((gate, _)) = gate {
                let _ = gate.0.acquire().await;
            }
            Ok::<_, Infallible>(piece)
        }
    });
    ([("content-type", "text/event-stream")], Body::from_stream(stream)).into_response()
}
