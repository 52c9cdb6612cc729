//! Finds numbers and money amounts in English and Chinese prose.
//! A number is money only when a sign, a unit of money or the words around it say so.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::{money::Currency, text::is_cjk};

const DOLLARS: &[&str] = &["USD", "CAD", "AUD", "NZD", "SGD", "HKD", "TWD", "MXN"];
const RUPEES: &[&str] = &["INR", "PKR", "LKR", "NPR"];
const CROWNS: &[&str] = &["SEK", "NOK", "DKK", "ISK"];

/// Signs and words for money, with the currencies that each can mean, likeliest first.
const SIGNS: &[(&str, &[&str])] = &[
    ("us$|usd$|美元|美金|us dollars|us dollar|u.s. dollars", &["USD"]),
    ("a$|au$|澳元", &["AUD"]),
    ("c$|ca$|加元", &["CAD"]),
    ("nz$", &["NZD"]),
    ("s$|sg$", &["SGD"]),
    ("hk$|港币|港元", &["HKD"]),
    ("nt$|台币", &["TWD"]),
    ("r$", &["BRL"]),
    ("$|＄|﹩|dollars|dollar|bucks|buck|刀", DOLLARS),
    ("€|euros|euro|欧元|欧", &["EUR"]),
    ("£|￡|quid|英镑|pounds sterling", &["GBP"]),
    ("₹", &["INR"]),
    ("rs.|rs|₨|rupees|rupee|卢比|/-", RUPEES),
    ("cn¥|rmb|yuan|人民币|块钱|元|块|圆|圓|塊", &["CNY"]),
    ("jp¥|yen|日元|円", &["JPY"]),
    ("¥|￥", &["CNY", "JPY"]),
    ("₩|韩元", &["KRW"]),
    ("₽|руб.|руб|rubles|roubles|卢布", &["RUB"]),
    ("₺", &["TRY"]),
    ("₫", &["VND"]),
    ("₱", &["PHP"]),
    ("฿|baht", &["THB"]),
    ("₪", &["ILS"]),
    ("₴", &["UAH"]),
    ("₦", &["NGN"]),
    ("zł", &["PLN"]),
    ("kč", &["CZK"]),
    ("kr.|kr|kronor|kroner", CROWNS),
    ("rp.|rp|rupiah", &["IDR"]),
    ("rm|ringgit", &["MYR"]),
    ("francs", &["CHF"]),
    ("pesos", &["MXN", "PHP", "ARS", "CLP", "COP"]),
];

/// Codes that are also words or model names ("ALL", "TOP", "PEN", "AMD") are left out of prose.
const CODES: &str = "USD|EUR|GBP|INR|CNY|JPY|CAD|AUD|NZD|SGD|HKD|TWD|MXN|BRL|KRW|RUB|VND|PHP|THB|ILS|UAH|NGN|PLN|CZK|SEK|NOK|\
                     DKK|IDR|MYR|CHF|ZAR|AED|SAR|KWD|BHD|OMR|JOD|HUF|RON|PKR|EGP|CLP|ARS";
const NUMBER_WORDS: &str = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|\
                            seventeen|eighteen|nineteen|twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety";

