//! Finds the names of products that no tool returned.
//! A name counts only where it is offered or priced: "works with Google Assistant" sells nothing.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::{claims::patterns, facts::Facts};
use crate::domain::text::{self, SEGMENTER, is_cjk};

const NAME: &str = r"\**([a-z]*[A-Z][A-Za-z0-9-]+(?: [A-Z0-9][A-Za-z0-9-]*)+)\**";

patterns! {
    /// What follows the name of a feature, not of something to buy.
    FEATURE = r"(?i)^\**(?: [a-z]+)? (?:switch(?:es)?|layout|keys?|mode|feature|rating|standard|app|port|technology|material|fabric|first|before|section|tab|button)(?-u:\b)";
}

fn around_name(pattern: &str) -> Regex {
    Regex::new(&pattern.replace("NAME", NAME).replace(r"\b", r"(?-u:\b)")).expect("valid pattern")
}

static ANY: LazyLock<Regex> = LazyLock::new(|| around_name(r"\bNAME|^The \**([A-Z][a-z]+)\** (?:is|costs|sells) "));
static OFFERED: LazyLock<Regex> = LazyLock::new(|| {
    around_name(
        r"(?x)\b(?:(?i:try|consider|check\ out|go\ for|go\ with|buy|there\ is|there's|we\ have|also\ have|love|prefer|stock|carry|sell
            |(?:you|also|might|may)\ like|(?:how|what)\ about)(?:\ also)?\ (?i:the|our)
          |(?i:recommend|suggest|(?:pick|choice|option|alternative)\ is)(?:\ (?i:the|our))?)\ (?-x:NAME)
        |\b(?-x:NAME)\ is\ (?:another|also\ an?|an?)\ (?:[a-z]+\ )?(?:choice|option|pick|alternative)
        |(?:推荐|试试|考虑)\p{Han}{0,6}\ ?([A-Za-z]+-?[0-9]+)",
    )
});
/// The subject of a sentence, or the head of a list's item.
static LEADING: LazyLock<Regex> = LazyLock::new(|| around_name(r"^(?:(?:[-*+]|[0-9]{1,2}[.)]) (?:The )?|The )NAME"));

/// How hard to look.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Suspicion {
    /// A guide may name any brand in passing.
    Guide,
    Ordinary,
    /// The item before this one in its list was a product.
    Listed,
    /// The sentence prices something unknown, or holds another false claim.
    High,
}

pub(super) fn invented(sentence: &str, facts: &Facts, suspicion: Suspicion) -> Vec<Range<usize>> {
    let names = |pattern: &Regex| -> Vec<regex::Match> {
        let names = pattern.captures_iter(sentence).filter_map(|found| found.iter().skip(1).flatten().next());
        names.filter(|name| !FEATURE.is_match(&sentence[name.end()..])).collect()
    };
    let words = |name: &regex::Match| -> Vec<String> {
        let words = name.as_str().split(' ').filter(|word| !text::listed("The A An Our This Also Or And Try", word));
        words.map(str::to_owned).collect()
    };
    // "Corsair K70" and "Rockerz 450", but not "Bluetooth 5.3" or "Weighs 450 g".
    let has_unknown_model = |name: &regex::Match| {
        let is_whole = !sentence[name.end()..].strip_prefix(['.', ',']).is_some_and(text::is_number);
        let is_model = |word: &String| {
            word.contains(|c: char| c.is_ascii_digit())
                && (word.starts_with(char::is_uppercase) || (word.len() >= 3 && word.parse::<u32>().is_ok()))
        };
        let is_measure = text::words(&sentence[name.end()..])
            .first()
            .is_some_and(|next| next.len() < 4 && !text::listed("is has at for and or", next));
        is_whole && !is_measure && words(name).iter().skip(1).any(|word| is_model(word) && !facts.knows_word(word))
    };
    let is_unknown = |name: &regex::Match| {
        let words = words(name);
        let unknown = words.iter().filter(|word| !facts.knows_word(word)).count();
        let is_name = words.len() >= 2 || !name.as_str().contains(' ');
        is_name && (unknown * 2 > words.len() || (suspicion != Suspicion::High && !facts.knows_word(&words[0])))
    };
    let (by_any_word, by_model) = match suspicion {
        Suspicion::Guide => (Vec::new(), names(&OFFERED)),
        Suspicion::Ordinary => (names(&OFFERED), [names(&OFFERED), names(&LEADING)].concat()),
        Suspicion::Listed => ([names(&OFFERED), names(&LEADING)].concat(), names(&LEADING)),
        Suspicion::High => (names(&ANY), names(&ANY)),
    };
    let found = by_any_word.into_iter().filter(is_unknown).chain(by_model.into_iter().filter(has_unknown_model));
    let mut spans: Vec<Range<usize>> = found.map(|name| name.range()).collect();
    spans.dedup();
    spans
}

/// A Chinese brand that no tool returned, before the name of a real product: the 九阳 of "九阳电热水壶".
pub(super) fn invented_brands(sentence: &str, facts: &Facts) -> Vec<Range<usize>> {
    if !sentence.contains(is_cjk) {
        return Vec::new();
    }
    let words = SEGMENTER.tag(sentence, true);
    let is_invented = |pair: &&[jieba_rs::Tag]| {
        let is_proper = text::listed("nz nr nrt nrfg ns nt", pair[0].tag);
        let follows = text::clip(&sentence[pair[1].byte_start..], 3);
        is_proper && !facts.knows_word(pair[0].word) && follows.chars().all(is_cjk) && facts.is_in_a_title(follows)
    };
    words.windows(2).filter(is_invented).map(|pair| pair[0].byte_start..pair[0].byte_end).collect()
}
