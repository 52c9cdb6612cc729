//! The terminal calls, whose output is the answer.
//! Cards come from the catalog and text passes grounding; a call that fails ends nothing.

use super::{Turn, batch::Outcome, comparison, ending::Ending, render, wording};
use crate::domain::{
    artifact::{Job, Wanted},
    digest,
    event::{Event, StopReason},
    message::Message,
    order::Confirmation,
    product::Card,
    text,
    tool::{ComparisonArgs, GuideArgs, OrderArgs, SummaryArgs},
};

const MAX_ITEMS: usize = 12;

impl Turn {
    pub(super) fn summarise(&mut self, args: SummaryArgs) -> Result<Outcome, String> {
        let refs: Vec<String> = args.items.iter().take(MAX_ITEMS).map(|item| item.reference.clone()).collect();
        let mut cards = self.showable(&refs)?;
        if let Some((total, limit)) =
            self.total_of(&cards).zip(self.plan.total).filter(|(total, limit)| total.amount_minor > limit.amount_minor)
        {
            return Err(format!(
                "Together these cost {total}, over the shopper's {limit}. Use the picked set: {}.",
                self.findings.picks.join(", ")
            ));
        }
        let facts = self.facts(&refs);
        for card in &mut cards {
            let item = args.items.iter().find(|item| item.reference.trim().eq_ignore_ascii_case(&card.reference));
            let reason = item.map(|item| self.ground(&facts, text::clip(&item.reason, 600), Some(&card.reference)));
            card.reason = reason.filter(|reason| !reason.is_empty());
        }
        let answer = self.ground(&facts, &args.summary, None);
        Ok(self.end_with("shopping_summary", answer, cards))
    }

    /// The cards for these refs, if all are real and keep the shopper's limits.
    pub(super) fn showable(&self, refs: &[String]) -> Result<Vec<Card>, String> {
        let mut cards = self.cards(refs)?;
        for card in &mut cards {
            if !self.keeps_limits(card) {
                let limits = self.binding();
                let variant = limits.admit(&card.product, &[], &self.start.rates);
                let breach = || {
                    format!(
                        "{} breaks the shopper's limits, so leave it out. {}",
                        card.reference,
                        render::constraints(&limits)
                    )
                };
                let variant = variant.ok_or_else(breach)?;
                card.show_variant(variant);
                (card.approx_price, card.landed, card.offers) = Default::default();
            }
        }
        Ok(cards)
    }

    pub(super) fn chat(&mut self, message: &str) -> Result<Outcome, String> {
        if message.trim().is_empty() {
            return Err("`message` is empty. Write the reply to the shopper.".into());
        }
        let facts = self.facts(&[]);
        let answer = self.ground(&facts, message, None);
        let named = facts.refs_named_in(&answer);
        let kept: Vec<String> =
            self.findings.picks.iter().filter(|pick| answer.is_empty() || named.contains(pick)).cloned().collect();
        let cards = self.showable(&kept).unwrap_or_default();
        Ok(self.end_with("chat_fallback", answer, cards))
    }

    pub(super) fn accept_plain_text(&mut self) {
        let replies = std::mem::take(&mut self.tally.plain_replies);
        let longest = replies
            .iter()
            .filter(|reply| !self.is_parroted(reply))
            .max_by_key(|reply| reply.chars().count())
            .map_or("", String::as_str);
        // Some models write the call's arguments as their text.
        let written = serde_json::from_str::<serde_json::Value>(longest.trim_matches('`').trim_start_matches("json"))
            .ok()
            .filter(|json| json.is_object());
        let field = |json: &serde_json::Value| {
            ["/summary", "/message", "/arguments/summary", "/arguments/message"]
                .iter()
                .find_map(|path| json.pointer(path)?.as_str())
                .unwrap_or("")
                .to_owned()
        };
        let facts = self.facts(&[]);
        let text = self.ground(&facts, &written.as_ref().map_or(longest.into(), field), None);
        if text.is_empty() {
            return self.stop(StopReason::ModelError);
        }
        if self.search_by_rules_first(StopReason::Finished) {
            return;
        }
        let items = self.showable(&self.findings.picks).unwrap_or_default();
        self.finish(Ending { tool: Some("chat_fallback".into()), text, items, by_code: false, last_event: None });
    }

    /// Whether plain text only acts out a tool's part: its markup, or what it told the model.
    fn is_parroted(&self, reply: &str) -> bool {
        let told = self.thread.history.iter().filter_map(|message| match message {
            Message::Result { text, .. } | Message::Note(text) => text.lines().next(),
            _ => None,
        });
        let mut instructions = told.flat_map(|line| line.split(". ")).filter(|sentence| sentence.len() >= 24);
        // A product's line in a result looks like this; a row of a Markdown table starts with its bar.
        let is_record = |line: &str| !line.trim_start().starts_with('|') && line.matches(" | ").count() >= 6;
        ["tool_response>", "tool_call>", "<function", "; middle half "].iter().any(|markup| reply.contains(markup))
            || reply.lines().any(is_record)
            || instructions.any(|sentence| reply.contains(sentence))
    }

