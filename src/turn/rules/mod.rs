//! The rules planner: reads a request in English or Chinese without a model.
//! It is the whole planner when there is no model, and the check on a model's plan when there is one.

mod action;
mod budget;
mod things;

pub use action::{Action, Topic};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::patterns::{compile, patterns};
use crate::domain::{
    lexicon::Class,
    memory::Thread,
    money::Currency,
    pricing::country_code,
    product::Outline,
    text::{self, COLOURS},
    tool::{Intent, Plan, Remember, SearchArgs, Sort},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Amount {
    pub value: f64,
    /// Empty when the shopper gave no sign.
    pub currencies: Vec<Currency>,
}

/// What a message asks for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Wish {
    pub action: Action,
    pub topic: Option<Topic>,
    /// A search query for each thing wanted.
    pub things: Vec<String>,
    pub max: Option<Amount>,
    pub min: Option<Amount>,
    pub around: Option<Amount>,
    /// An amount with no word to say what it is, as in "$50 gifts".
    pub bare: Option<Amount>,
    /// "$20 more" and, below zero, "$20 less".
    pub shift: Option<Amount>,
    /// How many budgets the message names.
    pub amounts: usize,
    pub quantity: u32,
    pub is_total: bool,
    pub is_each: bool,
    pub exclude: Vec<String>,
    pub min_rating: Option<f64>,
    pub in_stock: bool,
    pub sort: Option<Sort>,
    /// Cards pointed at, from 0; -1 is the last.
    pub positions: Vec<isize>,
    pub ship_to: Option<String>,
    pub cheaper: bool,
    pub dearer: bool,
    /// It says "it" or "that one".
    pub points_at_one: bool,
    pub about_price: bool,
    pub about_rating: bool,
    pub joins_things: bool,
    pub offers_choice: bool,
    pub drops_budget: bool,
    pub raises_budget: bool,
    pub has_negation: bool,
    pub is_question: bool,
    pub relents: bool,
    pub starts_over: bool,
    pub refines: bool,
    /// Other products than those shown, of the same kind.
    pub wants_more: bool,
    pub lasting: bool,
    pub just_now: bool,
    pub for_someone_else: bool,
}

