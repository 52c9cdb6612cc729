//! Judges whether a product is the thing asked for, and not its accessory or a near miss.
//! Showing nothing is better than showing a phone case to someone who wants a phone.

mod chinese;
mod english;

use super::{
    rank::Ranked,
    wanted::{Term, Wanted},
};
use crate::{
    catalog::Summary,
    domain::{
        lexicon::{self, Class},
        product::Product,
        text::{self, COLOURS, Language, Mentions, listed},
    },
};

/// How far below the closest match a product may be and still be shown beside it.
pub(super) const TOLERANCE: f32 = 0.2;
/// A cosine at which a product is the same kind of thing, whatever it is called.
const SAME_KIND: f32 = 0.62;
/// A cosine at which a word that the product lacks made no difference.
const SAME_THING: f32 = 0.72;
/// In a catalog this small, that no product has a word says little.
const SMALL_CATALOG: u64 = 200;

/// What a word of the query does.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It follows the name, as "for my desk" does.
    Detail,
    Soft,
    Describes,
    /// Without it the product is something else: a water test kit is no pregnancy test kit.
    Defines,
}

impl Role {
    fn weight(self) -> f32 {
        match self {
            Self::Detail => 0.0,
            Self::Soft => 0.25,
            Self::Describes | Self::Defines => 1.0,
        }
    }
}

pub(super) struct Judge<'a> {
    terms: &'a [Term],
    /// The position of the noun that says what kind of thing is wanted.
    head: usize,
    roles: Vec<Role>,
    summary: &'a Summary,
}

impl<'a> Judge<'a> {
    pub fn new(wanted: &'a Wanted, summary: &'a Summary) -> Self {
        let terms = &wanted.terms;
        let is_one_character = |word: &str| text::is_chinese(word) && word.len() == 3;
        let is_soft =
            |term: &Term| Class::Soft.has(&term.word) || COLOURS.contains(&term.text) || is_one_character(&term.word);
        let is_noun = |term: &Term| {
            term.names
                && !is_soft(term)
                && !text::is_number(&term.text)
                && term.text.len() > 1
                && !Class::Edition.has(&term.word)
        };
        // In "desk light", "ice pack" and "电动车锁" the last word is the noun, though it is soft elsewhere.
        let ends_name = terms.iter().rposition(|term| term.names).filter(|at| {
            let word = &terms[*at].word;
            let follows_noun = *at > 0 && is_noun(&terms[at - 1]) && !lexicon::names_thing(&terms[at - 1].word);
            listed("light lights", word)
                || (word == "pack" && follows_noun)
                || (is_one_character(word) && !Class::Soft.has(word))
        });
        let head =
            ends_name.or(terms.iter().rposition(is_noun)).or(terms.iter().rposition(|term| term.names)).unwrap_or(0);
        let is_measure = |at: usize| {
            terms.get(at + 1).is_some_and(|next| text::is_number(&terms[at].text) && Class::Soft.has(&next.word))
                || (at > 0 && terms[at - 1].word == "size")
                || (at == 0 && text::is_number(&terms[at].text))
        };
        // In a long name some words are bound to be the shopper's own.
        let hard_words = terms.iter().filter(|term| term.names && !is_soft(term)).count();
        let role = |(at, term): (usize, &Term)| match term.names {
            _ if at == head => Role::Describes,
            false => Role::Detail,
            true if is_soft(term) => Role::Soft,
            true if hard_words > 4 || is_measure(at) || lexicon::describes(&term.word) => Role::Describes,
            true if text::is_chinese(&term.word) && !chinese::defines(terms, at, head) => Role::Describes,
            true => Role::Defines,
        };
        Self { terms, head, roles: terms.iter().enumerate().map(role).collect(), summary }
    }

    /// "Something to boil water" gives only a purpose, so only meaning can judge.
    fn names_nothing(&self) -> bool {
        self.terms.iter().all(|term| !term.names)
    }

    fn name_length(&self) -> f32 {
        self.roles.iter().map(|role| role.weight()).sum()
    }

    /// The share of the thing's name that is matched.
    fn coverage(&self, matched: &[f32]) -> f32 {
        let weights = self.roles.iter().zip(matched).map(|(role, matched)| role.weight() * matched.ceil());
        weights.sum::<f32>() / self.name_length()
    }

    /// A quick test, before the product is loaded.
    pub fn may_fit(&self, hit: &Ranked) -> bool {
        self.has_the_words(&hit.matched, hit.cosine)
    }

