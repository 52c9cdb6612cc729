//! Decides which constraints bind a turn: those that the shopper's own words support.
//! Once bound, they hold for every search and card, whatever arguments the model sends.

use super::{
    Turn,
    guards::Guard,
    picker::head,
    rules::{self, Amount, Wish},
};
use crate::domain::{
    amounts,
    artifact::Search,
    constraints::{Constraints, Limit},
    event::name_of,
    money::{Currency, Money},
    pricing::country_code,
    product::Card,
    text,
    tool::{Intent, Plan, SearchArgs},
};

/// "Around X" stretches to this many percent of X.
const AROUND_CAP: i64 = 120;
const MAX_PASSED: usize = 60;
const MAX_PHRASES: usize = 12;

impl Turn {
    pub(super) fn binding(&self) -> Constraints {
        let mut limits = self.thread.constraints.clone();
        limits.narrow(&self.plan.preferred, &self.start.rates);
        if self.is_on(Guard::Binding) { limits } else { Constraints::default() }
    }

    pub(super) fn keeps_limits(&self, card: &Card) -> bool {
        let (limits, rates) = (self.binding(), &self.start.rates);
        limits.price_fits(card.product.price, rates) && limits.admit(&card.product, &[], rates).is_some()
    }

    pub(super) fn shopper_currency(&self) -> Option<Currency> {
        let limits = &self.thread.constraints;
        self.thread.currency.or(limits.max_price.or(limits.min_price).map(|price| price.currency))
    }

    /// The currency of an amount whose sign allows `possible`, or any if it has none.
    fn currency_among(&self, possible: &[Currency]) -> Currency {
        let sold_in = &self.start.outline.currencies;
        let native =
            self.language.pick(Some(Currency::USD), "CNY".parse().ok()).filter(|currency| sold_in.contains(currency));
        let shown = self.start.shown.first().map(|card| card.product.price.currency);
        let mut likely = self.shopper_currency().into_iter().chain(shown).chain(native).chain(sold_in.iter().copied());
        likely
            .find(|currency| possible.is_empty() || possible.contains(currency))
            .or(possible.first().copied())
            .unwrap_or(Currency::USD)
    }

    pub(super) fn money(&self, amount: &Amount) -> Option<Money> {
        Money::from_number(amount.value, self.currency_among(&amount.currencies)).filter(|money| money.is_price())
    }

    /// The limits in a search's arguments, as the model wrote them.
    pub(super) fn limits_in(&self, args: &SearchArgs) -> Result<Constraints, String> {
        let currencies = args.currency.as_deref().map(amounts::currencies_for).unwrap_or_default();
        if args.currency.as_ref().is_some_and(|written| !written.is_empty() && currencies.is_empty()) {
            return Err("`currency` must be an ISO code such as USD.".into());
        }
        let price = |value: Option<f64>| self.money(&Amount { value: value?, currencies: currencies.clone() });
        let phrases = |list: &[String]| {
            list.iter()
                .take(MAX_PHRASES)
                .map(|phrase| text::tidy(text::clip(phrase, 60)))
                .filter(|phrase| !text::terms(phrase).is_empty())
                .collect()
        };
        let known = &self.start.outline.shops;
        let shop = |name: &String| {
            let found = known.iter().find(|shop| shop.eq_ignore_ascii_case(name.trim())).cloned();
            found.ok_or_else(|| {
                format!(
                    "There is no such shop. Leave `shops` out, or use: {}.",
                    known[..known.len().min(12)].join(", ")
                )
            })
        };
        Ok(Constraints {
            min_price: price(args.min_price),
            max_price: price(args.max_price),
            min_rating: args.min_rating.filter(|rating| *rating > 0.0 && *rating <= 5.0),
            shops: args.shops.iter().map(shop).collect::<Result<_, _>>()?,
            brand_exclude: phrases(&args.brand_exclude),
            exclude: phrases(&args.exclude),
            must_have: phrases(&args.must_have),
            ..Constraints::default()
        })
    }

    pub(super) fn bound_search(&self, args: &SearchArgs) -> Result<Search, String> {
        let mut constraints = self.binding();
        constraints.narrow(&self.limits_in(args)?, &self.start.rates);
        Ok(Search {
            query: text::tidy(text::clip(&args.query, 300)),
            constraints,
            sort: args.sort,
            ship_to: self.thread.ship_to.clone(),
            passed: self.thread.passed.clone(),
        })
    }

