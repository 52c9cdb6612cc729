//! The amounts, links and names that are true in a thread, and which products a stretch of text names.
//! Titles and descriptions supply names only, never amounts or links.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::claims::{LINK, plain_words};
use crate::domain::{
    amounts::{self, Number},
    lexicon::names_thing,
    money::{Currency, Money, Rates},
    order::{Order, OrderStatus},
    pricing::Landed,
    product::Card,
    text,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Facts {
    pub(super) products: Vec<ProductFacts>,
    /// Sums of the chosen products.
    pub totals: Vec<Money>,
    /// Price bands, order totals and where prices begin.
    pub general: Vec<Money>,
    /// The shopper's limits.
    pub bounds: Vec<Money>,
    pub allow_any_bound: bool,
    pub is_general_advice: bool,
    pub(super) from_shopper: Vec<Stated>,
    pub(super) quoted: Vec<Stated>,
    pub links: Vec<String>,
    /// Each order's status, with the titles in it.
    pub(super) orders: Vec<(OrderStatus, Vec<String>)>,
    /// The chosen products' refs, in the order shown.
    order: Vec<String>,
    /// Text whose names are real.
    pub vocabulary: Vec<String>,
    #[serde(skip)]
    pub secrets: Arc<[String]>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ProductFacts {
    pub reference: String,
    pub name: String,
    pub chosen: bool,
    /// What it costs, first as its card shows.
    pub prices: Vec<Money>,
    /// What may be set against another product: its price, that in the shopper's currency, and its landed total.
    pub comparable: [Option<Money>; 3],
    /// Its shipping, duty and tax, each and together.
    pub extras: Vec<Money>,
    pub landed_totals: Vec<Money>,
    pub percent_off: Option<f64>,
    pub title: String,
    brand: Option<String>,
    #[serde(skip)]
    terms: OnceLock<Vec<String>>,
}

impl ProductFacts {
    fn terms(&self) -> &[String] {
        self.terms.get_or_init(|| text::terms(&self.title))
    }

    pub fn is_by(&self, maker: &str) -> bool {
        text::terms(maker).first().is_some_and(|maker| self.brand.as_ref().or(self.terms().first()) == Some(maker))
    }

    pub fn says(&self, word: &str) -> bool {
        text::terms(word).iter().all(|term| self.terms().contains(term))
    }
}

/// An amount from prose, whose currency may be open.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Stated {
    value: f64,
    currencies: Vec<Currency>,
}

impl Stated {
    pub fn matches(&self, claim: &Number) -> bool {
        let open = self.currencies.is_empty() || claim.currencies.is_empty();
        (open || self.currencies.iter().any(|currency| claim.currencies.contains(currency)))
            && is_rounding(claim.value, self.value)
    }
}

/// Whether a claim is this amount, in its currency, exactly or rounded within 2%.
pub(super) fn states(claim: &Number, fact: &Money) -> bool {
    (claim.currencies.is_empty() || claim.currencies.contains(&fact.currency))
        && is_rounding(claim.value, fact.approx())
}

fn is_rounding(claim: f64, fact: f64) -> bool {
    let error = (claim - fact).abs();
    let is_round = |step: f64| error < step && ((claim / step).round() * step - claim).abs() < 1e-6;
    error < 1e-6
        || error <= 0.02 * fact + 1e-9
            && (-1..12)
                .map(|power| 10_f64.powi(power))
                .any(|step| is_round(step) || is_round(step * 5.0) && step >= 1.0)
}

impl Facts {
    /// `chosen` are the products that the text presents; `quantity` is how many the shopper wants.
    pub fn new(known: &[Card], chosen: &[Card], quantity: u32, rates: &Rates) -> Self {
        let order = chosen.iter().map(|card| card.reference.clone()).collect();
        let mut facts = Self { order, ..Self::default() };
        for card in known {
            facts.know(card, chosen.iter().any(|other| other.reference == card.reference), quantity);
        }
        let prices: Vec<Money> = chosen.iter().map(|card| card.product.price).collect();
        let currencies = prices
            .iter()
            .copied()
            .chain(chosen.iter().filter_map(|card| card.approx_price))
            .map(|price| price.currency);
        for currency in currencies.collect::<std::collections::BTreeSet<_>>() {
            facts.totals.extend(rates.sum(prices.iter().copied(), currency));
            let landed: Option<Vec<Money>> = chosen.iter().map(|card| card.landed.as_ref()?.total).collect();
            facts.totals.extend(landed.and_then(|landed| rates.sum(landed, currency)));
        }
        facts
    }

    fn know(&mut self, card: &Card, chosen: bool, quantity: u32) {
        let product = &card.product;
        let mut prices = vec![product.price];
        prices.extend(
            card.approx_price
                .into_iter()
                .chain(product.list_price)
                .chain((quantity > 1).then(|| product.price.times(quantity))),
        );
        prices.extend(
            product.variants.iter().map(|variant| variant.price).chain(card.offers.iter().map(|offer| offer.price)),
        );
        let landed: Vec<&Landed> =
            card.landed.iter().chain(card.offers.iter().flat_map(|offer| &offer.landed)).collect();
        let landed_totals: Vec<Money> = landed.iter().filter_map(|landed| landed.total).collect();
        prices.extend(&landed_totals);
        prices.dedup();
        let added = |landed: &&Landed| {
            let (total, goods) = (landed.total?, landed.lines.first()?.amount?);
            Some(total.with(total.amount_minor - goods.amount_minor))
        };
        let lines = landed.iter().flat_map(|landed| &landed.lines).filter_map(|line| line.amount);
        let extras = lines.chain(landed.iter().filter_map(added)).collect();
        self.links.extend(product.url.iter().chain(card.offers.iter().flat_map(|offer| &offer.url)).cloned());
        let shops =
            card.offers.iter().map(|offer| &offer.shop).chain([&product.shop, &product.title]).chain(&product.brand);
        self.vocabulary.extend(shops.cloned().chain(product.details().map(Into::into)));
        self.vocabulary.extend(product.variants.iter().map(|variant| variant.label()));
        let (reference, name) = (card.reference.clone(), plain_words(product.short_title()).into());
        self.products.push(ProductFacts {
            reference,
            name,
            chosen,
            prices,
            comparable: [Some(product.price), card.approx_price, card.landed.as_ref().and_then(|landed| landed.total)],
            extras,
            landed_totals,
            percent_off: product.list_price.map(|list| 100.0 * (1.0 - product.price.approx() / list.approx())),
            title: product.title.clone(),
            brand: product.brand.as_deref().and_then(|brand| text::terms(brand).into_iter().next()),
            terms: OnceLock::new(),
        });
    }

    pub fn hear_shopper(&mut self, said: &str) {
        let amounts = amounts::numbers(said).into_iter().filter(|number| number.is_money() || number.free_standing);
        self.from_shopper.extend(amounts.map(|number| Stated { value: number.value, currencies: number.currencies }));
        self.vocabulary.push(said.into());
    }

    /// Text from a skill or a web source. Only the shop's own text may also supply links.
    pub fn quote(&mut self, text: &str, with_links: bool) {
        let amounts = amounts::numbers(text).into_iter().filter(Number::is_money);
        self.quoted.extend(amounts.map(|number| Stated { value: number.value, currencies: number.currencies }));
        self.links.extend(LINK.find_iter(text).filter(|_| with_links).map(|link| link.as_str().to_owned()));
        self.vocabulary.push(text.into());
    }

    pub fn know_order(&mut self, order: &Order) {
        let quote = &order.quote;
        self.orders.push((order.status, quote.lines.iter().map(|line| line.title.clone()).collect()));
        self.general.extend(quote.lines.iter().flat_map(|line| [line.unit_price, line.total]).chain([quote.total]));
        self.general.extend(quote.charges.iter().filter_map(|charge| charge.amount));
        self.links.extend(order.checkout_url.clone());
        self.vocabulary.push(order.id.clone());
        self.vocabulary.extend(quote.lines.iter().map(|line| line.title.clone()));
    }

    pub fn refs_named_in(&self, text: &str) -> Vec<String> {
        let lines = text.split(['\n', '。']).flat_map(|line| line.split(". "));
        lines.flat_map(|line| self.named_in(line)).map(|product| product.reference.clone()).collect()
    }

    /// The products whose titles this text quotes, in its order: by two words running, a first word,
    /// a capitalised one, or a noun that only one has, as in "the stove".
    pub(super) fn named_in(&self, said: &str) -> Vec<&ProductFacts> {
        if self.products.is_empty() {
            return Vec::new();
        }
        let terms = text::terms(said);
        // In Chinese text, no capital is there just to start a sentence.
        let words = said.split(|c: char| c == ' ' || text::is_cjk(c)).skip(usize::from(!said.contains(text::is_cjk)));
        let capitalised: Vec<String> =
            words.filter(|word| word.contains(char::is_uppercase)).flat_map(text::terms).collect();
        let is_only_its =
            |term: &String| self.products.iter().filter(|other| other.terms().contains(term)).count() == 1;
        let mut runs: Vec<(&ProductFacts, std::ops::Range<usize>)> = Vec::new();
        for product in &self.products {
            let title = product.terms();
            for (start, term) in terms.iter().enumerate() {
                for at in (0..title.len()).filter(|at| title[*at] == *term) {
                    let length = terms[start..].iter().zip(&title[at..]).take_while(|(a, b)| a == b).count();
                    // A brand can be an everyday word, as Noise is, and then only its capital tells.
                    let leads =
                        at == 0 && (start == 0 || text::is_chinese(term) || product.brand.as_ref() != Some(term));
                    let is_name = term.len() >= 3 && !text::is_number(term) && (leads || capitalised.contains(term));
                    let is_noun = || match text::is_chinese(term) {
                        true => at > 0 && at < 3 && product.title.split(' ').any(|word| word == term),
                        false => at + 1 == title.len() && product.name == product.title && names_thing(term),
                    };
                    if length >= 2 || is_name || (is_noun() && is_only_its(term)) {
                        runs.push((product, start..start + length));
                    }
                }
            }
        }
        runs.sort_by_key(|(_, run)| run.start);
        let mut longest_from = vec![0; terms.len() + 2];
        runs.iter().for_each(|(_, run)| longest_from[run.start] = longest_from[run.start].max(run.len()));
        let longest = longest_from.iter().copied().max().unwrap_or(0);
        let outdone = |run: &std::ops::Range<usize>| {
            // A Chinese brand runs on into the name, with one pair of characters between them.
            let reach = if text::is_chinese(&terms[run.start]) && run.len() == 1 { 2 } else { 0 };
            let mut starts = run.start.saturating_sub(longest)..=run.start + reach;
            starts.any(|start| longest_from[start] > run.len() && run.end <= start + longest_from[start])
        };
        let mut named: Vec<&ProductFacts> = Vec::new();
        for (product, _) in runs.iter().filter(|(_, run)| !outdone(run)) {
            if named.iter().all(|other| other.reference != product.reference) {
                named.push(product);
            }
        }
        let lower = said.to_lowercase();
        for (reference, words) in
            self.order.iter().zip([["the first one", "第一"], ["the second one", "第二"], ["the third one", "第三"]])
        {
            if named.is_empty() && words.iter().any(|word| lower.contains(word)) {
                named.extend(self.products.iter().filter(|product| product.reference == *reference));
            }
        }
        named
    }

    pub(super) fn knows_word(&self, word: &str) -> bool {
        // "WH1000XM4" is the title's "WH-1000XM4".
        let plain = |text: &str| text.to_lowercase().replace('-', "");
        let word = plain(word);
        self.vocabulary.iter().any(|text| plain(text).contains(&word))
    }

    pub(super) fn is_in_a_title(&self, words: &str) -> bool {
        self.products.iter().any(|product| product.title.contains(words))
    }

    pub(super) fn knows_link(&self, link: &str) -> bool {
        fn bare(link: &str) -> &str {
            link.trim_start_matches("https://")
                .trim_start_matches("http://")
                .trim_start_matches("www.")
                .trim_end_matches('/')
        }
        let host = |known: &str| bare(known).split('/').next() == Some(bare(link)) && !link.contains("://");
        self.links.iter().any(|known| bare(known) == bare(link) || host(known))
    }
}
