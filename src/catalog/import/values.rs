//! Reads single cells: flags, counts, ratings, dates, links, lists and barcodes.
//! A cell that cannot be read is unknown, never a guess.

use std::sync::LazyLock;

use jiff::{Timestamp, civil, tz::TimeZone};
use regex::Regex;
use serde_json::Value;

use crate::domain::{
    markup,
    text::{self, listed},
};

pub(super) fn is_blank(cell: &str) -> bool {
    cell.is_empty()
        || (cell.len() <= 4
            && ["null", "n/a", "#n/a", "nan", "-", "[]", "{}"].iter().any(|blank| cell.eq_ignore_ascii_case(blank)))
}

pub(super) fn plain_text(cell: &str, chars: usize) -> String {
    let mut text = markup::to_text(text::clip(cell, chars * 20));
    text.truncate(text::clip_words(&text, chars).len());
    text
}

/// Yes or no, in the words that shops use for stock and for publishing.
pub(super) fn flag(cell: &str) -> Option<bool> {
    let word = super::columns::plain(cell.rsplit('/').next()?);
    let yes = "1 true yes y ja wahr oui si да истина 是 有货 instock unlimited available limitedavailability lowstock preorder backorder onbackorder notify continue \
               active published publish enabled visible catalog search live";
    let no = "0 false no n nein falsch non нет ложь 否 缺货 无货 下架 outofstock soldout unavailable notavailable discontinued deny \
              draft archived unlisted hidden private pending inactive disabled deleted unpublished trash \
 notvisibleindividually invisible entwurf inaktiv brouillon borrador nichtlieferbar ausverkauft epuise agotado sold";
    // WooCommerce writes -1 for a draft.
    if listed(no, &word) || cell.trim_start_matches('\'') == "-1" {
        Some(false)
    } else {
        listed(yes, &word).then_some(true)
    }
}

/// A status that speaks of stock hides nothing.
pub(super) fn is_about_stock(cell: &str) -> bool {
    listed("instock outofstock soldout lowstock 有货 缺货 无货", &super::columns::plain(cell))
}

/// Without the apostrophe that keeps a spreadsheet from taking the cell for a formula.
pub(super) fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| rest.starts_with(['=', '+', '-', '@'])).unwrap_or(cell)
}

/// Without WordPress's `[vc_row]` and `[gallery ids="1"]`, or its written-out line breaks.
pub(super) fn without_shortcodes(cell: &str) -> std::borrow::Cow<'_, str> {
    static SHORTCODE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\\n|\[(?:/[a-z_]+|[a-z]+_[a-z_]+|[a-z_]+ [a-z_]+=[^\]]*)\]").expect("valid pattern")
    });
    SHORTCODE.replace_all(cell, " ")
}

/// A whole number; one below zero counts as none.
pub(super) fn count(cell: &str) -> Option<u64> {
    let cell = cell.trim_start_matches('\'');
    let cell =
        [".0", ",0", ".00", ",00", ".0000", ",0000"].iter().find_map(|zeros| cell.strip_suffix(zeros)).unwrap_or(cell);
    let mut groups = cell.split([',', '.', ' ', '\u{a0}', '\u{202f}']);
    let is_grouped = groups.clone().skip(1).all(|group| matches!(group.len(), 2 | 3))
        && groups.next_back().is_some_and(|last| last.len() == 3 || last == cell);
    cell.replace([',', '.', ' ', '\u{a0}', '\u{202f}'], "")
        .parse::<i64>()
        .ok()
        .filter(|_| is_grouped)
        .map(|count| count.max(0) as u64)
}

pub(super) fn rating(cell: &str) -> Option<f64> {
    let number = cell.split([' ', '/']).next()?.replace(',', ".").parse::<f64>().ok()?;
    (number > 0.0 && number <= 5.0).then_some((number * 100.0).round() / 100.0)
}

