//! Judges whether a product is the thing asked for, and not its accessory or a near miss.
//! Showing nothing is better than showing a phone case to someone who wants a phone.

use std::sync::LazyLock;

use foldhash::HashSet;

use super::{
    rank::Ranked,
    wanted::{Term, Wanted},
};
use crate::{
    catalog::Summary,
    domain::{
        product::Product,
        text::{self, COLOURS, listed, term_set},
    },
};

/// How far below the closest match a product may be and still be shown beside it.
pub(super) const TOLERANCE: f32 = 0.2;
/// A cosine at which a product is the same kind of thing, whatever it is called.
const SAME_KIND: f32 = 0.62;

static OTHER_THINGS: LazyLock<HashSet<String>> = LazyLock::new(|| {
    include_str!("../../../config/other-things.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .flat_map(term_set)
        .collect()
});

/// Words that rank a product but whose absence does not make it something else.
static SOFT: LazyLock<HashSet<String>> = LazyLock::new(|| {
    term_set(
        "comfortable comfy lightweight light heavy duty durable sturdy portable compact small big large medium mini long short high low quality \
         premium luxury new modern simple basic easy fast soft warm cool stylish cute beautiful everyday daily home reliable powerful strong \
         budget value popular set pack pair piece size color sized type style made men mens women womens ladies unisex adult gift \
         inch ft cm mm l ml g kg oz lb gb tb watt ton xl xs s m \
         家用 好看 便宜 新款 舒适 实用 高端 简约 时尚 小 大 女 男 女士 男士 用 款 式 型 装 套装 正品 专用 专业 日常",
    )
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
        " in size ",
        " from ",
        " by ",
        " compatible ",
    ];
    let lower = query.to_ascii_lowercase();
    &query[..marks.iter().filter_map(|mark| lower.find(mark)).filter(|at| *at > 0).min().unwrap_or(query.len())]
}

pub(super) struct Judge<'a> {
    terms: &'a [Term],
    /// The position of the noun that says what kind of thing is wanted.
    head: usize,
    /// How much each term counts towards being the right thing.
    weights: Vec<f32>,
    summary: &'a Summary,
}

impl<'a> Judge<'a> {
    pub fn new(wanted: &'a Wanted, summary: &'a Summary) -> Self {
        let terms = &wanted.terms;
        let is_soft = |term: &Term| {
            SOFT.contains(&term.text)
                || COLOURS.contains(&term.text)
                || (text::is_chinese(&term.word) && term.word.len() == 3)
        };
        let is_noun = |term: &Term| term.names && !is_soft(term) && !text::is_number(&term.text) && term.text.len() > 1;
        // In "desk light" and "电动车锁" the last word is the noun, though it is soft elsewhere.
        let ends_name = terms.iter().rposition(|term| term.names).filter(|at| {
            let word = &terms[*at].word;
            listed("light lights", word) || (word.len() == 3 && text::is_chinese(word) && !SOFT.contains(word))
        });
        let head =
            ends_name.or(terms.iter().rposition(is_noun)).or(terms.iter().rposition(|term| term.names)).unwrap_or(0);
        let weight = |(at, term): (usize, &Term)| match term.names {
            _ if at == head => 1.0,
            true if is_soft(term) => 0.25,
            true => 1.0,
            false => 0.0,
        };
        Self { terms, head, weights: terms.iter().enumerate().map(weight).collect(), summary }
    }

    /// The share of the thing's name that a hit matches.
    fn coverage(&self, hit: &Ranked) -> f32 {
        let matched: f32 = self
            .weights
            .iter()
            .zip(&hit.matched)
            .filter(|(_, matched)| **matched > 0.0)
            .map(|(weight, _)| weight)
            .sum();
        matched / self.weights.iter().sum::<f32>()
    }

    /// A quick test, before the product is loaded.
    pub fn may_fit(&self, hit: &Ranked) -> bool {
        let length = self.weights.iter().sum::<f32>();
        let needed = match hit.cosine {
            _ if length > 6.0 => 0.35,
            Some(cosine) if cosine >= SAME_KIND => 0.5,
            _ if length > 3.5 => 0.55,
            _ => 0.66,
        };
        let by_meaning = hit.cosine.is_some_and(|cosine| cosine >= SAME_KIND) && !self.terms[self.head].is_known;
        // Both halves of a word that was split must be there: a chair is no wheelchair.
        let is_whole = self.terms.iter().zip(&hit.matched).all(|(term, matched)| !term.is_half || *matched > 0.0);
        by_meaning || (is_whole && self.coverage(hit) >= needed && (hit.matched[self.head] > 0.0 || length > 6.0))
    }

    /// From 0 to 1, or `None` if the product is something else.
    pub fn closeness(&self, product: &Product, hit: &Ranked) -> Option<f32> {
        let head = &self.terms[self.head];
        let standing =
            if text::is_chinese(&head.word) { self.standing_in_chinese(product) } else { self.standing(product, hit) }?;
        let details: Vec<f32> = self
            .terms
            .iter()
            .zip(&hit.matched)
            .filter(|(term, _)| !term.names)
            .map(|(_, matched)| matched.ceil())
            .collect();
        let detail = if details.is_empty() { 1.0 } else { details.iter().sum::<f32>() / details.len() as f32 };
        Some(standing * self.coverage(hit).max(0.3) * (0.7 + 0.3 * detail))
    }

