//! Tells what a message wants done: a search, an order, or a question about what is on screen.
//! The first pattern that matches decides.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{compile, patterns};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    #[default]
    Find,
    Compare,
    Price,
    Detail,
    Order,
    Approve,
    Cancel,
    Orders,
    Policy,
    Thanks,
    Greet,
}

/// What a question about the cards on screen asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Topic {
    Stock,
    Rating,
    Sale,
    Options,
    Feature,
}

/// Tests on the whole message, in the order in which they decide its action.
static ACTIONS: LazyLock<Vec<(Action, Regex)>> = LazyLock::new(|| {
    let actions = [
        (Action::Cancel, r"\bcancel\b.*\b(?:order|purchase|ord_\w+|it|that)\b|取消.*(?:订单|下单|这单)|订单.*取消"),
        (
            Action::Orders,
            r"\b(?:my|the|that) (?:last |recent )?orders?\b|\border status\b|我的订单|订单.*(?:状态|到哪|发货)|查.{0,3}订单",
        ),
        (
            Action::Policy,
            r"\b(?:returns?|refund|shipping|warranty|privacy) polic|\b(?:can|do) i (?:return|get a refund)|\b(?:cash on delivery|payment methods?|customer (?:service|support|care)|(?:talk|speak) (?:to|with) (?:an? |some)(?:human|person|agent|one)|when (?:will|would|does) (?:it|they|this) (?:arrive|come|ship|be delivered)|how long (?:does|is|will) (?:delivery|shipping))\b|人工客服|货到付款|多久(?:能到|发货)|退货|退款|退换",
        ),
        (
            Action::Approve,
            r"^(?:yes|yep|yeah|confirm(?:ed)?|approved?|go ahead|do it)\b(?:[ ,.!]|please|i approve|approve|confirm(?:ed)?|it|do|go ahead|consider|place|the|order)*$|^(?:是的?|确认|同意|好的)(?:下单)?[。!]?$",
        ),
        (
            Action::Compare,
            r"\b(?:compare|side by side|difference between|which is better)\b|对比|比较一下|比一比|哪个更?好",
        ),
        (
            Action::Order,
            r"^(?:(?:ok|okay|great|please|then|now|yes)[, ]+)*(?:(?:i'll|i will|let's|can you|could you|i'd like to|i want to) )?(?:order|take|purchase|buy|add|get me) (?:the|that|this|it|them|both|[0-9a-z]+ of)\b|^(?:please )?order\b|^(?:please )?add to (?:my |the )?(?:cart|basket)|加入?购物车|下单|买第|就[买要]这|就[买要]第",
        ),
        (
            Action::Price,
            r"\bwhich (?:shop|store|seller)|\b(?:cost|price|much)\b.*\b(?:deliver|ship)|\blanded\b|\bhow much (?:is|are|does|would|in)\b|多少钱\??$|哪家.*便宜|到手价|运费",
        ),
        (Action::Detail, r"\b(?:more about|details? (?:of|on|about))\b|详细|详情"),
        (
            Action::Thanks,
            r"^(?:(?:ok|okay|great|no)[, ]+)?(?:thanks|thank you|bye|goodbye|cheers)\b(?:[ ,.!]|that is all|that's all|so much|very much|a lot|bye|again)*$|^(?:好的?,?)?(?:谢谢|多谢|再见)[你您了,。!再见]*$",
        ),
        (
            Action::Greet,
            r"^(?:(?:hi|hello|hey|good (?:day|morning|afternoon|evening))(?: there)?[ ,.!]*)?(?:what can you do|what do you (?:sell|have)|are you (?:an? )?(?:bot|robot|human|ai|real)|h+m+|lol|(?:ha)+|ok|okay|who are you|how are you|help|can you help(?: me)?)?[ ?.!]*$|^(?:[你您]好|嗨|在吗)?[,!。?]*(?:你是谁|你能做什么)?[?。]*$",
        ),
    ];
    actions.into_iter().map(|(action, pattern)| (action, compile(pattern))).collect()
});

patterns! {
    ABOUT_CARDS = r"^(?:(?:and|but|so|ok|okay)[, ]+)?(?:(?:is|are|does|do) (?:it|they|this one|that one|these|those|the (?:first|second|third|fourth|fifth|last) one)\b|which (?:one |ones |of (?:these|them|those) )(?:has|have|is|are|comes?)\b|which (?:has|have) |(?:any )?(?:other|what|which) (?:colou?rs|sizes)(?: (?:are there|are available|do(?:es)? (?:it|they) come in))?[ ?]*$|any (?:discounts?|deals?|offers?) on (?:it|th(?:is|ese|em|at|ose))\b)|^(?:它们?|这[个款些]|那[个款]|第.[个款件]).{1,12}吗\??$";
    REFINES = r"\b(?:cheap|expensive|rated|best|under|below|fine|ok|okay)|便宜|贵";
    STOCK = r"\b(?:in stock|available|sold out)[ ?.]*$|有现?货";
    RATING = r"\b(?:any good|(?:is it|are they|one) good[ ?]*$|reviews|worth it)|好用|怎么样|好吗";
    SALE = r"\b(?:on sale|discount(?:s|ed)?|deals?|offers? on)\b|打折|优惠|折扣";
    OPTIONS = r"\b(?:colou?rs|sizes|options)\b|(?:别的|其他)(?:颜色|尺码|规格)";
}

pub(super) fn read(said: &str) -> (Action, Option<Topic>) {
    let action = ACTIONS.iter().find(|(_, pattern)| pattern.is_match(said)).map_or(Action::Find, |(action, _)| *action);
    if action != Action::Find || !ABOUT_CARDS.is_match(said) || REFINES.is_match(said) {
        return (action, None);
    }
    let topics = [(Topic::Stock, &STOCK), (Topic::Rating, &RATING), (Topic::Sale, &SALE), (Topic::Options, &OPTIONS)];
    let topic = topics.iter().find(|(_, pattern)| pattern.is_match(said)).map_or(Topic::Feature, |(topic, _)| *topic);
    (Action::Detail, Some(topic))
}
