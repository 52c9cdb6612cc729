//! Reads an English title for what the product is.
//! The noun that ends a run of words names the thing: a "guitar capo" is a capo.

use super::{Judge, SMALL_CATALOG};
use crate::{
    catalog::search::rank::Ranked,
    domain::{
        lexicon::{self, Class},
        product::Product,
        text::{self, COLOURS},
    },
};

#[derive(Clone, Copy, PartialEq)]
enum Mention {
    Itself,
    /// By a synonym, later in the title, or before a word that may be a noun.
    Likely,
    /// The name of another thing follows, though not at once.
    Doubtful,
    /// After "with".
    Extra,
    /// After "for".
    Purpose,
    OtherThing,
}

impl Judge<'_> {
    fn is_asked_for(&self, word: &str) -> bool {
        let term = text::stem(word);
        self.terms.iter().any(|wanted| wanted.is_like(&term))
    }

    fn names_category(&self, word: &str) -> bool {
        !word.ends_with("ing") && self.summary.kinds.contains(&*text::stem(word))
    }

    fn is_other_thing(&self, word: &str) -> bool {
        (lexicon::names_thing(word) || self.names_category(word)) && !self.is_asked_for(word)
    }

    /// What the words after the head noun make of it.
    fn followed_by(&self, before: &[String], rest: &[String]) -> Option<Mention> {
        let head = &self.terms[self.head].word;
        // Sellers of a "pen holder" go on to list where it can stand.
        let lists_uses = Class::Accessory.has(head) && before.last().is_some_and(|word| self.is_asked_for(word));
        // A brand or a model opens its title, and the kind of thing follows it: "Sony PS5 Console".
        let is_name = before.len() < 2 && !lexicon::names_thing(head) && !self.names_category(head);
        let mention = |(distance, next): (usize, &String)| {
            let (is_accessory, is_part) = (Class::Accessory.has(next), Class::Part.has(next));
            match distance {
                _ if lists_uses && (distance > 0 || Class::Good.has(next)) => Some(Mention::Likely),
                _ if is_name && !is_accessory && !is_part => None,
                0 => Some(Mention::OtherThing),
                1 | 2 if (is_accessory || self.names_category(next)) && !is_part => Some(Mention::OtherThing),
                _ => (is_accessory || is_part || distance + 1 == rest.len()).then_some(Mention::Doubtful),
            }
        };
        let others = rest.iter().enumerate().filter(|(_, next)| self.is_other_thing(next));
        let mentions: Vec<Mention> = others.filter_map(mention).collect();
        mentions.iter().find(|mention| **mention == Mention::OtherThing).or(mentions.first()).copied()
    }

    /// Each place where the title has the head noun, and what it means there.
    fn mentions(&self, title: &str) -> Vec<Mention> {
        let head = &self.terms[self.head];
        let is_in_name = |word: &str| self.terms.iter().any(|term| term.names && term.is_like(&text::stem(word)));
        let (mut mentions, mut is_for, mut named_other) = (Vec::new(), false, false);
        for (number, phrase) in title.split([',', '|', ';', '[', ']']).flat_map(|part| part.split(" - ")).enumerate() {
            // Brackets hold details, and the phrase goes on after them.
            let (outside, inside): (Vec<_>, Vec<_>) =
                phrase.split(['(', ')']).enumerate().partition(|(at, _)| at % 2 == 0);
            let join =
                |parts: Vec<(usize, &str)>| parts.into_iter().map(|(_, part)| part).collect::<Vec<_>>().join(" ");
            let outside = join(outside).replace('&', " and ");
            // A "Toilet Brush / Holder" is both, where a "Phone / Tablet Holder" is a holder.
            let outside = match outside.trim_end().rsplit_once(" / ") {
                Some((first, last)) if !last.contains(' ') => format!("{first} with {last}"),
                _ => outside,
            };
            let words = text::words(&format!("{outside} with {}", join(inside)));
            let is_marker = |at: usize| {
                let is_fit = words[at] == "compatible" && at + 2 < words.len();
                (is_fit || matches!(words[at].as_str(), "for" | "fits" | "suitable" | "upto" | "with" | "without"))
                    && at + number > 0
            };
            let said = (0..words.len()).find(|at| is_marker(*at)).unwrap_or(words.len());
            for at in 0..words.len() {
                is_for |= is_marker(at) && !words[at].starts_with("with");
                let term = text::stem(&words[at]);
                if !head.is_like(&term) {
                    continue;
                }
                let end = (at + 1..words.len())
                    .find(|next| is_marker(*next) || matches!(words[*next].as_str(), "in" | "of" | "by"))
                    .unwrap_or(words.len());
                // The rest of the name may stand between, as the 5 does in "PS5 Compatible".
                let start = (at + 1..end).find(|next| !is_in_name(&words[*next])).unwrap_or(end);
                // "Cable Protector Cord Cover MacBook Laptop" lists what it fits without saying so.
                let is_listed = |earlier: &&String| self.is_other_thing(earlier) && !Class::Good.has(earlier);
                let others_before = words[..at.min(said)].iter().filter(is_listed).count();
                let may_be_noun = |word: &String| {
                    word.len() > 3
                        && !text::is_number(word)
                        && !(Class::Soft.has(word) || COLOURS.contains(word) || lexicon::describes(word))
                };
                let is_denied = at > 0 && words[at - 1] == "no";
                mentions.push(match self.followed_by(&words[..at], &words[start..end]) {
                    _ if is_denied => Mention::OtherThing,
                    _ if at > said && !is_for => Mention::Extra,
                    Some(Mention::OtherThing) => Mention::OtherThing,
                    _ if is_for => Mention::Purpose,
                    _ if named_other || (number == 0 && at > 6 && others_before >= 3) => Mention::OtherThing,
                    Some(mention) => mention,
                    None if words[start..end].first().is_some_and(may_be_noun) => Mention::Likely,
                    None if head.is(&term) && number == 0 => Mention::Itself,
                    None => Mention::Likely,
                });
            }
            // "Carrying Case for …" and "Charger, …" have said what they are before they get to the head.
            named_other |= number == 0
                && mentions.is_empty()
                && words[..said].iter().rev().take(2).any(|word| self.is_other_thing(word));
            if named_other && mentions.is_empty() {
                mentions.push(Mention::OtherThing);
            }
        }
        mentions
    }

    /// How surely the product is the head noun itself.
    pub(super) fn standing(&self, product: &Product, hit: &Ranked) -> Option<f32> {
        let head = &self.terms[self.head];
        let is_brand = product.brand.as_ref().is_some_and(|brand| text::terms(brand).iter().any(|term| head.is(term)));
        let is_implied = || head.is_like("phone") && lexicon::implied_kind(&text::terms(&product.title)).is_some();
        if is_brand || is_implied() {
            return Some(1.0);
        }
        let shelf = product.leaf_category().map(text::words).unwrap_or_default();
        let category = shelf.last();
        let filed_under_it = category.is_some_and(|kind| head.is(&text::stem(kind)));
        // The shelf that a product is on says much only where the thing asked for has a shelf of its own.
        let is_other_shelf = category.is_some_and(|kind| lexicon::names_thing(kind) && kind != "accessories")
            && !shelf.iter().any(|word| self.is_asked_for(word));
        let filed_elsewhere = is_other_shelf && self.names_category(&head.word);
        let mentions = self.mentions(&product.title);
        let count = |kinds: &[Mention]| mentions.iter().filter(|mention| kinds.contains(mention)).count();
        let means_it = |least: f32| hit.cosine.is_none_or(|cosine| cosine >= least);
        let is_outvoted =
            count(&[Mention::OtherThing]) >= count(&[Mention::Itself, Mention::Likely, Mention::Doubtful]).max(1);
        match mentions.first() {
            Some(Mention::OtherThing | Mention::Purpose) => {
                (filed_under_it && count(&[Mention::Itself, Mention::Likely]) > 0).then_some(0.8)
            }
            Some(_) if filed_under_it => Some(1.0),
            Some(_) if is_outvoted => None,
            Some(Mention::Itself) => Some(if filed_elsewhere { 0.75 } else { 1.0 }),
            Some(Mention::Likely) => Some(if filed_elsewhere { 0.72 } else { 0.88 }),
            Some(Mention::Doubtful) => means_it(0.55).then_some(0.7),
            Some(Mention::Extra) => means_it(0.45).then_some(0.7),
            None if filed_under_it => Some(0.9),
            // Only the description, the tags or the meaning speak for it.
            None => hit
                .cosine
                .map_or(!is_other_shelf && self.summary.outline.products < SMALL_CATALOG, |cosine| cosine >= 0.5)
                .then_some(0.6),
        }
    }
}
