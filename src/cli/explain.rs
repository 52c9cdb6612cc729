//! `explain`: a turn's steps, verdicts and tokens, from stored state alone.
//! It replays the stored inputs, and says whether they still give the stored events.

use std::io::Write;

use anyhow::Context;

use super::printable;
use crate::{
    domain::{event::name_of, settings::Settings, text, timestamp},
    store::Store,
    tasks,
};

pub(super) async fn run(settings: &Settings, task_id: &str) -> anyhow::Result<()> {
    let told = tasks::explain(&Store::open(settings).await?, task_id, settings.secrets().into()).await?;
    let told = told.with_context(|| format!("there is no task {task_id} in this data"))?;
    let task = &told.task;
    let mut lines = vec![format!(
        "Task {} in {}, at {}: {}",
        task.id,
        task.thread_id,
        timestamp(task.created_at),
        name_of(&task.status)
    )];
    for step in &told.steps {
        let took = step.duration_ms.map_or(String::new(), |ms| format!(" ({ms} ms)"));
        lines.push(format!(
            "{:>7} ms  {:7} {}{took}: {}",
            step.at_ms,
            name_of(&step.kind),
            step.name,
            text::tidy(&step.detail)
        ));
    }
    if let Some((result, _)) = &told.result {
        let (usage, by) =
            (&result.usage, result.terminal_tool.as_ref().map_or(String::new(), |tool| format!(" by {tool}")));
        lines.push(format!(
            "Stop reason: {}{by}{}, after {} ms",
            name_of(&result.stop_reason),
            if result.degraded { " (degraded)" } else { "" },
            result.duration_ms
        ));
        let cost = usage.cost.map_or(String::new(), |cost| format!(", ${cost:.4}"));
        lines.push(format!(
            "Usage: {} model calls, {} input tokens ({} cached), {} output tokens{cost}",
            usage.model_calls, usage.input_tokens, usage.cached_tokens, usage.output_tokens
        ));
        lines.push(format!("Answer, with {} cards: {}", result.items.len(), result.text));
    }
    lines.push(format!(
        "Replay: {}",
        match told.replays {
            Some(true) => "the stored inputs give the same events",
            Some(false) => "the stored inputs do not give all of the stored events; the turn was ended from outside",
            None => "not possible; the trace has expired, or another version ran this turn",
        }
    ));
    Ok(writeln!(std::io::stdout(), "{}", printable(&lines.join("\n")))?)
}