patterns! {
    POSITION = r"\b(?:the )?(?:first|top) (two|three|four|2|3|4)\b|前([两二三四234])[个款件]?|\bthe (first|second|third|fourth|fifth|last|1st|2nd|3rd|4th|5th)\b(?: (one|pair|item|option|product)\b)?|\b(first|second|third|fourth|fifth|last) (?:one|pair|item|option)\b|第([一二三四五1-5])[个款件双台]|(最后)一[个款件]";
    SORT = r"\b(cheapest|least expensive|lowest[- ]priced?)\b|(最便宜|价格最低)|\b(most expensive|priciest|dearest|highest[- ]priced?)\b|(最贵|价格最高)|\b((?:best|top|highest)[- ]rated|best[- ]?sell(?:ers?|ing)|most popular)\b|(评分最高|评价最好)";
    RATING = r"(?:\b(?:rated|rating(?: of)?|with|at least|above|over) )*([1-4](?:\.[0-9])?) ?(?:\+ ?stars?|stars? (?:and|or) (?:up|above|more|better|higher))|\b(?:rated|rating(?: of)?)(?: at least| above| over)? ([1-4](?:\.[0-9])?)\+?(?: stars?)?(?: (?:and|or) (?:up|above|more|better|higher))?|\bat least ([1-4](?:\.[0-9])?) stars?|评分(?:在|不低于)?([1-4](?:\.[0-9])?)分?(?:以上)?";
    DESTINATION = r"\b(?:ship(?:s|ped|ping)?|deliver(?:ed|y)?|sent|send(?: it)?) to (?:the )?(united [a-z]+|new zealand|south korea|[a-z]+)|[寄运发][到往至](\p{Han}{2,4}?)(?:的|要|多少|需要|[,?。]|$)";
    IN_STOCK = r"\bin stock\b|有现货|有货";
    CHEAPER = r"\b(?:cheaper|less expensive|more affordable|lower price[ds]?|too expensive|too pricey)\b(?: than)?|更?便宜(?:一?[点些]儿?|的)|更便宜|太贵了?";
    CHEAP = r"\bcheap\b";
    DEARER = r"\b(?:more (?:expensive|premium|upmarket)|pricier|dearer|higher[- ]end)\b(?: than)?|贵一?[点些]儿?|更贵|更?高端一?[点些]";
    POINTS_AT_ONE = r"\b(?:it|its|(?:this|that)(?: one)?)\b|它|[这那][个款件]";
    /// The "third" of "the first and third", and the numbers in "1 and 3".
    FURTHER_POSITION = r"(?:\b(?:and|vs\.?|with|or) |#|\bnumber |\b(?:between|compare) )(first|second|third|fourth|fifth|last|[1-5])(?:[ ?.]*$| one\b| (?:and|vs\.?|with) |,)";
    DROPS_BUDGET = r"\b(?:(?:forget|ignore|drop|never mind|remove)(?: about)? (?:the |my )?(?:budget|price)(?: limit)?|no (?:budget|price limit|limit)|any price|(?:price|budget|money) (?:is no (?:object|issue)|doesn'?t matter))\b|不限预算|预算不限|不考虑(?:预算|价格)|不限价格?";
    WANTS_MORE = r"^(?:(?:can you |please )?(?:show|give|see)(?: me)? |(?:do you have|are there|is there|got) |what )?(?:any|some|a few)? ?(?:thing )?(?:more|others?|else|alternatives|different)(?: (?:options|ones|results|choices|products|please|do you have|like (?:this|that|these)))*[ ?.!]*$|^next(?: page)?[.!]?$|^(?:no,? )?not (?:that|this|these|those)(?: ones?)?[.!]?$|^none of (?:these|those|them)[.!]?$|换一批|换几[个款]|还有(?:别的|其他的?|没有|吗)|再来[几一]|看看别的|更多";
    STARTS_OVER = r"\b(?:something else(?: now)?|start over|new search|different thing)\b|换个东西|换一个话题|重新开始";
    QUANTITY = r"\b(?:buy|order|get|take|add) ([2-9]|[1-9][0-9]|two|three|four|five|six|ten) of |\b(?:need|want|buy|order|get|take|for) ([2-9]|[1-9][0-9]|two|three|four|five|six|ten) (?:of |pairs of )?(?:[a-z]+ ){0,3}?(?:[a-z]+s|them|the|those)\b|^([2-9]|two|three|four|five|six) (?:[a-z]+ ){0,2}[a-z]+s\b|\b[a-z]+s for ([2-9]|[1-9][0-9]|two|three|four|five|six|ten) (?:people|of us)\b|(?:^|买|要|来|下单)([0-9]{1,2}|[两三四五六十])[个件双台罐盒瓶只把张]";
}

