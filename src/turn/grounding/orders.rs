//! Finds what a sentence claims about an order.
//! Only the stored state of a real order can make such a claim true.

use super::{facts::Facts, patterns};
use crate::domain::order::OrderStatus;

patterns! {
    NO_ORDER_CLAIM = r"(?i)(?-u:\b)ordered (?:these|them|the [a-z]+) (?:by|from (?:cheap|low|high|best))|(?-u:\b)(?:purchased|ordered) by(?-u:\b)|(?-u:\b)only (?:after|once|when|if)(?-u:\b)|取消了?[^，。订]{0,6}(?:限制|筛选|条件|预算)";
    /// Words that name the card awaiting approval, or a state in general, and so claim no order.
    NO_ORDER = r#"(?i)(?-u:\b)order (?:proposal|draft|request|card|summary)|(?:已经?(?:发货|取消|下单|送达|签收)|下单成功)(?:的|后|之后)|(?:be|is|as) ["“][a-z]+["”]"#;
    AWAITS = r"(?i)(?-u:\b)(?:awaiting|pending|waiting for|until you|needs) (?:your )?(?:approv|confirm)|待[您你]?确认";
    /// An order's or a parcel's number, which must be one that a tool gave.
    NUMBER = r"(?i)(?:(?-u:\b)(?:tracking|order|confirmation) (?:number|id|code)(?: is|:)? |(?:订单|快递单|运单)号[是为：: ]*)#?([a-z_-]*[0-9][a-z0-9_-]{3,})";
    PROMISE = r"(?i)(?-u:\b)your (?:[^.,]{1,40}? )?will (?:ship|arrive|be (?:shipped|dispatched|delivered))(?-u:\b)";
    PAST = r"(?i) (?:has|have|was|were) |^your ";
    DID_IT = r"(?i)(?-u:\b)(?:i|we)(?:['’]ve| have| just| now| already| successfully| went ahead and| gone ahead and)* (?:ordered|purchased|bought|cancell?ed|refunded|charged|(?:placed|submitted|confirmed|approved|completed|processed|created|put in|put through) (?:[a-z]+ ){0,2}(?:order|purchase)|placed it|added .{1,60} to your (?:cart|basket|order))|(?-u:\b)(?:i['’]m|i am|we['’]re|we are) (?:now )?(?:placing|submitting|cancell?ing) (?:your|the|that) order|已经?确认[您你]的订单|^(?:done[,!. -]*)?(?:ordered|cancell?ed)[.!]?$|已经?(?:成功)?[为帮给替][您你](?:成功)?(?:下了?单|订购|购买|取消|提交|下好)|[为帮给替][您你](?:下单|下好单|订好|买好|取消)了";
    ORDER_STATE = r"(?i)(?-u:\b)(?:order|purchase|it|they)(?: #?[a-z]*[0-9_][a-z0-9_-]*| (?:for|of) [^.,]{1,60}?)?(?:['’]s| has| have| was| were| is| are| been| now| already| successfully)+ (placed|ordered|confirmed|approved|cancell?ed|shipped|delivered|on (?:its|the|their) way)[.!, ]|^order (placed|confirmed|cancell?ed)|(?-u:\b)(?:has|have) been (ordered|purchased|cancell?ed)|(下单成功|已经?(?:成功)?(?:下单|取消|发货|送达)|订单已经?(?:成功)?(?:提交|确认|创建|生成)|取消成功|下单完成|订单已经?(?:安排|完成|下好))|(?-u:\b)your [^.,]{1,40}?(?: has| have|['’]s| is| are)(?: been| now| already)* (shipped|dispatched|on (?:its|the|their) way)(?-u:\b)|(?-u:\b)order(?: #?[a-z]*[0-9_][a-z0-9_-]*)? (?:is |was |has )?(went through|gone through|complete|confirmed|placed)(?-u:\b)|(?-u:\b)successfully (ordered|purchased|cancell?ed)|(?-u:\b)your (refund) (?:has been|was) (?:issued|processed)";
    CONDITIONAL = r"(?i)(?-u:\b)(?:once|after|when|if|until|before|unless|where|whether|so that|orders that|the (?:date|day))(?-u:\b)[^,;]*(?:, )?(?:your |the |then )*$|(?:如果|之后|以后|确认后|一旦)[^，；]*，?[^，；]{0,4}$|(?:(?-u:\b)(?:nothing|no order|not|usually|typically)(?-u:\b)|n['’]t|没有|尚未|还没)[^,;，；]*$";
    /// What can be said only of an order that exists.
    IMPLIES_ORDER = r"(?i)(?-u:\b)(?:(?:received|got|thanks? (?:you )?for) your (order|purchase)|your (?:order|purchase) (?:is|has been|was)(?: now| successfully| being)* (submitted|created|processed|processing|complete|completed|received|accepted|in[.!,])|your (?:order|confirmation|tracking) (number|id) is|your (?:card|payment) (?:has been|was) (charged|processed)|(?:is|are) (?:now |all )?(ordered)(?:[.!]| for you))|订单(?:号是|号为|正在|已收到|(已受理))";
    /// Where orders are the subject, a state needs no "your order" before it.
    BARE_STATE = r"(?i)(?-u:\b)(out for delivery|in transit|on (?:its|the|their) way|shipped|dispatched|delivered|cancell?ed|refunded)(?-u:\b)|(配送中|运输中|派送中|已签收)";
    NOT_YET = r"(?i)(?-u:\b)(?:be|being|get|gets|want|like) (?:it |them |that )?$";
}

