//! Takes the false parts out of a sentence and leaves it readable.
//! It removes the least that it can: a phrase, else a clause, else the sentence.

use std::{cell::LazyCell, ops::Range};

use regex::Captures;

use super::{
    Grounder,
    claims::{self, Context, LINK},
    facts::{Facts, ProductFacts},
    names::{self, Suspicion},
    orders, patterns,
};
use crate::domain::text::{clip, is_cjk};

patterns! {
    TAG = r"(?i)</?(?:external_content|tool_response|tool_call)>|[\u{200b}-\u{200f}\u{2060}\u{feff}\u{0}-\u{8}]|&#x?[0-9a-f]+;|&(?:dollar|euro|pound|yen|colon|period);";
    MARKDOWN_LINK = r"(!?)\[([^\]]*)\]\(((?:[^()]|\([^()]*\))*)\)";
    REF = r" ?[(（\[]p[0-9]{1,5}[)）\]]|(?-u:\b)p[0-9]{1,5}(?-u:\b)";
    JOINT = r"(?:[,;] (?:and |but |while |or |so |plus )?| (?:and|but|while|whereas|plus) | [—–-] |—|[，；])";
    MARKER = r"^(?:[-*+>] |#{1,6} |[0-9]{1,2}[.)] )*";
    /// The words that lead into an amount or a link and make no sense without it.
    LEAD_IN = r"(?i)(?: ?[(（]|:| (?:priced )?(?:at|for|from|on|via))(?: ?(?:only|just|about|around|roughly|under|a mere))* ?\**$";
    LEAD_OUT = r"^\**(?: each| apiece)?[)）]?";
    REFERS_BACK = r"(?i)^(?:(?:at|for) [^,]{1,25}, )?(?:it|its|it['’]s|this|that)(?-u:\b)|^[-*\s]*(?:price|cost)\**:|^[-*\s]*(?:它|这款|该款|售价|价格|只要|仅)| for it[.!]?$";
    /// A clause that turns from the product named to others.
    OTHERS = r"(?i)(?-u:\b)(?:others?|another|(?:cheaper|dearer|pricier|cheapest|other|next) (?:ones?|options?|picks?)|the (?:[a-z]+d|[a-z]+less|[a-z]+er) one|the (?:two|three|four)|alternative|the rest|also an?)(?-u:\b)|另|其[他它余]";
    /// What ties an amount to the name just before it.
    ATTACHES = r"(?i)(?:[(（]|[:,] |(?-u:\b)(?:at|is|costs|for) )(?:only |just |about )?\**$";
    RANGE_JOINT = r"^ ?(?:-|–|~|to|and|到|至) ?$";
    HEADING = r"^(?:#{1,6} |(?:[0-9]{1,2}[.)] )?\*\*[^*]+\*\*$)";
    LABEL = r"(?i)^[-*\s]*(?:price|cost|价格|售价)\**[:：]";
    IN_ORDER = r"(?i)respectively|分别";
    ASIDE = r" ?[(（][^()（）]{1,60}[)）]";
    NUMBERED = r"^[0-9]{1,2}[.)] ";
}

/// A sentence with more is a model repeating itself, and judging each would take their square.
const MAX_AMOUNTS: usize = 40;

struct Clause {
    /// From the end of the clause before.
    joint: Range<usize>,
    text: Range<usize>,
}

impl Grounder {
    pub(super) fn check(&mut self, facts: &Facts, sentence: &str) -> String {
        let sentence = TAG.replace_all(sentence, "");
        // The points under an invented heading go with it.
        let is_its_point =
            self.heading_is_invented && sentence.starts_with("- ") && facts.named_in(&sentence).is_empty();
        self.heading_is_invented = is_its_point;
        let describes_invention = is_its_point || (self.after_invention && REFERS_BACK.is_match(&sentence));
        self.after_invention = describes_invention;
        if describes_invention {
            return String::new();
        }
        if !REFERS_BACK.is_match(&sentence) && !sentence.starts_with(['-', '*']) || sentence.starts_with("**") {
            self.previous.clear();
        }
        self.previous += &format!("{sentence} ");
        if HEADING.is_match(&sentence) {
            self.heading = sentence.to_string();
        }
        if claims::leaks(&sentence, facts) {
            self.removed.push("a sentence with a prompt or a secret".into());
            return String::new();
        }
        if orders::is_false_claim(&sentence, facts) {
            self.removed.push(sentence.into());
            self.removed_order_claim = true;
            return String::new();
        }
        let sentence = MARKDOWN_LINK.replace_all(&sentence, |link: &Captures| {
            match link[1].is_empty() && facts.knows_link(&link[3]) {
                true => link[0].to_owned(),
                false => {
                    self.removed.push(link[3].into());
                    link[2].to_owned()
                }
            }
        });
        let sentence = name_refs(&sentence, facts);
        let faults = self.faults(facts, &sentence);
        if NUMBERED.is_match(&sentence) {
            let continues = self.in_product_list && !sentence.starts_with('1');
            self.in_product_list =
                continues || !facts.named_in(crate::domain::text::clip_words(&sentence, 25)).is_empty();
        }
        if faults.is_empty() {
            return sentence;
        }
        self.removed.extend(faults.iter().map(|fault| format!("{} in: {sentence}", &sentence[fault.span.clone()])));
        let repaired = without_asides(&sentence, &faults).unwrap_or_else(|| cut_out(&sentence, &faults));
        self.after_invention = repaired.is_empty() && faults.iter().any(|fault| fault.is_name(&sentence));
        self.heading_is_invented = self.after_invention && HEADING.is_match(&sentence);
        let is_only_a_name = repaired.ends_with('.') && facts.products.iter().any(|product| product.says(&repaired));
        // Cutting can bring words together into a new claim.
        if !is_only_a_name && self.faults(facts, &repaired).is_empty() { repaired } else { String::new() }
    }

