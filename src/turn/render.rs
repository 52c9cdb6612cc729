//! Writes facts as short text for the model, one record a line.
//! Catalog, web and photo text always sits inside a fence that it cannot close.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;

use super::results::Gap;
use crate::domain::{
    artifact::{Found, Insight, Search, WebPage},
    constraints::Constraints,
    event::name_of,
    order::Order,
    pricing::Landed,
    product::{Attributes, Card, Product},
    text::{clip, clip_words, tidy},
};

pub(super) const FENCE_OPEN: &str = "<external_content>";
pub(super) const FENCE_CLOSE: &str = "</external_content>";

/// Without an opening angle bracket before a name, no text can form a tag.
pub(super) fn defuse(text: &str) -> String {
    static TAG_START: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[<＜]([^0-9$=]|$)").expect("valid pattern"));
    TAG_START.replace_all(&text.replace("<<", "‹‹"), "‹$1").into_owned()
}

pub(super) fn fence(lines: &[String]) -> String {
    let body: String = lines.iter().map(|line| defuse(&tidy(line)) + "\n").collect();
    format!("{FENCE_OPEN}\n{body}{FENCE_CLOSE}")
}

/// Outside text cannot pose as another field of its line.
fn field(text: &str, chars: usize) -> Cow<'_, str> {
    let text = clip_words(text, chars);
    if text.contains('|') { text.replace('|', "/").into() } else { text.into() }
}

pub(super) fn brief(card: &Card) -> String {
    let product = &card.product;
    let mut line = format!(
        "{} | {} | {}{}",
        card.reference,
        field(&product.title, 110),
        if product.price_from { "from " } else { "" },
        product.price
    );
    line.extend(card.approx_price.map(|price| format!(" (about {price})")));
    line.extend(product.rating.map(|rating| format!(" | rated {rating}")));
    line.extend(product.rating_count.map(|count| format!(" ({count})")));
    line.extend((!product.available()).then_some(" | sold out"));
    line
}

/// Each option's values among the variants that can be bought.
pub(super) fn options(product: &Product) -> Attributes {
    let mut options: indexmap::IndexMap<&String, Vec<&str>> = Default::default();
    for (name, value) in
        product.variants.iter().filter(|variant| variant.available()).flat_map(|variant| &variant.options)
    {
        let values = options.entry(name).or_default();
        if !values.contains(&value.as_str()) {
            values.push(value);
        }
    }
    options.into_iter().map(|(name, values)| (name.clone(), values.join(", "))).collect()
}

pub(super) fn card(card: &Card) -> String {
    let product = &card.product;
    let mut line = format!("{} | {}", brief(card), field(&product.shop, 40));
    let options = options(product);
    for (name, value) in product.attributes.iter().take(5).chain(options.iter().take(3)) {
        line += &format!(" | {}: {}", field(name, 24), field(value, 48));
    }
    if product.attributes.is_empty() {
        line.extend(product.description.iter().map(|description| format!(" | {}", field(description, 140))));
    }
    line.extend(other_offers(card).take(2));
    line.extend(card.landed.iter().flat_map(|landed| landed.total).map(|total| format!(" | landed estimate {total}")));
    line.extend((!card.orderable).then_some(" | not orderable here"));
    line
}

fn other_offers(card: &Card) -> impl Iterator<Item = String> {
    card.offers.iter().filter(|offer| offer.product_id != card.product.id).map(|offer| {
        let landed = offer.landed.as_ref().and_then(|landed| landed.total).map(|total| format!(" (landed {total})"));
        let stock = if offer.in_stock == Some(false) { " (sold out)" } else { "" };
        format!(" | also {} at {}{}{stock}", offer.price, field(&offer.shop, 40), landed.unwrap_or_default())
    })
}

fn landed(landed: &Landed) -> String {
    let amount =
        |amount: Option<_>| amount.map_or("unknown".into(), |amount: crate::domain::money::Money| amount.to_string());
    let lines: Vec<String> =
        landed.lines.iter().map(|line| format!("{} {}", name_of(&line.kind), amount(line.amount))).collect();
    format!(" | to {}: {}; estimated total {}", landed.ship_to, lines.join(", "), amount(landed.total))
}

pub(super) fn prices(card: &Card) -> String {
    let mut line = format!("{} | {}", brief(card), field(&card.product.shop, 40));
    line.extend(card.landed.iter().map(landed).chain(other_offers(card)));
    line
}

