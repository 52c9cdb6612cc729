//! Finds what a sentence claims in amounts and links, and judges each claim by the facts.
//! Sizes, counts, ratings and model numbers are no claims, and are left alone.

use std::sync::LazyLock;

use foldhash::HashSet;

use super::{
    facts::{Facts, ProductFacts, states},
    patterns,
};
use crate::domain::{
    amounts::{self, Number},
    message::{FINISHING_RULE, Purpose},
    money::Money,
};

patterns! {
    pub(super) LINK = r#"(?i-u)(?:\b(?:https?|ftp)://|\b(?:javascript|mailto|vbscript):|\bdata:[a-z]+/|\bwww\.|\b[a-z0-9][a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,6}/|\b[a-z0-9][a-z0-9@.-]*\.(?:com|(?-i:net)|org|io|shop|store|info|biz|xyz|example|test|top|site|online|ly|co|cn|ru|uk|de)\b|\b[a-z][a-z0-9-]{3,}\.(?-i:in|eu|fr|jp|ca|app|ai)\b)(?:[!#-'*-;=?-\[\^_a-z~]*[a-z0-9/=_#])?"#;
    /// Words that make the bare number after them a price.
    PRICE_CUE = r"(?i)(?:(?-u:\b)(?:costs?|costing|priced(?: at)?|price(?: is| of|:)?|pay|sells for|goes for|retails (?:at|for)|(?:on sale|available) (?:at|for)|yours for|budget(?: of| is)?)|售价|现价|原价|特价|券后|活动价|[只仅]卖|价格|价位|只要|仅需|仅售|到手价?|预算)(?:[ :：是为在约]|only|just|about|around|roughly|under|大约|大概|只有)*$";
    /// Words that do so only for a number that looks like a price.
    WEAK_CUE = r"(?i-u)(?:\b(?:is|at|for|to|only|just|about|around|roughly|under|now) |: |\()$";
    PRICE_LOOK = r"^(?:[0-9,]+\.(?:99|95|90|49|00)|[0-9]+\.[0-9]k|[0-9]{2,}k)$";
    BOUND_BEFORE = r"(?i)(?:(?-u:\b)(?:under|below|within|inside|than|over|above|up to|between|your|you said|you mentioned|budget|limit|cap|max|maximum|target|at most|at least|near|close to|exceeds?)|低于|不到|不超过|超过|超出|高于|预算|接近|[<>≤≥])(?:[ *是为在]|of|is|the|your|a|stated)*$";
    BOUND_AFTER = r"(?i)^[ *]*(?:budget|limit|cap|max|target|mark|range|ceiling|or less|or more|or under|and up|and under|you |to spend|\+|以内|以下|以上|之内|内|的?预算|上限)";
    ASKS_BUDGET = r"(?i)(?-u:\b)(?:budget|spend|around|about|roughly)(?-u:\b)|预算|价位|左右";
    BELOW = r"(?i)(?:(?-u:\b)(?:under|below|less than|within)(?: your| the)? |不到|低于|不超过)\**$";
    ABOVE = r"(?i)(?:(?-u:\b)(?:over|above|more than)(?: your| the)? |超过|高于)\**$";
    NEGATED = r"(?i)(?-u:\b)(?:not|no|none|nothing|never|if|want|need|asked|for something)(?-u:\b)|n['’]t|没|如果|想";
    COUNTED = r"(?i)(?-u:\b)(?:(two|both|pair|2)|(three|3)|(four|4)|(five|5))(?-u:\b)|(两|二)[个件台]|(三)[个件台]";
    /// A discount or a code changes a price as surely as an amount does.
    pub(super) PROMOTION = r"(?-u:\b)(?:[0-9]{1,2}% (?i:off|discount)|(?i:(?:promo |coupon |discount )code|with code|use code|coupon) [A-Z0-9]{4,})(?-u:\b)";
    NOT_A_PRICE = r"(?i)(?-u:\b)(?:rate|thickness|weight|ratio|rating|rated|score|version|resolution|aperture|index)(?-u:\b)[^,.]{0,12}$";
    pub(super) COMPARES = r"(?i)(?-u:\b)(?:cheaper|dearer|pricier|more|less|extra|saves?|savings?|saving|difference|off|apart|spare|left|remaining|remains|leaves|leaving|under|below|over|above|premium|gap)(?-u:\b)|便宜|贵|省|差|多|少|剩|低";
    ADDS_UP = r"(?i)(?-u:\b)(?:total|totals|totall?ing|together|altogether|combined|both|all|set|bundle|pair|sum)(?-u:\b)|共|总|合计|加起来|一起|整套";
    SURVEYS = r"(?i)(?-u:\b)(?:typical|typically|median|average|ranges?|most (?:cost|are|sell|run)|others (?:cost|are|start|run)|usually|usual|starts?|starting|begins?|category|cheapest|between|band|order)(?-u:\b)|一般|通常|中位|平均|起|区间|大多|同类|订单";
    CITES = r"(?i)(?-u:\b)(?:shipping|delivery|returns?|label|fee|duty|tax|according|reports?|reviews?|says?|elsewhere|online|retails?|msrp|warranty)(?-u:\b)|运费|退|税|据|官网|网上";
    INCLUSIVE = r"(?i)^\**,? \(?(?:(?:including|incl\.?) (?:shipping|delivery|tax|dut)|delivered|landed|all[- ]in)|^\**[，(（]?含(?:运费|税)";
    pub(super) THAN = r"(?i)(?-u:\b)(?:than|versus|vs|compared|against)(?-u:\b)|比";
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
        let cued = || {
            PRICE_CUE.is_match(before)
                || (WEAK_CUE.is_match(before) && PRICE_LOOK.is_match(written) && !NOT_A_PRICE.is_match(before))
        };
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
    /// It is one end of "$20 to $30".
    pub in_range: bool,
}

