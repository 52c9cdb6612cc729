//! Every sentence that code says to a shopper, in English and Chinese.
//! Each is built from the turn's facts alone.

use super::{Turn, grounding::plain_words, results::Gap, rules::Action};
use crate::domain::{
    artifact::Insight,
    constraints::{Constraints, Limit},
    event::StopReason,
    money::Rates,
    order::{Confirmation, ConfirmationKind, Line, Need, Order},
    product::Card,
    text::{Language, listed},
};

impl Turn {
    /// Adds what the shopper must be told to the model's text, or writes the answer if there is none.
    pub(super) fn complete(&self, text: String, items: &[Card], reason: StopReason) -> String {
        let (language, findings) = (self.language, &self.findings);
        let by_code = text.is_empty();
        let mut parts = vec![text.clone()];
        if !findings.confirmations.is_empty() {
            parts.extend(findings.confirmations.iter().map(|confirmation| proposal(language, confirmation)));
            return join(language, parts);
        }
        if by_code {
            parts.push(
                match findings.question {
                    Some(_) if reason == StopReason::Deadline => {
                        language.pick("I did not hear back, so I stopped here.", "没有收到回复，我先停在这里。")
                    }
                    _ => why_stopped(language, reason),
                }
                .into(),
            );
            parts.push(self.present(items));
        }
        if findings.search_down {
            parts.push(
                language
                    .pick(
                        "The catalog could not be reached just now, so please try again shortly.",
                        "暂时无法访问商品目录，请稍后再试。",
                    )
                    .into(),
            );
        }
        for gap in &findings.gaps {
            let told = gap.obstacle.as_ref().map(|obstacle| super::grounding::quotes(&text, obstacle.nearest));
            let is_unspoken_slot = told.is_none()
                && !self.plan.bundle.is_empty()
                && super::picker::head(&gap.search.query)
                    .is_some_and(|head| !crate::domain::text::terms(&text).contains(&head));
            if by_code || told == Some(false) || is_unspoken_slot {
                parts.push(missing(language, gap));
            }
        }
        // "A gift for my dad" names nothing to find, so the catalog's range helps more than "nothing".
        let is_vague = |gap: &Gap| {
            gap.obstacle.is_none()
                && super::picker::head(&gap.search.query).is_some_and(|head| listed("gift present 礼物", &head))
        };
        if (by_code && items.is_empty() && findings.gaps.iter().all(is_vague) && !findings.search_down)
            || findings.order_claim_removed
        {
            parts.push(self.without_products(reason));
        }
        join(language, parts)
    }

    fn present(&self, items: &[Card]) -> String {
        let language = self.language;
        let Some(first) = items.first() else { return String::new() };
        if let Some(total) = self.total_of(items).filter(|_| !self.plan.bundle.is_empty() && items.len() > 1) {
            let part = |card| match self.units_of(card) {
                1 => priced(language, card),
                units => format!("{units} × {}", priced(language, card)),
            };
            let names = items.iter().map(part).collect::<Vec<_>>().join(language.pick("; ", "；"));
            return language.pick(
                format!("Here is a set: {names}. Together they come to {total}."),
                format!("这一套：{names}。合计 {total}。"),
            );
        }
        let mut parts = vec![match self.findings.searched {
            true if self.findings.searches.iter().all(|searched| searched.found.is_exhausted) => {
                language.pick("These are all the matches that I have.", "符合条件的只有这些了。").into()
            }
            true => best_of(language, items),
            false => self.answer_about(items).unwrap_or_else(|| priced(language, first) + language.pick(".", "。")),
        }];
        if self.plan.wish.action == Action::Price {
            if first.offers.first().is_some_and(|best| best.product_id == first.product.id) {
                let shop = plain_words(&first.product.shop);
                parts.push(
                    language
                        .pick(format!("No shop beats this offer from {shop}."), format!("{shop} 的这个报价最划算。")),
                );
            } else if let Some(offer) = first.offers.first() {
                let (shop, price) = (plain_words(&offer.shop), offer.price);
                parts.push(
                    language.pick(
                        format!("The best offer is {price} at {shop}."),
                        format!("最划算的是 {shop} 的 {price}。"),
                    ),
                );
            }
            parts.extend(first.landed.as_ref().map(|landed| {
                match (landed.total, &landed.ship_to) {
                    (Some(total), to) => language.pick(
                        format!("Delivered to {to}, it comes to an estimated {total}."),
                        format!("寄往 {to} 的到手价估计为 {total}。"),
                    ),
                    (None, to) => language
                        .pick(format!("The cost of delivery to {to} is unknown."), format!("寄往 {to} 的费用未知。")),
                }
            }));
        }
        join(language, parts)
    }

