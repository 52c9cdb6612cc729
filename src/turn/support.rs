//! Checks the limits in a model's plan against what the shopper said.
//! A limit that their words, their preferences or a price already shown do not support is dropped.

use super::{
    Turn,
    guards::Guard,
    rules::{self, Amount},
};
use crate::domain::{
    amounts,
    constraints::Constraints,
    event::name_of,
    money::Money,
    product::Card,
    text::{self, Language},
    tool::SearchArgs,
};

impl Turn {
    /// The part of a planned search's limits that the shopper's words, preferences or a shown price support.
    pub(super) fn supported(&mut self, args: &SearchArgs) -> Constraints {
        let known_shops = args
            .shops
            .iter()
            .filter(|name| self.start.outline.shops.iter().any(|shop| shop.eq_ignore_ascii_case(name)))
            .cloned();
        let currency = args.currency.clone().filter(|written| !amounts::currencies_for(written).is_empty());
        let asked =
            self.limits_in(&SearchArgs { shops: known_shops.collect(), currency, ..args.clone() }).unwrap_or_default();
        let preferences =
            self.start.preferences.iter().map(|preference| format!("{}\n{}", preference.text, preference.evidence));
        let said: Vec<String> = [self.start.text.clone()].into_iter().chain(preferences).collect();
        let said = said.join("\n");
        let (numbers, words, wish) = (amounts::numbers(&said), text::Mentions::of(&said).present, &self.plan.wish);

        let price = |price: Option<Money>| {
            let price = price?;
            let near = |value: f64| (value - price.approx()).abs() <= 0.011_f64.max(value * 0.002);
            let named = numbers.iter().filter(|number| number.is_money() || number.free_standing).find(|number| {
                near(number.value) || (wish.quantity > 1 && near(number.value / f64::from(wish.quantity)))
            });
            match named {
                // The shopper's sign settles the currency, not the model.
                Some(number) if number.is_money() => {
                    self.money(&Amount { value: price.approx(), currencies: number.currencies.clone() })
                }
                Some(_) => Some(price),
                None => {
                    let derives = |card: &&Card| {
                        (0.5..=1.02).contains(&(price.approx() / card.product.price.approx())) && wish.about_price
                    };
                    let nearest = |card: &&Card| ((card.product.price.approx() - price.approx()).abs() * 100.0) as i64;
                    let source = self.start.shown.iter().filter(derives).min_by_key(nearest)?.product.price;
                    let derived = Money::from_number(price.approx(), source.currency)?;
                    Some(if derived == source && wish.cheaper { source.with(source.amount_minor - 1) } else { derived })
                }
            }
        };
        // A request in one language on a catalog in another can only be checked by its form.
        let translated = |phrase: &str| Language::of(phrase) != self.language;
        let spoken = |phrase: &String| {
            text::terms(phrase)
                .iter()
                .all(|term| text::aliases(term).any(|name| words.contains(name)) || term == "size")
        };
        let keep = |list: &[String], if_translated: bool| {
            list.iter().filter(|p| spoken(p) || (if_translated && translated(p))).cloned().collect()
        };
        let denies = !wish.exclude.is_empty();
        let asked_for = text::Mentions::of(&wish.things.join(", "));
        let ruled_out = |list: &[String]| -> Vec<String> {
            keep(
                &list.iter().filter(|phrase| wish.has_negation || !asked_for.has(phrase)).cloned().collect::<Vec<_>>(),
                denies,
            )
        };
        // A ceiling is no floor.
        let unless_it_is = |price: Option<Money>, opposite: &Option<Amount>| {
            price.filter(|price| opposite.as_ref().is_none_or(|amount| amount.value != price.approx()))
        };
        let supported = Constraints {
            min_price: unless_it_is(price(asked.min_price), &wish.max),
            max_price: unless_it_is(price(asked.max_price), &wish.min),
            min_rating: asked
                .min_rating
                .filter(|least| numbers.iter().any(|number| number.value == *least) || wish.about_rating),
            shops: keep(&asked.shops, false),
            brand_exclude: ruled_out(&asked.brand_exclude),
            exclude: ruled_out(&asked.exclude),
            must_have: keep(&asked.must_have, false),
            ..Constraints::default()
        };
        // A dislike stored in one language reaches a catalog in another only through the plan.
        let is_foreign_dislike = |phrase: &&String| {
            self.start.preferences.iter().any(|kept| {
                Language::of(&kept.text) != Language::of(phrase) && !rules::read(&kept.text).exclude.is_empty()
            })
        };
        let disliked: Vec<String> =
            asked.exclude.iter().filter(is_foreign_dislike).filter(|_| !wish.for_someone_else).cloned().collect();
        self.plan.preferred.exclude.extend(disliked);
        for dropped in asked.limits().into_iter().filter(|limit| !supported.limits().contains(limit)) {
            self.note_guard(
                Guard::Binding,
                format!("drop: the shopper's words do not support the plan's {}", name_of(&dropped)),
            );
        }
        supported
    }
}
