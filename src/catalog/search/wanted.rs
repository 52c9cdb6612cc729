//! A query as terms, with the other spellings that should count for each.
//! Only a word that no product has is ever respelt.

use std::sync::LazyLock;

use crate::{
    catalog::index::KeywordIndex,
    domain::{
        lexicon,
        message::Fault,
        text::{self, listed},
    },
};

const MAX_TERMS: usize = 48;

/// The words for each kind of product, and the names that say that kind.
static SYNONYMS: LazyLock<Vec<(Vec<String>, Vec<String>)>> = LazyLock::new(|| {
    let lines = include_str!("../../../config/synonyms.txt").lines().filter(|line| !line.starts_with('#'));
    let sides = lines.map(|line| line.split_once('>').unwrap_or((line, "")));
    sides.map(|(words, names)| (text::terms(words), text::terms(names))).collect()
});

/// The start of a query that names the thing, before any purpose or detail.
pub fn naming_part(query: &str) -> &str {
    let marks = [
        ",",
        "，",
        ";",
        " for ",
        " with ",
        " that ",
        " which ",
        " to ",
        " under ",
        " made ",
        " from ",
        " by ",
        " compatible ",
    ];
    let lower = query.to_ascii_lowercase();
    if lower.starts_with("for ")
        || (lower.starts_with("to ") && !lower.starts_with("to go") && !lower.starts_with("to do"))
    {
        return "";
    }
    // "Jeans in navy", but not "wireless in ear" or "3 in 1".
    let is_detail = |at: &usize| {
        let (before, after) =
            (lower[..*at].rsplit(' ').next().unwrap_or(""), lower[at + 4..].split(' ').next().unwrap_or(""));
        !(text::is_number(before)
            || listed("built plug all walk drop leave clip", before)
            || listed("ear one wall line ground", after))
    };
    &query[..marks
        .iter()
        .filter_map(|mark| lower.find(mark))
        .chain(lower.find(" in ").filter(is_detail))
        .filter(|at| *at > 0)
        .min()
        .unwrap_or(query.len())]
}

pub(super) struct Wanted {
    pub terms: Vec<Term>,
    products: u64,
}

#[derive(Clone)]
pub(super) struct Term {
    /// The word as typed; several Chinese terms can share one.
    pub word: String,
    pub text: String,
    /// It is in the part of the query that names the thing.
    pub names: bool,
    /// This word joined to a neighbour, where the catalog writes it so.
    pub joined: Vec<String>,
    pub synonyms: Vec<String>,
    pub idf: f32,
    pub is_known: bool,
    /// It is one half of a word that was split.
    pub is_half: bool,
}

impl Wanted {
    pub fn new(query: &str, products: u64) -> Self {
        let query = text::clip(query, 1000);
        let name = naming_part(query);
        let mut terms: Vec<Term> = Vec::new();
        for (word, names) in [(name, true), (&query[name.len()..], false)]
            .iter()
            .flat_map(|(part, names)| text::query_words(part).into_iter().map(|word| (word, *names)))
        {
            let halves = lexicon::halves(&word);
            for part in halves.map_or(vec![word.as_str()], |(first, second)| vec![first, second]) {
                let mut texts = Vec::new();
                text::push_terms(part, &mut texts);
                terms.extend(
                    texts.into_iter().map(|text| Term { is_half: halves.is_some(), ..Term::new(part, text, names) }),
                );
            }
        }
        terms.truncate(MAX_TERMS);
        Self { terms, products }
    }

    pub fn naming_terms(&self) -> impl Iterator<Item = &Term> {
        self.terms.iter().filter(|term| term.names && term.is_known)
    }