    fn without_products(&self, reason: StopReason) -> String {
        let (language, findings) = (self.language, &self.findings);
        let say = |english: &str, chinese: &str| language.pick(english, chinese).to_owned();
        if let Some(refusal) = findings.last_refusal.as_ref().filter(|_| self.stopping.is_some()) {
            return language
                .pick(plain_words(refusal).into(), "这个操作无法在这里完成，请在商品或订单页面查看。".into());
        }
        let about_orders = findings.order_claim_removed || self.plan.wish.action != Action::Greet;
        let awaits_card = self.thread.has_proposed
            && (findings.order_claim_removed || matches!(self.plan.wish.action, Action::Approve | Action::Cancel));
        if let Some(orders) =
            findings.orders.as_ref().filter(|orders| about_orders && !(awaits_card && orders.is_empty()))
        {
            let lines = orders.iter().take(5).map(|order| status(language, order));
            return if orders.is_empty() {
                say("You have no orders.", "您还没有订单。")
            } else {
                join(language, lines.collect())
            };
        }
        if awaits_card || findings.order_claim_removed || self.plan.wish.action == Action::Approve {
            return say(
                "Nothing is ordered or cancelled in this chat until you approve its confirmation card.",
                "只有您在确认卡片上点击确认，订单才会生效或取消。",
            );
        }
        if let Some(insight) = findings.insight.as_ref().filter(|insight| insight.bands.len() == 5) {
            return overview(language, insight);
        }
        if let Some(notes) =
            findings.quoted.first().filter(|_| self.plan.wish.action == Action::Policy && findings.sources.is_empty())
        {
            return notes.split_once('\n').map_or(notes.as_str(), |(_, body)| body).trim().to_owned();
        }
        match self.plan.wish.action {
            _ if reason == StopReason::Cancelled => String::new(),
            _ if !self.plan.remembered.is_empty() => say("Noted: I will keep that in mind.", "好的，我记住了。"),
            _ if self.start.images > 0 => say(
                "I could not make out the photo. Tell me in words what you need.",
                "我没能识别这张图片，请用文字告诉我您想找什么。",
            ),
            Action::Thanks => say("You are welcome. Ask any time.", "不客气，有需要随时找我。"),
            Action::Policy => say(
                "I do not have the shop's policy on that, so please ask the shop.",
                "我这里没有相关的店铺政策，请咨询店铺。",
            ),
            Action::Order | Action::Compare | Action::Price | Action::Detail => say(
                "Tell me which product you mean, or what to look for first.",
                "请告诉我是哪件商品，或者先说说您想找什么。",
            ),
            _ => {
                let fits = |name: &&String| Language::of(name) == language;
                let examples: Vec<&str> =
                    self.start.outline.categories.iter().filter(fits).take(3).map(|name| plain_words(name)).collect();
                let ask = say(
                    "Tell me what you are looking for, with a budget if you have one.",
                    "告诉我您想找什么，有预算也可以一起说。",
                );
                let range = language.pick(
                    format!("The catalog has {} and more.", examples.join(", ")),
                    format!("这里有{}等商品。", examples.join("、")),
                );
                join(language, vec![ask, if examples.is_empty() { String::new() } else { range }])
            }
        }
    }
}

