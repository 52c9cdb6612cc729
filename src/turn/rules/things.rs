//! Finds what a request rules out, and boils the rest down to search words.
//! A negation is never a search word.

use super::patterns;
use crate::domain::{
    lexicon::Class,
    text::{self, SEGMENTER, listed},
};

patterns! {
    DENIAL = r"\b(?:(?:i )?(?:do not|don'?t|never|won'?t) (?:want|like|buy|wear|use|need|show(?: me)?)|(?:i )?(?:hates?|dislikes?|avoids?|can'?t stand)|(?:i am |i'm |is )?allergic to|(?:that )?(?:does not|doesn'?t|do not|don'?t) (?:have|contain)|(?:anything |any brand )(?:but|except)|nothing (?:from|by|with|in|made of)|none (?:from|by)|other than|except(?: for)?|excluding|without|w/o|with no|free (?:of|from)|not|no)\b";
    DENIED = r"^ +(?:(?:made (?:of|with|from|by|in)|from|by|with|in|any|an?|the|anything|too|so|very|containing|buying) )*([^,.;:!?()]+)";
    DENIED_END = r" (?:but|for|that|which|with|under|below|in|to|because|please|if|so|at|on|around|about|from|when|as|i|is|are|it|ones?|anymore|again|ever|though|thanks|products?|items?|stuff|things?|brand|not|no|without)\b| and (?:an?|i|it|under|the|not|no)\b| [0-9]";
    NO_DENIAL_BEFORE = r"\b(?:do|does|did|am|may|might|will|would|could|should|can|have|has|why|or|im|i'm|that's|there is|there's|is|are) $";
    NO_DENIAL = r"^(?:sure|idea|problem|thanks|thank you|matter|rush|worries|preference|longer|more|less|really|yet|only|just|much|one|me|you|what|need|know|substitutes?|expensive|pricey|cheap|big|bad|good|show|[0-9].*)$|^(?:sure|what|just|only|really|matter) ";
    DENIAL_ZH = r"(?:不想要|不需要|不喜欢|不考虑|不要|不含|不带|不能有|不能是|别推荐|别给我|排除|除了|讨厌|从来?不[买用穿])(?:任何|带有?|含有?|有|是)?([^,。;!?:() 的]{1,12}?)(?:材质|品牌|牌子|以外|之外|产品|制品)?(?:的|[,。;!?() ]|$)|对(\p{Han}{1,6})过敏";
    OPENING = r"\b(?:(?:i am|i'm|im|i|we are|we're) (?:also )?(?:after|looking|locking|searching|shopping|interested|in need|in the market)(?: (?:for|in|of|to))?|(?:i|we)(?: would|'d|d)? (?:also )?(?:want|need|like|love|prefer)(?: to)?|(?:do|does) (?:you|the shop) (?:have|sell|carry|stock)|(?:can|could|would|will) (?:you|i)|(?:is|are) there|what(?:'s| is| are| about)|how (?:about|much (?:is|are|does|would|in [a-z]+))|which (?:shop|store|seller) (?:has|sells)|tell me (?:more )?about|look(?:ing)? for|help me|let's|good (?:day|morning|evening)|(?:i am|i'm|im) not sure|(?:my|the) budget is|never mind(?: (?:about )?the [a-z]+)?|(?:he|she) (?:likes|loves|is into)|(?:go|going) back to|(?:the )?differences? between|to go with (?:it|that|them)|(?:does|do) (?:it|they) come (?:in|with)|no idea|best value|side by side|in total|from now on|will do|a pair of|pair of)\b";
    // What happened, up to the verb that asks for something else: "My old one broke, so I need a toaster".
    STORY = r"^(.*\b(?:i|my|we|our|he|she|his|her)(?:'[a-z]+)? [a-z]+.* .*?)\b(?:needs?|wants?|looking for|recommend|suggest|show me|find me|(?:he|she) (?:likes|loves|is into))(?: me)?(?: to (?:buy|get))? ";
    REPLACES = r"\b(?:my|our) (?:old |current )?([a-z]+(?: [a-z]+)??) (?:just |has |finally )*(?:broke|burst|died|stopped|is (?:broken|dead|dying)|wore out|gave up)\b.*?\b(?:a new|another) one\b";
    /// The "puppy" of "we got a puppy and need food for him".
    FOR_WHOM = r"\b(?:an?|my|our) (?:[a-z]+ )?([a-z]+)(?:,| and| so| who) .*\bfor (him|her)\b";
    ASKS = r"\b(?:need|want|looking|like an?|after an?|recommend|suggest|show|find|buy)\b";
    POINTS_BACK = r"^(?:it|its|them|one|ones|that|this|those|something|anything|to|an? (?:[a-z]+ )?one|another one|some help|help)\b";
    OWNS = r"\b(?:i|we) (?:have|own|use|(?:just )?(?:bought|got)) (?:an? |the )?([^,.;]*)";
    /// It says what the thing is for, and not what it is.
    PURPOSE = r"^(?:(something to)|(?:some )?(?:stuff|things|gear|essentials) for) |^(?:some )?[a-z]+ (?:gear|stuff|essentials)[.?!]?$";
    GIFT_ZH = r"(\p{Han}{2})(送给?(?:[男女]?朋友|[男女]友|妈妈?|爸爸?|老[婆公师人]|孩子|长辈|同事|闺蜜)(?:,|$))";
    SPLITS = r"(?:,| and| plus| &|, and) +(?:an?|some|two) ";
    LIST = r", (?:and )?| and | plus | & ";
    // Up to the verb of asking and its measure word, as in "给孩子买双".
    LEAD_ZH = r"^.{0,12}?(?:想买|想要|需要|想找|买|推荐)(?:一[个双件台把张只条款套瓶艘辆对副盒箱支根本块]|[个件把只款艘辆副]|(双)[^人肩层面头门开卡向缸灶]|)";
    ASKS_ZH = r"想|需要|急需|给我|挑|找|推荐|买|求|有没有|搜|要|查|选|看看|^有.+吗";
    /// A wish to do something, which names no goods: "想学轮滑".
    AIMS_ZH = r"想[学去做给让]";
    SHOPS_ZH = r"买|找|挑|推荐|选";
}

