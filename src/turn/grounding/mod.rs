//! Checks model text against the thread's facts as it streams, holding back at most a sentence.
//! An amount, link or order claim that no tool supports never comes out; true text comes out unchanged.

mod claims;
mod facts;
mod names;
mod orders;
mod repair;

use std::sync::LazyLock;

pub use claims::{plain_words, quotes};
pub use facts::Facts;
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::patterns::{compile, patterns};
use crate::domain::{amounts::currencies_for, text::listed};

/// Text with no sentence end is checked in stretches of this size, so that work stays linear.
const LONGEST_SENTENCE: usize = 2000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Grounder {
    /// The product that all of this text is about.
    about: Option<String>,
    held: String,
    thinking: bool,
    /// White space that goes out only if more text follows it.
    gap: String,
    started: bool,
    /// The sentences since the last fresh subject, which "it" may refer to.
    previous: String,
    after_invention: bool,
    heading: String,
    heading_is_invented: bool,
    /// The last numbered item was a product.
    in_product_list: bool,
    /// What was taken out, for the trace.
    pub removed: Vec<String>,
    pub removed_order_claim: bool,
}

static THINKING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i-u)<(/?)(?:think|thinking|reasoning)>").expect("valid pattern"));

impl Grounder {
    pub fn about(reference: Option<&str>) -> Self {
        Self { about: reference.map(Into::into), ..Self::default() }
    }

    pub fn whole(&mut self, facts: &Facts, text: &str) -> String {
        // Some models never write the opening tag.
        let orphan = THINKING.captures(text).filter(|tag| &tag[1] == "/").map_or(0, |tag| tag.get_match().end());
        self.push(facts, &text[orphan..]) + &self.finish(facts)
    }

    /// Takes more text and returns what may now be shown.
    pub fn push(&mut self, facts: &Facts, text: &str) -> String {
        let mut passed = String::new();
        for part in text.split_inclusive(['>', ' ', '\n', '。', '！', '？', '，']) {
            self.held += part;
            if part.ends_with('>')
                && let Some((start, opens)) =
                    THINKING.captures(&self.held).map(|tag| (tag.get_match().start(), tag[1].is_empty()))
            {
                self.held.truncate(start);
                if opens && !self.thinking {
                    passed += &self.finish(facts);
                }
                self.held.clear();
                self.thinking = opens;
            } else if ends_sentence(&self.held) {
                passed += &self.finish(facts);
            }
        }
        passed
    }

    /// Checks and returns whatever is still held.
    pub fn finish(&mut self, facts: &Facts) -> String {
        let held = std::mem::take(&mut self.held);
        let sentence = held.trim();
        if self.thinking {
            return String::new();
        }
        self.gap += &held[..held.len() - held.trim_start().len()];
        if sentence.is_empty() {
            return String::new();
        }
        let checked = self.check(facts, sentence);
        let trailing = &held[held.trim_end().len()..];
        if checked.is_empty() {
            // A line that loses its last sentence keeps its line break.
            if trailing.contains('\n') && !self.gap.contains('\n') {
                self.gap = trailing.into();
            }
            return checked;
        }
        let gap = std::mem::replace(&mut self.gap, trailing.into());
        if std::mem::replace(&mut self.started, true) { gap + &checked } else { checked }
    }
}

fn ends_sentence(held: &str) -> bool {
    if held.ends_with(['\n', '。', '！', '？']) {
        return !held.trim_end().ends_with(['$', '€', '£', '¥', '₹']);
    }
    if held.len() > LONGEST_SENTENCE && held.ends_with('，') {
        return true;
    }
    let Some(text) = held.strip_suffix(' ') else { return false };
    let last_word = text.rsplit(' ').next().unwrap_or_default();
    // Never inside an amount, so not after a number or a word such as "Rs".
    let is_plain =
        || last_word.ends_with(|c: char| c.is_alphabetic() || c == ',') && currencies_for(last_word).is_empty();
    if held.len() > LONGEST_SENTENCE && (last_word.len() > 5 || held.len() > 2 * LONGEST_SENTENCE) && is_plain() {
        return true;
    }
    let word = last_word.trim_end_matches([')', '"', '”', '*', '_']);
    let Some(stem) = word.strip_suffix('.') else { return word.ends_with(['!', '?']) };
    let is_list_number = text.trim_start() == word && stem.len() <= 2 && stem.parse::<u8>().is_ok();
    let stem = stem.trim_start_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    !is_list_number && !listed("rs rp kr vs approx e.g i.e u.s no st mr mrs dr cu sq fl incl", &stem)
}
