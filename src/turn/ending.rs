//! Ends a turn: by a terminal call, by a guard's stop, or by the rules when there is no model.
//! Exactly one `task_result` leaves here, and its text is never empty.

use serde::{Deserialize, Serialize};

use super::{Effect, Stage, Turn, render, rules::Action, wording};
use crate::domain::{
    Millis,
    event::{Event, StopReason, TaskResult, Usage},
    memory::Shown,
    message::Message,
    product::Card,
    text::{self, Language},
};

/// How long code may take to search once the model is out of the turn.
const RESCUE: Millis = 10_000;
const GLIMPSED: usize = 8;
const RECENT_EXCHANGES: usize = 4;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Ending {
    pub tool: Option<String>,
    pub text: String,
    pub items: Vec<Card>,
    /// No terminal call in the history stands for this answer.
    pub by_code: bool,
    /// Sent between the answer's last piece and the result.
    pub last_event: Option<Event>,
}

impl Turn {
    /// Takes the model out of the turn. Code finishes it from what was found, searching first if nothing was.
    pub(super) fn stop(&mut self, reason: StopReason) {
        let was_waiting = std::mem::replace(&mut self.stage, Stage::Working) != Stage::Working;
        let aborted: Vec<Effect> = self.asking.drain(..).map(|asking| Effect::Abort(asking.id)).collect();
        self.effects.extend(aborted);
        self.interrupt_prefill();
        let ending = self.interrupt_batch();
        self.reset_answer();
        let already =
            self.stopping.filter(|earlier| *earlier != StopReason::Finished && reason != StopReason::Cancelled);
        let reason = already.unwrap_or(reason);
        let may_search = self.stopping.is_none() && ending.is_none() && !was_waiting && reason != StopReason::Cancelled;
        if may_search && self.search_by_rules_first(reason) {
            return;
        }
        self.stopping = Some(reason);
        self.plan.acted = true;
        match ending {
            Some(ending) => self.finish(ending),
            None => self.finish_by_rules(reason),
        }
    }

    /// Hands the turn to the rules if it has nothing to show and there is time. Returns whether it did.
    pub(super) fn search_by_rules_first(&mut self, reason: StopReason) -> bool {
        let unplanned = !self.plan.made || (reason != StopReason::Finished && !self.findings.searched);
        if !unplanned || self.now >= self.deadline {
            return false;
        }
        self.stopping = Some(reason);
        if reason != StopReason::Finished {
            self.deadline = self.deadline.min(self.now + RESCUE);
        }
        self.plan_by_rules();
        true
    }

    pub(super) fn finish_by_rules(&mut self, reason: StopReason) {
        if !std::mem::replace(&mut self.plan.acted, true)
            && let Some(call) = self.terminal_call_by_rules()
        {
            return self.call_tools(&[call]);
        }
        let about_shown = !self.findings.searched && matches!(self.plan.wish.action, Action::Price | Action::Detail);
        let items = match about_shown {
            true => self.cards(&self.pointed_at()),
            false => self.showable(&self.findings.picks),
        };
        let items = items.unwrap_or_default();
        let tool = if self.findings.searched || !items.is_empty() { "shopping_summary" } else { "chat_fallback" };
        let tool = (reason == StopReason::Finished).then(|| tool.into());
        self.finish(Ending { tool, text: String::new(), items, by_code: true, last_event: None });
    }

    pub(super) fn finish(&mut self, ending: Ending) {
        let Ending { tool, text, items, by_code, last_event } = ending;
        let stop_reason = self.stopping.unwrap_or(StopReason::Finished);
        let replaced = text.is_empty() && self.findings.confirmations.is_empty();
        let is_verbatim = last_event.is_some() || tool.as_deref() == Some("ask_user");
        let text = if is_verbatim && self.findings.confirmations.is_empty() {
            text
        } else {
            self.complete(text, &items, stop_reason)
        };
        self.settle_answer(&text);
        self.effects.extend(last_event.map(Effect::Emit));

        let thread = &mut self.thread;
        if by_code {
            let refs: Vec<String> = items.iter().map(render::brief).collect();
            thread.history.push(Message::said(if refs.is_empty() {
                text.clone()
            } else {
                format!("{text}\n{}", render::fence(&refs))
            }));
        }
        // "The second one" still means the list after a question about one of its cards.
        let narrowed = !self.findings.searched
            && items.len() == 1
            && thread.shown.iter().any(|s| s.product_id == items[0].product.id);
        if !items.is_empty() {
            thread.focus = narrowed.then(|| items[0].reference.clone());
        }
        if !items.is_empty() && !narrowed {
            thread.shown = items
                .iter()
                .map(|card| Shown { product_id: card.product.id.clone(), variant: card.variant.clone() })
                .collect();
        }
        let known = self.findings.known.iter().rev().map(|card| card.product.id.clone());
        let is_shown = |id: &String| thread.shown.iter().any(|shown| shown.product_id == *id);
        thread.glimpsed = known.filter(|id| !is_shown(id)).take(GLIMPSED).collect();
        thread.glimpsed.reverse();
        thread.recent.push((text::clip(&self.findings.said.join(" / "), 500).into(), text::clip(&text, 300).into()));
        thread.recent.drain(..thread.recent.len().saturating_sub(RECENT_EXCHANGES));
        thread.turns += 1;
        self.compact_if_long();

        let degraded =
            self.stopping.is_some() || replaced || self.findings.search_down || self.findings.search_impaired;
        let (duration_ms, usage) = (self.now - self.began, self.usage);
        self.emit(Event::TaskResult(TaskResult {
            text,
            items,
            stop_reason,
            terminal_tool: tool,
            degraded,
            duration_ms,
            usage,
        }));
        self.stage = Stage::Done;
    }
}

/// The last events of a turn that cannot go on, from the events that it had sent.
pub fn abandon(request: &str, sent: &[Event], reason: StopReason) -> Vec<Event> {
    let preview = |event: &Event| if let Event::ItemsPreview { items } = event { Some(items.clone()) } else { None };
    let items = sent.iter().rev().find_map(preview).unwrap_or_default();
    let text = wording::abandoned(Language::of(request), reason, &items);
    let streamed = sent.iter().any(|event| matches!(event, Event::SummaryDelta { .. }));
    let result = TaskResult {
        text: text.clone(),
        items,
        stop_reason: reason,
        terminal_tool: None,
        degraded: true,
        duration_ms: 0,
        usage: Usage::default(),
    };
    let reset = streamed.then_some(Event::SummaryReset {});
    reset.into_iter().chain([Event::SummaryDelta { text }, Event::TaskResult(result)]).collect()
}
