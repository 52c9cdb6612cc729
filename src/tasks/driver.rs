//! The one driver: feeds a turn its inputs, performs its effects, and commits both.
//! No event is sent before the step that made it is stored.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::{
    Running, Seat, Stored, Tasks,
    effects::{ask, run},
    feed::Feed,
    journal, observe,
};
use crate::{
    domain::{
        Millis,
        event::{Envelope, Event, StopReason},
        now, to_json,
    },
    store::{
        self,
        steps::{Committed, Step, Write},
        tasks::Claim,
    },
    turn::{self, Effect, EffectId, Input, Services, Stage, Start, Turn, Wait},
};

/// How long an event waits for others to share its commit: progress, cards or later words, and the first word.
const LINGER_PROGRESS: Millis = 25;
const LINGER_CONTENT: Millis = 5;
const LINGER_FIRST_WORD: Millis = 1;
const MAX_CRASHES: i64 = 3;

struct Driver {
    tasks: Arc<Tasks>,
    claim: Arc<Claim>,
    feed: Arc<Feed>,
    inputs: mpsc::UnboundedSender<Input>,
    effects: HashMap<EffectId, AbortOnDropHandle<()>>,
    began: Millis,
    seq: u32,
    next_step: i64,
    answers_heard: i64,
    has_shown_cards: bool,
    has_spoken: bool,
    /// The tokens and dollars of this turn that count towards the day's already.
    counted: (u64, f64),
    /// What the next commit will hold, and when it is due.
    journal: String,
    spent: (u64, f64),
    events: Vec<Stored>,
    writes: Vec<Write>,
    commit_at: Option<Millis>,
}

impl Tasks {
    /// `accepted` is the first event of a task that is starting now, with nothing stored to replay.
    pub(super) fn drive(self: &Arc<Self>, claim: Claim, seat: Seat, accepted: Option<String>) {
        let (inputs, inbox) = mpsc::unbounded_channel();
        self.running.lock().insert(claim.id.clone(), Running { epoch: claim.epoch, inputs: inputs.clone() });
        let feed = self.feeds.open(&claim.id);
        let is_new = accepted.map(|json| feed.start(vec![Stored { seq: 1, json: json.into() }])).is_some();
        let span = tracing::info_span!(parent: None, "turn", task_id = claim.id, thread_id = claim.thread_id);
        let mut driver = Driver {
            tasks: self.clone(),
            claim: Arc::new(claim),
            feed,
            inputs,
            effects: HashMap::default(),
            began: now(),
            seq: 1,
            next_step: 1,
            answers_heard: 0,
            has_shown_cards: !is_new,
            has_spoken: false,
            counted: (0, 0.0),
            journal: String::new(),
            spent: (0, 0.0),
            events: Vec::new(),
            writes: Vec::new(),
            commit_at: None,
        };
        let work = async move {
            let outcome = driver.run(inbox, is_new).await;
            drop(driver);
            match outcome {
                Ok(Committed::FreedWork) => seat.0.work_waiting.notify_one(),
                Ok(_) => {}
                Err(error) => {
                    tracing::error!("a turn could not start, and will be tried again when its lease ends: {error}")
                }
            }
            drop(seat);
        };
        self.drivers.spawn(work.instrument(span));
    }
}

/// Also runs after a panic, so the lease lapses and the task counts a crash.
impl Drop for Driver {
    fn drop(&mut self) {
        let mut running = self.tasks.running.lock();
        if running.get(&self.claim.id).is_some_and(|running| running.epoch == self.claim.epoch) {
            running.remove(&self.claim.id);
            self.feed.leave();
        }
    }
}

impl Driver {
    async fn run(&mut self, mut inbox: mpsc::UnboundedReceiver<Input>, is_new: bool) -> store::Result<Committed> {
        let turn = if is_new { Some(self.begin().await?) } else { self.resume().await? };
        let Some(mut turn) = turn else { return Ok(self.commit().await) };
        while turn.stage() == Stage::Working {
            let (at, wake_at) = (now(), turn.wake_at().unwrap_or(Millis::MAX));
            // A kept result must be stored before the model can ask to read it.
            let must_store = self.writes.iter().any(|write| matches!(write, Write::Keep { .. }));
            if !must_store && let Ok(input) = inbox.try_recv() {
                self.step(&mut turn, input);
            } else if must_store || self.commit_at.is_some_and(|due| due <= at) {
                if self.commit().await == Committed::Lost {
                    return Ok(Committed::Lost);
                }
            } else if wake_at <= at {
                self.step(&mut turn, Input::Wake);
            } else {
                let pause = self.commit_at.map_or(wake_at, |due| due.min(wake_at)) - at;
                if let Ok(Some(input)) = tokio::time::timeout(Duration::from_millis(pause as u64), inbox.recv()).await {
                    self.step(&mut turn, input);
                }
            }
        }
        if let Stage::Waiting(until) = turn.stage() {
            self.writes.push(Write::Park { until, heard: self.answers_heard });
        }
        if let Some(Write::Finish { snapshot, .. }) = self.writes.last_mut() {
            *snapshot = Some(to_json(turn.thread()));
        }
        Ok(self.commit().await)
    }