    fn has_the_words(&self, matched: &[f32], cosine: Option<f32>) -> bool {
        if self.names_nothing() {
            let found = matched.iter().filter(|matched| **matched > 0.0).count();
            return cosine.map_or(found * 3 >= matched.len() * 2, |cosine| cosine >= 0.4);
        }
        let length = self.name_length();
        let needed = match cosine {
            _ if length > 6.0 => 0.35,
            Some(cosine) if cosine >= SAME_KIND => 0.5,
            _ if length > 3.5 => 0.55,
            _ => 0.66,
        };
        let is_forgiven = cosine.map_or(self.summary.outline.products < SMALL_CATALOG, |cosine| cosine >= SAME_THING);
        // Both halves of a word that was split must be there: a chair is no wheelchair.
        let is_needed = |at: usize| {
            (self.terms[at].is_half && self.terms[at].names) || (self.roles[at] == Role::Defines && !is_forgiven)
        };
        let is_whole = (0..matched.len()).all(|at| matched[at] > 0.0 || !is_needed(at));
        let by_meaning = cosine.is_some_and(|cosine| cosine >= SAME_KIND) && !self.terms[self.head].is_known;
        by_meaning || (is_whole && self.coverage(matched) >= needed && (matched[self.head] > 0.0 || length > 6.0))
    }

    /// From 0 to 1, or `None` if the product is something else.
    pub fn closeness(&self, product: &Product, hit: &Ranked) -> Option<f32> {
        if self.is_for_others(product) {
            return None;
        } else if self.names_nothing() {
            return Some(hit.cosine.map_or(1.0, |cosine| cosine * 2.0));
        }
        let matched = self.without_stray_numbers(product, &hit.matched);
        if !self.has_the_words(&matched, hit.cosine) {
            return None;
        }
        let head = &self.terms[self.head].word;
        let in_chinese_title =
            || Language::of(&product.title) == Language::Chinese && text::fold(&product.title).contains(head);
        let standing = match text::is_chinese(head) || in_chinese_title() {
            true => self.standing_in_chinese(product),
            false => self.standing(product, hit),
        }?;
        let details = self.roles.iter().zip(&matched).filter(|(role, _)| **role == Role::Detail);
        let (found, all) = details.fold((0.0, 0.0), |(found, all), (_, matched)| (found + matched.ceil(), all + 1.0));
        let detail = if all == 0.0 { 1.0 } else { found / all };
        Some(standing * self.coverage(&matched).max(0.3) * (0.7 + 0.3 * detail))
    }

    /// The 7 of "Pixel 7" or the 1 of "1 TB" counts only beside its neighbour, or as a value of its own.
    fn without_stray_numbers(&self, product: &Product, matched: &[f32]) -> Vec<f32> {
        let mut matched = matched.to_vec();
        for at in (0..self.terms.len()).filter(|at| text::is_number(&self.terms[*at].text) && self.terms.len() > 1) {
            let is_pair = |first: Option<usize>, words: &[String]| {
                let pair = first.and_then(|first| self.terms.get(first..first + 2));
                pair.is_some_and(|pair| pair[0].is(&words[0]) && pair[1].is(&words[1]))
            };
            let holds = |said: &str| {
                let terms = text::terms(said);
                terms == [self.terms[at].text.as_str()]
                    || terms.windows(2).any(|words| is_pair(at.checked_sub(1), words) || is_pair(Some(at), words))
            };
            let is_option = || {
                product
                    .variants
                    .iter()
                    .any(|variant| Mentions::of_options(variant).present.contains(&self.terms[at].text))
            };
            if matched[at] > 0.0
                && !(holds(&product.title) || product.details().any(|said| holds(&said)) || is_option())
            {
                matched[at] = 0.0;
            }
        }
        matched
    }

    /// Women's shoes are no answer to "shoes for men".
    fn is_for_others(&self, product: &Product) -> bool {
        const MEN: &str = "men mens man male boy boys 男 男士 男款 男生 男式";
        const WOMEN: &str = "women womens woman female ladies girl girls 女 女士 女款 女生 女式";
        let asked = [MEN, WOMEN].map(|wearers| self.terms.iter().any(|term| listed(wearers, &term.word)));
        asked[0] != asked[1] && {
            let words = text::words(&product.title);
            let is_for = |wearers, mark| words.iter().any(|word| listed(wearers, word) || word.contains(mark));
            [is_for(MEN, '男'), is_for(WOMEN, '女')] == asked.map(|asked| !asked)
        }
    }
}
