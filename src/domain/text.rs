//! The one analyser behind indexing, queries, exclusions and grounding.
//! Two spellings of a word, a size or a unit give the same terms.

use std::{borrow::Cow, sync::LazyLock};

use foldhash::HashSet;
use rust_stemmers::{Algorithm, Stemmer};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::product::Variant;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Language {
    English,
    Chinese,
}

impl Language {
    pub fn of(text: &str) -> Self {
        let han = text.chars().filter(|c| is_cjk(*c)).count();
        let latin = text.bytes().filter(u8::is_ascii_alphabetic).count();
        if han > 0 && han * 6 >= latin { Self::Chinese } else { Self::English }
    }

    pub fn pick<T>(self, english: T, chinese: T) -> T {
        if self == Self::Chinese { chinese } else { english }
    }
}

pub fn is_cjk(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}')
}

/// Whether `word` is in a list separated by spaces.
pub fn listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry == word)
}

/// A word list, as a set of the terms that its words become.
pub fn term_set(list: &str) -> HashSet<String> {
    list.split_ascii_whitespace().map(|word| stem(word).into_owned()).collect()
}

pub static COLOURS: LazyLock<HashSet<String>> = LazyLock::new(|| {
    term_set(
        "black white silver gray red blue green yellow pink purple orange brown gold cyan magenta beige navy teal maroon \
         黑色 白色 银色 灰色 红色 蓝色 绿色 黄色 粉色 紫色 金色 棕色",
    )
});

pub fn clip(text: &str, chars: usize) -> &str {
    text.char_indices().nth(chars).map_or(text, |(at, _)| &text[..at])
}

/// Like `clip`, but ends between words where it can.
pub fn clip_words(text: &str, chars: usize) -> &str {
    let head = clip(text, chars);
    match head.rfind(' ') {
        Some(space) if head.len() < text.len() && space > head.len() / 2 => &head[..space],
        _ => head,
    }
}

/// One line, with single spaces and no control characters.
pub fn tidy(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for word in
        text.split(|c: char| c.is_whitespace() || c.is_control() || c == '\u{feff}').filter(|word| !word.is_empty())
    {
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(word);
    }
    line
}

/// Close enough to real tokenizers for budgets, at no cost.
pub fn estimate_tokens(text: &str) -> usize {
    let ascii = text.bytes().filter(u8::is_ascii).count();
    (ascii * 2).div_ceil(7) + (text.len() - ascii) / 3
}

/// Lower case, without accents or width variants.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let decomposed = text.chars().filter(|c| !matches!(c, '™' | '®' | '©')).nfkd();
    let plain = decomposed.filter(|c| !matches!(c, '\u{300}'..='\u{36f}')).nfc().flat_map(char::to_lowercase);
    let quotes = |c| match c {
        '’' | '′' => '\'',
        '”' | '″' => '"',
        '⁄' => '/',
        _ => c,
    };
    plain.map(quotes).collect()
}

pub fn is_number(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit())
}

pub fn is_chinese(word: &str) -> bool {
    word.starts_with(is_cjk)
}

/// Unstemmed words: "12in DCD771" gives 12, inch, dcd, 771. A run of Chinese is one word.
pub fn words(text: &str) -> Vec<String> {
    let folded = fold(text);
    let mut words: Vec<String> = Vec::new();
    let mut rest = folded.as_str();
    while let Some(start) = rest.find(char::is_alphanumeric) {
        rest = &rest[start..];
        let after_number = words.last().is_some_and(|last| is_number(last));
        let run = |rest: &str, within: fn(char) -> bool| rest.find(|c| !within(c)).unwrap_or(rest.len());
        let letter = |c: char| c.is_alphanumeric() && !c.is_ascii_digit() && !is_cjk(c);
        let mut end;
        if is_number(rest) {
            let digits = |from: usize| run(&rest[from..], |c| c.is_ascii_digit());
            end = digits(0);
            while rest[end..].starts_with(',') && digits(end + 1) == 3 {
                end += 4;
            }
            if rest[end..].starts_with(['.', '/']) && digits(end + 1) > 0 {
                end += 1 + digits(end + 1);
            }
            words.push(rest[..end].replace(',', ""));
            if rest[end..].starts_with('"') || rest[end..].starts_with("''") {
                words.push("inch".into());
            } else if rest[end..].starts_with('\'') && !rest[end..].starts_with("'s") {
                words.push("ft".into());
            }
        } else if let Some((written, unit)) =
            CHINESE_UNITS.iter().find(|(written, _)| after_number && rest.starts_with(written))
        {
            end = written.len();
            words.push((*unit).into());
        } else if is_chinese(rest) {
            end = run(rest, is_cjk);
            words.push(rest[..end].into());
        } else {
            end = run(rest, letter);
            if rest[end..].starts_with('\'') && run(&rest[end + 1..], letter) > 0 {
                end += 1 + run(&rest[end + 1..], letter);
                words.push(rest[..end].replace('\'', ""));
            } else if &rest[..end] != "x" || !is_number(rest[end..].trim_start()) {
                words.push(if after_number { unit(&rest[..end]) } else { &rest[..end] }.into());
            }
        }
        rest = &rest[end..];
    }
    words
}

