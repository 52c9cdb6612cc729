//! Chooses the few cards worth showing, or the best set for a bundle.
//! No two picks are one product in another colour or shop, and a bundle never passes its total.

use super::{
    Turn,
    batch::{Outcome, Role, Slot},
    render::{self, fence},
    results::{Gap, Searched},
};
use crate::domain::{
    artifact::{Candidate, Obstacle},
    constraints::Limit,
    event::Event,
    money::{Money, Rates},
    product::Card,
    text,
    tool::{Call, RefsArgs},
};

/// Runners-up that the model may still choose.
const ALTERNATIVES: usize = 3;

impl Turn {
    /// After a batch that searched, queues `price_compare` and `item_picker` for what it found.
    pub(super) fn autopick(&mut self) {
        let Some(batch) = &mut self.batch else { return };
        batch.picked = true;
        let in_batch = |searched: &Searched| batch.slots.iter().position(|slot| slot.call_id == searched.call_id);
        let mut latest: Vec<&Searched> =
            self.findings.searches.iter().filter(|searched| in_batch(searched).is_some()).collect();
        latest.sort_by_key(|searched| in_batch(searched));
        if latest.is_empty() {
            return;
        }
        let latest = latest.into_iter().cloned().collect();
        let mut calls = vec![Call::Picker(RefsArgs::default())];
        if self.choose(latest) {
            calls.insert(0, Call::PriceCompare(RefsArgs::default()));
        }
        for call in calls {
            let slot = Slot::new(self.random_id(), call.name().into(), Ok(call), Role::Automatic);
            self.batch.iter_mut().for_each(|batch| batch.slots.push(slot.clone()));
        }
    }

    pub(super) fn pick(&mut self, index: usize, refs: &[String]) -> Result<Outcome, String> {
        if self.slot(index).role == Role::Called {
            let among: Vec<String> = self.cards(refs)?.into_iter().map(|card| card.product.id).collect();
            let mut searches = self.findings.searches.clone();
            if searches.is_empty() {
                return Err("There is nothing to pick from. Call item_search first.".into());
            }
            for searched in searches.iter_mut().filter(|_| !among.is_empty() && self.plan.bundle.is_empty()) {
                searched.found.candidates.retain(|candidate| among.contains(&candidate.card.product.id));
            }
            self.choose(searches);
        }
        let picks = self.cards(&self.findings.picks)?;
        let mut text = self.findings.gaps.iter().map(|gap| render::gap(gap) + "\n").collect::<String>();
        if picks.is_empty() {
            text += "Nothing fits. Try once with other words, or finish: shopping_summary with no items, saying why.";
            return Ok(Outcome::ok(text, self.language.pick("Nothing fits", "没有合适的商品").into()));
        }
        let others = self.findings.known.iter().filter(|card| self.findings.alternatives.contains(&card.reference));
        let lines: Vec<String> = picks.iter().map(render::card).chain(others.map(render::brief)).collect();
        text +=
            &format!("Picks, now on the shopper's screen: {}.\n{}\n", self.findings.picks.join(", "), fence(&lines));
        if let Some(total) = self.total_of(&picks).filter(|_| !self.plan.bundle.is_empty()) {
            text += &format!("Together: {total}.\n");
        }
        text += "Finish now, usually with shopping_summary.";
        let summary = self.language.pick(format!("Picked {}", picks.len()), format!("选出 {} 件", picks.len()));
        self.emit(Event::ItemsPreview { items: picks });
        Ok(Outcome::ok(text, summary))
    }

    pub(super) fn total_of(&self, cards: &[Card]) -> Option<Money> {
        let currency = self.plan.total.map(|total| total.currency).or(self.shopper_currency());
        let currency = currency.or(cards.first().map(|card| card.product.price.currency))?;
        self.start.rates.sum(cards.iter().map(|card| card.product.price.times(self.units_of(card))), currency)
    }

