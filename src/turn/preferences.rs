//! Remembers lasting preferences and applies them to later searches.
//! Only the shopper's own words, about themselves, are ever stored.

use std::collections::BTreeSet;

use super::{Effect, Turn, rules};
use crate::domain::{
    amounts,
    event::Event,
    memory::Preference,
    money::Money,
    text::{self, COLOURS, Language, Mentions},
    timestamp,
    tool::{Plan, Remember},
};

impl Turn {
    pub(super) fn use_preferences(&mut self, plan: &Plan) {
        for remember in plan.remember.iter().take(3) {
            self.remember(remember);
        }
        let mut applied = Vec::new();
        let asked_for = Mentions::of(&self.plan.wish.things.join(", "));
        let planned = Mentions::of(&crate::domain::to_json(&plan.searches));
        let for_others = self.plan.wish.for_someone_else;
        for preference in self.start.preferences.iter().filter(|_| !for_others) {
            let mut dislikes = dislikes(preference);
            // Today's request outranks what was stored.
            dislikes.retain(|phrase| !asked_for.has(phrase));
            let in_plan = topic(&preference.text)
                .iter()
                .any(|term| planned.present.contains(term) && !asked_for.present.contains(term));
            // A dislike in one language acts on a catalog in another only if the plan has translated it.
            let can_act = |phrase: &String| {
                self.start.outline.languages.contains(&Language::of(phrase)) || !self.plan.preferred.exclude.is_empty()
            };
            let budget = self.thread.constraints.max_price.filter(|_| self.plan.wish.amounts == 0).map(Money::approx);
            let sets_budget = amounts::numbers(&preference.text).iter().any(|number| Some(number.value) == budget);
            if (dislikes.iter().any(can_act) || in_plan || sets_budget)
                && !plan.searches.is_empty()
                && !self.plan.remembered.contains(&preference.text)
            {
                applied.push(preference.text.clone());
            }
            // A dislike binds only while it is stored, so it must not settle in the thread.
            let restated = &self.plan.wish.exclude;
            let stored_only = |phrase: &String| {
                dislikes.iter().any(|d| d.eq_ignore_ascii_case(phrase))
                    && !restated.iter().any(|r| r.eq_ignore_ascii_case(phrase))
            };
            self.thread.constraints.exclude.retain(|phrase| !stored_only(phrase));
            self.thread.constraints.brand_exclude.retain(|phrase| !stored_only(phrase));
            self.plan.preferred.exclude.extend(dislikes);
        }
        if !applied.is_empty() || !self.plan.remembered.is_empty() {
            self.emit(Event::Preferences { applied, remembered: self.plan.remembered.clone() });
        }
    }

    fn remember(&mut self, Remember { text, evidence }: &Remember) {
        let (text, evidence) = (text::tidy(text::clip(text, 200)), text::tidy(text::clip(evidence, 300)));
        let quoted = text::words(&evidence).join(" ");
        let is_quote = !quoted.is_empty() && text::words(&self.start.text).join(" ").contains(&quoted);
        let heard = Mentions::of(&evidence).present;
        let follows =
            Language::of(&text) != Language::of(&evidence) || topic(&text).iter().any(|term| heard.contains(term));
        let inverts = !rules::read(&text).exclude.is_empty() && !rules::read(&evidence).has_negation;
        if !is_quote || !follows || inverts || self.plan.wish.for_someone_else || self.plan.wish.just_now {
            return;
        }
        // A summary that adds an amount or a link of its own gives way to the shopper's words.
        let text = if super::grounding::plain_words(&text) == text { text } else { evidence.clone() };
        let (replaced, kept) =
            std::mem::take(&mut self.start.preferences).into_iter().partition(|older| supersedes(&text, &older.text));
        let replaces = Vec::into_iter(replaced).map(|older: Preference| older.id).collect();
        let preference = Preference {
            id: format!("pref_{}", self.random_id()),
            text: text.clone(),
            evidence,
            created_at: timestamp(self.now),
        };
        self.start.preferences = kept;
        self.start.preferences.push(preference.clone());
        self.plan.remembered.push(text);
        self.effects.push(Effect::Remember { preference, replaces });
    }
}

/// What a preference rules out: "no X" or "X-free".
fn dislikes(preference: &Preference) -> Vec<String> {
    let (stated, free_of) = (rules::read(&preference.text).exclude, preference.text.contains("free"));
    match Mentions::of(&preference.text).lacking {
        lacking if stated.is_empty() && free_of => BTreeSet::from_iter(lacking).into_iter().collect(),
        _ => stated,
    }
}

/// What a preference is about, without the words that say how one feels about it.
fn topic(preference: &str) -> BTreeSet<String> {
    let feelings = text::term_set(
        "i my me am is are it no not non without free never always only avoid avoids prefer prefers like likes love hate dislike want \
         buy wear fine ok okay now dont do does any anything product products item items thing things please shopper user \
         我 不要 喜欢 不 只 可以 没问题 现在 以后 都",
    );
    let mut terms = BTreeSet::new();
    text::query_words(preference).iter().for_each(|word| text::push_terms(word, &mut terms));
    terms.retain(|term| !feelings.contains(term));
    terms
}

/// Whether the newer preference restates the older, turns it round, or gives it another value.
fn supersedes(newer: &str, older: &str) -> bool {
    let dislikes = |preference| rules::read(preference).exclude;
    let (new_dislikes, old_dislikes) = (dislikes(newer), dislikes(older));
    let mentions =
        |preference: &str, phrases: &[String]| phrases.iter().any(|phrase| topic(phrase).is_subset(&topic(preference)));
    if !new_dislikes.is_empty() || !old_dislikes.is_empty() {
        return mentions(newer, &old_dislikes) || (old_dislikes.is_empty() && mentions(older, &new_dislikes));
    }
    let is_value = |term: &String| {
        text::is_number(term) || COLOURS.contains(term) || text::listed("xs s m l xl xxl small medium larg", term)
    };
    let kind = |preference| {
        let (values, rest): (Vec<String>, Vec<String>) = topic(preference).into_iter().partition(is_value);
        (values.first().map(|value| COLOURS.contains(value)), rest)
    };
    kind(newer) == kind(older)
}