patterns! {
    ABOUT_PRICE = r"\b(?:cheap|price|pricier|budget|cost|expensive|afford|spend|dear|premium|money|less\b|half\b|high[- ]end|splurge)|[$€£₹¥]|便宜|贵|价|预算|钱|[0-9]元|高端";
    ABOUT_RATING = r"\b(?:rated|ratings?|reviews?|reviewed|stars?)\b|评分|好评|口碑";
    RELENTS = r"\b(?:forget|never mind|ignore|drop|lift|remove|any (?:price|brand|colou?r|material|size|shop)|anything (?:goes|will do)|whatever|is (?:fine|ok|okay)|are (?:fine|ok|okay)|doesn'?t matter|don'?t (?:mind|care)|no (?:longer|limit)|after all|regardless)\b|不限|都行|都可以|也行|也可以|无所谓|算了|没关系";
    RAISES = r"\b(?:pricier|dearer|(?:more|most) expensive|premium|high[- ]end|splurge|(?:spend|pay|costs?) (?:\w+ ){0,2}more|(?:raise|stretch|increase|bigger|higher|over|beyond|outside) (?:\w+ )?budget)\b|贵一?[点些的]|更贵|最贵|高端|[加提]高?预算";
    NEGATION = r"\b(?:no|not|non|never|nothing|none|without|except|but|free|avoid|besides|other than|skip|exclude|excluding|hates?|dislikes?|allergic|sick of|tired of)\b|n't\b|[不没无非别除]|讨厌|过敏";
    TOTAL = r"\b(?:total|altogether|combined|all in|for (?:both|all|the lot|everything))\b|总共|一共|总价|总预算|合计";
    EACH = r"\b(?:each|apiece|per (?:item|piece|unit))\b|每[个件样]|单价|各";
    JOINS = r"\b(?:(?:and|plus|with) (?:an?|one)|an? [a-z ,-]+ (?:and|plus)|kit|set|bundle|setup|everything|total|altogether|both|[a-z]*[a-rt-z],? and)\b|[&+、]|和|以及|还有|一套|装备";
    CHOICE = r"\bor\b|或";
    REFINES = r"\b(?:ones?|only|instead|same|those|these|them)\b|^(?:in|with|for|from|by|make it|(?:and |so )?(?:what|how) about) |[的呢][?。]?$|^只要";
    LASTING = r"\b(?:i (?:never|always|hate|can'?t stand|am allergic)|i'm allergic|from now on|remember|in (?:the )?future|never show)\b|以后|记住|从来不|从不|过敏";
    JUST_NOW = r"\b(?:this (?:once|time)|for (?:now|today)|just today)\b|这一?次|暂时";
    // "Two mugs for under $20" and "$20 for two mugs" name what all of them may cost.
    FOR_ALL = r"^(?:i (?:need|want) )?(?:[2-9]|two|three|four|five|six) (?:[a-z]+ ){0,2}[a-z]+s for (?:under |less than |up to )?[$€£₹¥0-9]|[0-9](?: [a-z]+)? for (?:[2-9]|two|three|four|five|six) (?:[a-z]+ ){0,2}[a-z]+s\b";
    FOR_OTHERS = r"\b(?:gifts?|present|birthday|for (?:my|a|our|his|her) (?:[a-z]+ )?(?:mum|mom|mother|dad|father|wife|husband|partner|son|daughter|kids?|child|sister|brother|friend|boss|colleague|coworker|niece|nephew|aunt|uncle|girlfriend|boyfriend|grand[a-z]+)|(?:she|he|my [a-z]+) (?:likes|loves|hates|prefers|wears|doesn'?t|never|is allergic))\b|礼物|送给|送[我他她]?(?:妈|爸|朋友|女|男|同事|老)|[给帮]我?(?:妈|爸|朋友|孩子|女儿|儿子|老[婆公]|同事)";
}

/// Blanks out a match, so that it becomes no search word, and returns its groups.
fn take(pattern: &Regex, rest: &mut String) -> Option<Vec<Option<String>>> {
    let found = pattern.captures(rest)?;
    let groups = found.iter().skip(1).map(|group| group.map(|group| group.as_str().to_owned())).collect();
    rest.replace_range(found.get_match().range(), " , ");
    Some(groups)
}

/// How many of one part of a bundle the message asks for: 2, in "a tent and 2 sleeping bags".
pub fn quantity_of(message: &str, query: &str) -> u32 {
    let (said, wanted) = (text::words(message), text::terms(query));
    let is_wanted = |word: &String| wanted.iter().any(|term| *term == text::stem(word));
    let counts = |at: &usize| {
        let name: Vec<&String> = said[at + 1..].iter().take_while(|word| is_wanted(word)).collect();
        name.first().is_some_and(|first| !things::is_unit(first)) && name.last().is_some_and(|noun| noun.ends_with('s'))
    };
    (0..said.len()).filter(counts).find_map(|at| count(&said[at])).map_or(1, |count| count.clamp(1, 99) as u32)
}

fn count(word: &str) -> Option<isize> {
    const SPELLINGS: [&str; 6] = [
        "first 1st 一",
        "second 2nd two 二 两",
        "third 3rd three 三",
        "fourth 4th four 四",
        "fifth 5th five 五",
        "six 六",
    ];
    let spelled = SPELLINGS.iter().position(|spellings| text::listed(spellings, word)).map(|at| at as isize + 1);
    word.parse().ok().or(spelled).or(text::listed("ten 十", word).then_some(10))
}