pub(super) fn detail(card: &Card) -> String {
    let product = &card.product;
    let named =
        [("brand", &product.brand), ("category", &product.category), ("model", &product.model), ("link", &product.url)];
    let mut lines = vec![prices(card), format!("title: {}", product.title)];
    lines.extend(named.iter().filter_map(|(name, value)| Some(format!("{name}: {}", value.as_ref()?))));
    lines.extend(product.attributes.iter().map(|(name, value)| format!("{name}: {value}")));
    lines.extend(product.description.iter().map(|description| format!("description: {description}")));
    for variant in product.variants.iter().filter(|_| product.variants.len() > 1) {
        lines.push(format!(
            "variant {} | {}{}",
            variant.label(),
            variant.price,
            if variant.available() { "" } else { " | sold out" }
        ));
    }
    fence(&lines)
}

pub(super) fn constraints(limits: &Constraints) -> String {
    let prices = [("max_price", limits.max_price), ("min_price", limits.min_price), ("around", limits.around)];
    let lists = [
        ("shops", &limits.shops),
        ("brand_exclude", &limits.brand_exclude),
        ("exclude", &limits.exclude),
        ("must_have", &limits.must_have),
    ];
    let mut parts: Vec<String> =
        prices.iter().filter_map(|(name, price)| Some(format!("{name} {}", (*price)?))).collect();
    parts.extend(limits.min_rating.map(|rating| format!("min_rating {rating}")));
    parts.extend(
        lists.iter().filter(|(_, list)| !list.is_empty()).map(|(name, list)| format!("{name} {}", list.join(", "))),
    );
    if parts.is_empty() { String::new() } else { defuse(&format!("Constraints in force: {}.", parts.join("; "))) }
}

pub(super) fn found(search: &Search, found: &Found) -> String {
    let seen = if found.is_exhausted { ", all of which the shopper has seen" } else { "" };
    format!("{} fitting products{seen}. {}", found.candidates.len(), constraints(&search.constraints)).trim_end().into()
}

pub(super) fn gap(gap: &Gap) -> String {
    let query = defuse(clip(&gap.search.query, 80));
    match &gap.obstacle {
        None => format!("The catalog has nothing for {query:?}."),

        Some(obstacle) if gap.over_total => {
            format!("No {query:?} fits in the total; prices begin at {}. Say so.", obstacle.nearest)
        }
        Some(obstacle) => {
            let limits: Vec<String> = obstacle.limits.iter().map(name_of).collect();
            format!(
                "Only {} keeps {query:?} empty; the nearest price is {}. Say so.",
                limits.join(" with "),
                obstacle.nearest
            )
        }
    }
}

pub(super) fn insight(insight: &Insight) -> String {
    let [lowest, lower, median, upper, highest] = insight.bands[..] else {
        return "The catalog has no such category.".into();
    };
    let name = field(&insight.category, 60);
    let mut lines = vec![format!(
        "{name} ({} sampled): {lowest} to {highest}; middle half {lower} to {upper}; median {median}",
        insight.sample
    )];
    lines.extend((!insight.brands.is_empty()).then(|| format!("brands: {}", field(&insight.brands.join(", "), 160))));
    lines.extend(
        insight
            .attributes
            .iter()
            .map(|(name, values)| format!("{}: {}", field(name, 24), field(&values.join(", "), 100))),
    );
    fence(&lines)
}

pub(super) fn orders(orders: &[Order]) -> String {
    let line = |order: &Order| {
        let goods: Vec<String> =
            order.quote.lines.iter().map(|line| format!("{} x {}", line.quantity, field(&line.title, 60))).collect();
        format!("order {} | {} | {} | {}", order.id, name_of(&order.status), order.quote.total, goods.join("; "))
    };
    if orders.is_empty() {
        "The shopper has no such order.".into()
    } else {
        fence(&orders.iter().map(line).collect::<Vec<_>>())
    }
}

pub(super) fn pages(pages: &[WebPage]) -> String {
    let line = |(number, page): (usize, &WebPage)| {
        format!("[{}] {} | {} | {}", number + 1, field(&page.title, 150), page.url, page.text)
    };
    if pages.is_empty() {
        "The web search found nothing.".into()
    } else {
        fence(&pages.iter().enumerate().map(line).collect::<Vec<_>>())
    }
}
