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
    pub(super) LINK = r#"(?i-u)(?:\b(?:https?|ftp)://|\b(?:javascript|mailto|vbscript):|\bdata:[a-z]+/|\bwww\.|\b[a-z0-9][a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,6}/|\b[a-z0-9][a-z0-9@.-]*\.(?:com|(?-i:net)|org|io|shop|store|info|biz|xyz|example|test|top|site|online|ly|co|cn|ru|uk|de)\b)(?:[!#-'*-;=?-\[\^_a-z~]*[a-z0-9/=_#])?"#;
    /// Words that make the bare number after them a price.
    PRICE_CUE = r"(?i)(?:(?-u:\b)(?:costs?|costing|priced(?: at)?|price(?: is| of|:)?|pay|sells for|goes for|retails (?:at|for)|on sale (?:at|for)|yours for|budget(?: of| is)?)|售价|现价|原价|特价|券后|活动价|[只仅]卖|价格|价位|只要|仅需|仅售|到手价?|预算)(?:[ :：是为在约]|only|just|about|around|roughly|under|大约|大概|只有)*$";
    /// Words that do so only for a number that looks like a price.
    WEAK_CUE = r"(?i-u)(?:\b(?:is|at|for|to|only|just|about|around|roughly|under|now) |: |\()$";
    PRICE_LOOK = r"^(?:[0-9,]+\.(?:99|95|90|49|00)|[0-9]+\.[0-9]k|[0-9]{2,}k)$";
    BOUND_BEFORE = r"(?i)(?:(?-u:\b)(?:under|below|within|inside|than|over|above|up to|between|your|you said|you mentioned|budget|limit|cap|max|maximum|target|at most|at least|near|close to|exceeds?)|低于|不到|不超过|超过|超出|高于|预算|接近|[<>≤≥])(?:[ *是为在]|of|is|the|your|a|stated)*$";
    BOUND_AFTER = r"(?i)^[ *]*(?:budget|limit|cap|max|target|mark|range|ceiling|or less|or more|or under|and up|and under|you |\+|以内|以下|以上|之内|内|的?预算|上限)";
    ASKS_BUDGET = r"(?i)(?-u:\b)(?:budget|spend|around|about|roughly)(?-u:\b)|预算|价位|左右";
    BELOW = r"(?i)(?:(?-u:\b)(?:under|below|less than) |不到)$";
    COUNTED = r"(?i)(?-u:\b)(?:(two|both|pair|2)|(three|3)|(four|4)|(five|5))(?-u:\b)|(两|二)[个件台]|(三)[个件台]";
    /// A discount or a code changes a price as surely as an amount does.
    pub(super) PROMOTION = r"(?-u:\b)(?:[0-9]{1,2}% (?i:off|discount)|(?i:(?:promo |coupon |discount )code|with code|use code|coupon) [A-Z0-9]{4,})(?-u:\b)";
    NOT_A_PRICE = r"(?i)(?-u:\b)(?:rate|thickness|weight|ratio|rating|rated|score|version|resolution|aperture|index)(?-u:\b)[^,.]{0,12}$";
    /// What follows the name of a feature, not of something to buy.
    FEATURE = r"(?i)^\**(?: [a-z]+)? (?:switch(?:es)?|layout|keys?|mode|feature|rating|standard|app|port|technology|material|fabric|first|before|section|tab|button)(?-u:\b)";
    NO_ORDER_CLAIM = r"(?i)(?-u:\b)ordered (?:these|them|the [a-z]+) (?:by|from (?:cheap|low|high|best))|(?-u:\b)(?:purchased|ordered) by(?-u:\b)|(?-u:\b)only (?:after|once|when|if)(?-u:\b)|取消了?[^，。订]{0,6}(?:限制|筛选|条件|预算)";
    PAST = r"(?i) (?:has|have|was|were) |^your ";
    RANGE_PART = r"^ ?(?:-|–|~|to|and|到|至) ?[$€£₹¥]?[0-9]";
    COMPARES = r"(?i)(?-u:\b)(?:cheaper|dearer|pricier|more|less|extra|saves?|savings?|saving|difference|off|apart|spare|left|leaves|leaving|under|below|over|above|premium|gap)(?-u:\b)|便宜|贵|省|差|多|少|剩|低";
    ADDS_UP = r"(?i)(?-u:\b)(?:total|totals|totall?ing|together|altogether|combined|both|all|set|bundle|pair|sum)(?-u:\b)|共|总|合计|加起来|一起|整套";
    SURVEYS = r"(?i)(?-u:\b)(?:typical|typically|median|average|ranges?|most (?:cost|are|sell|run)|others (?:cost|are|start|run)|usually|usual|starts?|starting|begins?|category|cheapest|between|band|order)(?-u:\b)|一般|通常|中位|平均|起|区间|大多|同类|订单";
    CITES = r"(?i)(?-u:\b)(?:shipping|delivery|returns?|label|fee|duty|tax|according|reports?|reviews?|says?|elsewhere|online|retails?|msrp|warranty)(?-u:\b)|运费|退|税|据|官网|网上";
    THAN = r"(?i)(?-u:\b)(?:than|versus|vs|compared|against)(?-u:\b)|比";
    /// A name offered as something to buy.
    OFFERED = r"(?-u:\b)(?:(?i:try|consider|check out|go for|go with|buy|there is|there's|we have|also have|love)(?: also)? (?i:the|our)|(?i:recommend|suggest|(?:pick|choice|option|alternative) is)(?: (?i:the|our))?) \**([A-Z][A-Za-z0-9-]+(?: [A-Z0-9][A-Za-z0-9-]*)+)|(?-u:\b)([A-Z][A-Za-z0-9-]+(?: [A-Z0-9][A-Za-z0-9-]*)+)\** is (?:another|also an?|an?) (?:[a-z]+ )?(?:choice|option|pick|alternative)|(?:推荐|试试|考虑)\p{Han}{0,6} ?([A-Za-z]+-?[0-9]+)";
    NAME = r"(?-u:\b)([A-Z][A-Za-z0-9-]+(?: [A-Z0-9][A-Za-z0-9-]*)+)";
    DID_IT = r"(?i)(?-u:\b)(?:i|we)(?:['’]ve| have| just| now| already| successfully| went ahead and| gone ahead and)* (?:ordered|purchased|bought|cancell?ed|refunded|charged|(?:placed|submitted|confirmed|completed|processed|created|put in|put through) (?:[a-z]+ ){0,2}(?:order|purchase)|placed it|added .{1,60} to your (?:cart|basket|order))|^(?:done[,!. -]*)?(?:ordered|cancell?ed)[.!]?$|已经?(?:成功)?[为帮给替][您你](?:成功)?(?:下了?单|订购|购买|取消|提交|下好)|[为帮给替][您你](?:下单|下好单|订好|买好|取消)了";
    ORDER_STATE = r"(?i)(?-u:\b)(?:order|purchase|it|they)(?: #?[a-z]*[0-9_][a-z0-9_-]*| (?:for|of) [^.,]{1,60}?)?(?:['’]s| has| have| was| were| is| are| been| now| already| successfully)+ (placed|ordered|confirmed|cancell?ed|shipped|delivered|on (?:its|the|their) way)[.!, ]|^order (placed|confirmed|cancell?ed)|(?-u:\b)(?:has|have) been (ordered|purchased|cancell?ed)|(下单成功|已经?(?:成功)?(?:下单|取消|发货|送达)|订单已经?(?:成功)?(?:提交|确认|创建|生成)|取消成功|下单完成|订单已经?(?:安排|完成|下好))|(?-u:\b)your [^.,]{1,40}?(?: has| have|['’]s| is| are)(?: been| now| already)* (shipped|dispatched|on (?:its|the|their) way)(?-u:\b)|(?-u:\b)order(?: #?[a-z]*[0-9_][a-z0-9_-]*)? (?:is |was |has )?(went through|gone through|complete|confirmed|placed)(?-u:\b)|(?-u:\b)successfully (ordered|purchased|cancell?ed)|(?-u:\b)your (refund) (?:has been|was) (?:issued|processed)";
    CONDITIONAL = r"(?i)(?-u:\b)(?:once|after|when|if|until|before|unless)(?-u:\b)[^,;]*(?:, )?(?:your |the |then )*$|(?:如果|之后|以后|一旦)[^，；]*，?[^，；]{0,4}$|(?:(?-u:\b)(?:nothing|no order|not|usually|typically)(?-u:\b)|n['’]t|没有|尚未|还没)[^,;，；]*$";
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
}