    fn is_other_thing(&self, term: &str) -> bool {
        (OTHER_THINGS.contains(term) || self.summary.kinds.contains(term))
            && !self.terms.iter().any(|wanted| wanted.is_like(term))
    }

    /// How surely the title is about the head noun itself.
    fn standing(&self, product: &Product, hit: &Ranked) -> Option<f32> {
        let head = &self.terms[self.head];
        let category = product.leaf_category().and_then(|name| text::terms(name).pop());
        let filed_under_it = category.as_ref().is_some_and(|kind| head.is_like(kind));
        // The words that the product calls itself, and those that say what it is for or comes with.
        let (mut own, mut comes_with, mut is_for) = (Vec::new(), false, false);
        let (mut names_other, mut is_purpose, mut is_exact) = (false, false, false);
        for (number, phrase) in
            product.title.split([',', '|', '(', ')', ';', '[', ']']).flat_map(|part| part.split(" - ")).enumerate()
        {
            let words = text::words(phrase);
            let terms: Vec<_> = words.iter().map(|word| text::stem(word)).collect();
            let mut marker = None;
            for (at, term) in terms.iter().enumerate() {
                if listed("for compatible fits suitable with without", &words[at]) && at + number > 0 {
                    is_for |= !words[at].starts_with("with");
                    marker = Some(at);
                } else if head.is_like(term) {
                    let mut following =
                        terms[at + 1..].iter().take_while(|next| !listed("for with and in of by", next)).take(3);
                    is_purpose |= is_for;
                    // "Cable Protector Cord Cover MacBook Laptop" lists what it fits without saying so.
                    let trails_others = number == 0
                        && at > 6
                        && terms[..at].iter().filter(|earlier| self.is_other_thing(earlier)).count() >= 3;
                    match (trails_others || following.any(|next| self.is_other_thing(next)), marker, is_for) {
                        (true, None, false) => own.push(false),
                        (false, None, false) if !names_other => {
                            is_exact |= head.is(term);
                            own.push(true);
                        }
                        (false, _, false) => comes_with |= !names_other,
                        _ => {}
                    }
                }
            }
            // "Carrying Case for …" and "Charger, …" have said what they are before they get to the head.
            let said = &terms[..terms
                .iter()
                .skip(1)
                .position(|term| listed("for compat fit suitabl with", term))
                .map_or(terms.len(), |at| at + 1)];
            names_other |=
                number == 0 && own.is_empty() && said.iter().rev().take(2).any(|term| self.is_other_thing(term));
        }
        let filed_elsewhere = category
            .as_ref()
            .is_some_and(|kind| OTHER_THINGS.contains(kind) && self.is_other_thing(kind) && kind != "accessori");
        let is_brand = product.brand.as_ref().is_some_and(|brand| text::terms(brand).iter().any(|term| head.is(term)));
        match own.first() {
            _ if is_brand => Some(1.0),
            Some(true) if filed_elsewhere => Some(0.75),
            Some(true) if is_exact || filed_under_it => Some(1.0),
            Some(true) => Some(0.79),
            Some(false) if filed_under_it && own.contains(&true) => Some(0.85),
            Some(false) => None,
            None if names_other => None,
            None if filed_under_it => Some(0.9),
            None if comes_with => hit.cosine.is_none_or(|cosine| cosine >= 0.45).then_some(0.7),
            None if is_purpose => None,
            // Only the description, the tags or the meaning speak for it.
            None => hit
                .cosine
                .map_or(!filed_elsewhere && self.summary.outline.products < 200, |cosine| cosine >= 0.5)
                .then_some(0.6),
        }
    }

    /// Chinese titles are runs of keywords, so what matters is what follows each mention.
    fn standing_in_chinese(&self, product: &Product) -> Option<f32> {
        let (head, title) = (&self.terms[self.head].word, text::fold(&product.title));
        if product.leaf_category().is_some_and(|category| category.ends_with(head) || head.ends_with(category)) {
            return Some(1.0);
        }
        let asked = |thing: &str| self.terms.iter().any(|term| term.word.contains(thing));
        let is_itself = |(at, _): (usize, &str)| {
            let (before, after) = (text::tidy(&title[..at]), title[at + head.len()..].trim_start());
            let is_other = |next: &str| OTHER_THINGS.contains(next) && !asked(next);
            // A compound such as "泡沫剂" ends with the character that says what it is.
            let compound = text::clip(after, 3);
            let names_other = (1..=3).any(|length| is_other(text::clip(after, length)))
                || compound.ends_with(['剂', '圈', '袋', '罩'])
                || compound.ends_with("配件");
            let is_for = ["适用", "适配", "兼容", "赠", "送"].iter().any(|mark| {
                before.rfind(mark).is_some_and(|at| {
                    before[at..].chars().count() <= 4 || (at > 0 && *mark != "送" && !before[..at].ends_with("者"))
                })
            });
            !(names_other || is_for) || after.starts_with("包邮") || after.starts_with("套装")
        };
        let mentions: Vec<bool> = title.match_indices(head).map(is_itself).collect();
        match mentions.iter().filter(|itself| **itself).count() {
            0 => None,
            count if count == mentions.len() => Some(1.0),
            _ => mentions[0].then_some(0.75),
        }
    }
}