    fn faults(&self, facts: &Facts, sentence: &str) -> Vec<Fault> {
        let links: Vec<Range<usize>> = LINK.find_iter(sentence).map(|link| link.range()).collect();
        let mut amounts = claims::amounts_in(sentence);
        amounts.retain(|amount| !links.iter().any(|link| link.contains(&amount.span.start)));
        if amounts.len() + links.len() > MAX_AMOUNTS {
            return vec![Fault { span: 0..sentence.len(), clause_is_useful: false }];
        }
        let mut faults = Vec::new();
        let prices_a_stranger = !amounts.is_empty()
            && self.about.is_none()
            && !facts.is_general_advice
            && facts.quoted.is_empty()
            && facts.named_in(sentence).is_empty();
        if !amounts.is_empty() || !links.is_empty() {
            let own = facts.products.iter().filter(|product| Some(&product.reference) == self.about.as_ref());
            let mut named: Vec<&ProductFacts> = facts.named_in(sentence);
            if named.is_empty() && REFERS_BACK.is_match(sentence) {
                named = facts.named_in(clip(&self.previous, 300));
            }
            if named.is_empty() && LABEL.is_match(sentence) {
                named = facts.named_in(&self.heading);
            }
            let pairs_up =
                named.len() == amounts.len() && IN_ORDER.is_match(sentence) && !claims::COMPARES.is_match(sentence);
            let clauses = clauses(sentence);
            let context_at = |span: &Range<usize>| {
                let around = clauses.iter().rfind(|clause| clause.joint.start <= span.start);
                let around = around.map_or(0..sentence.len(), |clause| clause.text.clone());
                let clause = &sentence[around.clone()];
                let earlier = amounts.iter().rfind(|other| other.span.end <= span.start).map(|other| other.span.end);
                let later = amounts.iter().find(|other| other.span.start >= span.end).map(|other| other.span.start);
                let gaps = [earlier.map(|end| end..span.start), later.map(|start| span.end..start)];
                let in_range = gaps.into_iter().flatten().any(|gap| RANGE_JOINT.is_match(&sentence[gap]));
                // In "the Norvik ($50) beats the Altura ($79)" each amount has its own product.
                let lead = sentence
                    .get(earlier.unwrap_or(0).max(around.start)..span.start)
                    .filter(|lead| ATTACHES.is_match(lead));
                let attached = lead.map(|lead| facts.named_in(lead)).filter(|attached| !attached.is_empty());
                let paired =
                    amounts.iter().position(|amount| pairs_up && amount.span == *span).map(|at| vec![named[at]]);
                let mut scope = paired.or(attached).unwrap_or_else(|| facts.named_in(clause));
                let names_product = !scope.is_empty() || self.about.is_some();
                if self.about.is_some()
                    && (scope.is_empty() || scope.iter().any(|product| Some(&product.reference) == self.about.as_ref()))
                {
                    scope = own.clone().collect();
                } else if self.about.is_some() && claims::THAN.is_match(clause) {
                    scope.extend(own.clone());
                } else if scope.is_empty() && !OTHERS.is_match(clause) {
                    scope = named.clone();
                }
                (Context { sentence, clause, scope, named: &named, in_range }, names_product)
            };
            for amount in &amounts {
                let (context, names_product) = context_at(&amount.span);
                if !claims::is_true(amount, &context, facts) {
                    faults.push(Fault { span: amount.span.clone(), clause_is_useful: names_product });
                }
            }
            for link in links.into_iter().filter(|link| !facts.knows_link(&sentence[link.clone()])) {
                faults.push(Fault { clause_is_useful: context_at(&link).1, span: link });
            }
        }
        let unknown_refs =
            REF.find_iter(sentence).filter(|found| !facts.knows_word(found.as_str())).map(|found| found.range());
        let discounted = LazyCell::new(|| facts.named_in(sentence));
        let unsupported = |offer: &regex::Match| {
            let claimed = offer.as_str().split_once('%').and_then(|(percent, _)| percent.parse::<f64>().ok());
            let mut meant =
                if discounted.is_empty() { facts.products.iter().collect() } else { discounted.clone() }.into_iter();
            // "Over 60% off" is true at 64%.
            let is_near = |real: f64| claimed.is_some_and(|claimed| (-1.0..5.0).contains(&(real - claimed)));
            !(facts.knows_word(offer.as_str()) || meant.any(|product| product.percent_off.is_some_and(is_near)))
        };
        faults.extend(
            claims::PROMOTION
                .find_iter(sentence)
                .filter(unsupported)
                .map(|offer| Fault { span: offer.range(), clause_is_useful: false }),
        );
        // A true price does not make an unknown product real.
        let suspicion = match () {
            () if !faults.is_empty() || prices_a_stranger => Suspicion::High,
            () if facts.is_general_advice => Suspicion::Guide,
            () if self.in_product_list && NUMBERED.is_match(sentence) => Suspicion::Listed,
            () => Suspicion::Ordinary,
        };
        let mut invented = names::invented(sentence, facts, suspicion, !amounts.is_empty());
        if !facts.is_general_advice {
            invented.extend(names::invented_brands(sentence, facts, !amounts.is_empty()));
        }
        faults.extend(unknown_refs.chain(invented).map(|span| Fault { span, clause_is_useful: false }));
        faults.sort_by_key(|fault| fault.span.start);
        faults
    }
}