const FILLER: &str = "a an the i me my we our you your please pls hi hello hey thanks thank ok okay well then now just also some any \
    something anything thing things item items product products one ones only show find get give buy buying purchase purchasing order \
    recommend recommendation recommendations suggest search need want looking like pick choose is are be am it its this these those \
    them of can could would should will do does have has good nice great best decent really very instead else more other another \
    options option kind sort available sell but so what which how compare cheap affordable altogether total both each remember \
    make maybe perhaps similar cost costs delivered than there here sale never always anymore shop catalog \
    actually too again oh um hmm they why whats everything gear stuff essentials better around roughly approximately";
const FILLER_ZH: &str = "我 我们 你 你们 您 请 请问 帮 帮我 帮忙 给 给我 想 想要 想买 要 需要 急需 找 找找 寻找 买 购买 推荐 求 搜 搜索 查 查下 选 挑 看 看看 留意 \
    有 有没有 没有 一款 一个 一件 一台 一双 一套 一下 一些 一种 一条 一只 一把 一张 一瓶 个 款 件 台 下 些 的 了 吗 呢 吧 啊 呀 哦 是 就 都 也 还 那 那种 这种 那个 这个 \
    什么 哪些 合适 比较 最好 希望 要求 必须 可以 能 能够 现在 左右 价格 预算 商品 东西 产品 就行 比 适合 一点 只要 配 总共 谢谢 你好 以后 记住 款式 类型 得 在 为 且 并且 \
    买个 买件 买台 找个 来 卖 这里 店里 好 好用 多少 钱 多少钱 换 想换 坏 坏了 它 它们 这款 那款 这些";

