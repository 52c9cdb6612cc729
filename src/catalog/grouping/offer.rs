//! What a listing says about which product it is: words, model codes, sizes and pack counts.
//! Every listing is read cheaply for blocking; only those with a candidate partner are read in full.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::domain::text::{self, COLOURS, is_cjk, listed};

pub(super) type Words = BTreeSet<String>;

const EDITIONS: &str = "pro max plus mini ultra super lite air se xl ti xt fe ii iii iv upgrade refurbished renewed";
const COMPANY: &str = "the inc corp corporation co company ltd llc gmbh ag sa";
const SIZES: &str = "xs s m l xl xxl xxxl small medium large twin queen king";
pub(super) const ACCESSORIES: &str = "case cover protector sleeve strap charger holder 壳 机壳 护套 化膜";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Measure {
    Bytes,
    Volume,
    Mass,
    Length,
    Power,
    Charge,
    Count,
}

const UNITS: [(Measure, f64, &str); 19] = [
    (Measure::Bytes, 1e-3, "mb"),
    (Measure::Bytes, 1.0, "gb"),
    (Measure::Bytes, 1e3, "tb"),
    (Measure::Volume, 1.0, "ml 毫升"),
    (Measure::Volume, 10.0, "cl"),
    (Measure::Volume, 1e3, "l ltr liter liters litre litres 升"),
    (Measure::Mass, 1.0, "g gm gram grams 克"),
    (Measure::Mass, 1e3, "kg 千克 公斤"),
    (Measure::Mass, 500.0, "斤"),
    (Measure::Mass, 28.35, "oz ounce ounces"),
    (Measure::Mass, 453.6, "lb lbs"),
    (Measure::Length, 1.0, "mm 毫米"),
    (Measure::Length, 10.0, "cm 厘米"),
    (Measure::Length, 1e3, "m meter meters metre metres 米"),
    (Measure::Length, 25.4, "inch inches \" 英寸 寸"),
    (Measure::Length, 304.8, "ft foot feet"),
    (Measure::Power, 1.0, "w watt watts 瓦"),
    (Measure::Charge, 1.0, "mah 毫安"),
    (Measure::Count, 1.0, "pack packs pk pcs piece pieces count ct 瓶 罐 包 袋 盒 支 片 只 个 件 双 卷 颗 粒"),
];

fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("valid pattern")
}

static QUANTITY: LazyLock<Regex> = LazyLock::new(|| {
    let chinese: Vec<&str> =
        UNITS.iter().flat_map(|(.., names)| names.split(' ')).filter(|name| !name.is_ascii()).collect();
    pattern(&format!(r#"([a-z0-9.-]*?)([0-9]+(?:\.[0-9]+)?)[ -]?([a-z]+(?:/s|[0-9])?|"|{})"#, chinese.join("|")))
});
static PACK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:pack|set|box|case) of ([0-9]+)|(?:ml|l|g|克|升) ?[*x×] ?([0-9]+)"));
static SIZE: LazyLock<Regex> = LazyLock::new(|| pattern(r"size:? ([0-9]+(?:\.5)?)"));
static WITH: LazyLock<Regex> = LazyLock::new(|| pattern(r" with | w/| w | and |[&+,送]"));
static CHUNK: LazyLock<Regex> = LazyLock::new(|| pattern(r"[a-z0-9]+(?:[-/.][a-z0-9]+)*"));
static MEASUREMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:[0-9]+(?:x[0-9]+)?(?:[gmk]?hz|[gmk]bps|mp|rpm|dpi|bit|port|pin|p|v|x|th|mm|cm|[gmt]b|ml|w|mah|inch|ft|pack|k?g)|[0-9]+x[0-9]+)$",
    )
});

pub(super) fn key(kind: u64, text: &str) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(text.as_bytes(), kind)
}

pub(super) const TOKEN: u64 = 0;
pub(super) const CODE: u64 = 1;

/// Lower case, with "1,000" as 1000 and "1,5" as 1.5.
fn fold(text: &str) -> String {
    let mut text = text::fold(text);
    for at in text.rmatch_indices(',').map(|(at, _)| at).collect::<Vec<_>>() {
        let digits = text[at + 1..].bytes().take_while(u8::is_ascii_digit).count();
        if digits > 0 && text[..at].ends_with(|c: char| c.is_ascii_digit()) {
            text.replace_range(at..=at, if digits >= 3 { "" } else { "." });
        }
    }
    text
}

fn squash(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).collect()
}

