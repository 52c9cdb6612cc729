//! Runs the tool calls of one reply: terminal calls first and in order, then the rest side by side.
//! Every call gets exactly one result, in call order, so the history stays valid.

use serde::{Deserialize, Serialize};

use super::{
    Effect, EffectId, Stage, Turn,
    ending::Ending,
    guards::{Moment, Seen, Verdict},
};
use crate::domain::{
    Millis,
    artifact::{Artifact, Job, ToolError, WebPage},
    event::{Event, ToolStatus, TraceKind},
    message::{Message, Reply, ToolCall},
    text,
    tool::Call,
};

const MAX_CALLS: usize = 16;
const MAX_REMEMBERED_ARGUMENTS: usize = 8000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Batch {
    pub slots: Vec<Slot>,
    /// Set by the first terminal call that succeeds.
    pub ending: Option<Ending>,
    pub picked: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Slot {
    pub call_id: String,
    pub tool: String,
    /// The tool with its canonical arguments.
    pub key: String,
    pub call: Result<Call, String>,
    pub role: Role,
    pub progress: Progress,
    pub since: Millis,
    pub result: String,
    /// What `research` read, while its model call runs.
    pub pages: Vec<WebPage>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Role {
    /// In the history, with a result of its own.
    Called,
    /// Autopick: it has events, and its result ends that of the last search.
    Automatic,
    /// Refreshes products before the batch runs; nobody sees it.
    Loader,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Progress {
    Pending,
    Running {
        id: EffectId,
        job: Box<Job>,
        tries: u32,
    },
    /// For a model call or for the shopper.
    Waiting,
    Done(ToolStatus),
}

/// A finished call: text for the model, and a line for people.
pub(super) struct Outcome {
    pub status: ToolStatus,
    pub text: String,
    pub summary: String,
}

impl Outcome {
    pub fn ok(text: String, summary: String) -> Self {
        Self { status: ToolStatus::Ok, text, summary }
    }
}

impl Slot {
    pub fn new(call_id: String, tool: String, call: Result<Call, String>, role: Role) -> Self {
        let key = format!("{tool} {}", call.as_ref().map_or_else(Clone::clone, Call::arguments).to_lowercase());
        Self {
            call_id,
            tool,
            key,
            call,
            role,
            progress: Progress::Pending,
            since: 0,
            result: String::new(),
            pages: Vec::new(),
        }
    }

    pub fn is_question(&self) -> bool {
        matches!(&self.call, Ok(call @ Call::Ask(_)) if !call.is_terminal())
    }

    pub fn is_done(&self) -> bool {
        matches!(self.progress, Progress::Done(_))
    }
}

fn identifier(name: &str) -> String {
    name.chars().filter(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | ':')).take(64).collect()
}

impl Turn {
    /// Runs calls that code chose, exactly as if the model had made them.
    pub(super) fn call_tools(&mut self, calls: &[Call]) {
        let call =
            |call: &Call| ToolCall { name: call.name().into(), arguments: call.arguments(), ..Default::default() };
        self.open_batch(Reply { calls: calls.iter().map(call).collect(), ..Default::default() });
    }

    pub(super) fn open_batch(&mut self, mut reply: Reply) {
        reply.calls.truncate(MAX_CALLS);
        let mut slots: Vec<Slot> = Vec::new();
        for call in &mut reply.calls {
            let id = identifier(&call.id);
            let answered = |message: &Message| matches!(message, Message::Result { call_id, .. } if *call_id == id);
            let taken = slots.iter().any(|slot| slot.call_id == id) || self.thread.history.iter().any(answered);
            call.id = if id.is_empty() || taken { self.random_id() } else { id };
            call.name = Some(identifier(&call.name).replace(':', "_"))
                .filter(|name| !name.is_empty())
                .unwrap_or("unknown".into());
            let mut slot =
                Slot::new(call.id.clone(), call.name.clone(), Call::parse(&call.name, &call.arguments), Role::Called);
            if slot.call.is_err() {
                slot.key = format!("{} {}", call.name, crate::domain::digest(&[&call.arguments]));
            }
            // Providers refuse a history that holds anything but a JSON object here.
            let is_object = slot.call.is_ok() || serde_json::from_str::<serde_json::Map<_, _>>(&call.arguments).is_ok();
            if !is_object || call.arguments.len() > MAX_REMEMBERED_ARGUMENTS {
                call.arguments = "{}".into();
            }
            slots.push(slot);
        }
        if self.tally.iterations > 0 {
            self.tally.batches.push(slots.iter().map(|slot| slot.tool.clone()).collect());
        }
        let said = text::clip(reply.text.trim(), 2000).to_owned();
        self.thread.history.push(Message::Assistant { text: said, reasoning: reply.reasoning, calls: reply.calls });

        let refs = slots.iter().flat_map(|slot| &slot.call).flat_map(Call::refs);
        let stale = refs.filter(|reference| self.card(reference).is_none());
        let product_ids: Vec<String> =
            stale.filter_map(|reference| self.thread.product_id(reference)).take(50).cloned().collect();
        let loader = slots.len();
        if !product_ids.is_empty() {
            slots.push(Slot::new(String::new(), "load".into(), Err(String::new()), Role::Loader));
        }
        self.batch = Some(Batch { slots, ..Default::default() });
        match product_ids.is_empty() {
            true => self.advance(),
            false => self.run_job(loader, Job::Load { product_ids }, 1, 0),
        }
    }

    pub(super) fn slot(&mut self, index: usize) -> &mut Slot {
        &mut self.batch.as_mut().expect("a slot belongs to the open batch").slots[index]
    }

    /// Starts whatever may start now, and closes the batch when nothing is left.
    pub(super) fn advance(&mut self) {
        let depth = self.thread.history.len();
        // Starting a call can stop the turn, which closes this batch and may open another.
        while let Some(batch) = self.batch.as_ref().filter(|_| self.thread.history.len() == depth) {
            let slots = &batch.slots;
            let is_terminal = |slot: &Slot| slot.call.as_ref().is_ok_and(Call::is_terminal);
            let pending =
                |which: &dyn Fn(&Slot) -> bool| slots.iter().position(|s| s.progress == Progress::Pending && which(s));
            let busy = |which: &dyn Fn(&Slot) -> bool| {
                slots.iter().any(|s| s.progress != Progress::Pending && !s.is_done() && which(s))
            };
            if busy(&|slot| is_terminal(slot) || slot.role != Role::Called) {
                return;
            }
            if let Some(index) = pending(&is_terminal).or_else(|| pending(&|slot| !slot.is_question())) {
                self.start_slot(index);
            } else if busy(&|slot| !slot.is_question()) {
                return;
            } else if !batch.picked && batch.ending.is_none() {
                self.autopick();
            } else if let Some(index) = pending(&|_| true) {
                self.start_slot(index);
            } else if busy(&|_| true) {
                if self.stage == Stage::Working {
                    self.stage = Stage::Waiting(self.now + self.start.settings.answer_wait_secs.millis());
                }
                return;
            } else {
                self.stage = Stage::Working;
                return match self.close_batch() {
                    Some(ending) => self.finish(ending),
                    None => self.go_on(),
                };
            }
        }
    }

    fn start_slot(&mut self, index: usize) {
        let now = self.now;
        let started = self.slot(index);
        (started.since, started.progress) = (now, Progress::Waiting);
        let slot = started.clone();
        self.emit(Event::ToolStart { call_id: slot.call_id.clone(), tool: slot.tool.clone() });
        let is_twin = self.batch.iter().flat_map(|batch| &batch.slots[..index]).any(|other| other.key == slot.key);
        let verdict = match slot.role {
            Role::Called if is_twin => Verdict::Refuse("Not run: the same call stands earlier in this reply.".into()),
            Role::Called => self.consult(&Moment::Call(&slot)),
            Role::Automatic | Role::Loader => Verdict::Allow,
        };
        let outcome = match (verdict, slot.call) {
            (Verdict::Stop(_), _) => return,
            (Verdict::Refuse(reason), _) => Some(self.refused(reason)),
            (Verdict::Repeat(text), _) => Some(self.refused(text)),
            (_, Err(problem)) => Some(self.mistaken(problem)),
            (_, Ok(call)) => self.run(index, call).unwrap_or_else(|problem| Some(self.mistaken(problem))),
        };
        if let Some(outcome) = outcome {
            self.end_slot(index, outcome);
        }
    }

    pub(super) fn refused(&self, text: String) -> Outcome {
        Outcome { status: ToolStatus::Refused, text, summary: self.language.pick("Skipped", "已跳过").into() }
    }

    pub(super) fn mistaken(&self, text: String) -> Outcome {
        Outcome {
            status: ToolStatus::Error,
            text,
            summary: self.language.pick("That did not work", "这一步没有成功").into(),
        }
    }

    pub(super) fn end_slot(&mut self, index: usize, outcome: Outcome) {
        let Outcome { status, text, summary } = outcome;
        let slot = self.slot(index);
        slot.progress = Progress::Done(status);
        let (call_id, tool, since, role) = (slot.call_id.clone(), slot.tool.clone(), slot.since, slot.role);
        let detail = match status {
            ToolStatus::Ok => format!("ok: {summary} {}", text::clip(&slot.key[tool.len() + 1..], 300)),
            ToolStatus::Error => format!("error: {}", text::clip(&text, 300)),
            ToolStatus::Refused => format!("refused: {}", text::clip(&text, 300)),
        };
        slot.result = text;
        if role != Role::Loader {
            self.trace(TraceKind::Tool, &tool, detail, Some(since));
            self.end_tool(call_id, tool, status, summary);
        }
    }

    pub(super) fn end_tool(&mut self, call_id: String, tool: String, status: ToolStatus, summary: String) {
        if status == ToolStatus::Ok {
            (self.tally.progress_at, self.tally.nudged_for_stall) = (self.now, false);
        }
        self.emit(Event::ToolEnd { call_id, tool, status, summary });
    }

    pub(super) fn run_job(&mut self, index: usize, job: Job, tries: u32, delay: Millis) {
        let id = self.next_id();
        let wait = self.wait(delay, self.start.settings.tool_secs.millis());
        self.effects.push(Effect::RunTool { id, job: job.clone(), wait });
        self.slot(index).progress = Progress::Running { id, job: Box::new(job), tries };
    }

    /// Each running job, with its slot.
    fn jobs(&self) -> Vec<(usize, EffectId, Job, u32)> {
        let running = |(index, slot): (usize, &Slot)| match &slot.progress {
            Progress::Running { id, job, tries } => Some((index, *id, (**job).clone(), *tries)),
            _ => None,
        };
        self.batch.iter().flat_map(|batch| batch.slots.iter().enumerate()).filter_map(running).collect()
    }

    /// Writes are keyed, so running one again after a crash makes nothing twice.
    pub(super) fn rerun_jobs(&mut self) {
        for (index, _, job, tries) in self.jobs() {
            self.run_job(index, job, tries, 0);
        }
    }

    pub(super) fn ran(&mut self, id: EffectId, outcome: Result<Artifact, ToolError>) {
        let Some((index, _, job, tries)) = self.jobs().into_iter().find(|running| running.1 == id) else { return };
        self.slot(index).progress = Progress::Waiting;
        let outcome = match outcome {
            Ok(artifact) => self.absorb(index, &job, artifact),
            Err(ToolError::Refused(reason)) => {
                self.findings.last_refusal = Some(reason.clone());
                Some(self.refused(reason))
            }
            Err(ToolError::Failed(fault)) => {
                let tool = self.slot(index).tool.clone();
                self.trace(TraceKind::Tool, &tool, format!("fault: {fault}"), None);
                if let Some(pause) = self.backoff(tries, &fault).filter(|_| !job.is_write()) {
                    return self.run_job(index, job, tries + 1, pause);
                }
                Some(self.failed(&job))
            }
        };
        if let Some(outcome) = outcome {
            self.end_slot(index, outcome);
            self.advance();
        }
    }

    /// Ends every open call as interrupted, and closes the batch.
    pub(super) fn interrupt_batch(&mut self) -> Option<Ending> {
        self.effects.extend(self.jobs().iter().map(|running| Effect::Abort(running.1)).collect::<Vec<_>>());
        for index in 0..self.batch.as_ref()?.slots.len() {
            let outcome = self.mistaken("Interrupted before it finished.".into());
            match self.slot(index) {
                slot if slot.is_done() => {}
                slot if slot.progress == Progress::Pending => slot.result = outcome.text,
                _ => self.end_slot(index, outcome),
            }
        }
        self.close_batch()
    }

    fn close_batch(&mut self) -> Option<Ending> {
        let Batch { mut slots, ending, .. } = self.batch.take()?;
        let automatic = slots.iter().rfind(|slot| slot.role == Role::Automatic).map(|slot| slot.result.clone());
        slots.retain(|slot| slot.role == Role::Called);
        let succeeded = |slot: &Slot| slot.progress == Progress::Done(ToolStatus::Ok);
        if let Some((search, picks)) =
            slots.iter_mut().rfind(|slot| slot.tool == "item_search" && succeeded(slot)).zip(automatic)
        {
            search.result = format!("{}\n{picks}", search.result);
        }
        for (position, slot) in slots.iter().enumerate() {
            let text = self.cut(&slot.call_id, &slot.result);
            if !slots[..position].iter().any(|other| other.key == slot.key) {
                match self.tally.seen.iter_mut().find(|seen| seen.key == slot.key) {
                    Some(seen) => seen.times += 1,
                    None => self.tally.seen.push(Seen {
                        key: slot.key.clone(),
                        times: 1,
                        result: succeeded(slot).then(|| text.clone()),
                    }),
                }
            }
            self.thread.history.push(Message::Result { call_id: slot.call_id.clone(), text });
        }
        ending
    }

    /// After a batch that did not end the turn.
    pub(super) fn go_on(&mut self) {
        self.reset_answer();
        match self.stopping {
            Some(reason) => self.finish_by_rules(reason),
            None => self.iterate(),
        }
    }
}