    /// How many of this product the bundle needs.
    pub(super) fn units_of(&self, card: &Card) -> u32 {
        let holds = |searched: &&Searched| {
            searched.found.candidates.iter().any(|found| found.card.product.id == card.product.id)
        };
        let kind = self.findings.searches.iter().find(holds).map(|searched| head(&searched.search.query));
        let slot = self.plan.bundle.iter().position(|slot| Some(head(slot)) == kind);
        slot.map_or(1, |slot| self.plan.quantities[slot])
    }

    /// Sets the picks. If these searches hold nothing, earlier picks stand and this returns false.
    fn choose(&mut self, searches: Vec<Searched>) -> bool {
        let gap = |searched: &Searched| Gap {
            search: searched.search.clone(),
            obstacle: searched.found.obstacle.clone(),
            over_total: false,
        };
        let (picks, others, gaps) = if self.plan.bundle.is_empty() {
            let mut picks: Vec<Card> =
                shortlist(&searches, &self.start.rates).into_iter().map(|(card, _)| card.clone()).collect();
            let others = picks.split_off(picks.len().min(self.start.settings.max_cards));
            let telling = searches.iter().find(|searched| searched.found.obstacle.is_some()).or(searches.first());
            let gaps = telling.filter(|_| picks.is_empty() && self.findings.picks.is_empty()).map(gap);
            (picks, others, gaps.into_iter().collect())
        } else {
            let (picks, gaps) = self.best_set();
            (picks, Vec::new(), gaps)
        };
        self.findings.amounts.extend(gaps.iter().flat_map(|gap: &Gap| &gap.obstacle).map(|obstacle| obstacle.nearest));
        self.findings.gaps = gaps;
        self.findings.came_up_empty |= picks.is_empty();
        if picks.is_empty() {
            return false;
        }
        self.findings.picks = picks.into_iter().map(|card| self.know(card).reference).collect();
        self.findings.alternatives =
            others.into_iter().take(ALTERNATIVES).map(|card| self.know(card).reference).collect();
        true
    }

    /// Fills as many slots as the total allows, then takes the best such set.
    fn best_set(&self) -> (Vec<Card>, Vec<Gap>) {
        const FILLED: f64 = 100.0;
        let rates = &self.start.rates;
        let slots: Vec<Vec<Searched>> = (self.plan.bundle.iter())
            .map(|slot| {
                self.findings
                    .searches
                    .iter()
                    .filter(|searched| head(&searched.search.query) == head(slot))
                    .cloned()
                    .collect()
            })
            .collect();
        let cost = |card: &Card| match self.plan.total {
            Some(total) => rates
                .convert(card.product.price.times(self.units_of(card)), total.currency)
                .map(|price| price.amount_minor),
            None => Some(0),
        };
        let limit = self.plan.total.map_or(0, |total| total.amount_minor);
        // Only sets that no cheaper set beats are kept, so the search stays small.
        let mut sets: Vec<(i64, f64, Vec<Option<&Card>>)> = vec![(0, 0.0, Vec::new())];
        for slot in &slots {
            let options = shortlist(slot, rates);
            let mut grown = Vec::new();
            for (spent, worth, chosen) in &sets {
                let with = |card| chosen.iter().copied().chain([card]).collect::<Vec<_>>();
                grown.push((*spent, *worth, with(None)));
                for (card, score) in options.iter().filter(|(card, _)| card.product.available()) {
                    let is_new = !chosen.iter().flatten().any(|other| other.product.id == card.product.id);
                    if let Some(spent) = cost(card).map(|cost| spent + cost).filter(|spent| *spent <= limit && is_new) {
                        grown.push((spent, worth + FILLED + score, with(Some(*card))));
                    }
                }
            }
            grown.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
            let mut best = f64::MIN;
            grown.retain(|set| {
                let beats = set.1 > best;
                best = best.max(set.1);
                beats
            });
            sets = grown;
        }
        let chosen = sets.pop().map(|set| set.2).unwrap_or_default();
        let unfilled = slots.iter().zip(&chosen).filter(|(_, card)| card.is_none()).filter_map(|(slot, _)| slot.last());
        let gap = |searched: &Searched| {
            let offers = searched
                .found
                .candidates
                .iter()
                .map(|candidate| &candidate.card.product)
                .filter(|product| product.available());
            let cheapest = offers.map(|product| product.price).min_by(|a, b| rates.rank(*a).total_cmp(&rates.rank(*b)));
            let too_dear = cheapest.map(|nearest| Obstacle { limits: vec![Limit::MaxPrice], nearest });
            Gap {
                search: searched.search.clone(),
                over_total: too_dear.is_some(),
                obstacle: too_dear.or(searched.found.obstacle.clone()),
            }
        };
        (chosen.iter().flatten().map(|card| (*card).clone()).collect(), unfilled.map(gap).collect())
    }
}