/// The currencies that a sign, word or code can mean; empty if it is none of them.
pub fn currencies_for(sign: &str) -> Vec<Currency> {
    let sign = sign.trim().to_lowercase();
    match SIGNS.iter().find(|(spellings, _)| spellings.split('|').any(|spelling| spelling == sign)) {
        Some((_, codes)) => codes.iter().filter_map(|code| code.parse().ok()).collect(),
        None => sign.parse().into_iter().collect(),
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Number {
    /// The number with its sign or unit of money.
    pub span: Range<usize>,
    pub value: f64,
    /// What its sign can mean; empty for a bare number.
    pub currencies: Vec<Currency>,
    /// Nothing after it marks it as a size, a count or part of a name.
    pub free_standing: bool,
}

impl Number {
    pub fn is_money(&self) -> bool {
        !self.currencies.is_empty()
    }
}

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let words = format!("{NUMBER_WORDS}|hundred|thousand|grand");
    Regex::new(&format!(
        r"(?x)
        (?P<digits>(?:[0-9]{{1,3}}(?:[\u{{a0}}\u{{202f}}'][0-9]{{3}})+|[0-9０-９]+)(?:[.,．][0-9０-９]+)*)
            (?P<scale>[kK](?-u:\b)|[万千百]|\x20(?:thousand|million|lakhs?|grand)(?-u:\b))?
        |(?P<han>[一二两三四五六七八九十百][零一二两三四五六七八九十百千万]*|[壹贰叁肆伍陆柒捌玖][拾佰仟][零壹贰叁肆伍陆柒捌玖拾佰仟万]*)
        |(?-u:\b)(?P<words>(?i-u:(?:a\x20(?:hundred|thousand)|{NUMBER_WORDS})(?:[\x20-](?:and\x20)?(?:{words}))*))(?-u:\b)"
    ))
    .expect("valid pattern")
});

/// Every spelling in lower case, longest first so that "us$" wins over "$".
static SPELLINGS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let signs = SIGNS.iter().flat_map(|(spellings, _)| spellings.split('|'));
    let mut all: Vec<String> = signs.chain(CODES.split('|')).map(str::to_lowercase).collect();
    all.sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
    all
});

/// What may follow a bare number that is still an amount of money.
static AFTER_FREE_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?ix)^(?:[\s*]*(?:$|[,;!?)。，；！？、）]|\.(?:\s|$))
        |\s*(?:以内|以下|以上|左右|上下|之内|之间|内|的|多|吧|就|能|到|至)
        |\s*[-–~]\s*[$€£₹¥]?[0-9]
        |\s+(?:or|and|to|for|each|total|in\ total|max|tops|only|then|instead|please|but|with|without|not|no|that|which|if|so|from|at|on
              |including|incl|today|now|here|apiece|altogether|budget|ish|is|will|would)(?-u:\b))",
    )
    .expect("valid pattern")
});

pub fn numbers(text: &str) -> Vec<Number> {
    let mut found: Vec<Number> = Vec::new();
    for parts in NUMBER.captures_iter(text) {
        let mut span = parts.get_match().range();
        let floor = found.last().map_or(0, |last| last.span.end);
        if span.start < floor {
            continue;
        }
        let value = match (parts.name("digits"), parts.name("han"), parts.name("words")) {
            (Some(digits), ..) => {
                digits_value(digits.as_str()) * parts.name("scale").map_or(1.0, |s| scale(s.as_str()))
            }
            (_, Some(han), _) => han_value(han.as_str()),
            (.., words) => words_value(words.map_or("", |words| words.as_str())),
        };
        let (before, after) = (&text[floor..span.start], &text[span.end..]);
        let mut number = Number { span: span.clone(), value, currencies: Vec::new(), free_standing: true };
        let spelled_out = parts.name("digits").is_none();
        if let Some((start, sign)) = sign_before(before, after).filter(|_| !spelled_out) {
            span.start = floor + start;
            number.currencies = currencies_for(sign);
            // "$20 CAD" and "¥199元": the closing unit is the more exact one.
            if let Some((length, unit)) = sign_after(after, false) {
                let exact = currencies_for(unit);
                if exact.iter().all(|currency| number.currencies.contains(currency)) {
                    (span.end, number.currencies) = (span.end + length, exact);
                }
            }
        } else if before.ends_with(|c: char| c.is_ascii_alphabetic()) {
            number.free_standing = false;
        } else if let Some((length, sign)) =
            sign_after(after, spelled_out && value < 10.0 && !before.ends_with(['要', '需', '卖', '售', '价', '才']))
        {
            span.end += length;
            number.currencies = currencies_for(sign);
            if let Some(tenths) = tenths(&text[span.end..]).filter(|_| sign == "块") {
                span.end += tenths.len();
                number.value += tenths.parse().unwrap_or_else(|_| han_value(tenths)) / 10.0;
            }
        } else if text[span.clone()].ends_with("grand") && AFTER_FREE_NUMBER.is_match(after) {
            number.currencies = currencies_for("$").into_iter().chain(currencies_for("£")).collect();
        } else if let Some(length) = ["¢", " cents"]
            .iter()
            .find(|unit| after.starts_with(**unit) && !before.to_lowercase().ends_with("my "))
            .map(|unit| unit.len())
        {
            span.end += length;
            number.value /= 100.0;
            number.currencies = currencies_for("$").into_iter().chain(currencies_for("€")).collect();
        } else {
            number.free_standing = AFTER_FREE_NUMBER.is_match(after);
        }
        number.span = span;
        found.push(number);
    }
    share_signs_over_ranges(text, &mut found);
    found
}

