//! Turns what a driver sees into metrics and log lines.
//! Labels come from fixed sets, and no shopper's words are logged.

use metrics::{counter, gauge, histogram};

use crate::domain::{
    Millis,
    event::{TaskResult, TraceKind, TraceStep, name_of},
    tool::Call,
};

pub(super) fn step(step: &TraceStep) {
    let verdict = || step.detail.split(':').next().unwrap_or_default().to_owned();
    let seconds = step.duration_ms.map(|ms| ms as f64 / 1000.0);
    match (step.kind, seconds) {
        (TraceKind::Guard, _) => {
            counter!("cartwright_guard_verdicts_total", "guard" => step.name.clone(), "verdict" => verdict())
                .increment(1)
        }
        (TraceKind::Model, Some(seconds)) => {
            histogram!("cartwright_model_call_seconds", "purpose" => step.name.clone()).record(seconds)
        }
        (TraceKind::Tool, Some(seconds)) => {
            let tool = Call::NAMES.iter().copied().find(|name| *name == step.name).unwrap_or("unknown");
            counter!("cartwright_tool_calls_total", "tool" => tool, "status" => verdict()).increment(1);
            histogram!("cartwright_tool_seconds", "tool" => tool).record(seconds);
        }
        _ => {}
    }
}

pub(super) fn first_card(after: Millis) {
    histogram!("cartwright_first_card_seconds").record(after as f64 / 1000.0);
}

pub(super) fn result(result: &TaskResult) {
    let (reason, usage) = (name_of(&result.stop_reason), &result.usage);
    tracing::info!(
        stop_reason = reason,
        degraded = result.degraded,
        duration_ms = result.duration_ms,
        model_calls = usage.model_calls,
        tokens = usage.tokens(),
        "turn ended"
    );
    counter!("cartwright_turns_total", "stop_reason" => reason).increment(1);
    histogram!("cartwright_turn_seconds").record(result.duration_ms as f64 / 1000.0);
    for (kind, tokens) in
        [("input", usage.input_tokens), ("cached", usage.cached_tokens), ("output", usage.output_tokens)]
    {
        counter!("cartwright_tokens_total", "kind" => kind).increment(tokens);
    }
    gauge!("cartwright_cost_dollars").increment(usage.cost.unwrap_or(0.0));
}

pub(super) fn load(queued: i64, running: usize) {
    gauge!("cartwright_queue_depth").set(queued as f64);
    gauge!("cartwright_running_tasks").set(running as f64);
}