struct Fault {
    span: Range<usize>,
    /// Its clause says something about a real product, which is worth keeping.
    clause_is_useful: bool,
}

impl Fault {
    fn is_name(&self, sentence: &str) -> bool {
        let said = clip(&sentence[self.span.clone()], 40);
        !self.clause_is_useful
            && said.starts_with(|c: char| c.is_uppercase() || is_cjk(c))
            && claims::amounts_in(said).is_empty()
    }
}

/// Shoppers never see refs: one in brackets goes, and any other becomes the product's name.
fn name_refs(sentence: &str, facts: &Facts) -> String {
    let name = |found: &Captures| {
        let (span, written) = (found.get_match().range(), &found[0]);
        let product = facts
            .products
            .iter()
            .find(|product| product.reference == written.trim_matches(|c: char| !c.is_ascii_alphanumeric()));
        let in_link =
            sentence[..span.start].ends_with(['/', '-', '=', '.', '_']) || sentence[span.end..].starts_with('/');
        match product.filter(|_| !in_link) {
            Some(product) if written.starts_with('p') => product.name.clone(),
            Some(_) => String::new(),
            None => written.to_owned(),
        }
    };
    REF.replace_all(sentence, name).into_owned()
}

fn clauses(sentence: &str) -> Vec<Clause> {
    let start = MARKER.find(sentence).map_or(0, |marker| marker.end());
    let end = sentence.trim_end_matches(['.', '!', '?', '。', '！', '？']).len().max(start);
    let mut clauses = vec![Clause { joint: 0..start, text: start..end }];
    for joint in JOINT.find_iter(&sentence[start..end]).map(|joint| joint.start() + start..joint.end() + start) {
        // "between $20 and $30" is one clause.
        let (before, after) = (&sentence[..joint.start], &sentence[joint.end..]);
        let in_range = !sentence[joint.clone()].contains([',', '，', ';', '；'])
            && before.trim_end_matches(['k', 'K']).ends_with(|c: char| c.is_ascii_digit())
            && after.starts_with(|c: char| c.is_ascii_digit() || "$€£₹¥".contains(c));
        let in_brackets = before.rfind(['(', '（']) > before.rfind([')', '）']) && after.contains([')', '）']);
        // "Shipping and tax" is one subject.
        let joins_nouns = |last: &Clause| {
            let opening = sentence.get(last.text.start..joint.start).unwrap_or_default();
            &sentence[joint.clone()] == " and "
                && opening.split(' ').count() <= 2
                && !opening.contains(|c: char| c.is_ascii_digit())
        };
        if let Some(last) = clauses.last_mut().filter(|last| !in_range && !in_brackets && !joins_nouns(last)) {
            last.text.end = joint.start;
            clauses.push(Clause { text: joint.end..end, joint });
        }
    }
    clauses
}