    /// Settles the turn's constraints, and strips the plan's searches of any that nobody asked for.
    pub(super) fn bind(&mut self, plan: &mut Plan, by_rules: bool) {
        let wish = self.plan.wish.clone();
        let passed = self.thread.passed.drain(..).chain(self.thread.shown.iter().map(|shown| shown.product_id.clone()));
        self.thread.passed = passed.filter(|_| wish.wants_more).take(MAX_PASSED).collect();
        let shifted = self.shifted(&wish);
        let heads: Vec<Option<String>> = plan.searches.iter().map(|search| head(&search.query)).collect();
        let earlier: Vec<String> = self.thread.subject.iter().flat_map(|query| text::terms(query)).collect();
        // A model cannot shed the shopper's limits by calling the same subject new.
        let planned: Vec<String> = plan.searches.iter().flat_map(|search| text::terms(&search.query)).collect();
        let keeps_head = wish.refines
            && self.thread.subject.iter().filter_map(|query| head(query)).any(|head| planned.contains(&head));
        let same_subject =
            (keeps_head || heads.iter().flatten().any(|head| earlier.contains(head))) && !wish.starts_over;
        if plan.new_subject
            && !same_subject
            && (wish.starts_over || !wish.things.is_empty() || self.plan.photo.is_some())
        {
            self.thread.constraints = Constraints::default();
        }
        for limit in Limit::ALL {
            let lifted = plan.lift.iter().any(|name| {
                *name == name_of(&limit) || (limit == Limit::MaxPrice && text::listed("budget price", name))
            });
            if (lifted && self.may_lift(limit, &wish)) || (limit == Limit::MaxPrice && wish.drops_budget) {
                self.thread.constraints = self.thread.constraints.without(limit);
            }
        }
        self.thread.ship_to = self
            .start
            .ship_to
            .clone()
            .or(plan.ship_to.as_deref().and_then(country_code))
            .or(wish.ship_to.clone())
            .or(self.thread.ship_to.take());

        let slots = plan.searches.iter().enumerate().filter(|(at, _)| !heads[..*at].contains(&heads[*at]));
        let slots: Vec<String> = slots.map(|(_, search)| search.query.clone()).collect();
        let is_set = wish.joins_things
            || (slots.len() > 2 && !by_rules && !wish.offers_choice)
            || (self.thread.is_bundle && same_subject);
        if slots.len() > 1 && is_set && wish.action == rules::Action::Find {
            self.plan.quantities = slots.iter().map(|slot| rules::quantity_of(&self.start.text, slot)).collect();
            self.plan.bundle = slots;
        }
        let supported: Vec<Constraints> = plan.searches.iter().map(|search| self.supported(search)).collect();
        let mut stated = self.stated(&wish, by_rules || wish.is_total);
        stated.max_price = shifted.or(stated.max_price);
        // "Is shipping free over $100?" sets no budget.
        if plan.searches.is_empty()
            && !plan.tasks.contains(&Intent::Recommend)
            && (wish.is_question || wish.action != rules::Action::Find)
        {
            stated = Constraints::default();
        }
        if let Some(first) = supported.first() {
            let shared = |pick: fn(&Constraints) -> &Vec<String>| {
                pick(first).iter().filter(|p| supported.iter().all(|s| pick(s).contains(p))).cloned().collect()
            };
            let (brand_exclude, exclude, shops) =
                (shared(|s| &s.brand_exclude), shared(|s| &s.exclude), shared(|s| &s.shops));
            let common = Constraints {
                brand_exclude,
                exclude,
                shops,
                must_have: shared(|s| &s.must_have),
                ..Default::default()
            };
            stated.narrow(&common, &self.start.rates);
            stated.min_rating = stated.min_rating.or(first.min_rating);
            if supported.iter().all(|other| (other.min_price, other.max_price) == (first.min_price, first.max_price)) {
                (stated.min_price, stated.max_price) =
                    (stated.min_price.or(first.min_price), stated.max_price.or(first.max_price));
            } else if wish.amounts > 1 && !wish.is_total {
                // Each part has a budget of its own.
                (stated.min_price, stated.max_price, stated.around) = (None, None, None);
            }
        }
        if !self.plan.bundle.is_empty() && !wish.is_each {
            self.plan.total = stated.max_price.or(self.thread.constraints.max_price);
        }
        // "I don't like the keyboard" rules out one keyboard, not all.
        stated.exclude.retain(|phrase| !matches!(&text::terms(phrase)[..], [only] if heads.contains(&Some(only.clone())) && earlier.contains(only)));
        let bound_price = stated.max_price.is_some() || stated.min_price.is_some();
        self.adopt_limits(stated, &wish);
        for (search, limits) in plan.searches.iter_mut().zip(supported) {
            let prices = [limits.min_price, limits.max_price].map(|price| price.filter(|_| !bound_price));
            (search.min_price, search.max_price) = (prices[0].map(Money::approx), prices[1].map(Money::approx));
            search.currency = prices[0].or(prices[1]).map(|price| price.currency.to_string());
            (search.min_rating, search.shops) = (limits.min_rating, limits.shops);
            (search.brand_exclude, search.exclude, search.must_have) =
                (limits.brand_exclude, limits.exclude, limits.must_have);
        }
        if !plan.searches.is_empty() {
            self.thread.is_bundle = !self.plan.bundle.is_empty();
            self.thread.subject =
                plan.searches.iter().map(|search| text::clip(&search.query, 200).to_owned()).collect();
        }
    }

    /// An answer to a question binds like any other words of the shopper's.
    pub(super) fn bind_answer(&mut self, question: &str, answer: &str) {
        let is_budget = answer.trim().parse::<f64>().is_ok() && rules::read(question).about_price;
        let wish = rules::read(&if is_budget { format!("budget {answer}") } else { answer.into() });
        self.adopt_limits(self.stated(&wish, true), &wish);
        let picks = std::mem::take(&mut self.findings.picks);
        self.findings.picks =
            picks.into_iter().filter(|pick| self.card(pick).is_some_and(|card| self.keeps_limits(card))).collect();
    }

