//! A turn's stored inputs: how they are written, and how they replay.
//! Resuming and explaining are the same replay, from stored state alone.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    domain::{
        Millis,
        event::{Envelope, Event, TaskResult, TraceKind, TraceStep},
        to_json,
    },
    store::{self, Store, tasks::TaskRow},
    turn::{self, Effect, Input, Start, Turn},
};

/// The first line. Each later one is `[time, input]`.
#[derive(Serialize, Deserialize)]
struct Opening<S> {
    version: String,
    at: Millis,
    start: S,
}

pub(super) fn opening(at: Millis, start: &Start) -> String {
    to_json(&Opening { version: turn::VERSION.into(), at, start }) + "\n"
}

pub(super) fn entry(at: Millis, input: &Input) -> String {
    to_json(&(at, input)) + "\n"
}

pub(super) struct Replay {
    pub turn: Turn,
    pub events: Vec<Event>,
    pub trace: Vec<TraceStep>,
}

/// `None` if the inputs are gone, or another version wrote them.
pub(super) fn replay(steps: &[String], secrets: Arc<[String]>) -> Option<Replay> {
    let mut lines = steps.iter().flat_map(|step| step.lines());
    let opening = serde_json::from_str::<Opening<Start>>(lines.next()?)
        .ok()
        .filter(|opening| opening.version == turn::VERSION)?;
    let mut replay =
        Replay { turn: Turn::new(opening.start, opening.at, secrets), events: Vec::new(), trace: Vec::new() };
    for line in lines {
        let (at, input) = serde_json::from_str(line).ok()?;
        for effect in replay.turn.step(at, input) {
            match effect {
                Effect::Emit(event) => replay.events.push(event),
                Effect::Trace(step) => replay.trace.push(step),
                _ => {}
            }
        }
    }
    Some(replay)
}

pub struct Explanation {
    pub task: TaskRow,
    pub steps: Vec<TraceStep>,
    pub result: Option<(TaskResult, Envelope)>,
    /// Whether replaying the stored inputs gave exactly the stored events. `None` if they cannot be replayed.
    pub replays: Option<bool>,
}

pub async fn explain(store: &Store, task_id: &str, secrets: Arc<[String]>) -> store::Result<Option<Explanation>> {
    let mut db = store.read().await?;
    let Some(task) = db.task(task_id).await? else { return Ok(None) };
    let replay = replay(&db.inputs(task_id).await?, secrets);
    let stored: Vec<Envelope> =
        db.events(task_id, 1).await?.iter().filter_map(|(_, json)| serde_json::from_str(json).ok()).collect();
    let replays = replay.as_ref().map(|replay| replay.events.iter().eq(stored.iter().map(|stored| &stored.event)));
    let from_event = |stored: &Envelope| match &stored.event {
        Event::ToolEnd { tool, summary, .. } => Some(TraceStep {
            at_ms: 0,
            kind: TraceKind::Tool,
            name: tool.clone(),
            detail: summary.clone(),
            duration_ms: None,
        }),
        _ => None,
    };
    let mut steps = replay.map_or_else(|| stored.iter().filter_map(from_event).collect(), |replay| replay.trace);
    steps.sort_by_key(|step| step.at_ms);
    let result = stored.last().and_then(|last| {
        if let Event::TaskResult(result) = &last.event { Some((result.clone(), last.clone())) } else { None }
    });
    Ok(Some(Explanation { task, steps, result, replays }))
}