fn join(language: Language, parts: Vec<String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(language.pick(" ", ""))
}

fn priced(language: Language, card: &Card) -> String {
    let (name, price) = (plain_words(card.product.short_title()), card.product.price);
    match (card.product.price_from, card.product.available()) {
        (_, false) => language.pick(format!("{name} at {price}, now sold out"), format!("{name}，{price}，暂时缺货")),
        (true, _) => language.pick(format!("{name}, from {price}"), format!("{name}，{price} 起")),
        _ => language.pick(format!("{name} at {price}"), format!("{name}，{price}")),
    }
}

fn best_of(language: Language, items: &[Card]) -> String {
    let Some(first) = items.first().map(|card| priced(language, card)) else { return String::new() };
    match items.len() {
        1 => language.pick(format!("I found one match: {first}."), format!("找到一件：{first}。")),
        count => language.pick(
            format!("Here are {count} matches. The best is {first}."),
            format!("为您找到 {count} 件，首选 {first}。"),
        ),
    }
}

fn why_stopped(language: Language, reason: StopReason) -> &'static str {
    match reason {
        StopReason::Finished => "",
        StopReason::Cancelled => language.pick("Stopped, as you asked.", "已按您的要求停止。"),
        StopReason::Deadline => language.pick("I ran out of time before I could finish.", "时间到了，我没能全部完成。"),
        StopReason::Stalled => language.pick("This was taking too long, so I stopped.", "等待太久，我先停下了。"),
        StopReason::Looping => {
            language.pick("I was repeating myself, so I stopped.", "我在重复同样的步骤，所以先停下了。")
        }
        StopReason::MaxIterations => {
            language.pick("I could not finish within my limit of steps.", "步骤已达上限，我没能全部完成。")
        }
        StopReason::Budget => language.pick(
            "The assistant has reached its usage limit, so this is a simpler answer.",
            "助手的用量已达上限，这是简化的回答。",
        ),
        StopReason::ModelError => language.pick(
            "The assistant is unavailable just now, so this is a simpler answer.",
            "助手暂时不可用，这是简化的回答。",
        ),
    }
}

pub(super) fn abandoned(language: Language, reason: StopReason, items: &[Card]) -> String {
    let why = match reason {
        StopReason::Cancelled => why_stopped(language, reason),
        _ => language
            .pick("I was interrupted and could not finish. Please ask again.", "处理被中断，没能完成，请再问一次。"),
    };
    join(language, vec![why.into(), best_of(language, items)])
}

fn limit_words(language: Language, limit: Limit, limits: &Constraints) -> String {
    let list = |phrases: &[String]| {
        phrases.iter().map(|phrase| plain_words(phrase)).collect::<Vec<_>>().join(language.pick(", ", "、"))
    };
    let (english, chinese, value) = match limit {
        Limit::MaxPrice => ("within your budget", "在您的预算内", String::new()),
        Limit::MinPrice => ("in your price range", "在您的价位", String::new()),
        Limit::MinRating => ("rated at least ", "评分不低于", limits.min_rating.unwrap_or_default().to_string()),
        Limit::Shops => ("from ", "来自", list(&limits.shops)),
        Limit::BrandExclude => ("not by ", "品牌不是", list(&limits.brand_exclude)),
        Limit::Exclude => ("without ", "不含", list(&limits.exclude)),
        Limit::MustHave => ("with ", "带有", list(&limits.must_have)),
        Limit::InStock => ("in stock", "有现货", String::new()),
    };
    format!("{}{value}", language.pick(english, chinese))
}

