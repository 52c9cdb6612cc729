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

const THINGS: &str = include_str!("../../../config/other-things.txt");
static OTHER_THINGS: LazyLock<HashSet<String>> = LazyLock::new(|| nouns(THINGS));
static PARTS: LazyLock<HashSet<String>> = LazyLock::new(|| nouns(&THINGS[THINGS.find("# Parts").unwrap_or(0)..]));

fn nouns(lines: &str) -> HashSet<String> {
    lines.lines().filter(|line| !line.starts_with('#')).flat_map(term_set).collect()
}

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
        " from ",
        " by ",
        " compatible ",
    ];
    let lower = query.to_ascii_lowercase();
    if lower.starts_with("to ") && !lower.starts_with("to go") && !lower.starts_with("to do") {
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

#[derive(Clone, Copy, PartialEq)]
enum Mention {
    Itself,
    /// By a synonym, or later in the title.
    Likely,
    /// The name of another thing follows, though not at once.
    Doubtful,
    /// After "with".
    Extra,
    /// After "for".
    Purpose,
    OtherThing,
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

    /// "Something to boil water" gives only a purpose, so only meaning can judge.
    fn names_nothing(&self) -> bool {
        self.terms.iter().all(|term| !term.names)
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
        if self.names_nothing() {
            return hit.cosine.map_or(
                hit.matched.iter().filter(|matched| **matched > 0.0).count() * 3 >= hit.matched.len() * 2,
                |cosine| cosine >= 0.4,
            );
        }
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
        if self.is_for_others(product) {
            return None;
        } else if self.names_nothing() {
            return Some(hit.cosine.map_or(1.0, |cosine| cosine * 2.0));
        }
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

    /// Each place where the title has the head noun, and what it means there.
    fn mentions(&self, title: &str) -> Vec<Mention> {
        let head = &self.terms[self.head];
        let (mut mentions, mut is_for, mut named_other) = (Vec::new(), false, false);
        for (number, phrase) in title.split([',', '|', ';', '[', ']']).flat_map(|part| part.split(" - ")).enumerate() {
            // Brackets hold details, and the phrase goes on after them.
            let (outside, inside): (Vec<_>, Vec<_>) =
                phrase.split(['(', ')']).enumerate().partition(|(at, _)| at % 2 == 0);
            let join =
                |parts: Vec<(usize, &str)>| parts.into_iter().map(|(_, part)| part).collect::<Vec<_>>().join(" ");
            let words = text::words(&format!("{} with {}", join(outside), join(inside)));
            let terms: Vec<_> = words.iter().map(|word| text::stem(word)).collect();
            let is_marker = |at: usize| {
                matches!(words[at].as_str(), "for" | "compatible" | "fits" | "suitable" | "with" | "without")
                    && at + number > 0
            };
            let said = (0..words.len()).find(|at| is_marker(*at)).unwrap_or(words.len());
            for at in 0..words.len() {
                is_for |= is_marker(at) && !words[at].starts_with("with");
                if !head.is_like(&terms[at]) {
                    continue;
                }
                let rest = (at + 1..words.len())
                    .take_while(|next| !is_marker(*next) && !matches!(words[*next].as_str(), "in" | "of" | "by"));
                let others = rest.map(|next| &*terms[next]).enumerate().filter(|(_, next)| self.is_other_thing(next));
                let distance = others
                    .map(|(distance, next)| if distance > 0 && PARTS.contains(next) { usize::MAX } else { distance })
                    .min();
                // "Cable Protector Cord Cover MacBook Laptop" lists what it fits without saying so.
                let others_before = terms[..at.min(said)].iter().filter(|earlier| self.is_other_thing(earlier)).count();
                mentions.push(match distance {
                    _ if at > said && !is_for => Mention::Extra,
                    Some(0..=2) => Mention::OtherThing,
                    _ if is_for => Mention::Purpose,
                    _ if named_other || (number == 0 && at > 6 && others_before >= 3) => Mention::OtherThing,
                    Some(_) => Mention::Doubtful,
                    None if head.is(&terms[at]) && number == 0 => Mention::Itself,
                    None => Mention::Likely,
                });
            }
            // "Carrying Case for …" and "Charger, …" have said what they are before they get to the head.
            named_other |= number == 0
                && mentions.is_empty()
                && terms[..said].iter().rev().take(2).any(|term| self.is_other_thing(term));
            if named_other && mentions.is_empty() {
                mentions.push(Mention::OtherThing);
            }
        }
        mentions
    }

    /// How surely the product is the head noun itself.
    fn standing(&self, product: &Product, hit: &Ranked) -> Option<f32> {
        let head = &self.terms[self.head];
        if product.brand.as_ref().is_some_and(|brand| text::terms(brand).iter().any(|term| head.is(term))) {
            return Some(1.0);
        }
        let category = product.leaf_category().and_then(|name| text::terms(name).pop());
        let filed_under_it = category.as_ref().is_some_and(|kind| head.is(kind));
        let filed_elsewhere = category
            .as_ref()
            .is_some_and(|kind| OTHER_THINGS.contains(kind) && self.is_other_thing(kind) && kind != "accessori");
        let mentions = self.mentions(&product.title);
        let count = |kinds: &[Mention]| mentions.iter().filter(|mention| kinds.contains(mention)).count();
        let means_it = |least: f32| hit.cosine.is_none_or(|cosine| cosine >= least);
        match mentions.first() {
            Some(Mention::OtherThing | Mention::Purpose) => {
                (filed_under_it && count(&[Mention::Itself, Mention::Likely]) > 0).then_some(0.8)
            }
            Some(_)
                if count(&[Mention::OtherThing])
                    >= count(&[Mention::Itself, Mention::Likely, Mention::Doubtful]).max(1)
                    && !filed_under_it =>
            {
                None
            }
            Some(_) if filed_under_it => Some(1.0),
            Some(Mention::Itself) => Some(if filed_elsewhere { 0.75 } else { 1.0 }),
            Some(Mention::Likely) => Some(0.88),
            Some(Mention::Doubtful) => means_it(0.55).then_some(0.7),
            Some(Mention::Extra) => means_it(0.45).then_some(0.7),
            None if filed_under_it => Some(0.9),
            // Only the description, the tags or the meaning speak for it.
            None => hit
                .cosine
                .map_or(!filed_elsewhere && self.summary.outline.products < 200, |cosine| cosine >= 0.5)
                .then_some(0.6),
        }
    }

    /// Women's shoes are no answer to "shoes for men".
    fn is_for_others(&self, product: &Product) -> bool {
        const MEN: &str = "men mens man male boy boys";
        const WOMEN: &str = "women womens woman female ladies girl girls";
        let asked = [MEN, WOMEN].map(|wearers| self.terms.iter().any(|term| listed(wearers, &term.word)));
        asked[0] != asked[1] && {
            let words = text::words(&product.title);
            [MEN, WOMEN].map(|wearers| words.iter().any(|word| listed(wearers, word))) == asked.map(|asked| !asked)
        }
    }

    /// Chinese titles are runs of keywords, so what matters is what follows each mention.
    fn standing_in_chinese(&self, product: &Product) -> Option<f32> {
        let (mut head, title) = (self.terms[self.head].word.clone(), text::fold(&product.title));
        // One character names a thing only together with the word before it: 瑜伽垫, not any 垫.
        if let Some(before) = self.head.checked_sub(1).filter(|_| head.len() == 3) {
            head.insert_str(0, &self.terms[before].word);
        }
        let head = &head;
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
        let ends_with_other = |rest: &str| {
            rest.char_indices().rev().take(2).any(|(at, _)| {
                OTHER_THINGS.contains(&rest[at..])
                    && !asked(&rest[at..])
                    && !listed("专用 通用 适用 包 盒 带", &rest[at..])
            })
        };
        let mentions: Vec<bool> = title.match_indices(head).map(is_itself).collect();
        match mentions.iter().filter(|itself| **itself).count() {
            0 => None,
            // The last noun of a title says what it is; a lone mention before another's only says what it goes with.
            1 if !title.starts_with(head)
                && title.find(head).is_some_and(|at| ends_with_other(&title[at + head.len()..])) =>
            {
                None
            }
            count if count == mentions.len() => Some(1.0),
            _ => mentions[0].then_some(0.75),
        }
    }
}