pub fn read(message: &str) -> Wish {
    let said = text::fold(message.trim());
    let mut rest = said.clone();
    let (action, topic) = action::read(&said);
    let mut wish = Wish {
        action,
        topic,
        points_at_one: POINTS_AT_ONE.is_match(&said),
        about_price: ABOUT_PRICE.is_match(&said),
        about_rating: ABOUT_RATING.is_match(&said),
        relents: RELENTS.is_match(&said),
        raises_budget: RAISES.is_match(&said),
        has_negation: NEGATION.is_match(&said),
        is_question: said.contains('?') || said.contains(" than "),
        is_total: TOTAL.is_match(&said) || (FOR_ALL.is_match(&said) && !EACH.is_match(&said)),
        is_each: EACH.is_match(&said),
        joins_things: JOINS.is_match(&said),
        offers_choice: CHOICE.is_match(&said),
        refines: REFINES.is_match(&said),
        lasting: LASTING.is_match(&said),
        just_now: JUST_NOW.is_match(&said),
        for_someone_else: FOR_OTHERS.is_match(&said),
        drops_budget: take(&DROPS_BUDGET, &mut rest).is_some(),
        wants_more: take(&WANTS_MORE, &mut rest).is_some(),
        starts_over: take(&STARTS_OVER, &mut rest).is_some(),
        in_stock: take(&IN_STOCK, &mut rest).is_some(),
        min_rating: take(&RATING, &mut rest).and_then(|groups| groups.into_iter().flatten().next()?.parse().ok()),
        ..Wish::default()
    };
    let destination = DESTINATION.captures(&rest).and_then(|found| found.iter().skip(1).flatten().next());
    wish.ship_to = destination
        .map(|name| name.as_str())
        .filter(|name| name.len() > 2 || text::listed("us uk", name))
        .and_then(country_code);
    if wish.ship_to.is_some() {
        take(&DESTINATION, &mut rest);
    }
    read_positions(&mut wish, &mut rest);
    budget::read(&mut wish, &mut rest);
    wish.cheaper = take(&CHEAPER, &mut rest).is_some();
    wish.dearer = take(&DEARER, &mut rest).is_some();
    wish.about_price |= wish.amounts > 0;
    let sort = take(&SORT, &mut rest).and_then(|groups| groups.iter().position(Option::is_some));
    wish.sort = sort
        .map(|group| [Sort::PriceAsc, Sort::PriceDesc, Sort::Rating][group / 2])
        .filter(|_| wish.action != Action::Price);
    if wish.action == Action::Find && wish.amounts == 0 && !wish.has_negation && CHEAP.is_match(&rest) {
        wish.sort = wish.sort.or(Some(Sort::PriceAsc));
    }
    let quantity =
        QUANTITY.captures(&rest).and_then(|found| found.iter().skip(1).flatten().next()).map(|number| number.range());
    if let Some(number) = quantity.filter(|_| wish.is_total || wish.is_each || wish.action == Action::Order) {
        wish.quantity = count(&rest[number.clone()]).unwrap_or(1) as u32;
        rest.replace_range(number, " ");
    }
    wish.exclude = things::take_exclusions(&mut rest);
    wish.things = things::queries(&rest, wish.is_total && wish.quantity < 2);
    // A "hook case without hooks" is an empty case, and its title will still say "hook".
    let named: Vec<String> = wish.things.iter().flat_map(|thing| text::terms(thing)).collect();
    wish.exclude.retain(|phrase| {
        !(phrase.ends_with('s')
            && said.contains(&format!("without {phrase}"))
            && text::terms(phrase).iter().all(|term| named.contains(term)))
    });
    wish
}

fn read_positions(wish: &mut Wish, rest: &mut String) {
    let points = wish.action != Action::Find || CHEAPER.is_match(rest);
    while let Some(found) = POSITION.captures(rest) {
        // "The first aid kit" points at no card.
        if found.get(3).is_some() && found.get(4).is_none() && !points {
            break;
        }
        let groups = take(&POSITION, rest).unwrap_or_default();
        let number = groups.iter().flatten().next().and_then(|word| count(word));
        match (groups[0].is_some() || groups[1].is_some(), number) {
            (true, Some(several)) => wish.positions.extend(0..several),
            (_, number) => wish.positions.push(number.map_or(-1, |number| number - 1)),
        }
    }
    while wish.action == Action::Compare
        && let Some(word) = FURTHER_POSITION.captures(rest).and_then(|found| found.get(1)).map(|word| word.range())
    {
        wish.positions.push(count(&rest[word.clone()]).map_or(-1, |number| number - 1));
        rest.replace_range(word, ",");
    }
}