/// The last digit of "九块九" or "9块9".
fn tenths(after: &str) -> Option<&str> {
    let is_digit = |c: char| c.is_ascii_digit() || "一二三四五六七八九".contains(c);
    let digit = super::text::clip(after, 1);
    let rest = &after[digit.len()..];
    let ends = !rest.starts_with(|c: char| c.is_ascii_alphanumeric() || is_cjk(c) && !"包就的起即左以".contains(c));
    (digit.starts_with(is_digit) && ends).then_some(digit)
}

/// "$20-30" and "50到100元" name two amounts with one sign.
fn share_signs_over_ranges(text: &str, found: &mut [Number]) {
    for next in 1..found.len() {
        let (low, high) = (&found[next - 1], &found[next]);
        let joint = &text[low.span.end..high.span.start];
        let is_between = joint == " and " && text[..low.span.start].ends_with("between ");
        if !(is_between || matches!(joint, "-" | "–" | "~" | "～" | " to " | "到" | "至")) || low.value >= high.value
        {
            continue;
        }
        if low.is_money() && !high.is_money() && (high.free_standing || !joint.starts_with(' ')) {
            found[next].currencies = low.currencies.clone();
        } else if high.is_money() && !low.is_money() && text[high.span.clone()].starts_with(char::is_numeric) {
            found[next - 1].currencies = high.currencies.clone();
        } else if !high.is_money() && !high.free_standing {
            found[next - 1].free_standing = false;
        }
    }
}

fn sign_before(before: &str, after: &str) -> Option<(usize, &'static str)> {
    let before = before.trim_end_matches([' ', '\u{a0}', '*', '_']);
    let (start, sign) = SPELLINGS.iter().find_map(|sign| {
        let start = before.len().checked_sub(sign.len())?;
        let inside_word = sign.starts_with(|c: char| c.is_ascii_alphabetic())
            && before.get(..start)?.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '-');
        (before.get(start..)?.eq_ignore_ascii_case(sign) && !inside_word).then_some((start, sign.as_str()))
    })?;
    let is_word = sign.chars().all(char::is_alphabetic);
    let only_follows =
        sign == "/-" || (is_word && sign != "人民币" && (sign.len() > 3 || sign.chars().any(is_cjk)) || sign == "yen");
    // "RM850x" and "Audi RS 6" are model numbers.
    let model_number = sign.ends_with(char::is_alphabetic) && after.starts_with(|c: char| c.is_ascii_alphabetic());
    let is_series = matches!(&before[start..], "RS" | "RM" | "RP" | "PHP")
        && before[..start].trim_end().rsplit(' ').next().is_some_and(|word| word.starts_with(char::is_uppercase));
    (!only_follows && !model_number && !is_series).then_some((start, sign))
}

