//! Streams the answer out of a terminal call's arguments, a checked sentence at a time.
//! The pieces sent since the last reset always join to the start of the final text.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{
    EffectId, Turn,
    grounding::{Facts, Grounder},
    guards::Guard,
    partial_json::FieldReader,
};
use crate::domain::{
    event::Event,
    message::{Piece, Purpose},
    text,
    tool::Call,
};

/// Longer than any model's output limit allows; past it, text is dropped.
const MAX_ANSWER_CHARS: usize = 100_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Answer {
    sent: String,
    stream: Option<Box<Stream>>,
    /// Nothing more of this reply may stream.
    closed: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Stream {
    call: usize,
    reader: FieldReader,
    /// The arguments before the text, which say which products it is about.
    preamble: String,
    facts: Option<Facts>,
    grounder: Grounder,
}

impl Turn {
    pub(super) fn streamed(&mut self, id: EffectId, pieces: &[Piece]) {
        if !self.asking.iter().any(|asking| asking.id == id && asking.request.purpose == Purpose::Main) {
            return;
        }
        for piece in pieces {
            if self.answer.closed || self.answer.sent.len() > MAX_ANSWER_CHARS {
                return;
            }
            if self.answer.stream.is_none() {
                self.answer.closed = matches!(piece.name.as_str(), "create_order" | "cancel_order" | "ask_user");
                self.answer.stream = Call::answer_field(&piece.name).map(|field| {
                    let (preamble, facts, grounder) = Default::default();
                    Box::new(Stream { call: piece.call, reader: FieldReader::new(field), preamble, facts, grounder })
                });
            }
            if let Some(mut stream) = self.answer.stream.take_if(|stream| stream.call == piece.call) {
                self.feed(&mut stream, piece);
                self.answer.stream = Some(stream);
            }
        }
    }

    fn feed(&mut self, stream: &mut Stream, piece: &Piece) {
        static REF: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#""ref"\s*:\s*"([^"]*)"|"(p[0-9]+)""#).expect("valid pattern"));
        let text = stream.reader.push(&piece.arguments);
        if stream.facts.is_none() {
            stream.preamble += &piece.arguments;
            if text.is_empty() {
                return;
            }
            let named = REF.captures_iter(&stream.preamble).filter_map(|found| found.get(1).or(found.get(2)));
            let refs: Vec<String> = named.map(|reference| reference.as_str().to_owned()).collect();
            // Text about a product that will be refused should never flash by.
            if piece.name == "shopping_summary" && self.showable(&refs).is_err() || self.cards(&refs).is_err() {
                self.answer.closed = true;
                return;
            }
            stream.facts.insert(self.facts(&refs)).is_general_advice = piece.name == "present_guide";
        }
        let Some(facts) = &stream.facts else { return };
        let mut passed = stream.grounder.push(facts, &text);
        if stream.reader.is_closed() {
            passed += &stream.grounder.finish(facts);
            self.answer.closed = true;
        }
        self.say(if self.is_on(Guard::Grounding) { passed } else { text });
    }

    fn say(&mut self, text: String) {
        if !text.is_empty() {
            self.answer.sent += &text;
            self.emit(Event::SummaryDelta { text });
        }
    }

    /// Withdraws whatever has streamed.
    pub(super) fn reset_answer(&mut self) {
        if !std::mem::take(&mut self.answer).sent.is_empty() {
            self.emit(Event::SummaryReset {});
        }
    }

    /// Sends what is needed for the pieces to join to exactly `text`.
    pub(super) fn settle_answer(&mut self, text: &str) {
        if !text.starts_with(&self.answer.sent) {
            self.reset_answer();
        }
        self.say(text[self.answer.sent.len()..].to_owned());
    }

    /// Checks finished text. `about` is the product that a reason belongs to.
    pub(super) fn ground(&mut self, facts: &Facts, text: &str, about: Option<&str>) -> String {
        if !self.is_on(Guard::Grounding) {
            return text.into();
        }
        let mut grounder = Grounder::about(about);
        let passed = grounder.whole(facts, text::clip(text, MAX_ANSWER_CHARS));
        self.findings.order_claim_removed |= grounder.removed_order_claim && about.is_none();
        for removed in grounder.removed.into_iter().take(20) {
            self.note_guard(Guard::Grounding, format!("remove: {removed}"));
        }
        passed
    }

    /// A question may offer budgets to choose from ("Under $50"), which claim no price.
    pub(super) fn ground_question(&mut self, text: &str) -> String {
        let mut facts = self.facts(&[]);
        facts.allow_any_bound = true;
        self.ground(&facts, text, None)
    }

    /// What text about the `chosen` products may say.
    pub(super) fn facts(&self, chosen: &[String]) -> Facts {
        let findings = &self.findings;
        let chosen = if chosen.is_empty() { self.current_refs() } else { chosen.to_vec() };
        let chosen = self.cards(&chosen).unwrap_or_default();
        let quantity = self.plan.quantities.iter().copied().fold(self.plan.wish.quantity, u32::max);
        let mut facts = Facts::new(&findings.known, &chosen, quantity, &self.start.rates);
        facts.totals.extend(self.total_of(&chosen));
        facts.secrets = self.secrets.clone();
        facts.general.extend(&findings.amounts);
        let limits = self.binding();
        facts.bounds.extend([limits.max_price, limits.min_price, limits.around, self.plan.total].into_iter().flatten());
        let earlier = self.thread.recent.iter().map(|(said, _)| said);
        for said in findings
            .said
            .iter()
            .chain(earlier)
            .chain(self.start.preferences.iter().map(|preference| &preference.evidence))
        {
            facts.hear_shopper(said);
        }
        findings.quoted.iter().for_each(|text| facts.quote(text, findings.sources.is_empty()));
        facts.links.extend(findings.sources.iter().map(|source| source.url.clone()));
        findings.orders.iter().flatten().for_each(|order| facts.know_order(order));
        facts.vocabulary.extend(findings.insight.iter().flat_map(|insight| insight.brands.iter().cloned()));
        facts
    }
}