    async fn begin(&mut self) -> store::Result<Turn> {
        let (tasks, claim) = (&self.tasks, &self.claim);
        let (settings, mut db) = (&tasks.settings, tasks.store.read().await?);
        let thread = db.snapshot(&claim.thread_id).await?;
        let preferences = db.preferences(&claim.shopper).await?;
        let (tokens, cost) = db.spent_today(now()).await?;
        drop(db);
        let mut shown =
            tasks.tools.cards(&thread.shown.iter().map(|shown| shown.product_id.clone()).collect::<Vec<_>>()).await?;
        for card in &mut shown {
            let was_shown = |id: &String| thread.shown.iter().any(|shown| shown.variant.as_ref() == Some(id));
            if let Some(index) = card.product.variants.iter().position(|variant| was_shown(&variant.id)) {
                card.show_variant(index);
            }
        }
        let glimpsed = tasks.tools.cards(&thread.glimpsed).await?;
        let limits = &settings.limits;
        let services = Services {
            model: tasks.models.is_some(),
            fallback_model: settings.model.fallback.is_some(),
            cheap_model: settings.model.cheap.is_some(),
            web_search: settings.web_search.provider.is_some(),
            spent: (1..=tokens as u64).contains(&limits.daily_tokens)
                || (limits.daily_cost > 0.0 && cost >= limits.daily_cost),
        };
        let start = Start {
            task_id: claim.id.clone(),
            seed: fastrand::u64(..),
            text: claim.request.text.clone(),
            images: claim.request.images,
            ship_to: claim.request.ship_to.clone(),
            currency: claim.request.currency,
            outline: tasks.catalog.summary().await?.outline.clone(),
            rates: tasks.catalog.rates(),
            settings: settings.turn.clone(),
            thread,
            shown,
            glimpsed,
            preferences,
            services,
        };
        let at = now();
        self.journal = journal::opening(at, &start);
        let mut turn = Turn::new(start, at, self.tasks.secrets.clone());
        self.step(&mut turn, Input::Begin);
        Ok(turn)
    }

    /// `None` when the task cannot go on, and has been ended with what it had found.
    async fn resume(&mut self) -> store::Result<Option<Turn>> {
        let (tasks, claim) = (self.tasks.clone(), self.claim.clone());
        let (stored, _) = tasks.stored_events(&claim.id, 0).await?;
        let mut db = tasks.store.read().await?;
        let (steps, answers) = (db.inputs(&claim.id).await?, db.answers(&claim.id).await?);
        drop(db);
        let sent: Vec<Event> = stored.iter().filter_map(Stored::parse).map(|envelope| envelope.event).collect();
        (self.seq, self.next_step, self.answers_heard) =
            (stored.len() as u32, steps.len() as i64, answers.len() as i64);
        self.feed.start(stored);
        let is_sound = claim.crashes < MAX_CRASHES;
        if is_sound && steps.len() == 1 && !claim.cancelled {
            self.has_shown_cards = false;
            return self.begin().await.map(Some);
        }
        let replay = is_sound.then(|| journal::replay(&steps, tasks.secrets.clone())).flatten();
        let Some(mut turn) = replay.filter(|replay| sent.get(1..) == Some(&replay.events)).map(|replay| replay.turn)
        else {
            let reason = if claim.cancelled { StopReason::Cancelled } else { StopReason::Stalled };
            turn::abandon(&claim.request.text, &sent, reason).into_iter().for_each(|event| self.emit(event));
            return Ok(None);
        };
        self.counted = spending(&turn);
        let heard = sent.iter().filter(|event| matches!(event, Event::Answered { .. })).count();
        match turn.stage() {
            _ if claim.cancelled => self.step(&mut turn, Input::Cancel),
            Stage::Waiting(_) if answers.len() == heard => self.step(&mut turn, Input::GiveUp),
            Stage::Waiting(_) => answers
                .into_iter()
                .for_each(|(question_id, text)| self.step(&mut turn, Input::Answer { question_id, text })),
            Stage::Working | Stage::Done => self.step(&mut turn, Input::Resume),
        }
        Ok(Some(turn))
    }

