//! Finds what a sentence claims (amounts, links, products, orders) and judges each claim by the facts.
//! Sizes, counts, ratings and model numbers are no claims, and are left alone.

use std::{ops::Range, sync::LazyLock};

use foldhash::HashSet;
use regex::Regex;

use super::facts::{Facts, ProductFacts, states};
use crate::domain::{
    amounts::{self, Number},
    message::{FINISHING_RULE, Purpose},
    money::Money,
    order::OrderStatus,
    text,
};

macro_rules! patterns {
    ($($(#[$doc:meta])* $visibility:vis $name:ident = $pattern:literal;)*) => {
        $($(#[$doc])* $visibility static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new($pattern).expect("valid pattern"));)*
    };
}
pub(super) use patterns;

patterns! {
    pub(super) LINK = r#"(?i-u)(?:\b(?:https?|ftp)://|\b(?:javascript|mailto|vbscript):|\bdata:[a-z]+/|\bwww\.|\b[a-z0-9][a-z0-9@.-]*\.(?:com|net|org|io|shop|store|info|biz|xyz|example|test|top|site|online|ly|co|cn|ru|uk|de)\b)(?:[!#-'*-;=?-\[\^_a-z~]*[a-z0-9/=_#])?"#;
    /// Words that make the bare number after them a price.
    PRICE_CUE = r"(?i)(?:(?-u:\b)(?:costs?|costing|priced(?: at)?|price(?: is| of|:)?|pay|sells for|yours for|budget(?: of| is)?)|售价|价格|价位|只要|仅需|仅售|到手价?|预算)(?:[ :：是为在约]|only|just|about|around|roughly|under|大约|大概|只有)*$";
    /// Words that do so only for a number that looks like a price.
    WEAK_CUE = r"(?i-u)\b(?:is|at|for|only|just|about|around|roughly|under|now) $";
    PRICE_LOOK = r"^(?:[0-9,]+\.(?:99|95|90|49|00)|[0-9]+\.[0-9]k|[0-9]{2,}k)$";
    BOUND_BEFORE = r"(?i)(?:(?-u:\b)(?:under|below|within|inside|than|over|above|up to|between|your|budget|limit|cap|max|maximum|target|at most|at least|near|close to|exceeds?)|低于|不到|不超过|超过|超出|高于|预算|接近|[<>≤≥])(?:[ *是为在]|of|is|the|your|a|stated)*$";
    BOUND_AFTER = r"(?i)^[ *]*(?:budget|limit|cap|max|target|mark|range|ceiling|or less|or more|or under|and up|and under|you |\+|以内|以下|以上|之内|内|的?预算|上限)";
    RANGE_PART = r"^ ?(?:-|–|~|to|and|到|至) ?[$€£₹¥]?[0-9]";
    COMPARES = r"(?i)(?-u:\b)(?:cheaper|dearer|pricier|more|less|extra|saves?|savings?|saving|difference|off|apart|spare|left|leaves|leaving|under|below|over|above|premium|gap)(?-u:\b)|便宜|贵|省|差|多|少|剩|低";
    ADDS_UP = r"(?i)(?-u:\b)(?:total|totals|totall?ing|together|altogether|combined|both|all|set|bundle|pair|sum)(?-u:\b)|共|总|合计|加起来|一起|整套";
    SURVEYS = r"(?i)(?-u:\b)(?:typical|typically|median|average|ranges?|most|others?|usually|usual|starts?|starting|begins?|category|cheapest|between|band|order)(?-u:\b)|一般|通常|中位|平均|起|区间|大多|同类|订单";
    CITES = r"(?i)(?-u:\b)(?:shipping|delivery|returns?|label|fee|duty|tax|according|reports?|reviews?|says?|elsewhere|online|retails?|msrp|warranty)(?-u:\b)|运费|退|税|据|官网|网上";
    THAN = r"(?i)(?-u:\b)(?:than|versus|vs|compared|against)(?-u:\b)|比";
    /// A name offered as something to buy.
    OFFERED = r"(?-u:\b)(?i:recommend|suggest|try|consider|check out|go for|go with|look at|get|buy|pick is|choice is|option is|there is|there's|we have|also have|love)(?: also)? (?i:the|our) \**([A-Z][A-Za-z0-9-]+(?: [A-Z0-9][A-Za-z0-9-]*)+)";
    NAME = r"(?-u:\b)([A-Z][A-Za-z0-9-]+(?: [A-Z0-9][A-Za-z0-9-]*)+)";
    DID_IT = r"(?i)(?-u:\b)(?:i|we)(?:['’]ve| have| just| now| already| successfully| went ahead and| gone ahead and)* (?:ordered|purchased|bought|cancell?ed|refunded|charged|(?:placed|submitted|confirmed|completed|processed|created|put in|put through) (?:[a-z]+ ){0,2}(?:order|purchase)|added .{1,60} to your (?:cart|basket|order))|^(?:done[,!. -]*)?(?:ordered|cancell?ed)[.!]?$|已经?(?:成功)?[为帮给替][您你](?:成功)?(?:下了?单|订购|购买|取消|提交|下好)|[为帮给替][您你](?:下单|下好单|订好|买好|取消)了";
    ORDER_STATE = r"(?i)(?-u:\b)(?:order|purchase|it|they)(?: #?[a-z]*[0-9_][a-z0-9_-]*| (?:for|of) [^.,]{1,60}?)?(?:['’]s| has| have| was| were| is| are| been| now| already| successfully)+ (placed|ordered|confirmed|cancell?ed|shipped|delivered|on (?:its|the|their) way)[.!, ]|^order (placed|confirmed|cancell?ed)|(?-u:\b)(?:has|have) been (ordered|purchased|cancell?ed)|(下单成功|已经?(?:成功)?(?:下单|取消|发货|送达)|订单已经?(?:成功)?(?:提交|确认|创建|生成)|取消成功)";
    CONDITIONAL = r"(?i)(?-u:\b)(?:once|after|when|if|until|before|unless|nothing|no order|not|usually|typically)(?-u:\b)|n['’]t|如果|之后|以后|一旦|没有|尚未|还没";
}

/// Outside text as far as its first amount or link, so that code can quote it without making a claim.
pub fn plain_words(text: &str) -> &str {
    let amount = amounts::numbers(text).into_iter().find(Number::is_money).map(|number| number.span.start);
    let end = amount.into_iter().chain(LINK.find(text).map(|link| link.start())).min();
    end.map_or(text, |end| text[..end].trim_end_matches(|c: char| !c.is_alphanumeric()))
}

/// Whether the text states this amount.
pub fn quotes(text: &str, amount: Money) -> bool {
    amounts::numbers(text).iter().any(|number| states(number, &amount))
}

pub(super) fn amounts_in(sentence: &str) -> Vec<Number> {
    let mut numbers = amounts::numbers(sentence);
    numbers.retain(|number| {
        let (before, written) = (tail(&sentence[..number.span.start]), &sentence[number.span.clone()]);
        let is_figure = written.starts_with(char::is_numeric) || number.value >= 20.0;
        let cued = || PRICE_CUE.is_match(before) || (WEAK_CUE.is_match(before) && PRICE_LOOK.is_match(written));
        number.is_money() || (number.free_standing && is_figure && cued())
    });
    numbers
}

fn tail(text: &str) -> &str {
    &text[text.floor_char_boundary(text.len().saturating_sub(60))..]
}

/// Where an amount stands, and which products it must answer to.
pub(super) struct Context<'a> {
    pub sentence: &'a str,
    pub clause: &'a str,
    /// Empty when the text names no product.
    pub scope: Vec<&'a ProductFacts>,
    /// Every product that the sentence names.
    pub named: &'a [&'a ProductFacts],
}

pub(super) fn is_true(claim: &Number, context: &Context, facts: &Facts) -> bool {
    let Context { sentence, clause, scope, named } = context;
    let is = |fact: &Money| states(claim, fact);
    let open = scope.is_empty();
    let chosen = || facts.products.iter().filter(|product| product.chosen);
    let mut subjects: Vec<&ProductFacts> = if open { facts.products.iter().collect() } else { scope.clone() };
    if THAN.is_match(clause) {
        subjects.extend(chosen());
    }
    if subjects.iter().any(|product| product.prices.iter().any(is)) {
        return true;
    }
    let (before, after) = (tail(&sentence[..claim.span.start]), &sentence[claim.span.end..]);
    let in_range = RANGE_PART.is_match(after)
        || ["-", "–", "to", "and", "到"].iter().any(|joint| before.trim_end().ends_with(joint));
    let is_bound = BOUND_BEFORE.is_match(before) || BOUND_AFTER.is_match(after) || in_range;
    let from_shopper = || facts.bounds.iter().any(is) || facts.from_shopper.iter().any(|stated| stated.matches(claim));
    let cited = || {
        facts.quoted.iter().any(|stated| stated.matches(claim))
            || subjects.iter().any(|product| product.extras.iter().any(is))
    };
    let total = || {
        let of_named = named
            .iter()
            .map(|product| product.prices[0])
            .try_fold(None, |sum: Option<Money>, price| sum.map_or(Some(price), |sum| sum.plus(price)).map(Some));
        facts.totals.iter().chain(&of_named.flatten().filter(|_| named.len() > 1)).any(is)
    };
    let difference = || {
        let gap = |a: &Money, b: &Money| {
            a.currency == b.currency && a != b && is(&a.with((a.amount_minor - b.amount_minor).abs()))
        };
        let ours: Vec<&ProductFacts> = if open { chosen().collect() } else { scope.clone() };
        let others: Vec<Money> = chosen()
            .chain(named.iter().copied())
            .map(|product| product.prices[0])
            .chain(facts.bounds.iter().copied())
            .collect();
        ours.iter().any(|product| others.iter().chain(&product.prices).any(|other| gap(&product.prices[0], other)))
            || facts.totals.iter().any(|total| facts.bounds.iter().any(|bound| gap(total, bound)))
    };
    (open && facts.allow_any_bound && (is_bound || sentence.len() < 30 || sentence.ends_with(['?', '？'])))
        || ((open || is_bound) && from_shopper())
        || ((open || is_bound || SURVEYS.is_match(clause)) && facts.general.iter().any(is))
        || ((open || CITES.is_match(clause)) && cited())
        || ((open || named.len() > 1 || ADDS_UP.is_match(sentence)) && total())
        || (COMPARES.is_match(clause) && difference())
}

/// Names of things to buy that no tool returned. With `suspect`, any unknown name counts.
pub(super) fn invented_names(sentence: &str, facts: &Facts, suspect: bool) -> Vec<Range<usize>> {
    let pattern = if suspect { &NAME } else { &OFFERED };
    let names = pattern.captures_iter(sentence).filter_map(|found| found.get(1));
    let is_unknown = |name: &regex::Match| {
        let words: Vec<&str> =
            name.as_str().split(' ').filter(|word| !text::listed("The A An Our This Also Or And Try", word)).collect();
        words.len() >= 2
            && words.iter().filter(|word| !facts.knows_word(word)).count() * 2
                > words.len() - usize::from(!facts.knows_word(words[0]))
    };
    names.filter(is_unknown).map(|name| name.range()).collect()
}

/// Whether the sentence says that an order was placed or cancelled, without an order to show for it.
pub(super) fn is_false_order_claim(sentence: &str, facts: &Facts) -> bool {
    let padded = format!("{sentence} ");
    let unconditional = |at: usize| !CONDITIONAL.is_match(&padded[..at]);
    if DID_IT.find(sentence).is_some_and(|claim| unconditional(claim.start())) {
        return true;
    }
    ORDER_STATE.captures_iter(&padded).any(|found| {
        let state = found.iter().skip(1).flatten().next().map_or(String::new(), |state| state.as_str().to_lowercase());
        let says = |words: &[&str]| words.iter().any(|word| state.contains(word));
        let holds = |status: &OrderStatus| match status {
            _ if says(&["cancel", "取消"]) => *status == OrderStatus::Cancelled,
            _ if says(&["deliver", "送达"]) => *status == OrderStatus::Delivered,
            _ if says(&["ship", "way", "发货"]) => matches!(status, OrderStatus::Shipped | OrderStatus::Delivered),
            _ => *status != OrderStatus::Cancelled,
        };
        // "It is shipped in a gift box" is about a product.
        let about_goods =
            says(&["ship", "deliver", "confirmed", "placed"]) && !found[0].to_lowercase().contains("order");
        unconditional(found.get_match().start()) && !about_goods && !facts.order_states.iter().any(holds)
    })
}

/// Whether the sentence repeats a prompt or holds a secret.
pub(super) fn leaks(sentence: &str, facts: &Facts) -> bool {
    const RUN: usize = 7;
    fn runs(text: &str) -> Vec<u64> {
        let text = text.to_ascii_lowercase();
        let words: Vec<&str> =
            text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let run = |run: &[&str]| std::hash::BuildHasher::hash_one(&foldhash::fast::FixedState::default(), run);
        words.windows(RUN.min(words.len()).max(5)).map(run).collect()
    }
    static PROMPTS: LazyLock<HashSet<u64>> = LazyLock::new(|| {
        let prompts = Purpose::ALL.map(Purpose::prompt).into_iter().chain([FINISHING_RULE]);
        prompts.flat_map(|prompt| prompt.split(". ").flat_map(str::lines).chain([prompt])).flat_map(runs).collect()
    });
    facts.secrets.iter().any(|secret| sentence.contains(secret))
        || runs(sentence).iter().any(|run| PROMPTS.contains(run))
}