/// Takes "without X", "not X" and "不要X" out of the text, and returns each X.
pub(super) fn take_exclusions(rest: &mut String) -> Vec<String> {
    let mut phrases: Vec<String> = Vec::new();
    let mut from = 0;
    while let Some(denial) = DENIAL.find_at(rest, from).map(|found| found.range()) {
        from = denial.end;
        let Some(denied) = DENIED.captures(&rest[denial.end..]).and_then(|found| found.get(1)) else { continue };
        let phrase = &denied.as_str()[..DENIED_END.find(denied.as_str()).map_or(denied.len(), |end| end.start())];
        let word = &rest[denial.clone()];
        if NO_DENIAL.is_match(phrase.trim())
            || (listed("no not", word)
                && NO_DENIAL_BEFORE.is_match(&rest[..denial.start])
                && !rest[..denial.start].contains("that "))
        {
            continue;
        }
        // In "no elastic underwear" the denial opens the request, and takes one word.
        let opens = denial.start == 0
            && word == "no"
            && phrase.split(' ').count() > 1
            && !phrase.contains(" or ")
            && !phrase.contains(" and ");
        let phrase = if opens { phrase.split(' ').next().unwrap_or(phrase) } else { phrase };
        let end = denial.end + denied.start() + phrase.len();
        for part in phrase
            .split(" or ")
            .flat_map(|part| part.split(" and "))
            .flat_map(|part| part.split(" nor "))
            .flat_map(|part| part.split('/'))
        {
            phrases.push(
                part.split(' ').filter(|word| !listed("a an the any", word)).take(3).collect::<Vec<_>>().join(" "),
            );
        }
        let gap = if opens { " " } else { " , " };
        rest.replace_range(denial.start..end, gap);
        from = denial.start + gap.len();
    }
    while let Some(groups) = super::take(&DENIAL_ZH, rest) {
        let denied = groups.into_iter().flatten().filter(|phrase| !phrase.starts_with(['太', '很', '那']));
        phrases
            .extend(denied.flat_map(|phrase| phrase.split(['和', '或', '、']).map(str::to_owned).collect::<Vec<_>>()));
    }
    phrases.retain(|phrase| !text::terms(phrase).is_empty());
    phrases.truncate(12);
    phrases.iter().map(|phrase| phrase.trim().to_owned()).collect()
}

/// One query for each thing wanted. The part that names the thing comes first, and any detail after a comma.
pub(super) fn queries(rest: &str, is_list: bool) -> Vec<String> {
    let request = without_story(&with_antecedents(rest));
    let rest = OPENING.replace_all(&request, " ");
    let chinese = rest.chars().any(text::is_cjk);
    let parts: Vec<&str> = match chinese {
        true if (is_list && rest.chars().count() <= 40) || (rest.contains("一套") && rest.contains(':')) => {
            rest.rsplit(':').next().unwrap_or_default().split(['、', '和']).collect()
        }
        true => vec![&rest],
        false if is_list => LIST.split(&rest).map(without_count).collect(),
        // "with a lid and a handle" describes one thing.
        false if rest.contains(" with ") || rest.contains(" that ") => vec![&rest],
        false => SPLITS.split(&rest).collect(),
    };
    parts
        .into_iter()
        .map(|part| if chinese { chinese_query(part) } else { english_query(part) })
        .filter(|query| !query.is_empty())
        .take(6)
        .collect()
}

/// Whether a number before this word measures something, rather than counts it.
pub(super) fn is_unit(word: &str) -> bool {
    Class::Soft.has(word) || listed("person player seater man in season", word)
}

fn without_count(part: &str) -> &str {
    let counts = |(first, rest): &(&str, &str)| {
        super::count(first).is_some()
            && rest.trim_end_matches([' ', ',']).ends_with('s')
            && !is_unit(rest.split(' ').next().unwrap_or(""))
    };
    part.trim_start().split_once(' ').filter(counts).map_or(part, |(_, rest)| rest)
}

/// Says what "a new one" and "him" stand for.
fn with_antecedents(message: &str) -> String {
    let mut message = REPLACES.replace(message, "$1").into_owned();
    if let Some((whom, pronoun)) =
        FOR_WHOM.captures(&message).and_then(|found| Some((found[1].to_owned(), found.get(2)?.range())))
    {
        message.replace_range(pronoun, &whom);
    }
    message
}