fn sign_after(after: &str, small_and_spelled_out: bool) -> Option<(usize, &'static str)> {
    let rest = after.trim_start_matches([' ', '\u{a0}', '*', '_', '多', '来']);
    let rest = rest.strip_prefix('-').filter(|rest| rest.starts_with("dollar")).unwrap_or(rest);
    let sign = SPELLINGS.iter().find(|sign| {
        rest.get(..sign.len()).is_some_and(|head| head.eq_ignore_ascii_case(sign))
            && !sign.ends_with('.')
            && !(sign.ends_with(|c: char| c.is_ascii_alphabetic())
                && rest[sign.len()..].starts_with(|c: char| c.is_ascii_alphabetic()))
    })?;
    let following = &rest[sign.len()..];
    // In "size 10 $49" the sign belongs to the next number.
    if !sign.chars().any(is_cjk) && following.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let is_money = match sign.as_str() {
        // These also count pieces, blades and ohms.
        "块" if tenths(following).is_some() => true,
        "块" | "塊" => {
            !small_and_spelled_out
                && !super::text::is_number(following)
                && !following.starts_with(|c| {
                    is_cjk(c) && !"左以之多的就出内上到至吧能和或起呢啊哦了即便可都还也是比买包免拿入搞而但".contains(c)
                })
        }
        "刀" | "欧" | "圆" | "圓" => {
            !small_and_spelled_out && (following.is_empty() || following.starts_with(|c| "左以之内，。".contains(c)))
        }
        "元" => !following.starts_with(['素', '化', '件', '锂', '组', '催']),
        _ => true,
    };
    is_money.then_some((after.len() - following.len(), sign.as_str()))
}

/// The last mark is the decimal one unless it groups thousands.
fn digits_value(digits: &str) -> f64 {
    let digits: String =
        unicode_normalization::UnicodeNormalization::nfkc(digits).filter(|c| !matches!(c, ' ' | '\'')).collect();
    let Some(last) = digits.rfind(['.', ',']) else { return digits.parse().unwrap_or(f64::MAX) };
    let (whole, fraction, mark) = (&digits[..last], &digits[last + 1..], &digits[last..=last]);
    let groups = fraction.len() == 3 && whole != "0" && (whole.contains(mark) || (mark == "," && !whole.contains('.')));
    let whole: String = whole.chars().filter(char::is_ascii_digit).collect();
    format!("{whole}{}{fraction}", if groups { "" } else { "." }).parse().unwrap_or(f64::MAX)
}

fn scale(word: &str) -> f64 {
    match word.trim() {
        "百" => 1e2,
        "万" => 1e4,
        "lakh" | "lakhs" => 1e5,
        "million" => 1e6,
        _ => 1e3,
    }
}

fn han_value(numeral: &str) -> f64 {
    let (mut total, mut section, mut digit, mut last_unit) = (0.0, 0.0, 0.0_f64, 1.0);
    let everyday = |formal| {
        "壹贰叁肆伍陆柒捌玖拾佰仟".chars().zip("一二三四五六七八九十百千".chars()).find(|pair| pair.0 == formal)
    };
    for character in numeral.chars().map(|character| everyday(character).map_or(character, |pair| pair.1)) {
        match character {
            '零' => last_unit = 1.0,
            '两' => digit = 2.0,
            '万' => (total, section, digit, last_unit) = ((total + section + digit).max(1.0) * 1e4, 0.0, 0.0, 1e4),
            '十' | '百' | '千' => {
                last_unit = if character == '十' { 10.0 } else { scale(&character.to_string()) };
                (section, digit) = (section + digit.max(1.0) * last_unit, 0.0);
            }
            _ => digit = "一二三四五六七八九".chars().position(|c| c == character).map_or(0.0, |at| at as f64 + 1.0),
        }
    }
    // A closing digit takes the next place down: 一千九 is 1,900.
    total + section + digit * (last_unit / 10.0_f64).max(1.0)
}

fn words_value(words: &str) -> f64 {
    let (mut total, mut section) = (0.0, 0.0_f64);
    for word in words.to_lowercase().split([' ', '-']) {
        match (word, NUMBER_WORDS.split('|').position(|known| known == word)) {
            ("hundred", _) => section = section.max(1.0) * 100.0,
            ("thousand" | "grand", _) => (total, section) = (total + section.max(1.0) * 1000.0, 0.0),
            (_, Some(at @ 0..20)) => section += at as f64 + 1.0,
            (_, Some(at)) => section += (at as f64 - 17.0) * 10.0,
            _ => {}
        }
    }
    total + section
}
