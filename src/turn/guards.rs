//! The guards that end a turn, in the order in which they are consulted.
//! Each is a plain function from the turn and a moment in it to a verdict.

use serde::{Deserialize, Serialize};

use super::{Turn, batch::Slot};
use crate::domain::{
    Millis,
    event::{StopReason, TraceKind, name_of},
    text,
    tool::Call,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Guard {
    TerminalGate,
    CompletionCheck,
    TextOnly,
    LoopDetector,
    Drift,
    WebGate,
    Ledgers,
    Watchdog,
    Spend,
    Caps,
    /// Not in the list: it filters searches and cards.
    Binding,
    /// Not in the list: it filters text.
    Grounding,
}

type Rule = fn(&Turn, &Moment) -> Verdict;

const GUARDS: [(Guard, Rule); 10] = [
    (Guard::TerminalGate, terminal_gate),
    (Guard::LoopDetector, loop_detector),
    (Guard::CompletionCheck, completion_check),
    (Guard::TextOnly, text_only),
    (Guard::Drift, drift),
    (Guard::WebGate, web_gate),
    (Guard::Ledgers, ledgers),
    (Guard::Watchdog, watchdog),
    (Guard::Spend, spend),
    (Guard::Caps, caps),
];

pub(super) enum Moment<'a> {
    /// A tool call is about to run.
    Call(&'a Slot),
    /// The model replied without a call.
    TextOnly,
    /// An iteration is about to start.
    Iteration,
    Clock,
}

#[must_use]
pub(super) enum Verdict {
    Allow,
    /// Said once, with the next request.
    Hint(String),
    /// Said again each time.
    Nudge(String),
    Refuse(String),
    /// Give this earlier result instead of running the call.
    Repeat(String),
    /// Take the model's plain text as its answer.
    Accept,
    Stop(StopReason),
}

/// What the guards count.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Tally {
    pub iterations: u32,
    pub progress_at: Millis,
    pub nudged_for_stall: bool,
    /// Replies without a call, in a row.
    pub plain_replies: Vec<String>,
    /// The tools of each of the model's batches.
    pub batches: Vec<Vec<String>>,
    pub seen: Vec<Seen>,
    pub product_searches: u32,
    pub web_searches: u32,
    pub research_searches: u32,
    pub hints_given: Vec<String>,
    pub hints_due: Vec<String>,
    pub compacted_on_demand: bool,
    pub on_fallback: bool,
}

/// A call of an earlier batch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Seen {
    pub key: String,
    pub times: u32,
    pub result: Option<String>,
}

impl Tally {
    pub fn new(now: Millis) -> Self {
        Self { progress_at: now, ..Self::default() }
    }
}

impl Turn {
    /// Queues hints, carries out a stop, and returns the first verdict that decides anything.
    pub(super) fn consult(&mut self, moment: &Moment) -> Verdict {
        for (guard, rule) in GUARDS {
            let verdict = if self.is_on(guard) { rule(self, moment) } else { Verdict::Allow };
            let detail = match &verdict {
                Verdict::Allow => continue,
                Verdict::Hint(hint) if self.tally.hints_given.contains(hint) => continue,
                Verdict::Hint(hint) | Verdict::Nudge(hint) => format!("hint: {hint}"),
                Verdict::Refuse(reason) => format!("refuse: {reason}"),
                Verdict::Repeat(_) => "repeat: gave the earlier result".into(),
                Verdict::Accept => "accept: took the plain text as the answer".into(),
                Verdict::Stop(reason) => format!("stop: {}", name_of(reason)),
            };
            self.note_guard(guard, detail);
            match verdict {
                Verdict::Hint(hint) | Verdict::Nudge(hint) => {
                    self.tally.nudged_for_stall |= guard == Guard::Watchdog;
                    self.tally.hints_given.push(hint.clone());
                    self.tally.hints_due.push(hint);
                }
                Verdict::Stop(reason) => {
                    self.stop(reason);
                    return verdict;
                }
                _ => return verdict,
            }
        }
        Verdict::Allow
    }