pub fn plan(wish: &Wish, message: &str, photo: Option<&str>, thread: &Thread, outline: &Outline) -> Plan {
    let mut queries = wish.things.clone();
    let mut new_subject = wish.starts_over;
    if let Some(photo) = photo {
        (queries, new_subject) = (read(photo).things, true);
    } else if !wish.starts_over && refines(wish, thread, outline) {
        let added = wish.things.first().map_or("", String::as_str);
        let is_purpose = !added.is_empty() && text::fold(message).starts_with("for ");
        let recolours = text::terms(added).iter().any(|term| COLOURS.contains(term));
        // "Make it 43 inch" replaces the old size.
        let unit = text::words(added).into_iter().skip_while(|word| !text::is_number(word)).nth(1);
        let old_size = unit.map(|unit| compile(&format!("[0-9.]+ ?{}", regex::escape(&unit))));
        let kept = |query: &String| {
            old_size
                .as_ref()
                .map_or(query.into(), |size| size.replace(query, ""))
                .split(' ')
                .filter(|word| !(recolours && COLOURS.contains(&*text::stem(word))))
                .collect::<Vec<_>>()
                .join(" ")
        };
        queries = thread
            .subject
            .iter()
            .map(|query| match is_purpose {
                true => format!("{query} for {added}"),
                false => format!("{added} {}", kept(query)).trim().to_owned(),
            })
            .collect();
    } else {
        new_subject |= !queries.is_empty();
    }
    let limits_only = wish.sort.is_some() || wish.max.is_some() || wish.min.is_some() || wish.around.is_some();
    if queries.is_empty() && limits_only {
        queries.push(String::new());
    }
    let on_screen = !thread.shown.is_empty()
        && (!wish.positions.is_empty()
            || wish.things.is_empty()
            || wish.topic.is_some()
            || wish.action == Action::Order);
    let (task, searches) = match wish.action {
        _ if photo.is_some() => (Intent::Recommend, true),
        Action::Find if wish.lasting && wish.things.is_empty() => (Intent::Chat, false),
        Action::Find if !queries.is_empty() => (Intent::Recommend, true),
        Action::Compare | Action::Detail => (Intent::Evaluate, !on_screen),
        Action::Price => (Intent::PriceCompare, !on_screen),
        Action::Order => (Intent::PlaceOrder, !on_screen),
        Action::Cancel => (Intent::CancelOrder, false),
        Action::Orders => (Intent::QueryOrder, false),
        _ => (Intent::Chat, false),
    };
    let search = |query: String| SearchArgs {
        sort: wish.sort.or(query.is_empty().then_some(Sort::Rating)),
        query,
        ..SearchArgs::default()
    };
    let dislike = |phrase: &String| Remember {
        text: text::Language::of(phrase).pick(format!("no {phrase}"), format!("不要{phrase}")),
        evidence: message.into(),
    };
    Plan {
        tasks: vec![task],
        searches: queries.into_iter().filter(|_| searches).map(search).collect(),
        lift: wish.drops_budget.then(|| "max_price".into()).into_iter().collect(),
        new_subject: new_subject && searches,
        ship_to: wish.ship_to.clone(),
        remember: wish.exclude.iter().filter(|_| wish.lasting).map(dislike).collect(),
    }
}

/// Whether the message only adjusts the last search, as "in black" and "under $70" do.
fn refines(wish: &Wish, thread: &Thread, outline: &Outline) -> bool {
    let terms: Vec<String> = wish.things.iter().flat_map(|thing| text::terms(thing)).collect();
    let is_category =
        |term: &String| outline.categories.iter().any(|category| text::terms(category).last() == Some(term));
    let names_thing = terms.iter().any(is_category)
        || wish
            .things
            .iter()
            .flat_map(|thing| text::words(thing).pop())
            .any(|word| Class::Good.has(&word) || Class::Accessory.has(&word));
    let qualifies = |word: &str| {
        COLOURS.contains(&*text::stem(word))
            || text::is_number(word)
            || [Class::Soft, Class::Descriptive].iter().any(|class| class.has(word))
    };
    let describes =
        wish.refines || wish.things.iter().flat_map(|thing| text::words(thing)).all(|word| qualifies(&word));
    !thread.subject.is_empty() && (terms.is_empty() || (describes && terms.len() <= 3 && !names_thing))
}