    /// New prices replace old ones; other limits add up.
    fn adopt_limits(&mut self, stated: Constraints, wish: &Wish) {
        let (limits, rates) = (&mut self.thread.constraints, &self.start.rates);
        if let Some(most) = stated.max_price {
            *limits = limits.without(Limit::MaxPrice);
            limits.min_price.take_if(|least| rates.rank(*least) >= rates.rank(most));
        }
        if let Some(least) = stated.min_price {
            limits.min_price = None;
            if limits.max_price.is_some_and(|most| rates.rank(most) <= rates.rank(least)) {
                *limits = limits.without(Limit::MaxPrice);
            }
        }
        if !stated.must_have.is_empty() {
            limits.must_have.clear();
        }
        if !stated.shops.is_empty() {
            limits.shops.clear();
        }
        // Asking for the very thing lifts its exclusion.
        let asks = wish.relents
            || (wish.action == rules::Action::Find
                && !wish.is_question
                && !wish.things.iter().any(|thing| thing.contains("dislike")));
        let asked_for = if asks { text::Mentions::of(&wish.things.join(", ")) } else { Default::default() };
        limits.exclude.retain(|phrase| !asked_for.has(phrase));
        limits.brand_exclude.retain(|phrase| !asked_for.has(phrase));
        limits.narrow(&stated, rates);
        for list in [&mut limits.exclude, &mut limits.brand_exclude] {
            list.drain(..list.len().saturating_sub(MAX_PHRASES * 2));
        }
    }

    /// Lifting a limit, like setting one, takes a sign from the shopper.
    fn may_lift(&self, limit: Limit, wish: &Wish) -> bool {
        let (limits, said) = (&self.thread.constraints, text::Mentions::of(&self.start.text));
        match limit {
            _ if wish.relents || wish.starts_over => true,
            Limit::MaxPrice => wish.amounts > 0 || wish.raises_budget,
            Limit::MinPrice => wish.about_price,
            Limit::Exclude | Limit::BrandExclude => {
                limits.exclude.iter().chain(&limits.brand_exclude).any(|phrase| said.has(phrase))
            }
            _ => true,
        }
    }

    /// The card that the shopper points at by its position, if they point at all.
    fn pointed(&self, wish: &Wish) -> Option<Option<&Card>> {
        wish.positions
            .first()
            .map(|at| if *at < 0 { self.start.shown.last() } else { self.start.shown.get(*at as usize) })
    }

    /// The ceiling after "$20 more": from the card pointed at, the old ceiling, or the first card.
    fn shifted(&self, wish: &Wish) -> Option<Money> {
        let shift = wish.shift.as_ref()?;
        let price = |card: &Card| card.product.price;
        let base = self.pointed(wish).flatten().map(price).or(self.thread.constraints.max_price).or(self
            .start
            .shown
            .first()
            .map(price))?;
        let by = Money::from_number(shift.value, self.currency_among(&shift.currencies))?;
        base.plus(self.start.rates.convert(by, base.currency)?).filter(|most| most.is_price())
    }

    /// The limits that the rules read in the shopper's words.
    fn stated(&self, wish: &Wish, trust_bare_amount: bool) -> Constraints {
        let money = |amount: &Option<Amount>| self.money(amount.as_ref()?);
        let each = |price: Money| {
            if wish.is_total && self.plan.bundle.is_empty() {
                price.with(price.amount_minor / i64::from(wish.quantity.max(1)))
            } else {
                price
            }
        };
        let around = money(&wish.around).map(each);
        let most = money(&wish.max).or(money(&wish.bare).filter(|_| trust_bare_amount)).map(each);
        let mut limits = Constraints {
            max_price: most.or(around.map(|aim| aim.with(aim.amount_minor * AROUND_CAP / 100))),
            min_price: money(&wish.min).map(each),
            around,
            min_rating: wish.min_rating,
            exclude: wish.exclude.clone(),
            in_stock: wish.in_stock,
            ..Constraints::default()
        };
        let pointed = self.pointed(wish);
        let by_price = |a: &&Card, b: &&Card| {
            self.start.rates.rank(a.product.price).total_cmp(&self.start.rates.rank(b.product.price))
        };
        if wish.cheaper
            && wish.positions.len() < 2
            && limits.max_price.is_none()
            && (pointed.is_some() || trust_bare_amount)
        {
            let price =
                pointed.unwrap_or_else(|| self.start.shown.iter().min_by(by_price)).map(|card| card.product.price);
            limits.max_price = price.map(|price| price.with(price.amount_minor - 1));
        }
        if wish.dearer && !wish.has_negation && wish.amounts == 0 && wish.things.is_empty() && trust_bare_amount {
            let price = pointed.unwrap_or(self.start.shown.first()).map(|card| card.product.price);
            limits.min_price = price.map(|price| price.with(price.amount_minor + 1));
        }
        limits
    }
}