    /// Everything worth asking the index for.
    pub fn spellings(&self) -> Vec<String> {
        let mut all: Vec<String> = self
            .terms
            .iter()
            .flat_map(|term| term.is_known.then_some(&term.text).into_iter().chain(&term.joined).chain(&term.synonyms))
            .cloned()
            .collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    /// Weighs the terms, and mends those that the catalog does not have. `is_word` says if one is a real word, where that is known.
    pub async fn look_up(
        &mut self,
        index: &dyn KeywordIndex,
        is_word: impl Fn(&str) -> Option<bool>,
    ) -> Result<(), Fault> {
        let is_latin = |term: &Term| term.word.bytes().all(|byte| byte.is_ascii_lowercase());
        let joins: Vec<(usize, String)> = (1..self.terms.len())
            .filter(|at| is_latin(&self.terms[at - 1]) && is_latin(&self.terms[*at]))
            .map(|at| (at, text::stem(&format!("{}{}", self.terms[at - 1].word, self.terms[at].word)).into_owned()))
            .collect();
        let asked: Vec<String> = self
            .terms
            .iter()
            .map(|term| term.text.clone())
            .chain(joins.iter().map(|(_, joined)| joined.clone()))
            .collect();
        let counts = index.frequencies(&asked).await?;
        for ((at, joined), _) in joins.into_iter().zip(&counts[self.terms.len()..]).filter(|(_, count)| count.0 > 0) {
            self.terms[at - 1..=at].iter_mut().for_each(|term| term.joined.push(joined.clone()));
        }
        let mut mended = 0;
        for (mut term, count) in std::mem::take(&mut self.terms).into_iter().zip(counts) {
            term.weigh(count, self.products);
            let is_suspect = !term.is_known
                && term.joined.is_empty()
                && term.synonyms.is_empty()
                && is_latin(&term)
                && (4..30).contains(&term.word.len())
                && mended < 4;
            mended += usize::from(is_suspect);
            let replacements = if is_suspect { mend(&term, index, is_word(&term.word)).await? } else { Vec::new() };
            if replacements.is_empty() {
                self.terms.push(term);
                continue;
            }
            for (text, count) in replacements.iter().zip(index.frequencies(&replacements).await?) {
                let mut replacement = Term::new(text, text.clone(), term.names);
                replacement.weigh(count, self.products);
                replacement.is_half = replacements.len() > 1;
                self.terms.push(replacement);
            }
        }
        Ok(())
    }
}

/// The catalog's spelling of an unknown word: one term, two, or none.
async fn mend(term: &Term, index: &dyn KeywordIndex, is_word: Option<bool>) -> Result<Vec<String>, Fault> {
    if is_word != Some(true)
        && let Some(near) = index.respell(&term.text).await?
    {
        // With no vocabulary to ask, a short word one letter off is more likely another word ("boat", "boot").
        let same_letters = near.bytes().all(|letter| term.text.as_bytes().contains(&letter))
            && term.text.bytes().all(|letter| near.as_bytes().contains(&letter));
        if is_word.is_some() || term.word.len() >= 6 || same_letters {
            return Ok(vec![near]);
        }
    }
    let word = &term.word;
    let halves: Vec<String> = (3..word.len().saturating_sub(2))
        .flat_map(|at| [&word[..at], &word[at..]])
        .map(|half| text::stem(half).into_owned())
        .collect();
    if halves.is_empty() {
        return Ok(halves);
    }
    let counts = index.frequencies(&halves).await?;
    let splits = halves.chunks(2).zip(counts.chunks(2)).map(|(halves, counts)| (counts[0].0.min(counts[1].0), halves));
    Ok(splits
        .filter(|(rarer, _)| *rarer > 0)
        .max_by_key(|(rarer, _)| *rarer)
        .map_or(Vec::new(), |(_, halves)| halves.to_vec()))
}

impl Term {
    fn new(word: &str, text: String, names: bool) -> Self {
        let synonyms = SYNONYMS
            .iter()
            .filter(|(words, _)| words.contains(&text))
            .flat_map(|(words, names)| words.iter().chain(names))
            .filter(|other| **other != text)
            .cloned()
            .collect();
        Self { word: word.into(), text, names, joined: Vec::new(), synonyms, idf: 1.0, is_known: true, is_half: false }
    }

    fn weigh(&mut self, (titles, is_known): (u64, bool), products: u64) {
        let titles = titles.min(products) as f32;
        (self.idf, self.is_known) = ((1.0 + (products as f32 - titles + 0.5) / (titles + 0.5)).ln(), is_known);
    }

    pub fn is(&self, other: &str) -> bool {
        self.text == other || self.joined.iter().any(|joined| joined == other)
    }

    pub fn is_like(&self, other: &str) -> bool {
        self.is(other) || self.synonyms.iter().any(|synonym| synonym == other)
    }
}
