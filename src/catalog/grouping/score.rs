//! Scores how surely two offers are one product: hard rules first, then a fitted linear score.
//! The weights come from the training pairs of three public matching sets; docs/benchmarks.md has the method.

use foldhash::HashMap;

use super::offer::{ACCESSORIES, CODE, Listing, Measure, Offer, TOKEN, key};
use crate::domain::text::listed;

/// The score of a hard rule; an equal barcode scores twice this.
pub(super) const SURE: f32 = 100.0;
/// The lead that a match needs over the runner-up.
pub(super) const MARGIN: f32 = 0.5;
pub(super) const THRESHOLD: f32 = 0.4;
/// A smaller catalog is weighed as if it had this many offers, so that its words do not all look common.
const MIN_CATALOG: usize = 1000;

#[derive(Default)]
pub(super) struct Statistics {
    listings: usize,
    /// By the low half of each word's hash, which is enough to count by.
    tokens: HashMap<u32, u32>,
    /// The most differently named offers that any one shop has with a code, where that is more than one.
    codes: HashMap<u64, u32>,
}

impl Statistics {
    pub fn count_words(&mut self, listing: &Listing) {
        self.listings += 1;
        listing.tokens.iter().for_each(|token| *self.tokens.entry(*token as u32).or_default() += 1);
    }

    /// Takes every listing of some codes: each code with its shop and name.
    pub fn count_codes(&mut self, mut named: Vec<(u64, (u64, u64))>) {
        named.sort_unstable();
        named.dedup();
        for in_shop in named.chunk_by(|a, b| (a.0, a.1.0) == (b.0, b.1.0)).filter(|in_shop| in_shop.len() > 1) {
            let most = self.codes.entry(in_shop[0].0).or_default();
            *most = (*most).max(in_shop.len() as u32);
        }
    }

    pub fn count(&self, token: u64) -> u32 {
        self.tokens.get(&(token as u32)).copied().unwrap_or(1)
    }

    fn rarity(&self, word: &str) -> f32 {
        let size = self.listings.max(MIN_CATALOG) as f32;
        (1.0 + size / self.count(key(TOKEN, word)) as f32).ln() / (1.0 + size).ln()
    }

    /// A quick test that spares most candidate pairs the full reading.
    pub fn may_match(&self, a: &Listing, b: &Listing) -> bool {
        let shared = a.tokens.iter().filter(|token| b.tokens.binary_search(token).is_ok()).count();
        shared * 3 >= a.tokens.len().min(b.tokens.len())
            || a.codes.iter().any(|code| b.keys.contains(code))
            || b.codes.iter().any(|code| a.keys.contains(code))
            || (a.gtin != 0 && a.gtin == b.gtin)
    }
}

fn has_extra(a: &[&str], b: &[&str]) -> bool {
    a.iter().any(|word| !b.contains(word))
}

fn both_have_extra(a: &[&str], b: &[&str]) -> bool {
    has_extra(a, b) && has_extra(b, a)
}

fn is_same_model(a: &Offer, b: &Offer) -> bool {
    !a.model.is_empty()
        && a.model == b.model
        && !a.brand.is_empty()
        && !b.brand.is_empty()
        && (b.text.contains(a.brand) || a.text.contains(b.brand))
}

/// `a` is "<b> case", or "something for <b>".
fn is_accessory_of(a: &Offer, b: &Offer) -> bool {
    let (name, purpose) = a.words.split_at(a.purpose_at);
    let count =
        |test: &dyn Fn(&&str) -> bool| b.tokens.iter().filter(|word| b.words.contains(word) && test(word)).count();
    let names_it_as_purpose = || {
        count(&|word| purpose.iter().skip(1).any(|other| other == word) && !name.contains(word))
            > count(&|word| name.contains(word))
    };
    (a.is_accessory && !b.words.iter().any(|word| listed(ACCESSORIES, word)))
        || (b.purpose_at + 1 >= b.words.len() && !purpose.is_empty() && names_it_as_purpose())
}