/// A moment, in UTC unless it says otherwise. A bare date that ends a period lasts to that day's end.
pub(super) fn moment(cell: &str, is_end: bool) -> Result<Timestamp, &'static str> {
    const UNREADABLE: &str = "a sale date is unreadable or ambiguous; write it as YYYY-MM-DD";
    if let Ok(exact) = cell.parse() {
        return Ok(exact);
    }
    let (day, time) = cell.rsplit_once(' ').filter(|(_, time)| time.contains(':')).unwrap_or((cell, ""));
    if let Some(date) = ["%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y"]
        .iter()
        .find_map(|form| civil::Date::strptime(form, day).ok())
    {
        return moment(&format!("{date} {time}"), is_end);
    }
    let mut parts: Vec<i16> = cell
        .split(|c: char| !c.is_ascii_digit())
        .filter(|part| !part.is_empty())
        .map_while(|part| part.parse().ok())
        .collect();
    if let [0..=31, 0..=31, year @ 0..=99, ..] = &mut parts[..]
        && cell.contains(['/', '.'])
    {
        *year += 2000;
    }
    let today = jiff::ZonedDateTime::now().date();
    let is_past = |year: i16, month: i16| (year, month) < (today.year(), today.month().into());
    let (year, month, day, time) = match parts[..] {
        [year @ 1000..=9999, month, day, ref time @ ..] => (year, month, day, time),
        [day, month, year @ 1000..=9999, ref time @ ..] if day > 12 || day == month || cell.contains('.') => {
            (year, month, day, time)
        }
        [month, day @ 13..=31, year @ 1000..=9999, ref time @ ..] => (year, month, day, time),
        // Whichever is the month, the day is gone, so the choice changes no price.
        [month, day, year @ 1000..=9999, ref time @ ..] if is_past(year, month.max(day)) => (year, month, day, time),
        _ => return Err(UNREADABLE),
    };
    let small = |part: i16| i8::try_from(part).unwrap_or(-1);
    let afternoon = cell.to_lowercase().ends_with("pm") && time.first().is_some_and(|hour| *hour < 12);
    let (hour, minute, second) = match time {
        [] if is_end => (23, 59, 59),
        _ => (
            time.first().map_or(0, |hour| hour + if afternoon { 12 } else { 0 }),
            *time.get(1).unwrap_or(&0),
            *time.get(2).unwrap_or(&0),
        ),
    };
    let civil = civil::DateTime::new(year, small(month), small(day), small(hour), small(minute), small(second), 0);
    civil.and_then(|civil| TimeZone::UTC.to_timestamp(civil)).map_err(|_| UNREADABLE)
}

fn json(cell: &str) -> Option<Value> {
    cell.starts_with(['[', '{']).then(|| serde_json::from_str(cell).ok())?
}

/// The entries of a JSON list, whether texts or objects that hold one under any of `keys`.
fn json_list(cell: &str, keys: &[&str]) -> Option<Vec<String>> {
    let entries = match json(cell)? {
        Value::Array(entries) => entries,
        object => vec![object],
    };
    Some(
        entries
            .iter()
            .filter_map(|entry| entry.as_str().or_else(|| keys.iter().find_map(|key| entry[key].as_str())))
            .map(str::to_owned)
            .collect(),
    )
}

/// A name that may be wrapped in JSON, such as `{"name": "Acme"}`.
pub(super) fn name(cell: &str) -> String {
    plain_text(&json_list(cell, &["name"]).map_or(cell.into(), |names| names.join(" > ")), 200)
}

/// A list in JSON as its entries; any other cell as it is.
pub(super) fn readable(cell: &str) -> String {
    json_list(cell, &["name"]).map_or(cell.into(), |names| names.join(", "))
}

pub(super) fn tags(cell: &str) -> Vec<String> {
    let tags = json_list(cell, &["name"]).unwrap_or_else(|| cell.split([',', ';', '|']).map(str::to_owned).collect());
    tags.iter().map(|tag| plain_text(tag, 60)).filter(|tag| !tag.is_empty() && !is_private(tag)).take(30).collect()
}