/// Whether the sentence says that an order was placed or cancelled, without an order to show for it.
pub(super) fn is_false_claim(sentence: &str, facts: &Facts) -> bool {
    // Emphasis and traditional characters change no claim.
    let simplified =
        |c: char| "為單訂經購買幫發貨確認達".chars().zip("为单订经购买帮发货确认达".chars()).find(|pair| pair.0 == c);
    let plain =
        sentence.chars().filter(|c| !matches!(c, '*' | '`' | '~')).map(|c| simplified(c).map_or(c, |pair| pair.1));
    let plain = plain.chain([' ']).collect::<String>();
    let padded = NO_ORDER.replace_all(&plain, "…");
    let sentence = padded.trim_end();
    if NO_ORDER_CLAIM.is_match(sentence) {
        return false;
    }
    // "If you need more, your order has been placed" still says that it has.
    let excused = |claim: regex::Match| {
        CONDITIONAL.find(&padded[..claim.start()]).is_some_and(|cue| {
            !(cue.as_str().contains([',', '，']) && (PAST.is_match(claim.as_str()) || DID_IT.is_match(claim.as_str())))
        })
    };
    let has_live_order = facts.orders.iter().any(|(status, _)| *status != OrderStatus::Cancelled);
    // The shop's own policy may promise delivery times.
    let may_promise = has_live_order || !facts.quoted.is_empty();
    if DID_IT.find(sentence).is_some_and(|claim| !excused(claim))
        || NUMBER.captures_iter(sentence).any(|found| !facts.knows_word(&found[1]))
        || PROMISE.find(sentence).is_some_and(|claim| {
            !may_promise && !CONDITIONAL.is_match(&sentence[..claim.start()]) && !claim.as_str().contains("refund")
        })
    {
        return true;
    }
    let is_stated =
        |found: &regex::Captures| !facts.orders.is_empty() && !NOT_YET.is_match(&padded[..found.get_match().start()]);
    let claims =
        ORDER_STATE.captures_iter(&padded).chain(IMPLIES_ORDER.captures_iter(&padded)).map(|found| (found, false));
    claims.chain(BARE_STATE.captures_iter(&padded).filter(is_stated).map(|found| (found, true))).any(
        |(found, is_bare)| {
            let state =
                found.iter().skip(1).flatten().next().map_or(String::new(), |state| state.as_str().to_lowercase());
            let says = |words: &[&str]| words.iter().any(|word| state.contains(word));
            let holds = |status: &OrderStatus| match status {
                _ if says(&["cancel", "取消", "refund"]) => *status == OrderStatus::Cancelled,
                _ if says(&["delivered", "送达", "签收"]) => *status == OrderStatus::Delivered,
                _ if says(&["ship", "way", "dispatch", "delivery", "transit", "发货", "中"]) => {
                    matches!(status, OrderStatus::Shipped | OrderStatus::Delivered)
                }
                _ => *status != OrderStatus::Cancelled,
            };
            // "It is shipped in a gift box" is about a product.
            let about_goods = !is_bare
                && says(&["ship", "deliver", "confirmed", "approved", "placed"])
                && !found[0].to_lowercase().contains("order")
                && !PAST.is_match(&found[0]);
            let is_proposal = says(&["created", "生成", "创建"]) && AWAITS.is_match(sentence);
            let named = facts.named_in(sentence);
            let is_meant =
                |titles: &Vec<String>| named.is_empty() || named.iter().any(|product| titles.contains(&product.title));
            !excused(found.get_match())
                && !about_goods
                && !is_proposal
                && !facts.orders.iter().any(|(status, titles)| holds(status) && is_meant(titles))
        },
    )
}