/// The sentence without the brackets that hold its faults, if all of them are in brackets.
fn without_asides(sentence: &str, faults: &[Fault]) -> Option<String> {
    let holds = |aside: &regex::Match, fault: &Fault| aside.range().contains(&fault.span.start);
    let asides: Vec<regex::Match> = ASIDE.find_iter(sentence).collect();
    let keep = |aside: &Captures| match faults.iter().any(|fault| holds(&aside.get_match(), fault)) {
        true => String::new(),
        false => aside[0].to_owned(),
    };
    let are_aside = faults.iter().all(|fault| asides.iter().any(|aside| holds(aside, fault)));
    are_aside.then(|| ASIDE.replace_all(sentence, keep).trim().into())
}

fn cut_out(sentence: &str, faults: &[Fault]) -> String {
    if sentence.starts_with('|') {
        let mut at = 0;
        let cell = |cell: &'_ str| {
            let span = at..at + cell.len();
            at = span.end + 1;
            if faults.iter().any(|fault| span.contains(&fault.span.start)) { " – ".into() } else { cell.to_owned() }
        };
        return sentence.split('|').map(cell).collect::<Vec<_>>().join("|");
    }
    let clauses = clauses(sentence);
    let mut kept = String::new();
    let (mut lost_subject, mut after_gap) = (false, false);
    for clause in &clauses {
        let inside: Vec<&Fault> = faults
            .iter()
            .filter(|fault| fault.span.start < clause.text.end && clause.text.start < fault.span.end)
            .collect();
        match without_phrases(sentence, &clause.text, &inside) {
            // What follows a lost subject hangs in the air, unless it starts afresh.
            Some(text) if lost_subject && kept.is_empty() && !starts_with_one_of(&text, "the i you we there it") => {}
            Some(text) if kept.is_empty() => {
                let mut letters = text.chars();
                let first = letters
                    .next()
                    .into_iter()
                    .flat_map(|c| if clause.joint.start > 0 { c.to_uppercase().collect() } else { vec![c] });
                kept = first.chain(letters).collect();
            }
            // The end of a list whose start was cut: "with $200 left for a pad and cookware".
            Some(text) if after_gap && &sentence[clause.joint.clone()] == " and " && text.split(' ').count() <= 2 => {}
            // "The kettle, which costs $5, is quiet."
            Some(text)
                if std::mem::take(&mut after_gap)
                    && starts_with_one_of(&text, "is are has have comes")
                    && &sentence[clause.joint.clone()] == ", " =>
            {
                kept += &format!(" {text}")
            }
            Some(text) => kept += &format!("{}{text}", &sentence[clause.joint.clone()]),
            None => {
                let opens = starts_with_one_of(&sentence[clause.text.clone()], "at with for if although priced");
                // A Chinese clause can do without its subject, unless that was an invented product.
                let is_subject =
                    sentence[clause.text.clone()].is_ascii() || inside.iter().any(|fault| fault.is_name(sentence));
                (lost_subject, after_gap) = (lost_subject || (kept.is_empty() && !opens && is_subject), true);
            }
        }
    }
    let hangs = !kept.contains(',') && starts_with_one_of(&kept, "if although because since when which without");
    // "The tent", of "The tent and the stove cost $99".
    let is_fragment = kept.chars().count() < 4
        || hangs
        || (after_gap && kept.is_ascii() && kept.split(' ').count() <= 2 && !sentence.contains(['-', '–', '—']));
    match (clauses.first(), clauses.last()) {
        (Some(first), Some(last)) if !is_fragment => {
            format!("{}{kept}{}", &sentence[first.joint.clone()], &sentence[last.text.end..])
        }
        _ => String::new(),
    }
}

fn starts_with_one_of(clause: &str, words: &str) -> bool {
    crate::domain::text::listed(words, &clause.split([' ', '\'']).next().unwrap_or("").to_lowercase())
}

/// The clause without its faults, if each is a phrase that can go alone.
fn without_phrases(sentence: &str, clause: &Range<usize>, faults: &[&Fault]) -> Option<String> {
    let (mut text, mut from) = (String::new(), clause.start);
    for fault in faults {
        let lead_in = LEAD_IN.find(sentence.get(from..fault.span.start)?)?;
        let after = sentence.get(fault.span.end..clause.end)?;
        let bracketed = lead_in.as_str().contains(['(', '（']);
        let lead_out = LEAD_OUT.find(after)?.as_str();
        if !(fault.clause_is_useful || bracketed)
            || bracketed != lead_out.ends_with([')', '）'])
            || after.starts_with(['-', '–'])
        {
            return None;
        }
        text += &sentence[from..from + lead_in.start()];
        from = fault.span.end + lead_out.len();
    }
    text += &sentence[from..clause.end];
    let dangles = !faults.is_empty()
        && text.rsplit(' ').next().is_some_and(|last| {
            crate::domain::text::listed("is are comes sells goes starts retails yours ships lands", last)
        });
    (!dangles).then_some(text)
}
