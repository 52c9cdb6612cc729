//! Takes in what tools return: keeps the facts, and writes the result that the model reads.
//! An empty result is a success; only a fault is a failure.

use serde::{Deserialize, Serialize};

use super::{
    Effect, Turn,
    batch::Outcome,
    grounding::plain_words,
    render::{self, fence},
};
use crate::domain::{
    Millis,
    artifact::{Artifact, Found, Insight, Job, Obstacle, Prices, Search, WebPage},
    event::{Event, Source},
    message::{Message, Purpose, Reply},
    money::Money,
    order::{Confirmation, Order},
    product::Card,
    text,
    tool::{Call, Claims, parse_arguments},
};

/// What the turn has learnt so far.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Findings {
    /// The shopper's message and answers.
    pub said: Vec<String>,
    /// Products with refs, as they are today.
    pub known: Vec<Card>,
    pub searches: Vec<Searched>,
    pub picks: Vec<String>,
    pub alternatives: Vec<String>,
    pub searched: bool,
    pub came_up_empty: bool,
    pub search_down: bool,
    pub search_impaired: bool,
    /// Parts of the request that nothing fills.
    pub gaps: Vec<Gap>,
    /// True amounts that belong to no one card: price bands and where prices begin.
    pub amounts: Vec<Money>,
    pub insight: Option<Insight>,
    /// Text from skills and the web, whose amounts may be quoted.
    pub quoted: Vec<String>,
    pub sources: Vec<Source>,
    pub orders: Option<Vec<Order>>,
    pub confirmations: Vec<Confirmation>,
    pub last_refusal: Option<String>,
    pub order_claim_removed: bool,
    /// A question that has no answer yet.
    pub question: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Searched {
    pub call_id: String,
    pub search: Search,
    pub found: Found,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Gap {
    pub search: Search,
    pub obstacle: Option<Obstacle>,
    /// It fits alone, but not beside the rest of its bundle.
    pub over_total: bool,
}

impl Turn {
    /// `None` means that the call goes on.
    pub(super) fn absorb(&mut self, index: usize, job: &Job, artifact: Artifact) -> Option<Outcome> {
        let language = self.language;
        let call = self.slot(index).call.clone();
        Some(match artifact {
            Artifact::Found(found) => self.found(index, job, found),
            Artifact::Insight(insight) => {
                self.findings.amounts.extend(&insight.bands);
                let summary = match (insight.bands.first(), insight.bands.last()) {
                    (Some(low), Some(high)) => {
                        language.pick(format!("Prices run from {low} to {high}"), format!("价格从 {low} 到 {high}"))
                    }
                    _ => language.pick("No such category", "没有这个品类").into(),
                };
                let text = render::insight(&insight);
                self.findings.insight = Some(insight);
                Outcome::ok(text, summary)
            }
            Artifact::Prices(prices) => self.priced(prices),
            Artifact::Cards(cards) => {
                let cards: Vec<Card> = cards.into_iter().map(|card| self.refresh(card)).collect();
                match cards.first() {
                    Some(card) => Outcome::ok(render::detail(card), plain_words(card.product.short_title()).into()),
                    None => self.mistaken("That product is no longer in the catalog. Search again.".into()),
                }
            }
            Artifact::Confirmations(confirmations) => {
                self.proposed(call.map_or("create_order", |call| call.name()), confirmations)
            }
            Artifact::Orders(orders) => {
                let summary =
                    language.pick(format!("Orders found: {}", orders.len()), format!("找到 {} 个订单", orders.len()));
                let text = render::orders(&orders);
                self.findings.orders.get_or_insert_default().extend(orders);
                Outcome::ok(text, summary)
            }
            Artifact::Pages(pages) => match call {
                Ok(Call::Research(args)) if !pages.is_empty() && self.stopping.is_none() => {
                    let sources = render::pages(&pages);
                    let id = format!("{}-sources", self.slot(index).call_id);
                    self.effects.push(Effect::Keep { id, text: sources.clone() });
                    self.slot(index).pages = pages;
                    let task = render::defuse(&format!(
                        "Targets: {}\nAspects: {}",
                        args.targets.join("; "),
                        args.aspects.join("; ")
                    ));
                    self.ask(Purpose::Research, vec![Message::Note(format!("{task}\n{sources}"))], index);
                    return None;
                }
                _ => {
                    let left = self.start.settings.web_searches.saturating_sub(self.tally.web_searches);
                    let text = format!("{}\nWeb searches left: {left}.", render::pages(&pages));
                    Outcome::ok(text, self.cite(pages.iter()))
                }
            },
            Artifact::Text(stored) => match call {
                Ok(Call::Read(args)) => {
                    Outcome::ok(self.excerpt(&args.id, &stored, args.from_line), language.pick("Read", "已读取").into())
                }
                _ => {
                    self.findings.quoted.push(stored.clone());
                    Outcome::ok(stored, language.pick("Read the shop's notes", "已查阅店铺说明").into())
                }
            },
        })
    }

    pub(super) fn failed(&mut self, job: &Job) -> Outcome {
        let advice = match job {
            Job::Search(_) => {
                (self.findings.searched, self.findings.search_down) = (true, true);
                "The catalog cannot be reached. Answer from general knowledge with chat_fallback, naming no product or price.".into()
            }
            _ if job.is_write() => {
                "The shop could not take this now. Do not retry; tell the shopper with chat_fallback.".into()
            }
            _ => "This tool is unavailable now. Go on without it.".into(),
        };
        self.mistaken(advice)
    }

    fn found(&mut self, index: usize, job: &Job, mut found: Found) -> Outcome {
        let search = if let Job::Search(search) = job { search.clone() } else { Search::default() };
        found.candidates.retain(|candidate| self.keeps_limits(&candidate.card));
        (self.findings.searched, self.findings.search_down) = (true, false);
        self.findings.search_impaired |= found.impaired.is_some();
        self.findings.amounts.extend(found.obstacle.iter().map(|obstacle| obstacle.nearest));
        let (count, query) = (found.candidates.len(), plain_words(&search.query));
        let left = self.start.settings.product_searches.saturating_sub(self.tally.product_searches);
        let text = format!("{} Product searches left: {left}.", render::found(&search, &found));
        let mut summary =
            self.language.pick(format!("{count} found for “{query}”"), format!("“{query}”：找到 {count} 件"));
        summary.extend(found.impaired.iter().map(|cause| format!(" ({cause})")));
        if count == 0 {
            self.effects.push(Effect::Missed(search.query.clone()));
        }
        let call_id = self.slot(index).call_id.clone();
        self.findings.searches.push(Searched { call_id, search, found });
        Outcome::ok(text, summary)
    }

    /// Gives a card its ref and makes it the turn's truth about that product.
    pub(super) fn know(&mut self, mut card: Card) -> Card {
        card.reference = self.thread.reference(&card.product.id);
        let price = card.product.price;
        let foreign = self.shopper_currency().filter(|currency| *currency != price.currency);
        card.approx_price = foreign.and_then(|currency| self.start.rates.convert(price, currency));
        match self.findings.known.iter_mut().find(|known| known.reference == card.reference) {
            Some(known) => *known = card.clone(),
            None => self.findings.known.push(card.clone()),
        }
        card
    }

    /// Takes a product's newest facts, keeping the variant and offers that its card shows.
    fn refresh(&mut self, mut card: Card) -> Card {
        if let Some(known) = self.findings.known.iter().find(|known| known.product.id == card.product.id) {
            if let Some(index) =
                card.product.variants.iter().position(|variant| Some(&variant.id) == known.variant.as_ref())
            {
                card.show_variant(index);
            }
            if known.product.price == card.product.price {
                (card.offers, card.landed) = (known.offers.clone(), known.landed.clone());
            }
        }
        self.know(card)
    }

    fn priced(&mut self, prices: Vec<Prices>) -> Outcome {
        let (mut lines, mut offers) = (Vec::new(), 0);
        for price in prices {
            if let Some(card) = self.findings.known.iter_mut().find(|card| card.product.id == price.product_id) {
                offers += price.offers.len().max(1);
                (card.offers, card.landed) = (price.offers, price.landed);
                lines.push(render::prices(card));
            }
        }
        Outcome::ok(
            fence(&lines),
            self.language.pick(format!("Offers compared: {offers}"), format!("比较了 {offers} 个报价")),
        )
    }

    /// Shows the shopper where web text came from, and lets its amounts and links be quoted.
    fn cite<'a>(&mut self, pages: impl Iterator<Item = &'a WebPage>) -> String {
        let mut sources: Vec<Source> = Vec::new();
        for page in pages {
            if !sources.iter().any(|source| source.url == page.url) {
                sources.push(Source { title: page.title.clone(), url: page.url.clone() });
                self.findings.quoted.push(page.text.clone());
            }
        }
        let summary = self
            .language
            .pick(format!("Web sources read: {}", sources.len()), format!("查阅了 {} 个网页", sources.len()));
        self.findings.sources.extend(sources.iter().cloned());
        if !sources.is_empty() {
            self.emit(Event::Sources { sources });
        }
        summary
    }

    pub(super) fn research_time_left(&mut self, index: usize) -> Millis {
        self.slot(index).since + self.start.settings.research_secs.millis() - self.now
    }

    pub(super) fn researched(&mut self, index: usize, reply: Option<Reply>) {
        let pages = std::mem::take(&mut self.slot(index).pages);
        let call = reply.and_then(|reply| reply.calls.into_iter().next());
        let claims =
            call.and_then(|call| parse_arguments::<Claims>(&call.arguments).ok()).map_or(Vec::new(), |all| all.claims);
        let mut cited: Vec<(String, &WebPage)> = Vec::new();
        for claim in claims.iter().take(24) {
            if let Some(page) = claim.source.checked_sub(1).and_then(|number| pages.get(number)) {
                cited.push((format!("{} | {} | {}", claim.target, claim.aspect, claim.claim), page));
            }
        }
        // Without usable claims, the opening of each source is still better than nothing.
        if cited.is_empty() {
            cited.extend(pages.iter().map(|page| (text::clip_words(&page.text, 160).to_owned(), page)));
        }
        let lines: Vec<String> =
            cited.iter().map(|(claim, page)| format!("{} | {}", text::clip(claim, 400), page.url)).collect();
        let left = self.start.settings.research_searches.saturating_sub(self.tally.research_searches);
        let id = &self.slot(index).call_id;
        let text = format!(
            "{}\nFull sources: read_result id \"{id}-sources\". Research searches left: {left}.",
            fence(&lines)
        );
        let summary = self.cite(cited.iter().map(|(_, page)| *page));
        self.end_slot(index, Outcome::ok(text, summary));
        self.advance();
    }
}
