//! A turn as one serialisable value: `step(now, input)` returns what to do next.
//! It has no I/O and no clock, so the same inputs always give the same events.

mod answers;
mod asking;
mod batch;
mod binding;
mod calls;
mod comparison;
mod context;
mod ending;
pub mod grounding;
pub mod guards;
pub mod partial_json;
mod patterns;
mod picker;
mod preferences;
mod prefill;
mod render;
mod results;
pub mod rules;
mod streaming;
mod support;
mod terminals;
mod wording;

use std::sync::Arc;

pub use ending::abandon;
use serde::{Deserialize, Serialize};

use self::{
    asking::Asking,
    batch::Batch,
    guards::{Guard, Moment, Tally},
    results::Findings,
    streaming::Answer,
};
use crate::domain::{
    Millis,
    artifact::{Artifact, Job, ToolError},
    event::{Event, StopReason, TraceKind, TraceStep, Usage},
    memory::{Preference, Thread},
    message::{Fault, Message, ModelRequest, Piece, Reply},
    money::{Currency, Rates},
    product::{Card, Outline},
    settings::TurnSettings,
    text::Language,
};

/// Stored inputs replay only in the version that recorded them.
pub const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "/2");

/// Everything that a turn knows when it begins.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Start {
    pub task_id: String,
    pub seed: u64,
    pub text: String,
    pub images: usize,
    pub ship_to: Option<String>,
    pub currency: Option<Currency>,
    pub thread: Thread,
    /// Today's facts about the cards last shown.
    pub shown: Vec<Card>,
    /// And about those that were found beside them.
    #[serde(default)]
    pub glimpsed: Vec<Card>,
    pub preferences: Vec<Preference>,
    pub outline: Arc<Outline>,
    pub rates: Arc<Rates>,
    pub settings: TurnSettings,
    pub services: Services,
}

/// What this turn may call on.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Services {
    pub model: bool,
    pub fallback_model: bool,
    pub cheap_model: bool,
    pub web_search: bool,
    /// The server's daily cap is reached.
    pub spent: bool,
}

pub type EffectId = u32;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    Begin,
    Streamed(EffectId, Vec<Piece>),
    Replied(EffectId, Result<Reply, Fault>),
    Ran(EffectId, Result<Artifact, ToolError>),
    Answer {
        question_id: String,
        text: String,
    },
    Wake,
    Cancel,
    /// No answer came in time, or a later message needs the thread.
    GiveUp,
    /// The process that ran this turn is gone, and its effects with it.
    Resume,
}

#[derive(Clone, Debug)]
pub enum Effect {
    Emit(Event),
    AskModel {
        id: EffectId,
        request: ModelRequest,
        wait: Wait,
    },
    RunTool {
        id: EffectId,
        job: Job,
        wait: Wait,
    },
    Abort(EffectId),
    /// Store a long result for `read_result`.
    Keep {
        id: String,
        text: String,
    },
    Remember {
        preference: Preference,
        replaces: Vec<String>,
    },
    /// A search that found nothing, for the operator.
    Missed(String),
    Trace(TraceStep),
}

/// How long an effect waits before it starts, and how long it may then take.
#[derive(Clone, Copy, Debug)]
pub struct Wait {
    pub delay: Millis,
    pub limit: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    Working,
    /// For the shopper's answer, until this time.
    Waiting(Millis),
    Done,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Turn {
    start: Start,
    thread: Thread,
    language: Language,
    stage: Stage,
    began: Millis,
    now: Millis,
    deadline: Millis,
    last_id: EffectId,
    draws: u64,
    usage: Usage,
    tally: Tally,
    plan: prefill::Planned,
    findings: Findings,
    asking: Vec<Asking>,
    batch: Option<Batch>,
    answer: Answer,
    /// Set once the model is out of the turn and code is finishing it.
    stopping: Option<StopReason>,
    #[serde(skip)]
    secrets: Arc<[String]>,
    #[serde(skip)]
    switched_off: Option<Guard>,
    #[serde(skip)]
    effects: Vec<Effect>,
}

impl Turn {
    /// `secrets` are strings that must never reach the shopper.
    pub fn new(mut start: Start, now: Millis, secrets: Arc<[String]>) -> Self {
        let mut thread = std::mem::take(&mut start.thread);
        thread.history.push(Message::Shopper(start.text.clone()));
        thread.ship_to = start.ship_to.clone().or(thread.ship_to);
        thread.currency = start.currency.or(thread.currency);
        let mut findings = Findings::default();
        findings.said.push(start.text.clone());
        for card in start.shown.iter_mut().chain(&mut start.glimpsed) {
            card.reference = thread.reference(&card.product.id);
            findings.known.push(card.clone());
        }
        // A bare number or "OK" keeps the language of the conversation.
        let spoken = [&start.text].into_iter().chain(thread.recent.iter().rev().map(|(said, _)| said));
        let language =
            spoken.into_iter().find(|said| said.chars().any(char::is_alphabetic)).map(|said| Language::of(said));
        Self {
            language: language.unwrap_or(Language::English),
            stage: Stage::Working,
            began: now,
            now,
            deadline: now + start.settings.deadline_secs.millis(),
            last_id: 0,
            draws: 0,
            usage: Usage::default(),
            tally: Tally::new(now),
            plan: Default::default(),
            findings,
            asking: Vec::new(),
            batch: None,
            answer: Answer::default(),
            stopping: None,
            secrets,
            switched_off: None,
            effects: Vec::new(),
            thread,
            start,
        }
    }

