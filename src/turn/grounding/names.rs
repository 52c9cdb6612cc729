//! Finds the names of products that no tool returned.
//! A name counts only where it is offered or priced: "works with Google Assistant" sells nothing.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::{compile, facts::Facts, patterns};
use crate::domain::{
    lexicon::Class,
    text::{self, SEGMENTER, is_cjk},
};

const NAME: &str = r"\**([a-z]*[A-Z][A-Za-z0-9-]+(?:'s)?(?: [A-Z0-9][A-Za-z0-9-]*)+)\**";

patterns! {
    /// What follows the name of a feature, not of something to buy.
    FEATURE = r"(?i)^\**(?: [a-z]+)? (?:switch(?:es)?|layout|keys?|mode|feature|rating|standard|app|port|technology|material|fabric|first|before|section|tab|button|style|look|users?|owners?|account)(?-u:\b)";
    /// What comes before the name of something that a product goes with, or is likened to.
    IN_PASSING = r"(?i)(?-u:\b)(?:with|for|to|on|in|than|like|unlike|from|of|as|by|have|own) the \**$";
    DENIES = r"(?i)(?-u:\b)(?:not|no|never|unavailable)(?-u:\b)|n['’]t|没有|暂无|未找到|没找到|兼容|支持|适[配用]";
    CHINESE_OFFER = r"推荐|首推|不错|值得|入手|考虑|试试|首选|可以?选|也很|更好";
}

fn around_name(pattern: &str) -> Regex {
    compile(&pattern.replace("NAME", NAME))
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

/// What a clause is about, or a line that is only a name.
static SUBJECT: LazyLock<Regex> = LazyLock::new(|| {
    around_name(
        r"(?:^(?:(?:[-*+]|#{1,6}|[0-9]{1,2}[.)]) )?(?:The )?|\b[Tt]he )NAME(?: (?:is|are|would|will|might|offers|has|costs|comes|gives|delivers|makes|adds|brings|packs|lasts|features|provides|sounds|works|wins|beats|includes|could|should|also|at|[–—-]) | ?[(:]|[.!]?$)|\b(?i:add|get|grab|choose|pick) (?:an?|the) NAME",
    )
});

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

pub(super) fn invented(sentence: &str, facts: &Facts, suspicion: Suspicion, is_priced: bool) -> Vec<Range<usize>> {
    let names = |pattern: &Regex| -> Vec<regex::Match> {
        let names = pattern.captures_iter(sentence).filter_map(|found| found.iter().skip(1).flatten().next());
        names.filter(|name| !FEATURE.is_match(&sentence[name.end()..])).collect()
    };
    let words = |name: &regex::Match| -> Vec<String> {
        let words = name.as_str().split(' ').filter(|word| !text::listed("The A An Our This Also Or And Try", word));
        words.map(|word| word.trim_end_matches("'s").to_owned()).collect()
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
        let is_new = |word: &String| !facts.knows_word(word) && !Class::Heading.has(&word.to_lowercase());
        let is_name = words.len() >= 2 || !name.as_str().contains(' ');
        let is_mostly_new = words.iter().filter(|word| is_new(word)).count() * 2 > words.len();
        is_name && (is_mostly_new || (suspicion != Suspicion::High && words.first().is_some_and(is_new)))
    };
    // A maker that no tool returned, or a real maker's product that none did: the "Murmur Pro" beside a "Murmur 75".
    let is_other_product = |name: &regex::Match| {
        let words: Vec<String> = words(name).iter().map(|word| word.to_lowercase()).collect();
        let Some((maker, model)) = words.split_first() else { return false };
        let is_wholly_new = || words.iter().all(|word| !facts.knows_word(word) && !Class::Heading.has(word));
        if sentence[..name.end()].starts_with("The ")
            && name.start() <= 6
            && !model.is_empty()
            && facts.products.iter().any(|product| product.chosen)
            && is_wholly_new()
        {
            return true;
        }
        let mut own = facts.products.iter().filter(|product| product.is_by(maker)).peekable();
        if own.peek().is_none() {
            return Class::Brand.has(maker)
                && !words.iter().all(|word| facts.knows_word(word))
                && !model.iter().all(|word| Class::Heading.has(word));
        }
        let is_telling = |word: &&String| {
            (Class::Edition.has(word)
                || word.contains(|c: char| c.is_ascii_digit())
                || (is_priced && !facts.knows_word(word)))
                && !Class::Heading.has(word)
        };
        let is_quoted = facts.knows_word(name.as_str().trim_start_matches("The "));
        !is_quoted && !own.any(|product| model.iter().filter(is_telling).all(|word| product.says(word)))
    };
    let offered = names(&OFFERED);
    let mut subjects = if suspicion == Suspicion::Guide { Vec::new() } else { names(&SUBJECT) };
    subjects
        .retain(|name| !IN_PASSING.is_match(&sentence[..name.start()]) && !DENIES.is_match(&sentence[name.end()..]));
    let presented = [offered.clone(), subjects].concat();
    let leading = if suspicion == Suspicion::Guide { Vec::new() } else { names(&LEADING) };
    let (by_any_word, by_model) = match suspicion {
        Suspicion::Guide => (Vec::new(), offered),
        Suspicion::Ordinary => (offered, presented.clone()),
        Suspicion::Listed => ([offered, leading.clone()].concat(), presented.clone()),
        Suspicion::High => (names(&ANY), names(&ANY)),
    };
    let found = (by_any_word.into_iter().filter(is_unknown))
        .chain(by_model.into_iter().chain(leading).filter(has_unknown_model))
        .chain(presented.into_iter().filter(|name| suspicion != Suspicion::Guide && is_other_product(name)));
    let mut spans: Vec<Range<usize>> = found.map(|name| name.range()).collect();
    spans.sort_by_key(|span| span.start);
    spans.dedup_by_key(|span| span.start);
    spans
}

/// A Chinese brand that no tool returned: a well-known one that is offered, or any before a priced product's name.
pub(super) fn invented_brands(sentence: &str, facts: &Facts, is_priced: bool) -> Vec<Range<usize>> {
    if !sentence.contains(is_cjk) || !(is_priced || CHINESE_OFFER.is_match(sentence)) {
        return Vec::new();
    }
    let words = SEGMENTER.tag(sentence, true);
    let is_invented = |pair: &&[jieba_rs::Tag]| {
        let is_proper = text::listed("nz nr nrt nrfg ns nt", pair[0].tag);
        let follows = text::clip(&sentence[pair[1].byte_start..], 3);
        let names_product = is_priced && is_proper && follows.chars().all(is_cjk) && facts.is_in_a_title(follows);
        let rest = &sentence[pair[0].byte_start..];
        let famous = (2..=4)
            .map(|length| text::clip(rest, length))
            .find(|start| text::is_chinese(start) && Class::Brand.has(start));
        // These are everyday words too: "苹果味" is a flavour.
        let is_maker = |brand: &&str| {
            !text::listed("苹果 小米 小熊 荣耀 联想 美的 三星 松下 红米", brand)
                || (*brand == pair[0].word && text::listed("uj n", pair[1].tag) && !follows.starts_with(['味', '色']))
        };
        (names_product && !facts.knows_word(pair[0].word))
            || famous.filter(is_maker).is_some_and(|brand| !facts.knows_word(brand) && !DENIES.is_match(sentence))
    };
    words.windows(2).filter(is_invented).map(|pair| pair[0].byte_start..pair[0].byte_end).collect()
}