/// The word that says what kind of thing a query asks for.
pub(super) fn head(query: &str) -> Option<String> {
    let words = text::words(query);
    let mut name =
        words.iter().take_while(|word| !matches!(word.as_str(), "for" | "with")).filter(|word| !text::is_number(word));
    name.by_ref().last().and_then(|word| text::terms(word).pop())
}

/// Distinct products with their scores, best first.
fn shortlist<'a>(searches: &'a [Searched], rates: &Rates) -> Vec<(&'a Card, f64)> {
    let mut ranked: Vec<(&Card, f64)> = Vec::new();
    for Searched { search, found, .. } in searches {
        for (place, Candidate { card, relevance }) in found.candidates.iter().enumerate() {
            let product = &card.product;
            let distance =
                search.constraints.around.map_or(0.0, |aim| (rates.rank(product.price) / rates.rank(aim) - 1.0).abs());
            let merit = match search.sort {
                Some(_) => 1.0 - place as f64 / 1000.0,
                None => f64::from(*relevance) + 0.12 * (product.trusted_rating() - 4.0) - 0.6 * distance,
            };
            ranked.push((card, merit - if product.available() { 0.0 } else { 0.3 }));
        }
    }
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    let own_currency =
        searches.iter().find_map(|searched| searched.search.constraints.max_price).map(|budget| budget.currency);
    let mut kept: Vec<(&Card, f64, Vec<String>)> = Vec::new();
    for (card, score) in ranked {
        let (product, family) = (&card.product, card.product.family());
        let grouped = |other: &Card| product.group.is_some() && other.product.group == product.group;
        match kept
            .iter_mut()
            .find(|(other, _, name)| grouped(other) || *name == family || other.product.id == product.id)
        {
            None => kept.push((card, score, family)),
            Some((other, ..)) => {
                let standing = |card: &Card| {
                    let delivered = card.landed.as_ref().and_then(|landed| landed.total);
                    // With delivery unknown, a shop that sells in the shopper's own currency is the safer offer.
                    let is_abroad =
                        delivered.is_none() && own_currency.is_some_and(|own| own != card.product.price.currency);
                    (
                        !card.product.available(),
                        delivered.is_none(),
                        is_abroad,
                        rates.rank(delivered.unwrap_or(card.product.price)),
                    )
                };
                if grouped(other)
                    && standing(card) < standing(other)
                    && searches.iter().all(|s| s.search.sort.is_none())
                {
                    *other = card;
                }
            }
        }
    }
    // Something sold out earns a place only as the best match, or when there is little else.
    let enough = kept.iter().filter(|(card, ..)| card.product.available()).count() >= 2;
    let worth_showing =
        |(place, (card, ..)): &(usize, (&Card, f64, _))| card.product.available() || *place == 0 || !enough;
    kept.into_iter().enumerate().filter(worth_showing).map(|(_, (card, score, _))| (card, score)).collect()
}
