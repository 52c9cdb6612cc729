//! Reads budgets: ceilings, floors, ranges and "around".
//! A size, an age or a model number is never a budget.

use super::{Amount, Wish, patterns};
use crate::domain::amounts::{Number, numbers};

patterns! {
    AT_MOST = r"(?:\b(?:under|below|less than|lower than|cheaper than|at most|up ?to|max(?:imum)?(?: of)?|within|no more than|not more than|not over|not above|budget(?: is(?: actually| now| only)?| of)?|spend|only have)|<=?|≤|(?:不能?|不要|别|不可以?)(?:超过|高于|超出|大于)|低于|少于|小于|不到|最多|最高|预算(?:价格)?(?:是|为|在|有|只有|控制在|提高到|加到|降到)?|控制在)[ :]*$";
    AT_MOST_AFTER = r"^ ?(?:or (?:less|under|below|cheaper)|and (?:under|below)|max(?:imum)?\b|tops\b|budget\b|limit\b|at most|(?:in )?total\b|altogether|for (?:both|all)\b|以内|以下|之内|内|封顶)";
    AT_LEAST = r"(?:\b(?:over|above|more than|at least|min(?:imum)?(?: of)?|starting (?:at|from)|exceed(?:ing)?)|>=?|≥|高于|至少|超过)[ :]*$";
    AT_LEAST_AFTER = r"^ ?(?:or (?:more|above|over)|and (?:up|above|over)|\+|以上)";
    AROUND = r"(?:\b(?:around|about|approx(?:imately|\.)?|roughly|close to|near)|~|大概|大约|差不多|约)[ :在是]*$";
    AROUND_AFTER = r"^(?: ?-?ish\b| or so\b|左右|上下|出头)";
    NOT_BELOW = r"(?:\b(?:no|not|nothing|never|(?:don'?t|do not) want anything) (?:under|below|less than|lower than|cheaper than)|不(?:低于|少于)) *$";
    NEGATED = r"(?:\b(?:no|not|nothing|never|don'?t|can'?t|won'?t|cannot)\b|不想|不希望)[^,.;。]{0,30}$";
    UP_BY = r"(?:\b(?:raise|increase|stretch|up|bump)(?: [a-z]+){0,2} by|\b(?:another|an extra|add)|(?:预算)?(?:再加|增加|多加|再多花?)) *$";
    UP_BY_AFTER = r"^ (?:more|extra|higher)\b";
    DOWN_BY = r"(?:\b(?:lower|reduce|cut|drop)(?: [a-z]+){0,2} by|(?:预算)?(?:减少|再减|再便宜)) *$";
    DOWN_BY_AFTER = r"^ (?:less|cheaper|lower)\b(?: than)?";
    RANGE_JOINT = r"^ ?(?:-|–|~|to|and|到|至) ?$";
    RANGE_START = r"(?:\b(?:between|from|for)|价格在?|预算在?|价位在?) ?$";
    OF_PRICE = r"(?:\b(?:price[ds]?|costs?|costing|budget|spend|pay)\b|价|预算)[^,.;。0-9]{0,14}$";
    OF_SOMETHING_ELSE = r"(?:\b(?:ages?|aged|kids?|child(?:ren)?|toddlers?|babies|boys?|girls?|teens?|seniors?|adults|sizes?|weigh(?:t|s|ing)?|height|length|width|spf|iso|rat(?:ed|ing)|seats?|holds?|fits?|temperatures?|people|players)\b|身高|体重|尺寸|尺码|容量|长度?|宽度?|高度|厚度?|重量?|功率|年龄|直径|面积|温度|度数|腰围|鞋码)[^,.;。0-9]{0,12}$";
    PRICE_WORDS = r"(?:\b(?:with |on )?(?:an? |my |the )?(?:price[ds]?|costs?|costing|budget)(?: is| of| range)?|我?的?(?:总|预算)?(?:价格|价位|售价|预算|总价|总共|一共)(?:希望|控制)?[在是为]?) ?$";
}