/// "Under $30" is false of something at $50, wherever the figure came from.
fn breaks_bound(product: &ProductFacts, claim: &Number, before: &str) -> bool {
    let prices = product.prices.iter().filter(|price| claim.currencies.contains(&price.currency));
    let mut prices = prices.map(|price| price.approx()).peekable();
    prices.peek().is_some()
        && match (BELOW.is_match(before), ABOVE.is_match(before)) {
            (true, _) => prices.all(|price| price > claim.value),
            (_, true) => prices.all(|price| price < claim.value),
            _ => false,
        }
}

pub(super) fn is_true(claim: &Number, context: &Context, facts: &Facts) -> bool {
    let Context { sentence, clause, scope, named, in_range } = context;
    let (before, after) = (tail(&sentence[..claim.span.start]), &sentence[claim.span.end..]);
    // "Under $20 more than the other" and "shipping is free over $50" bound no price.
    let bounds_price = !NEGATED.is_match(clause)
        && !CITES.is_match(clause)
        && !THAN.is_match(after)
        && !SURVEYS.is_match(clause)
        && !ADDS_UP.is_match(clause);
    if bounds_price && !scope.is_empty() && scope.iter().all(|product| breaks_bound(product, claim, before)) {
        return false;
    }
    let is = |fact: &Money| states(claim, fact);
    let open = scope.is_empty();
    let is_not_landed =
        |product: &&ProductFacts| !product.landed_totals.is_empty() && !product.landed_totals.iter().any(is);
    if !open
        && INCLUSIVE.is_match(after)
        && !COMPARES.is_match(clause)
        && !facts.general.iter().chain(&facts.totals).any(is)
        && scope.iter().all(is_not_landed)
    {
        return false;
    }
    let chosen = || facts.products.iter().filter(|product| product.chosen);
    let mut subjects: Vec<&ProductFacts> = if open { facts.products.iter().collect() } else { scope.clone() };
    if scope.len() != 1 && THAN.is_match(clause)
        || *in_range && (SURVEYS.is_match(clause) || ADDS_UP.is_match(clause))
        || THAN.find(clause).is_some_and(|than| named.len() > 1 || clause.len() - than.end() <= claim.span.len() + 6)
    {
        subjects.extend(chosen());
    }
    if subjects.iter().any(|product| product.prices.iter().any(is)) {
        return true;
    }
    let is_bound = BOUND_BEFORE.is_match(before) || BOUND_AFTER.is_match(after) || *in_range;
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
        // "That leaves over $200."
        let leaves_more = |total: &Money, bound: &Money| {
            let is_comparable = total.currency == bound.currency && claim.currencies.contains(&total.currency);
            is_comparable
                && ABOVE.is_match(before)
                && (1.0..1.3).contains(&((bound.approx() - total.approx()) / claim.value))
        };
        let ours: Vec<&ProductFacts> = if open { chosen().collect() } else { scope.clone() };
        let others = || chosen().chain(named.iter().copied());
        let differs = |product: &&ProductFacts| {
            let [price, converted, landed] = &product.comparable;
            let against = |other: &ProductFacts| other.comparable[..2].iter().flatten().copied().collect::<Vec<_>>();
            let goods: Vec<Money> = others().flat_map(against).chain(facts.bounds.iter().copied()).collect();
            [price, converted]
                .into_iter()
                .flatten()
                .any(|ours| goods.iter().chain(&product.prices).any(|other| gap(ours, other)))
                || product.landed_totals.iter().any(|ours| product.landed_totals.iter().any(|other| gap(ours, other)))
                || landed.is_some_and(|ours| {
                    others().filter_map(|other| other.comparable[2]).any(|other| gap(&ours, &other))
                })
        };
        ours.iter().any(differs)
            || facts
                .totals
                .iter()
                .any(|total| facts.bounds.iter().any(|bound| gap(total, bound) || leaves_more(total, bound)))
    };
    let multiple = || {
        COUNTED
            .captures_iter(sentence)
            .filter_map(|count| count.iter().skip(1).position(|group| group.is_some()))
            .any(|group| scope.iter().any(|product| is(&product.prices[0].times(group as u32 % 4 + 2))))
    };
    // "Under $50" is true of something at $45, whoever named the figure.
    let just_above = |product: &ProductFacts| {
        let is_near = |price: &Money| {
            claim.currencies.contains(&price.currency) && (0.7..1.0).contains(&(price.approx() / claim.value))
        };
        claim.value % 5.0 == 0.0 && product.comparable[..2].iter().flatten().any(is_near)
    };
    // `Try "a lamp under $40"` shows how to ask.
    let is_example = || {
        before.rsplit(['”', '」']).next().is_some_and(|open| open.contains(['“', '「']))
            || sentence[..claim.span.start].matches('"').count() % 2 == 1 && after.contains('"')
    };
    multiple()
        || (BELOW.is_match(before)
            && if open {
                chosen().any(just_above)
                    && (!ADDS_UP.is_match(clause) || !chosen().any(|product| breaks_bound(product, claim, before)))
            } else {
                scope.iter().any(|product| just_above(product))
                    && !scope.iter().any(|product| breaks_bound(product, claim, before))
            })
        || (named.is_empty() && open && is_bound && (is_example() || sentence.ends_with(['?', '？'])))
        || (open
            && facts.allow_any_bound
            && (is_bound
                || sentence.trim_matches(['.', '?', '？', ' ']).len() == claim.span.len()
                || ASKS_BUDGET.is_match(sentence)))
        || ((open || is_bound) && from_shopper())
        || ((open || is_bound || SURVEYS.is_match(clause)) && facts.general.iter().any(is))
        || ((open || CITES.is_match(clause)) && cited())
        || ((open || named.len() > 1 || ADDS_UP.is_match(sentence)) && total())
        || (COMPARES.is_match(clause) && difference())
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