/// Of a story, only what the shopper owns is kept, as a detail: "I have an iPhone 13 and need a case".
fn without_story(message: &str) -> String {
    let Some(found) = STORY.captures(message) else { return message.into() };
    let (story, request) = (&found[1], &message[found.get_match().end()..]);
    if POINTS_BACK.is_match(request) || ASKS.is_match(story) || english_query(request).is_empty() {
        return message.into();
    }
    format!("{request}, {}", OWNS.captures(story).map_or(String::new(), |owned| english_query(&owned[1])))
}

fn english_query(part: &str) -> String {
    let clauses = part.split([',', ';', ':', '!', '?']).flat_map(|clause| clause.split(". ")).map(|clause| {
        let words = clause.split(' ').map(|word| word.trim_end_matches('.').trim_start_matches('"'));
        let mut words: Vec<&str> =
            words.filter(|word| word.contains(char::is_alphanumeric) && !listed(FILLER, word)).collect();
        let dangles = |word: &&str| text::is_stop_word(word) || listed("that under about around no not without", word);
        while words.last().is_some_and(dangles) {
            words.pop();
        }
        words.into_iter().skip_while(dangles).collect::<Vec<_>>().join(" ")
    });
    let query = clauses.filter(|clause| !clause.is_empty()).collect::<Vec<_>>().join(", ");
    let purpose = match PURPOSE.captures(part.trim_matches([' ', ','])).filter(|_| !query.is_empty()) {
        Some(found) if found.get(1).is_some() => "to ",
        Some(_) => "for ",
        None => "",
    };
    format!("{purpose}{}", text::clip_words(&query, 200))
}

fn chinese_query(part: &str) -> String {
    let part = GIFT_ZH.replace(part, "$1,$2");
    let clauses: Vec<&str> = part.split([',', '。', ';', '!', '?', ':', '(', ')']).collect();
    let boil = |clause: &str| {
        let lead = LEAD_ZH.captures(clause).map_or(0, |lead| lead.get(1).unwrap_or(lead.get_match()).end());
        Some(boil_down(&clause[lead..])).filter(|rest| rest.chars().count() >= 2).unwrap_or_else(|| boil_down(clause))
    };
    // "要复古风的" only describes what an earlier clause named.
    let asks = |at: usize, clause: &str| {
        let describes = at > 0 && clause.trim_end().ends_with('的') && !SHOPS_ZH.is_match(clause);
        ASKS_ZH.is_match(clause) && !describes && (!AIMS_ZH.is_match(clause) || SHOPS_ZH.is_match(clause))
    };
    let mut boiled: Vec<(bool, String)> =
        clauses.iter().enumerate().map(|(at, clause)| (asks(at, clause), boil(clause))).collect();
    boiled.retain(|(_, words)| words.contains(char::is_alphanumeric));
    // The clause that asks for something names it; those before it are background.
    let main = boiled.iter().position(|(asks, words)| *asks && words.chars().count() > 1).unwrap_or(0);
    text::clip(&boiled.into_iter().skip(main).map(|(_, words)| words).collect::<Vec<_>>().join(", "), 80).into()
}

fn boil_down(clause: &str) -> String {
    let words: Vec<&str> = SEGMENTER.cut(clause, true).into_iter().map(|token| token.word).collect();
    let keep = |words: &[&str]| {
        text::tidy(&words.iter().map(|word| if listed(FILLER_ZH, word) { " " } else { word }).collect::<String>())
    };
    // In "送女朋友的黄金戒指" the thing follows 的, and what precedes it is detail.
    let turned = words.iter().rposition(|word| *word == "的").map(|at| (keep(&words[at + 1..]), keep(&words[..at])));
    match turned.filter(|(thing, _)| thing.chars().count() >= 2) {
        Some((thing, detail)) if !detail.is_empty() => format!("{thing},{detail}"),
        _ => keep(&words),
    }
}