const CHINESE_UNITS: [(&str, &str); 7] =
    [("英寸", "inch"), ("寸", "inch"), ("毫升", "ml"), ("厘米", "cm"), ("毫米", "mm"), ("公斤", "kg"), ("千克", "kg")];

fn unit(word: &str) -> &str {
    match word {
        "in" | "inches" => "inch",
        "foot" | "feet" => "ft",
        "yard" | "yards" => "yd",
        "millimeter" | "millimeters" => "mm",
        "centimeter" | "centimeters" => "cm",
        "lbs" | "pound" | "pounds" => "lb",
        "ounce" | "ounces" => "oz",
        "gallon" | "gallons" => "gal",
        "quart" | "quarts" => "qt",
        "liter" | "liters" | "litre" | "litres" | "ltr" => "l",
        "gram" | "grams" | "gm" => "g",
        "v" | "volts" => "volt",
        "w" | "watts" => "watt",
        "amps" | "ampere" => "amp",
        "square" => "sq",
        "cubic" => "cu",
        "horsepower" => "hp",
        other => other,
    }
}

pub fn is_stop_word(word: &str) -> bool {
    matches!(
        word,
        "a" | "an" | "and" | "at" | "by" | "for" | "from" | "in" | "of" | "on" | "or" | "the" | "to" | "with"
    )
}

pub fn stem(word: &str) -> Cow<'_, str> {
    static ENGLISH: LazyLock<Stemmer> = LazyLock::new(|| Stemmer::create(Algorithm::English));
    thread_local!(static STEMS: std::cell::RefCell<foldhash::HashMap<Box<str>, Box<str>>> = Default::default());
    // Numbers, plurals and short forms that no stemmer joins.
    let word = match word {
        "two" => "2",
        "three" => "3",
        "four" => "4",
        "six" => "6",
        "mice" => "mouse",
        "knives" => "knife",
        "shelves" => "shelf",
        "scarves" => "scarf",
        "mic" | "mics" => "microphone",
        "television" | "televisions" | "tvs" => "tv",
        "fridge" | "fridges" => "refrigerator",
        "grey" => "gray",
        "colour" | "colours" => "color",
        "aluminium" => "aluminum",
        _ => word,
    };
    if word.len() <= 2 || word.len() > 40 || !word.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return word.into();
    }
    STEMS.with_borrow_mut(|stems| {
        if stems.len() > 30_000 {
            stems.clear();
        }
        let stem = match stems.get(word) {
            Some(stem) => stem,
            None => stems.entry(word.into()).or_insert(ENGLISH.stem(word).into()),
        };
        // Most stems are the start of their word, which needs no copy.
        word.get(..stem.len()).filter(|start| *start == &**stem).map_or_else(|| stem.to_string().into(), Into::into)
    })
}

/// Adds a word's terms: its stem, or for Chinese each pair of neighbouring characters.
pub fn push_terms(word: &str, terms: &mut impl Extend<String>) {
    if is_chinese(word) && word.len() > 6 {
        let starts: Vec<usize> = word.char_indices().map(|(at, _)| at).chain([word.len()]).collect();
        terms.extend(starts.windows(3).map(|at| word[at[0]..at[2]].to_owned()));
    } else if !is_stop_word(word) {
        terms.extend([stem(word).into_owned()]);
    }
}

pub fn terms(text: &str) -> Vec<String> {
    let mut terms = Vec::new();
    words(text).iter().for_each(|word| push_terms(word, &mut terms));
    terms
}