pub(super) fn first_image(cell: &str) -> Option<String> {
    let links = json_list(cell, &["src", "url"])
        .unwrap_or_else(|| cell.split(", ").flat_map(|link| link.split('|')).map(str::to_owned).collect());
    links.iter().find_map(|link| image_link(link.split(",http").next()?.split(" http").next()?))
}

pub(super) fn image_link(link: &str) -> Option<String> {
    let is_built_in = link
        .strip_prefix("/demo/images/")
        .is_some_and(|name| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte)));
    if is_built_in { Some(link.into()) } else { markup::web_link(link) }
}

/// Whether the name of a free-form attribute or tag suggests the shop's own business.
pub(super) fn is_private(name: &str) -> bool {
    let name = name.to_lowercase();
    let english = "cost costs cogs supplier suppliers vendor margin wholesale internal private note notes download price profit markup";
    name.starts_with('_')
        || name.split(|c: char| !c.is_alphabetic()).any(|word| listed(english, word))
        || "price unitcost supplier wholesale preis lieferant einkauf prix fournisseur precio proveedor prezzo fornitore закуп поставщик 成本 进价 供应商 备注".split(' ').any(|word| name.contains(word))
}

/// "Name: value | Name: value", a JSON object, or a JSON list of names and values.
pub(super) fn attributes(cell: &str) -> Vec<(String, String)> {
    let shown = |value: &Value| match value {
        Value::String(text) => text.clone(),
        Value::Array(values) => values.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", "),
        Value::Object(_) | Value::Null => String::new(),
        other => other.to_string(),
    };
    let pairs: Vec<(String, String)> = match json(cell) {
        Some(Value::Object(object)) => object.iter().map(|(name, value)| (name.clone(), shown(value))).collect(),
        Some(Value::Array(entries)) => {
            entries.iter().map(|entry| (shown(&entry["name"]), shown(&entry["value"]))).collect()
        }
        _ => cell
            .split(['|', ';', '\n'])
            .filter_map(|pair| pair.split_once([':', '：', '=']))
            .map(|(name, value)| (name.into(), value.into()))
            .collect(),
    };
    pairs.into_iter().filter(|(name, _)| !is_private(name)).collect()
}

/// A barcode whose check digit is right.
pub(super) fn gtin(cell: &str) -> Option<String> {
    let digits = cell.replace(['\'', ' ', '-'], "");
    let sum = digits
        .chars()
        .rev()
        .zip([1, 3].into_iter().cycle())
        .map(|(digit, weight)| Some(digit.to_digit(10)? * weight))
        .sum::<Option<u32>>()?;
    (matches!(digits.len(), 8 | 11..=14) && sum > 0 && sum % 10 == 0)
        .then(|| if digits.len() == 11 { format!("0{digits}") } else { digits })
}

/// A link without what only tracks the visitor, so that it can stand for the product.
pub(super) fn link_identity(link: &str) -> Option<String> {
    let mut url = url::Url::parse(link).ok()?;
    if let Some((_, rest)) =
        url.path().split_once("/dp/").filter(|_| url.host_str().is_some_and(|host| host.contains("amazon.")))
    {
        return rest.split('/').next().map(str::to_owned);
    }
    let tracks = |name: &str| name.starts_with("utm_") || listed("ref ref_ spm gclid fbclid qid sr tag srsltid", name);
    let kept: Vec<(String, String)> =
        url.query_pairs().filter(|(name, _)| !tracks(name)).map(|(name, value)| (name.into(), value.into())).collect();
    url.set_query(None);
    if !kept.is_empty() {
        url.query_pairs_mut().extend_pairs(kept);
    }
    // A shop's home page names no product.
    (url.path() != "/" || url.query().is_some() || url.fragment().is_some()).then(|| url.into())
}