/// Sets the wish's amounts and blanks them out of the text.
pub(super) fn read(wish: &mut Wish, text: &mut String) {
    let numbers = numbers(text);
    let amount =
        |number: &Number, sign: &Number| Some(Amount { value: number.value, currencies: sign.currencies.clone() });
    let mut spans = Vec::new();
    let mut at = 0;
    while let Some(number) = numbers.get(at) {
        at += 1;
        let floor = text.floor_char_boundary(number.span.start.saturating_sub(80));
        let before = &text[floor..number.span.start];
        let high = numbers
            .get(at)
            .filter(|high| RANGE_JOINT.is_match(&text[number.span.end..high.span.start]) && high.value > number.value);
        let last = high.unwrap_or(number);
        let after = &text[last.span.end..];
        let is_money = number.is_money() || last.is_money();
        let is_figure = text[number.span.clone()].starts_with(char::is_numeric) || number.value >= 20.0;
        if !(is_money || last.free_standing && is_figure && !OF_SOMETHING_ELSE.is_match(before)) {
            continue;
        }
        let (leads, follows) = (
            |cue: &regex::Regex| cue.find(before).map(|found| found.len()),
            |cue: &regex::Regex| cue.find(after).map(|found| found.len()),
        );
        let priced = is_money || OF_PRICE.is_match(before);
        let cues = if let Some(high) = high {
            at += 1;
            if !priced && !before.ends_with("between ") {
                continue;
            }
            let sign = if high.is_money() { high } else { number };
            (wish.min, wish.max) = (amount(number, sign), amount(high, sign));
            (
                leads(&RANGE_START),
                follows(&AT_MOST_AFTER)
                    .or(follows(&AROUND_AFTER))
                    .or(after.starts_with("之间").then_some("之间".len())),
            )
        } else if priced && leads(&UP_BY).or(follows(&UP_BY_AFTER)).is_some() {
            wish.shift = amount(number, number);
            (leads(&UP_BY).or(leads(&AT_MOST)), follows(&UP_BY_AFTER))
        } else if priced && leads(&DOWN_BY).or(follows(&DOWN_BY_AFTER)).is_some() {
            wish.shift = amount(number, number).map(|by| Amount { value: -by.value, ..by });
            (leads(&DOWN_BY).or(leads(&AT_LEAST)), follows(&DOWN_BY_AFTER))
        } else if leads(&AROUND).or(follows(&AROUND_AFTER)).is_some() {
            wish.around = amount(number, number);
            (leads(&AROUND).or(leads(&AT_MOST)), follows(&AROUND_AFTER))
        } else if let Some(cue) = leads(&NOT_BELOW) {
            wish.min = amount(number, number);
            (Some(cue), None)
        } else if leads(&AT_MOST).or(follows(&AT_MOST_AFTER)).is_some() {
            wish.max = amount(number, number);
            (leads(&AT_MOST), follows(&AT_MOST_AFTER))
        } else if priced && leads(&AT_LEAST).or(follows(&AT_LEAST_AFTER)).is_some() {
            // "I don't want to pay more than $50" is a ceiling.
            let negated = NEGATED.find(before);
            *(if negated.is_some() { &mut wish.max } else { &mut wish.min }) = amount(number, number);
            (negated.map(|found| found.len()).or(leads(&AT_LEAST)), follows(&AT_LEAST_AFTER))
        } else if priced {
            wish.bare = amount(number, number);
            (None, None)
        } else {
            continue;
        };
        wish.amounts += 1;
        let start = number.span.start - cues.0.unwrap_or(0);
        let start = start - PRICE_WORDS.find(&text[floor..start]).map_or(0, |found| found.len());
        spans.push(
            start.max(spans.last().map_or(0, |earlier: &std::ops::Range<usize>| earlier.end))
                ..last.span.end + cues.1.unwrap_or(0),
        );
    }
    for span in spans.into_iter().rev().filter(|span| span.start < span.end) {
        text.replace_range(span, " , ");
    }
}
