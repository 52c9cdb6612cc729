//! Model calls: sending, retrying, falling back, and counting what they cost.
//! Every call ends in a reply or in a decision about what to do without one.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Effect, EffectId, Turn,
    guards::{Moment, Verdict},
};
use crate::domain::{
    Millis,
    event::{StopReason, TraceKind, Usage, name_of},
    message::{Fault, FaultClass, Message, ModelRequest, Purpose, Reply, Route, Tokens},
    text,
};

/// The size of a prompt with its tool table, for providers that report no usage.
const PREFIX_TOKENS: usize = 1500;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Asking {
    pub id: EffectId,
    pub request: ModelRequest,
    /// The call of the batch that this serves, for `research`.
    slot: usize,
    tries: u32,
    since: Millis,
}

impl Turn {
    /// Starts an iteration, unless a guard ends the turn first.
    pub(super) fn iterate(&mut self) {
        if let Verdict::Allow = self.consult(&Moment::Iteration) {
            self.tally.iterations += 1;
            self.compact_if_long();
            self.ask(Purpose::Main, Vec::new(), 0);
        }
    }

    pub(super) fn ask(&mut self, purpose: Purpose, messages: Vec<Message>, slot: usize) {
        let cheap = self.start.services.cheap_model && self.budget_left() <= 0.2;
        let request = ModelRequest {
            purpose,
            route: match (self.tally.on_fallback, cheap) {
                (true, _) => Route::Fallback,
                (_, true) => Route::Cheap,
                _ => Route::Primary,
            },
            messages: Arc::new(messages),
            reasoning: purpose == Purpose::Planner && self.thread.turns == 0,
        };
        self.send(Asking { id: 0, request, slot, tries: 0, since: 0 }, 0);
    }

    pub(super) fn send(&mut self, mut asking: Asking, delay: Millis) {
        let mut limit = self.start.settings.model_call_secs.millis();
        match asking.request.purpose {
            Purpose::Main => {
                self.deliver_hints(asking.tries > 0);
                asking.request.messages = Arc::new(self.thread.history.clone());
            }
            Purpose::Research => limit = limit.min(self.research_time_left(asking.slot) - delay),
            Purpose::Planner | Purpose::Vision => {}
        }
        (asking.id, asking.since) = (self.next_id(), self.now + delay);
        asking.tries += 1;
        self.usage.model_calls += 1;
        self.effects.push(Effect::AskModel {
            id: asking.id,
            request: asking.request.clone(),
            wait: self.wait(delay, limit),
        });
        self.asking.push(asking);
    }

    pub(super) fn replied(&mut self, id: EffectId, outcome: Result<Reply, Fault>) {
        let Some(position) = self.asking.iter().position(|asking| asking.id == id) else { return };
        let asking = self.asking.remove(position);
        let (purpose, slot) = (asking.request.purpose, asking.slot);
        let outcome = match outcome {
            Ok(reply) => {
                self.account(&asking, &reply);
                Ok(reply)
            }
            Err(fault) => match self.try_again(asking, &fault) {
                true => return,
                false => Err(fault),
            },
        };
        match (purpose, outcome) {
            (Purpose::Planner, outcome) => self.planned(outcome),
            (Purpose::Vision, outcome) => self.photo_described(outcome.ok()),
            (Purpose::Research, outcome) => self.researched(slot, outcome.ok()),
            (Purpose::Main, Err(_)) => self.stop_without_model(),
            (Purpose::Main, Ok(reply)) if reply.calls.is_empty() => self.replied_without_calls(reply),
            (Purpose::Main, Ok(reply)) => {
                self.tally.plain_replies.clear();
                self.open_batch(reply);
            }
        }
    }

    /// A call's limit is the time left, so its timeout can arrive just ahead of the deadline that caused it.
    pub(super) fn stop_without_model(&mut self) {
        self.stop(if self.deadline - self.now <= 50 { StopReason::Deadline } else { StopReason::ModelError });
    }

    fn replied_without_calls(&mut self, reply: Reply) {
        self.reset_answer();
        let said = text::clip(if reply.text.trim().is_empty() { &reply.refusal } else { &reply.text }, 12_000).trim();
        self.tally.plain_replies.push(said.to_owned());
        if !said.is_empty() {
            self.thread.history.push(Message::said(text::clip(said, 2000).to_owned()));
        }
        match self.consult(&Moment::TextOnly) {
            Verdict::Accept => self.accept_plain_text(),
            _ => self.iterate(),
        }
    }

    fn try_again(&mut self, mut asking: Asking, fault: &Fault) -> bool {
        let purpose = asking.request.purpose;
        let detail = format!("{}: {}", name_of(&fault.class), fault.message);
        self.trace(TraceKind::Model, &name_of(&purpose), detail, Some(asking.since.min(self.now)));
        self.reset_answer();
        if fault.class == FaultClass::Resting {
            self.usage.model_calls -= 1;
        }
        let mut delay = 0;
        if fault.class == FaultClass::ContextTooLong && purpose == Purpose::Main && !self.tally.compacted_on_demand {
            self.tally.compacted_on_demand = true;
            self.compact_hard();
        } else if let Some(pause) = self.backoff(asking.tries, fault) {
            delay = pause;
        } else if self.start.services.fallback_model
            && asking.request.route != Route::Fallback
            && purpose != Purpose::Vision
        {
            (asking.request.route, asking.tries) = (Route::Fallback, 0);
        } else {
            return false;
        }
        let in_time = match purpose {
            Purpose::Research => self.research_time_left(asking.slot) > delay,
            _ => self.now < self.deadline,
        };
        // Past the deadline the caps end the turn, under their own reason.
        if in_time {
            self.send(asking, delay);
        }
        in_time || purpose != Purpose::Research
    }

    fn account(&mut self, asking: &Asking, reply: &Reply) {
        let tokens = reply.tokens.unwrap_or_else(|| {
            let output =
                Message::Assistant { text: reply.text.clone(), reasoning: String::new(), calls: reply.calls.clone() };
            let input = PREFIX_TOKENS + asking.request.messages.iter().map(Message::tokens).sum::<usize>();
            Tokens { input: input as u64, cached: 0, output: output.tokens() as u64 }
        });
        self.usage.add(&Usage {
            model_calls: 0,
            input_tokens: tokens.input,
            cached_tokens: tokens.cached,
            output_tokens: tokens.output,
            cost: reply.cost,
        });
        let calls: Vec<&str> = reply.calls.iter().map(|call| text::clip(&call.name, 64)).collect();
        let detail = format!(
            "{} model; {} tokens in ({} cached), {} out; {}",
            name_of(&asking.request.route),
            tokens.input,
            tokens.cached,
            tokens.output,
            if calls.is_empty() { "text only".into() } else { calls.join(", ") }
        );
        self.trace(TraceKind::Model, &name_of(&asking.request.purpose), detail, Some(asking.since.min(self.now)));
        // A provider that has just failed is not tried again in this turn.
        if asking.request.route == Route::Fallback {
            self.tally.on_fallback = true;
        }
    }
}