/// Its dictionary takes a moment to load, so only Chinese requests pay for it.
pub static SEGMENTER: LazyLock<jieba_rs::Jieba> = LazyLock::new(|| {
    let mut segmenter = jieba_rs::Jieba::new();
    // Midea, the one large brand that ends in a particle.
    segmenter.add_word("美的", Some(3000), Some("nz"));
    segmenter
});

/// Like `words`, with Chinese cut into words too.
pub fn query_words(text: &str) -> Vec<String> {
    let cut = |word: String| match is_chinese(&word) {
        true => {
            SEGMENTER.cut(&word, true).iter().map(|token| token.word.to_owned()).filter(|word| word != "的").collect()
        }
        false => vec![word],
    };
    words(text).into_iter().flat_map(cut).collect()
}

/// The term, and the other names of the size or colour that it may be.
pub fn aliases(term: &str) -> impl Iterator<Item = &str> {
    const SAME: &str = "s small 小号|m medium 中号|l larg 大号|black 黑色|white 白色|red 红色|blue 蓝色|green 绿色|yellow 黄色|pink 粉色|gray 灰色|\
silver 银色|gold 金色|brown 棕色|purpl 紫色";
    SAME.split('|').find(|names| listed(names, term)).unwrap_or(term).split(' ')
}

/// Whether a query's terms spell out an option value such as "Navy Blue" or "XL".
pub fn names_option(wanted: &[String], value: &str) -> bool {
    let value = terms(value);
    !value.is_empty() && value.iter().all(|term| aliases(term).any(|name| wanted.iter().any(|wanted| wanted == name)))
}

/// What a text says that a product has, and what it says that it lacks ("sugar-free", "no mic", "无糖").
#[derive(Clone, Debug, Default)]
pub struct Mentions {
    pub present: HashSet<String>,
    pub lacking: HashSet<String>,
}

impl Mentions {
    pub fn of(text: &str) -> Self {
        let mut mentions = Self::default();
        mentions.read(text);
        mentions
    }

    pub fn of_options(variant: &Variant) -> Self {
        let mut mentions = Self::default();
        variant.options.iter().for_each(|(name, value)| mentions.read(&format!("{name} {value}")));
        // A size is a whole value: the L of "1.5 L" is none.
        let whole = variant.options.values().map(|value| terms(value)).filter(|terms| terms.len() == 1).flatten();
        mentions.present.extend(whole.flat_map(|term| aliases(&term).map(str::to_owned).collect::<Vec<_>>()));
        mentions
    }

    pub fn read(&mut self, text: &str) {
        for clause in text
            .split([';', '(', ')', '|', '，', '。'])
            .flat_map(|part| part.split(", "))
            .flat_map(|part| part.split(". "))
        {
            let words = words(clause);
            let word_at = |at: Option<usize>| at.and_then(|at| words.get(at)).map_or("", String::as_str);
            for (at, word) in words.iter().enumerate() {
                push_terms(word, &mut self.present);
                if is_chinese(word) {
                    self.read_chinese(word);
                } else if matches!(word_at(at.checked_sub(1)), "no" | "non" | "not" | "without" | "zero")
                    && !is_number(word)
                    || word_at(at.checked_sub(2)) == "without" && !is_stop_word(word)
                    || word_at(Some(at + 1)) == "free"
                        && !matches!(word_at(Some(at + 2)), "shipping" | "delivery" | "returns")
                {
                    push_terms(word, &mut self.lacking);
                }
            }
        }
    }

    fn read_chinese(&mut self, run: &str) {
        self.present.extend(run.chars().map(String::from));
        for negation in ["无", "不含", "不带", "非", "免", "零"] {
            for (at, _) in run.match_indices(negation) {
                let denied = &run[at + negation.len()..];
                self.lacking.extend([clip(denied, 1).to_owned(), clip(denied, 2).to_owned()]);
            }
        }
    }

    pub fn has(&self, phrase: &str) -> bool {
        let terms = terms(phrase);
        !terms.is_empty() && terms.iter().all(|term| self.present.contains(term) && !self.lacking.contains(term))
    }

    /// For a phrase that itself denies something, such as "sugar free": whether this text does too.
    pub fn affirms_lack(&self, phrase: &str) -> bool {
        let denied = Self::of(phrase).lacking;
        !denied.is_empty() && denied.is_subset(&self.lacking)
    }
}