    pub(super) fn compare(&mut self, args: &ComparisonArgs) -> Result<Outcome, String> {
        let cards = self.cards(&args.refs)?;
        if !(2..=5).contains(&cards.len()) {
            return Err("`refs` takes two to five different products.".into());
        }
        // What the shopper was just shown may be compared, whatever they have asked for since.
        let unseen = |reference: &&String| !self.start.shown.iter().any(|card| card.reference == **reference);
        self.showable(&args.refs.iter().filter(unseen).cloned().collect::<Vec<_>>())?;
        let facts = self.facts(&args.refs);
        let mut verdict = self.ground(&facts, &args.verdict, None);
        if verdict.is_empty() {
            verdict = wording::verdict(self.language, &cards, &self.start.rates);
        }
        self.emit(Event::Comparison { rows: comparison::rows(&cards, self.language), items: cards.clone() });
        Ok(self.end_with("present_comparison", verdict, cards))
    }

    pub(super) fn present_guide(&mut self, args: &GuideArgs) -> Result<Outcome, String> {
        let mut facts = self.facts(&[]);
        facts.is_general_advice = true;
        let body = self.ground(&facts, &args.body, None);
        if body.is_empty() {
            return Err(
                "`body` is empty, or holds only amounts and links that no tool returned. Write the guide.".into()
            );
        }
        let title = Some(self.ground(&facts, text::clip(&args.title, 200), None)).filter(|title| !title.is_empty());
        let title = title.unwrap_or_else(|| self.language.pick("Buying guide", "选购指南").into());
        let named = facts.refs_named_in(&body);
        let cards =
            self.showable(&self.findings.picks.iter().filter(|pick| named.contains(pick)).cloned().collect::<Vec<_>>());
        let outcome = self.end_with("present_guide", body.clone(), cards.unwrap_or_default());
        if let Some(ending) = self.batch.as_mut().and_then(|batch| batch.ending.as_mut()) {
            ending.last_event = Some(Event::Guide { title, body });
        }
        Ok(outcome)
    }

    pub(super) fn write_key(&mut self, index: usize) -> String {
        let key = self.slot(index).key.clone();
        digest(&[&self.start.task_id, &key])
    }

    pub(super) fn order_job(&mut self, index: usize, args: &OrderArgs) -> Result<Job, String> {
        if !(1..=MAX_ITEMS).contains(&args.items.len()) {
            return Err(format!("`items` takes one to {MAX_ITEMS} products."));
        }
        let mut items: Vec<Wanted> = Vec::new();
        for item in &args.items {
            let product_id = self.cards(std::slice::from_ref(&item.reference))?[0].product.id.clone();
            // A size or colour that the shopper insisted on is their choice of variant.
            let insisted = Some(self.thread.constraints.must_have.join(" ")).filter(|options| !options.is_empty());
            let variant = item.variant.clone().or(insisted);
            match items.iter_mut().find(|earlier| earlier.product_id == product_id && earlier.variant == variant) {
                Some(earlier) => earlier.quantity = earlier.quantity.saturating_add(item.quantity),
                None => items.push(Wanted { product_id, quantity: item.quantity, variant }),
            }
        }
        Ok(Job::ProposeOrder { key: self.write_key(index), items, ship_to: self.thread.ship_to.clone() })
    }

    pub(super) fn proposed(&mut self, tool: &str, confirmations: Vec<Confirmation>) -> Outcome {
        self.thread.has_proposed = true;
        for confirmation in confirmations {
            if !self.findings.confirmations.iter().any(|earlier| earlier.id == confirmation.id) {
                self.emit(Event::Confirmation(Box::new(confirmation.clone())));
                self.findings.confirmations.push(confirmation);
            }
        }
        let mut outcome = self.end_with(tool, String::new(), Vec::new());
        outcome.text =
            "A confirmation card is shown. Nothing is ordered or cancelled unless the shopper approves it there; \
                        query_order tells what they decided."
                .into();
        outcome.summary = self.language.pick("Waiting for your approval", "等待您确认").into();
        outcome
    }

    /// Records the batch's ending, unless an earlier call has.
    pub(super) fn end_with(&mut self, tool: &str, text: String, items: Vec<Card>) -> Outcome {
        let result = match items.is_empty() {
            true => "Sent to the shopper.".into(),
            false => format!(
                "Shown to the shopper, in this order: {}.",
                items.iter().map(|card| &*card.reference).collect::<Vec<_>>().join(", ")
            ),
        };
        let ending = Ending { tool: Some(tool.into()), text, items, by_code: false, last_event: None };
        if let Some(batch) = &mut self.batch {
            batch.ending.get_or_insert(ending);
        }
        Outcome::ok(result, self.language.pick("Done", "完成").into())
    }
}
