//! Reads a Chinese title for what the product is.
//! Such titles are runs of keywords, so what matters is what follows each mention, and which nouns stand around it.

use std::ops::Range;

use super::Judge;
use crate::{
    catalog::search::wanted::Term,
    domain::{
        lexicon::Class,
        product::Product,
        text::{self, SEGMENTER, listed},
    },
};

/// In a name of two words, such as 空气净化器, the first says which kind it is.
pub(super) fn defines(terms: &[Term], at: usize, head: usize) -> bool {
    let is_in_name =
        |term: &Term| [at, head].iter().any(|at| term.word == terms[*at].word) || Class::Soft.has(&term.word);
    terms[at].word == terms[head].word || terms.iter().filter(|term| term.names).all(is_in_name)
}

fn last_character(word: &str) -> &str {
    &word[word.floor_char_boundary(word.len().saturating_sub(1))..]
}

/// A title, cut into words, as one looking for `head` reads it.
struct Title<'a> {
    text: &'a str,
    words: Vec<Range<usize>>,
    head: &'a str,
    asked: &'a [Term],
}

impl Title<'_> {
    fn is_asked_for(&self, word: &str) -> bool {
        self.asked.iter().any(|term| term.word.contains(word))
    }

    fn is_accessory(&self, word: &str) -> bool {
        Class::ChineseAccessory.has(word) && !self.is_asked_for(word)
    }

    /// A noun that ends as the head does is taken for another name of it: 背包 and 书包.
    fn is_other_thing(&self, word: &str) -> bool {
        let ending = last_character(word);
        Class::ChineseEnding.has(ending)
            && ending != last_character(self.head)
            && !Class::Descriptive.has(word)
            && !self.is_asked_for(word)
    }

    fn seeks_accessory(&self) -> bool {
        self.head.char_indices().any(|(at, _)| Class::ChineseAccessory.has(&self.head[at..]))
    }

    fn is_itself(&self, at: usize) -> bool {
        let end = at + self.head.len();
        let (before, after) = (text::tidy(&self.text[..at]), self.text[end..].trim_start());
        // The rest of the word that the head begins, as 鞋 is of 篮球鞋, or else the next word.
        let next =
            self.words.iter().find(|word| word.end > end).map_or("", |word| &self.text[word.start.max(end)..word.end]);
        // The 袋 of 袋泡茶 starts a word.
        let ends_a_word = |start: &str, endings| {
            let stop = self.text.len() - after.len() + start.len();
            start.ends_with::<[char; 4]>(endings) && self.words.iter().any(|word| word.end == stop)
        };
        let names_other = (1..=3).any(|length| self.is_accessory(text::clip(after, length)))
            || ends_a_word(text::clip(after, 3), ['剂', '圈', '袋', '罩'])
            // Cosmetics and foods go by several names at once, as in 口红唇膏.
|| (self.is_other_thing(next) && (next.len() == 3 || !listed("霜 乳 液 膏 酒 茶 糕 饼", last_character(next))))
|| ["配件", "电源板", "主板", "总成"].iter().any(|part| after.contains(part) && !after.contains(['送', '赠']) && !self.is_asked_for(part));
        // An accessory says first what it fits: 适用苹果手机壳.
        let marks = &["赠", "送", "适用", "适配", "兼容"][..if self.seeks_accessory() { 2 } else { 5 }];
        let is_for = marks.iter().any(|mark| {
            before.rfind(mark).is_some_and(|at| {
                before[at..].chars().count() <= 4 || (at > 0 && *mark != "送" && !before[..at].ends_with("者"))
            })
        });
        !(names_other || is_for) || after.starts_with("包邮") || after.starts_with("套装")
    }

    /// The first and the last noun of a title say what it is. A mention between two others' says what it goes with.
    fn is_about_others(&self, at: usize) -> bool {
        let others = self.words.iter().filter(|word| self.is_other_thing(&self.text[(*word).clone()]));
        let others: Vec<&Range<usize>> =
            others.filter(|word| word.end <= at || word.start >= at + self.head.len()).collect();
        // The noun just before it says only which kind it is.
        let before = others.iter().filter(|word| word.len() > 3 && word.end < at).count();
        let after = others.iter().filter(|word| word.len() > 3 && word.start > at).count();
        let fits_it =
            self.text.starts_with("适用") && !self.seeks_accessory() && others.iter().any(|word| word.start > at);
        let rest = &self.text[at + self.head.len()..];
        let ends_with_accessory = rest
            .char_indices()
            .rev()
            .take(2)
            .any(|(at, _)| self.is_accessory(&rest[at..]) && !listed("专用 通用 适用 包 盒 带", &rest[at..]));
        (at > 0 && ends_with_accessory) || (before > 0 && !rest.trim().is_empty()) || before > 1 || after > 2 || fits_it
    }
}

impl Judge<'_> {
    fn is_named_in_full(&self, title: &str) -> bool {
        let name = self.terms.iter().filter(|term| term.names && !Class::Soft.has(&term.word));
        name.clone().count() >= 4 && name.into_iter().all(|term| title.contains(&term.word))
    }

    /// How surely the product is the head noun itself.
    pub(super) fn standing_in_chinese(&self, product: &Product) -> Option<f32> {
        let (mut head, text) = (self.terms[self.head].word.clone(), text::fold(&product.title));
        // One character names a thing only together with the word before it: 瑜伽垫, not any 垫.
        if let Some(before) = self.head.checked_sub(1).filter(|_| head.len() == 3 && text::is_chinese(&head)) {
            head.insert_str(0, &self.terms[before].word);
        }
        if product.leaf_category().is_some_and(|category| category.ends_with(&head) || head.ends_with(category)) {
            return Some(1.0);
        }
        let words = SEGMENTER.cut(&text, true).iter().map(|word| word.byte_start..word.byte_end).collect();
        let title = Title { text: &text, words, head: &head, asked: self.terms };
        let mentions: Vec<(usize, bool)> = text.match_indices(&head).map(|(at, _)| (at, title.is_itself(at))).collect();
        let own: Vec<usize> = mentions.iter().filter(|(_, itself)| *itself).map(|(at, _)| *at).collect();
        match own[..] {
            [] => None,
            // A title with the whole of a long name is about it, whatever else it lists.
            [only] if title.is_about_others(only) => self.is_named_in_full(&text).then_some(0.7),
            _ if own.len() == mentions.len() => Some(1.0),
            _ => mentions[0].1.then_some(0.75),
        }
    }
}