    fn step(&mut self, turn: &mut Turn, input: Input) {
        let at = now();
        self.journal += &journal::entry(at, &input);
        if let Input::Replied(id, _) | Input::Ran(id, _) = &input {
            self.effects.remove(id);
        }
        for effect in turn.step(at, input) {
            match effect {
                Effect::Emit(event) => self.emit(event),
                Effect::AskModel { id, request, wait } => self.spawn(
                    id,
                    wait,
                    ask(self.tasks.clone(), self.claim.clone(), self.inputs.clone(), id, request, wait),
                ),
                Effect::RunTool { id, job, wait } => {
                    self.spawn(id, wait, run(self.tasks.clone(), self.claim.clone(), id, job, wait))
                }
                Effect::Abort(id) => drop(self.effects.remove(&id)),
                Effect::Keep { id, text } => self.write(Write::Keep { id, text }),
                Effect::Remember { preference, replaces } => self.write(Write::Remember { preference, replaces }),
                Effect::Missed(query) => self.write(Write::Missed(query)),
                Effect::Trace(step) => observe::step(&step),
            }
        }
        self.spent = spending(turn);
    }

    fn spawn(&mut self, id: EffectId, wait: Wait, work: impl Future<Output = Input> + Send + 'static) {
        let (inputs, work) = (self.inputs.clone(), Box::pin(work));
        let work = async move {
            if wait.delay > 0 {
                tokio::time::sleep(Duration::from_millis(wait.delay as u64)).await;
            }
            let _ = inputs.send(work.await);
        };
        self.effects.insert(id, AbortOnDropHandle::new(tokio::spawn(work.in_current_span())));
    }

    fn commit_within(&mut self, linger: Millis) {
        let due = now() + linger;
        self.commit_at = Some(self.commit_at.map_or(due, |earlier| earlier.min(due)));
    }

    fn write(&mut self, write: Write) {
        self.writes.push(write);
        self.commit_within(LINGER_PROGRESS);
    }

    fn emit(&mut self, event: Event) {
        self.seq += 1;
        let linger = match &event {
            Event::ToolStart { .. } | Event::ToolEnd { .. } | Event::Preferences { .. } => LINGER_PROGRESS,
            Event::ItemsPreview { .. } => LINGER_CONTENT,
            Event::SummaryDelta { .. } if std::mem::replace(&mut self.has_spoken, true) => LINGER_CONTENT,
            Event::SummaryDelta { .. } => LINGER_FIRST_WORD,
            _ => 0,
        };
        self.commit_within(linger);
        match &event {
            Event::ItemsPreview { .. } if !std::mem::replace(&mut self.has_shown_cards, true) => {
                observe::first_card(now() - self.began)
            }
            Event::AskUser { question_id, closes_turn: false, .. } => {
                self.writes.push(Write::Question { id: question_id.clone(), seq: self.seq })
            }
            Event::TaskResult(result) => {
                observe::result(result);
                self.writes.push(Write::Finish { result: Box::new(result.clone()), snapshot: None });
            }
            _ => {}
        }
        let envelope =
            Envelope { event, task_id: self.claim.id.clone(), thread_id: self.claim.thread_id.clone(), seq: self.seq };
        self.events.push(Stored { seq: self.seq, json: to_json(&envelope).into() });
    }

    /// Waits out a database that is down: the task was accepted, so its steps must not be lost.
    async fn commit(&mut self) -> Committed {
        let events = std::mem::take(&mut self.events);
        let lines: Vec<_> = events.iter().filter_map(|event| std::str::from_utf8(&event.json).ok()).collect();
        let (inputs, writes) = (std::mem::take(&mut self.journal), std::mem::take(&mut self.writes));
        let spent = (self.spent.0.saturating_sub(self.counted.0) as i64, self.spent.1 - self.counted.1);
        self.counted = self.spent;
        let step = Arc::new(Step {
            number: self.next_step,
            last_seq: self.seq,
            events: lines.join("\n"),
            inputs,
            writes,
            spent,
        });
        (self.next_step, self.commit_at) = (self.next_step + 1, None);
        loop {
            match self.tasks.commits.step(self.claim.clone(), step.clone()).await {
                Ok(Committed::Lost) => return Committed::Lost,
                Ok(committed) => {
                    self.feed.publish(events);
                    return committed;
                }
                Err(error) => tracing::error!("cannot store a step, and will try again: {error}"),
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
}

fn spending(turn: &Turn) -> (u64, f64) {
    (turn.usage().tokens(), turn.usage().cost.unwrap_or(0.0))
}
