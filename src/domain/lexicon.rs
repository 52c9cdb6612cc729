//! What kind of word a word is, from the lists in `config/words.txt`.
//! A word that is in no list is taken for a noun or a name.

use std::{borrow::Cow, sync::LazyLock};

use foldhash::HashMap;

use super::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Accessory,
    Part,
    Good,
    Soft,
    Descriptive,
    Edition,
    ChineseAccessory,
    ChineseEnding,
    Brand,
    Heading,
    Compound,
}

const SECTIONS: [(&str, Class); 11] = [
    ("[accessories]", Class::Accessory),
    ("[parts]", Class::Part),
    ("[goods]", Class::Good),
    ("[soft]", Class::Soft),
    ("[descriptive]", Class::Descriptive),
    ("[editions]", Class::Edition),
    ("[chinese accessories]", Class::ChineseAccessory),
    ("[chinese endings]", Class::ChineseEnding),
    ("[brands]", Class::Brand),
    ("[headings]", Class::Heading),
    ("[compounds]", Class::Compound),
];

/// Each word's classes, a bit for each.
static CLASSES: LazyLock<HashMap<String, u16>> = LazyLock::new(|| {
    let (mut classes, mut class) = (HashMap::<String, u16>::default(), Class::Accessory);
    for line in include_str!("../../config/words.txt").lines().filter(|line| !line.starts_with('#')) {
        if let Some((_, named)) = SECTIONS.iter().find(|(heading, _)| *heading == line) {
            class = *named;
            continue;
        }
        for word in line.split_ascii_whitespace() {
            *classes.entry(class.key(word).into()).or_default() |= 1 << class as u16;
        }
    }
    classes
});

impl Class {
    /// Only nouns are stemmed: "powerful" is soft but "power" is not, and a "game" is a thing but "gaming" is none.
    fn key(self, word: &str) -> Cow<'_, str> {
        let is_noun = matches!(self, Self::Accessory | Self::Part | Self::Good) && !word.ends_with("ing");
        if is_noun { text::stem(word) } else { word.into() }
    }

    pub fn has(self, word: &str) -> bool {
        CLASSES.get(&*self.key(word)).is_some_and(|classes| classes >> self as u16 & 1 == 1)
    }
}

/// Whether a word is known to name something that can be bought.
pub fn names_thing(word: &str) -> bool {
    const THINGS: u16 = 1 << Class::Accessory as u16 | 1 << Class::Part as u16 | 1 << Class::Good as u16;
    CLASSES.get(&*Class::Good.key(word)).is_some_and(|classes| classes & THINGS != 0)
}

/// The two words of a compound that shops also write apart, such as "powerbank".
pub fn halves(word: &str) -> Option<(&str, &str)> {
    let splits =
        (3..word.len().saturating_sub(2)).filter(|_| word.len() < 16).filter_map(|at| word.split_at_checked(at));
    let is_listed = |first: &str, second: &str| Class::Compound.has(&format!("{first}-{second}"));
    splits
        .into_iter()
        .find(|(first, second)| is_listed(first, second) || is_listed(first, second.trim_end_matches('s')))
}

/// Whether a word says what a thing is like, rather than what it is.
pub fn describes(word: &str) -> bool {
    const ENDINGS: [&str; 13] =
        ["ed", "ing", "ble", "ive", "al", "ic", "less", "ful", "proof", "ant", "ish", "ous", "ly"];
    Class::Descriptive.has(word) || (word.len() > 5 && ENDINGS.iter().any(|ending| word.ends_with(ending)))
}

/// Phones are listed by model and memory alone, as in "Nova 3 (Blue, 4GB RAM, 64GB Storage)".
pub fn implied_kind(title_terms: &[String]) -> Option<&'static str> {
    let has = |words: &str| title_terms.iter().any(|term| text::listed(words, term));
    (has("ram") && has("storag rom") && !has("laptop tablet tab pad ipad ssd window tv pc box phone"))
        .then_some("phone")
}