    pub(super) fn is_on(&self, guard: Guard) -> bool {
        self.switched_off != Some(guard)
    }

    pub(super) fn note_guard(&mut self, guard: Guard, detail: String) {
        self.trace(TraceKind::Guard, &name_of(&guard), detail, None);
    }

    /// The share of the turn's tokens or money that is still unspent.
    pub(super) fn budget_left(&self) -> f64 {
        let settings = &self.start.settings;
        let tokens = self.usage.tokens() as f64 / settings.max_tokens as f64;
        1.0 - self.usage.cost.map_or(tokens, |cost| tokens.max(cost / settings.max_cost))
    }
}

const FINISH: &str = "Finish now: call shopping_summary with the best picks so far, or chat_fallback.";

fn terminal_gate(turn: &Turn, moment: &Moment) -> Verdict {
    match (moment, &turn.batch) {
        (Moment::Call(slot), Some(batch))
            if batch.ending.is_some() && !slot.call.as_ref().is_ok_and(Call::is_write) =>
        {
            Verdict::Refuse("Not run: another call has already ended this turn.".into())
        }
        _ => Verdict::Allow,
    }
}

fn completion_check(turn: &Turn, moment: &Moment) -> Verdict {
    let Moment::Call(Slot { call: Ok(Call::Summary(args)), .. }) = moment else { return Verdict::Allow };
    let findings = &turn.findings;
    if !args.items.is_empty() || findings.came_up_empty || findings.search_down {
        Verdict::Allow
    } else if findings.picks.is_empty() {
        Verdict::Refuse("A summary needs products. Call item_search first, or answer with chat_fallback.".into())
    } else {
        Verdict::Refuse(
            "The search found products. List their refs in items, or use chat_fallback if none fits.".into(),
        )
    }
}

fn text_only(turn: &Turn, moment: &Moment) -> Verdict {
    match moment {
        Moment::TextOnly if turn.tally.plain_replies.len() >= 3 => Verdict::Accept,
        Moment::TextOnly => Verdict::Nudge(format!("The shopper cannot see plain text. {FINISH}")),
        _ => Verdict::Allow,
    }
}

fn earlier<'a>(turn: &'a Turn, moment: &Moment) -> Option<&'a Seen> {
    let Moment::Call(slot) = moment else { return None };
    turn.tally.seen.iter().find(|seen| seen.key == slot.key)
}

fn loop_detector(turn: &Turn, moment: &Moment) -> Verdict {
    if turn.stopping.is_some() {
        return Verdict::Allow;
    }
    if let Moment::Iteration = moment {
        let recent: Vec<_> = turn.tally.batches.iter().rev().take(6).collect();
        let overused = |tool: &&String| recent.iter().filter(|batch| batch.contains(tool)).count() >= 4;
        return match recent.first().and_then(|last| last.iter().find(overused)) {
            Some(tool) => Verdict::Hint(format!("You keep calling {tool}. {FINISH}")),
            None => Verdict::Allow,
        };
    }
    match earlier(turn, moment) {
        Some(Seen { times: 2.., .. }) => Verdict::Stop(StopReason::Looping),
        Some(Seen { result: Some(result), .. }) => Verdict::Repeat(format!(
            "{result}\nWarning: you already made this exact call. Making it again ends the turn."
        )),
        _ => Verdict::Allow,
    }
}

fn drift(turn: &Turn, moment: &Moment) -> Verdict {
    let Moment::Call(Slot { call: Ok(Call::Search(args)), .. }) = moment else { return Verdict::Allow };
    if turn.tally.iterations == 0 || turn.thread.subject.is_empty() {
        return Verdict::Allow;
    }
    let categories = turn.findings.known.iter().filter_map(|card| card.product.category.as_ref());
    let subject = turn.thread.subject.iter().chain(&turn.findings.said).chain(categories);
    let on_topic: Vec<String> = subject.flat_map(|words| text::terms(words)).collect();
    match text::terms(&args.query).iter().any(|term| on_topic.contains(term)) {
        true => Verdict::Allow,
        false => Verdict::Hint(format!(
            "That search strays from the request, which was: {}",
            text::clip(&turn.start.text, 300)
        )),
    }
}