/// Never in one group.
pub(super) fn conflict(a: &Offer, b: &Offer) -> bool {
    if a.gtin != 0 && b.gtin != 0 {
        return a.gtin != b.gtin;
    }
    let unmatched = |x: &Offer, y: &Offer, measure: Measure| {
        let of = |offer: &Offer| {
            offer.amounts.iter().filter(|(kind, _)| *kind == measure).map(|(_, amount)| *amount).collect::<Vec<_>>()
        };
        let theirs = of(y);
        of(x).iter().any(|ours| theirs.iter().all(|other| (ours - other).abs() > 0.03 * ours.max(*other)))
    };
    if both_have_extra(&a.sizes, &b.sizes)
        || a.amounts.iter().any(|(measure, _)| unmatched(a, b, *measure) && unmatched(b, a, *measure))
    {
        return true;
    }
    let is_multipack =
        |offer: &Offer| offer.amounts.iter().any(|(measure, count)| *measure == Measure::Count && *count > 1.0);
    let unshared_leads = usize::from(has_extra(&a.lead, &b.words)) + usize::from(has_extra(&b.lead, &a.words));
    let shares_code = !a.codes.is_disjoint(&b.codes);
    // Makers share a chip's short name, such as "rtx4070", but not a long model code.
    let shares_long_code = a.codes.intersection(&b.codes).any(|code| code.len() >= 8);
    let other_edition =
        |x: &Offer, y: &Offer| has_extra(if shares_code { &x.suffixes } else { &x.editions }, &y.editions);
    !is_same_model(a, b)
        && (is_multipack(a) != is_multipack(b)
            || unshared_leads >= if a.is_spec_list && b.is_spec_list { 1 } else { 2 }
            || (!b.text.contains(a.maker) && !a.text.contains(b.maker) && !shares_long_code)
            || both_have_extra(&a.colours, &b.colours)
            || [(a, b), (b, a)].iter().any(|(x, y)| other_edition(x, y) || is_accessory_of(x, y)))
}

/// `None` if the two cannot be one product.
pub(super) fn score(a: &Offer, b: &Offer, statistics: &Statistics) -> Option<f32> {
    if a.gtin != 0 && a.gtin == b.gtin {
        return Some(2.0 * SURE);
    } else if a.is_generic || b.is_generic || conflict(a, b) {
        return None;
    }
    let sides = [(a, b), (b, a)];
    let model_unseen = sides.iter().any(|(x, y)| !y.text.contains(&x.model));
    // Many makers sell under one name. An offer without a brand must at least spell out the other's.
    let brand_unseen = sides.iter().any(|(x, y)| {
        x.brand_words.iter().take(if y.brand.is_empty() { usize::MAX } else { 1 }).any(|word| !y.text.contains(word))
    });
    if is_same_model(a, b) || (a.name == b.name && !model_unseen && !brand_unseen) {
        return Some(SURE);
    }
    let found: Vec<&String> = sides
        .iter()
        .flat_map(|(x, y)| x.codes.iter().filter(|code| y.text.contains(*code) || listed(y.blurb, code)))
        .collect();
    // Pieces of a shared code count for both sides, however each hyphenates it.
    let is_piece = |token: &str| token.len() > 1 && found.iter().any(|code| code.contains(token));
    let [mut shared, mut only_a, mut only_b] = [0.0; 3];
    for token in a.tokens.iter().chain(b.tokens.iter().filter(|token| !a.tokens.contains(token))) {
        *match (a.tokens.contains(token), b.tokens.contains(token)) {
            (true, false) if !is_piece(token) => &mut only_a,
            (false, true) if !is_piece(token) => &mut only_b,
            _ => &mut shared,
        } += statistics.rarity(token);
    }
    let [numbers_a, numbers_b] =
        [a, b].map(|offer| offer.numbers.iter().copied().filter(|number| !is_piece(number)).collect::<Vec<_>>());
    let numbers_differ = both_have_extra(&numbers_a, &numbers_b);
    // "iPhone 14" and "iPhone 15".
    if numbers_differ && found.is_empty() {
        return None;
    }
    let code_rarity = found
        .iter()
        .map(|code| 1.0 / statistics.codes.get(&key(CODE, code)).copied().unwrap_or(1) as f32)
        .fold(0.0, f32::max);
    let codes_differ =
        [a, b].iter().all(|offer| offer.codes.iter().any(|code| !found.iter().any(|shared| code.contains(*shared))));
    let code_extended = a
        .codes
        .difference(&b.codes)
        .any(|x| b.codes.difference(&a.codes).any(|y| x.starts_with(y) || y.starts_with(x)));
    let rarest_own = |(x, y): (&Offer, &Offer)| {
        let own = x
            .words
            .iter()
            .filter(|word| !y.words.contains(word) && !x.numbers.contains(word) && !y.text.contains(**word));
        own.map(|word| statistics.rarity(word)).fold(0.0, f32::max)
    };
    let weighted: [(f32, f32); 13] = [
        (1.2, shared / (shared + only_a.min(only_b))),
        (0.93, shared / (shared + only_a.max(only_b))),
        (3.07, shared.min(5.0) / 5.0),
        (3.12, code_rarity),
        (0.6, (!found.is_empty()).into()),
        (-1.76, codes_differ.into()),
        (-1.27, code_extended.into()),
        (-2.0, model_unseen.into()),
        (-0.96, (a.brand.is_empty() != b.brand.is_empty()).into()),
        (-0.8, (a.colours.is_empty() != b.colours.is_empty()).into()),
        (-1.51, numbers_differ.into()),
        (-0.62, (has_extra(&numbers_a, &numbers_b) || has_extra(&numbers_b, &numbers_a)).into()),
        (-2.29, rarest_own(sides[0]).min(rarest_own(sides[1]))),
    ];
    let value = weighted.iter().map(|(weight, feature)| weight * feature).sum::<f32>() - 2.1;
    (!brand_unseen).then_some(value)
}