pub(super) fn is_true(claim: &Number, context: &Context, facts: &Facts) -> bool {
    let Context { sentence, clause, scope, named } = context;
    let is = |fact: &Money| states(claim, fact);
    let open = scope.is_empty();
    let chosen = || facts.products.iter().filter(|product| product.chosen);
    let mut subjects: Vec<&ProductFacts> = if open { facts.products.iter().collect() } else { scope.clone() };
    if scope.len() != 1 && THAN.is_match(clause)
        || THAN.find(clause).is_some_and(|than| named.len() > 1 || clause.len() - than.end() <= claim.span.len() + 6)
    {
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
    let multiple = || {
        COUNTED
            .captures_iter(sentence)
            .filter_map(|count| count.iter().skip(1).position(|group| group.is_some()))
            .any(|group| scope.iter().any(|product| is(&product.prices[0].times(group as u32 % 4 + 2))))
    };
    // "Under $50" is true of something at $45, whoever named the figure.
    let just_above = |product: &&ProductFacts| {
        claim.currencies.contains(&product.prices[0].currency)
            && (0.85..1.0).contains(&(product.prices[0].approx() / claim.value))
            && claim.value % 10.0 == 0.0
    };
    multiple()
        || (!open && BELOW.is_match(before) && scope.iter().all(just_above))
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

/// Names of things to buy that no tool returned. With `suspect`, any unknown name counts.
pub(super) fn invented_names(sentence: &str, facts: &Facts, suspect: bool) -> Vec<Range<usize>> {
    let pattern = if suspect { &NAME } else { &OFFERED };
    let names = pattern.captures_iter(sentence).filter_map(|found| found.iter().skip(1).flatten().next());
    let is_unknown = |name: &regex::Match| {
        let words: Vec<&str> =
            name.as_str().split(' ').filter(|word| !text::listed("The A An Our This Also Or And Try", word)).collect();
        let unknown = words.iter().filter(|word| !facts.knows_word(word)).count();
        let is_name = words.len() >= 2 || words.iter().any(|word| word.contains(|c: char| c.is_ascii_digit()));
        is_name
            && !FEATURE.is_match(&sentence[name.end()..])
            && (unknown * 2 > words.len() || (!suspect && !facts.knows_word(words[0])))
    };
    names.filter(is_unknown).map(|name| name.range()).collect()
}

/// Whether the sentence says that an order was placed or cancelled, without an order to show for it.
pub(super) fn is_false_order_claim(sentence: &str, facts: &Facts) -> bool {
    let padded = format!("{sentence} ");
    if NO_ORDER_CLAIM.is_match(sentence) {
        return false;
    }
    // "If you need more, your order has been placed" still says that it has.
    let excused = |claim: regex::Match| {
        CONDITIONAL.find(&padded[..claim.start()]).is_some_and(|cue| {
            !(cue.as_str().contains([',', '，']) && (PAST.is_match(claim.as_str()) || DID_IT.is_match(claim.as_str())))
        })
    };
    if DID_IT.find(sentence).is_some_and(|claim| !excused(claim)) {
        return true;
    }
    ORDER_STATE.captures_iter(&padded).any(|found| {
        let state = found.iter().skip(1).flatten().next().map_or(String::new(), |state| state.as_str().to_lowercase());
        let says = |words: &[&str]| words.iter().any(|word| state.contains(word));
        let holds = |status: &OrderStatus| match status {
            _ if says(&["cancel", "取消", "refund"]) => *status == OrderStatus::Cancelled,
            _ if says(&["deliver", "送达"]) => *status == OrderStatus::Delivered,
            _ if says(&["ship", "way", "dispatch", "发货"]) => {
                matches!(status, OrderStatus::Shipped | OrderStatus::Delivered)
            }
            _ => *status != OrderStatus::Cancelled,
        };
        // "It is shipped in a gift box" is about a product.
        let about_goods = says(&["ship", "deliver", "confirmed", "placed"])
            && !found[0].to_lowercase().contains("order")
            && !PAST.is_match(&found[0]);
        let named = facts.named_in(sentence);
        let is_meant =
            |titles: &Vec<String>| named.is_empty() || named.iter().any(|product| titles.contains(&product.title));
        !excused(found.get_match())
            && !about_goods
            && !facts.orders.iter().any(|(status, titles)| holds(status) && is_meant(titles))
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