/// Runs of letters, numbers, and pairs of Chinese characters: "wh-1000xm5" gives wh, 1000, xm, 5.
fn atoms(mut text: &str) -> Vec<&str> {
    let mut atoms = Vec::new();
    while let Some(start) = text.find(char::is_alphanumeric) {
        text = &text[start..];
        let class = |c: char| (c.is_alphanumeric(), c.is_ascii_digit(), is_cjk(c));
        let run = |text: &str| {
            text.chars().next().and_then(|first| text.find(|c| class(c) != class(first))).unwrap_or(text.len())
        };
        let mut end = run(text);
        if text::is_number(text) && text[end..].strip_prefix('.').is_some_and(text::is_number) {
            end += 1 + run(&text[end + 1..]);
        }
        match &text[..end] {
            chinese if text::is_chinese(chinese) && end > 6 => atoms.extend(
                chinese.char_indices().map(|(at, _)| text::clip(&chinese[at..], 2)).filter(|pair| pair.len() > 3),
            ),
            "grey" => atoms.push("gray"),
            "blk" => atoms.push("black"),
            "wht" => atoms.push("white"),
            "professional" => atoms.push("pro"),
            atom => atoms.push(atom.strip_suffix(".0").unwrap_or(atom)),
        }
        text = &text[end..];
    }
    atoms
}

fn codes_in(text: &str) -> Words {
    let digits = |code: &str| code.bytes().filter(u8::is_ascii_digit).count();
    let chunks =
        CHUNK.find_iter(text).map(|chunk| chunk.as_str()).filter(|chunk| chunk.len() >= 4 && digits(chunk) > 0);
    chunks
        .map(squash)
        .filter(|code| code.len() >= if matches!(digits(code), 2 | 3) { 4 } else { 5 } && !MEASUREMENT.is_match(code))
        .collect()
}

#[derive(Serialize, Deserialize)]
pub(super) struct Listing {
    pub id: String,
    pub shop: u64,
    /// A hash of its barcode; zero when there is none.
    pub gtin: u64,
    pub name: u64,
    /// Sorted.
    pub tokens: Box<[u64]>,
    pub codes: Box<[u64]>,
    /// What it may share with a partner besides rare words.
    pub keys: Box<[u64]>,
    /// The title, brand, model and the codes in the description, a line each.
    text: String,
}

fn model_code(model: &str) -> String {
    Some(squash(model))
        .filter(|code| code.len() >= 3 && code.contains(|c: char| c.is_ascii_digit()))
        .unwrap_or_default()
}

fn own_codes(title: &str, model: &str) -> Words {
    let mut codes = codes_in(&format!("{title} {model}"));
    codes.extend(Some(model_code(model)).filter(|code| code.len() >= 4));
    codes
}

impl Listing {
    pub fn read(doc: &str) -> serde_json::Result<Self> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Fields {
            id: String,
            shop: String,
            title: String,
            brand: String,
            model: String,
            gtin: String,
            description: String,
        }
        let fields: Fields = serde_json::from_str(doc)?;
        let [title, brand, model] =
            [&fields.title, &fields.brand, &fields.model].map(|text| fold(text).replace('\n', " "));
        let (codes, blurb) = (own_codes(&title, &model), codes_in(&fold(text::clip(&fields.description, 200))));
        let mut tokens: Vec<u64> =
            atoms(&title).into_iter().chain(atoms(&brand)).map(|atom| key(TOKEN, atom)).collect();
        tokens.sort_unstable();
        tokens.dedup();
        let (gtin, name) = (
            Some(fields.gtin.trim_start_matches('0'))
                .filter(|digits| !digits.is_empty())
                .map_or(0, |digits| key(4, digits)),
            key(2, &squash(&title)),
        );
        let stems = codes.iter().map(|code| key(3, text::clip(code, 6)));
        Ok(Self {
            keys: codes
                .iter()
                .chain(&blurb)
                .map(|code| key(CODE, code))
                .chain(stems)
                .chain([name, gtin])
                .filter(|key| *key != 0)
                .collect(),
            codes: codes.iter().map(|code| key(CODE, code)).collect(),
            text: format!("{title}\n{brand}\n{model}\n{}", Vec::from_iter(blurb).join(" ")),
            id: fields.id,
            shop: key(0, &fields.shop),
            tokens: tokens.into(),
            gtin,
            name,
        })
    }
}