    /// Lets the simulation prove that it notices a missing guard.
    #[doc(hidden)]
    pub fn without(self, guard: Guard) -> Self {
        Self { switched_off: Some(guard), ..self }
    }

    pub fn step(&mut self, now: Millis, input: Input) -> Vec<Effect> {
        if self.stage == Stage::Done {
            return Vec::new();
        }
        let elapsed = (now - self.now).max(0);
        self.now += elapsed;
        // Waiting for the shopper, or for a restart, is neither work nor stalling.
        if self.stage != Stage::Working || matches!(input, Input::Resume) {
            self.deadline += elapsed;
            self.tally.progress_at += elapsed;
        }
        match input {
            Input::Begin => self.begin(),
            Input::Streamed(id, pieces) => self.streamed(id, &pieces),
            Input::Replied(id, outcome) => self.replied(id, outcome),
            Input::Ran(id, outcome) => self.ran(id, outcome),
            Input::Answer { question_id, text } => self.answered(&question_id, text),
            Input::Wake => {}
            Input::Cancel => self.stop(StopReason::Cancelled),
            Input::GiveUp => self.stop(StopReason::Deadline),
            Input::Resume => self.resume(),
        }
        match self.stage {
            Stage::Working => drop(self.consult(&Moment::Clock)),
            Stage::Waiting(until) if self.now >= until => self.stop(StopReason::Deadline),
            Stage::Waiting(_) | Stage::Done => {}
        }
        std::mem::take(&mut self.effects)
    }

    pub fn stage(&self) -> Stage {
        self.stage
    }

    /// When to send `Input::Wake` if nothing else happens first.
    pub fn wake_at(&self) -> Option<Millis> {
        match self.stage {
            Stage::Working => Some(guards::next_alarm(self)),
            Stage::Waiting(until) => Some(until),
            Stage::Done => None,
        }
    }

    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// The snapshot to store once the turn is done.
    pub fn thread(&self) -> &Thread {
        &self.thread
    }

    fn resume(&mut self) {
        self.reset_answer();
        for asking in std::mem::take(&mut self.asking) {
            self.send(asking, 0);
        }
        self.rerun_jobs();
    }

    fn emit(&mut self, event: Event) {
        self.effects.push(Effect::Emit(event));
    }

    fn trace(&mut self, kind: TraceKind, name: &str, detail: impl Into<String>, since: Option<Millis>) {
        let (at_ms, duration_ms) = (since.unwrap_or(self.now) - self.began, since.map(|since| self.now - since));
        self.effects.push(Effect::Trace(TraceStep {
            at_ms,
            kind,
            name: name.into(),
            detail: detail.into(),
            duration_ms,
        }));
    }

    fn next_id(&mut self) -> EffectId {
        self.last_id += 1;
        self.last_id
    }

    fn random(&mut self) -> fastrand::Rng {
        self.draws += 1;
        fastrand::Rng::with_seed(self.start.seed ^ self.draws.wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }

    /// Nine letters and digits, the one form of call id that every provider accepts.
    fn random_id(&mut self) -> String {
        let mut random = self.random();
        std::iter::repeat_with(|| random.alphanumeric()).take(9).collect()
    }

    /// Every outbound wait is the least of its own limit and the time left, and never under 50 ms.
    fn wait(&self, delay: Millis, own_limit: Millis) -> Wait {
        Wait { delay, limit: own_limit.min(self.deadline - self.now - delay).max(50) }
    }

    /// The pause before another try, or `None` if there is to be none.
    fn backoff(&mut self, tries: u32, fault: &Fault) -> Option<Millis> {
        let jitter = 0.7 + 0.6 * self.random().f64();
        let settings = &self.start.settings;
        let doubled = settings.backoff_secs.millis().saturating_mul(1 << (tries - 1).min(20));
        let pause = (doubled.min(settings.max_backoff_secs.millis()) as f64 * jitter) as Millis;
        let pause = fault.retry_after.map_or(pause, |asked| asked.max(pause));
        // A longer Retry-After is honoured by not trying again.
        let affordable = fault.retry_after.is_none_or(|asked| asked <= settings.stall_stop_secs.millis().max(8000));
        (fault.may_retry() && tries < settings.tries && affordable && self.now + pause < self.deadline).then_some(pause)
    }
}

/// Compiles the patterns that a turn uses, so that the first shopper does not wait for them.
pub fn warm_up() {
    rules::read("a tent and a stove without plastic, around $50 or under 60, for my son");
    let text = "Try the Acme Pro at $5, it costs 9.99 at www.example.com and (p1) is cheaper than your $8 total.";
    grounding::Grounder::default().whole(&Default::default(), text);
}