fn missing(language: Language, gap: &Gap) -> String {
    let query = plain_words(gap.search.query.split([',', '，']).next().unwrap_or_default());
    let query = query.trim_start_matches("for ");
    let Some(obstacle) = &gap.obstacle else {
        return language
            .pick(format!("I found nothing for “{query}” in the catalog."), format!("目录里没有找到“{query}”。"));
    };
    let nearest = obstacle.nearest;
    if gap.over_total {
        return language.pick(
            format!("No “{query}” fits in the total as well; prices begin at {nearest}."),
            format!("总预算内放不下“{query}”，它的价格从 {nearest} 起。"),
        );
    }
    let limits: Vec<String> =
        obstacle.limits.iter().map(|limit| limit_words(language, *limit, &gap.search.constraints)).collect();
    let limits = limits.join(language.pick(" and ", "且"));
    let prices = match obstacle.limits[..] {
        [Limit::MinPrice] => language.pick(format!("The dearest is {nearest}."), format!("最贵的是 {nearest}。")),
        [Limit::MaxPrice] => language.pick(format!("Prices begin at {nearest}."), format!("价格从 {nearest} 起。")),
        _ => language
            .pick(format!("Otherwise, prices begin at {nearest}."), format!("放宽条件的话，价格从 {nearest} 起。")),
    };
    let subject = if query.is_empty() {
        String::new()
    } else {
        language.pick(format!(" for “{query}”"), format!("的“{query}”"))
    };
    language
        .pick(format!("I found nothing{subject} {limits}. {prices}"), format!("没有找到{limits}{subject}。{prices}"))
}

fn overview(language: Language, insight: &Insight) -> String {
    let (name, bands) = (plain_words(&insight.category), &insight.bands);
    let (low, middle, high) = (bands[0], bands[2], bands[4]);
    language.pick(
        format!("Prices for {name} run from {low} to {high}, and a typical one is {middle}."),
        format!("{name}的价格从 {low} 到 {high}，一般在 {middle} 左右。"),
    )
}

pub(super) fn verdict(language: Language, cards: &[Card], rates: &Rates) -> String {
    let cheapest = cards.iter().min_by(|a, b| rates.rank(a.product.price).total_cmp(&rates.rank(b.product.price)));
    let cheapest = cheapest.map(|card| priced(language, card)).unwrap_or_default();
    let rated = cards.iter().filter(|card| card.product.rating.is_some());
    let best = rated.max_by(|a, b| a.product.trusted_rating().total_cmp(&b.product.trusted_rating()));
    let best = best.map(|card| plain_words(card.product.short_title()));
    let mut parts = vec![language.pick(format!("The cheapest is {cheapest}."), format!("最便宜的是 {cheapest}。"))];
    parts
        .extend(best.map(|name| language.pick(format!("The best rated is {name}."), format!("口碑最好的是 {name}。"))));
    join(language, parts)
}

fn goods(language: Language, lines: &[Line]) -> String {
    let line =
        |line: &Line| format!("{} × {}", line.quantity, plain_words(crate::domain::text::clip_words(&line.title, 60)));
    lines.iter().map(line).collect::<Vec<_>>().join(language.pick(", ", "、"))
}

fn proposal(language: Language, confirmation: &Confirmation) -> String {
    let (goods, total) = (goods(language, &confirmation.quote.lines), confirmation.quote.total);
    if confirmation.kind == ConfirmationKind::Cancel {
        return language.pick(
            format!("To cancel your order of {goods}, approve the card. Until then the order stands."),
            format!("如需取消 {goods} 的订单，请在卡片上确认；确认前订单保持不变。"),
        );
    }
    let steps = match confirmation.needs.contains(&Need::Variant) {
        true => language.pick("Choose your options, add an address", "请选择规格、填写地址"),
        false => language.pick("Add an address", "请填写地址"),
    };
    language.pick(
        format!(
            "Please review the card for {goods}, {total} so far. {steps} and approve it; nothing happens until you do."
        ),
        format!("请核对卡片：{goods}，目前合计 {total}。{steps}并确认，确认前不会生效。"),
    )
}

fn status(language: Language, order: &Order) -> String {
    let (id, goods, total, (english, chinese)) =
        (&order.id, goods(language, &order.quote.lines), order.quote.total, order.status.words());
    language.pick(
        format!("Order {id} ({goods}, {total}) is {english}."),
        format!("订单 {id}（{goods}，{total}）{chinese}。"),
    )
}