pub(super) struct Offer<'a> {
    pub gtin: u64,
    pub name: u64,
    /// Brand, title and model, without spaces or punctuation.
    pub text: String,
    pub brand: &'a str,
    /// The brand's words, less those that only say that it is a company.
    pub brand_words: Vec<&'a str>,
    /// The brand, or else the title's first word.
    pub maker: &'a str,
    pub model: String,
    pub codes: Words,
    pub blurb: &'a str,
    pub amounts: Vec<(Measure, f64)>,
    /// The title's words, in order; those of the brand follow in `tokens`.
    pub words: Vec<&'a str>,
    pub tokens: Vec<&'a str>,
    /// Where "for" or "compatible" stands, or else the end.
    pub purpose_at: usize,
    /// The name before the first comma.
    pub lead: Vec<&'a str>,
    pub numbers: Vec<&'a str>,
    pub colours: Vec<&'a str>,
    pub editions: Vec<&'a str>,
    /// Editions that follow a number, as in "15 Pro".
    pub suffixes: Vec<&'a str>,
    pub sizes: Vec<&'a str>,
    pub is_spec_list: bool,
    pub is_accessory: bool,
    pub is_generic: bool,
}

impl<'a> Offer<'a> {
    pub fn new(listing: &'a Listing) -> Self {
        let mut lines = listing.text.split('\n');
        let [title, brand, model, blurb] = std::array::from_fn(|_| lines.next().unwrap_or(""));
        let (words, brand_words, codes) = (atoms(title), atoms(brand), own_codes(title, model));
        let those = |test: &dyn Fn(&str) -> bool| words.iter().copied().filter(|word| test(word)).collect::<Vec<_>>();
        let mut tokens = [&words[..], &brand_words].concat();
        tokens.sort_unstable();
        tokens.dedup();
        let numbers = those(&text::is_number);
        let letter_sizes =
            title.split(|c: char| !c.is_ascii_alphanumeric() && !"'.-".contains(c)).filter(|word| listed(SIZES, word));
        Self {
            gtin: listing.gtin,
            name: listing.name,
            text: squash(&[brand, title, model].concat()),
            brand: brand_words.first().unwrap_or(&""),
            maker: brand_words.first().or(words.first()).unwrap_or(&""),
            brand_words: brand_words.iter().copied().filter(|word| !listed(COMPANY, word)).collect(),
            model: model_code(model),
            amounts: amounts(title),
            purpose_at: words.iter().position(|word| listed("for fits compatible 适用", word)).unwrap_or(words.len()),
            lead: title.split_once(", ").map_or(Vec::new(), |(lead, _)| atoms(lead)),
            colours: those(&|word| COLOURS.contains(word) || listed("orange purple beige navy", word)),
            editions: those(&|word| listed(EDITIONS, word)),
            suffixes: words
                .windows(2)
                .filter(|pair| text::is_number(pair[0]) && listed(EDITIONS, pair[1]))
                .map(|pair| pair[1])
                .collect(),
            sizes: letter_sizes
                .chain(SIZE.captures_iter(title).filter_map(|size| Some(size.get(1)?.as_str())))
                .collect(),
            is_spec_list: title.matches(", ").count() >= 3,
            is_accessory: atoms(WITH.split(title).next().unwrap_or("")).iter().any(|word| listed(ACCESSORIES, word)),
            is_generic: brand.is_empty()
                && codes.is_empty()
                && numbers.is_empty()
                && tokens.iter().filter(|word| word.chars().count() > 1).count() < 5,
            codes,
            blurb,
            numbers,
            tokens,
            words,
        }
    }
}

fn amounts(title: &str) -> Vec<(Measure, f64)> {
    let mut found = Vec::new();
    for parts in QUANTITY.captures_iter(title) {
        let (number, unit) = (parts[2].parse().unwrap_or(0.0), &parts[3]);
        // Not the end of "dle2516w", and not "5G".
        let is_amount = parts[1].is_empty() && !(unit == "g" && number <= 5.0);
        found.extend(
            UNITS
                .iter()
                .find(|(.., names)| is_amount && listed(names, unit))
                .map(|(measure, factor, _)| (*measure, number * factor)),
        );
    }
    found.extend(
        PACK.captures_iter(title)
            .filter_map(|pack| Some((Measure::Count, pack.get(1).or(pack.get(2))?.as_str().parse().ok()?))),
    );
    // "32GB (2 x 16GB)" is not 16 GB.
    let bytes =
        found.iter().filter(|(measure, _)| *measure == Measure::Bytes).map(|(_, amount)| *amount).fold(0.0, f64::max);
    found.retain(|(measure, amount)| *measure != Measure::Bytes || *amount == bytes);
    found
}