fn web_gate(turn: &Turn, moment: &Moment) -> Verdict {
    let Moment::Call(Slot { call: Ok(call @ (Call::Web(_) | Call::Research(_))), .. }) = moment else {
        return Verdict::Allow;
    };
    if !turn.start.services.web_search {
        Verdict::Refuse("This shop has no web search. Use the catalog, or answer from what you know.".into())
    } else if matches!(call, Call::Web(_)) && !turn.findings.picks.is_empty() {
        Verdict::Refuse(format!("The catalog already has candidates, so the web is not needed. {FINISH}"))
    } else {
        Verdict::Allow
    }
}

fn ledgers(turn: &Turn, moment: &Moment) -> Verdict {
    let Moment::Call(Slot { call: Ok(call), .. }) = moment else { return Verdict::Allow };
    let (tally, settings) = (&turn.tally, &turn.start.settings);
    let (needed, limit, kind) = match call {
        Call::Search(_) => (tally.product_searches + 1, settings.product_searches, "product"),
        Call::Web(_) => (tally.web_searches + 1, settings.web_searches, "web"),
        Call::Research(args) => {
            (tally.research_searches + args.targets.len().min(3) as u32, settings.research_searches, "research")
        }
        _ => return Verdict::Allow,
    };
    match needed > limit {
        true => Verdict::Refuse(format!("Not run: a turn has {limit} {kind} searches, and too few are left. {FINISH}")),
        false => Verdict::Allow,
    }
}

fn stall_times(turn: &Turn) -> (Millis, Millis) {
    let nudge_at = turn.tally.progress_at + turn.start.settings.stall_nudge_secs.millis();
    (nudge_at, nudge_at + turn.start.settings.stall_stop_secs.millis())
}

fn watchdog(turn: &Turn, moment: &Moment) -> Verdict {
    let (nudge_at, stop_at) = stall_times(turn);
    match moment {
        _ if turn.stopping.is_some() => Verdict::Allow,
        Moment::Clock if turn.now >= stop_at => Verdict::Stop(StopReason::Stalled),
        Moment::Clock if turn.now >= nudge_at && !turn.tally.nudged_for_stall => {
            Verdict::Nudge(format!("Nothing has moved for a while and the shopper is waiting. {FINISH}"))
        }
        _ => Verdict::Allow,
    }
}

fn spend(turn: &Turn, moment: &Moment) -> Verdict {
    match moment {
        Moment::Iteration if turn.budget_left() <= 0.05 => Verdict::Stop(StopReason::Budget),
        Moment::Iteration if turn.budget_left() <= 0.5 => {
            Verdict::Hint(format!("Half of this turn's budget is spent. {FINISH}"))
        }
        _ => Verdict::Allow,
    }
}

/// A turn that has searched nothing yet stops a little early, so that code still has time to search.
fn cut_off(turn: &Turn) -> Millis {
    match turn.stopping.is_none() && !turn.findings.searched {
        true => turn.deadline - (turn.start.settings.deadline_secs.millis() / 5).min(2000),
        false => turn.deadline,
    }
}

fn caps(turn: &Turn, moment: &Moment) -> Verdict {
    let settings = &turn.start.settings;
    match moment {
        Moment::Clock | Moment::Iteration if turn.now >= cut_off(turn) => Verdict::Stop(StopReason::Deadline),
        Moment::Iteration if turn.tally.iterations >= settings.max_iterations => {
            Verdict::Stop(StopReason::MaxIterations)
        }
        Moment::Iteration if turn.tally.iterations >= settings.iteration_hint => {
            Verdict::Hint(format!("This turn has taken many steps. {FINISH}"))
        }
        _ => Verdict::Allow,
    }
}

pub(super) fn next_alarm(turn: &Turn) -> Millis {
    let (nudge_at, stop_at) = stall_times(turn);
    match turn.stopping {
        Some(_) => turn.deadline,
        None => cut_off(turn).min(if turn.tally.nudged_for_stall { stop_at } else { nudge_at }),
    }
}
