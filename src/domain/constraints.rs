//! The limits that a search or a card must respect, and the one check of a product against them.
//! Price, stock and options must all hold on the same variant.

use serde::{Deserialize, Serialize};

use super::{
    money::{Money, Rates},
    product::{Product, Variant},
    text::{self, Mentions},
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Constraints {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_price: Option<Money>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_price: Option<Money>,
    /// Ranks by closeness; its cap is in `max_price`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub around: Option<Money>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_rating: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shops: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub brand_exclude: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exclude: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub must_have: Vec<String>,
    #[serde(skip_serializing_if = "super::is_false")]
    pub in_stock: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    MaxPrice,
    MinPrice,
    MinRating,
    Shops,
    BrandExclude,
    Exclude,
    MustHave,
    InStock,
}

impl Limit {
    pub const ALL: [Self; 8] = [
        Self::MaxPrice,
        Self::MinPrice,
        Self::MinRating,
        Self::Shops,
        Self::BrandExclude,
        Self::Exclude,
        Self::MustHave,
        Self::InStock,
    ];
}

impl Constraints {
    pub fn without(&self, limit: Limit) -> Self {
        let mut rest = self.clone();
        match limit {
            Limit::MaxPrice => (rest.max_price, rest.around) = (None, None),
            Limit::MinPrice => rest.min_price = None,
            Limit::MinRating => rest.min_rating = None,
            Limit::Shops => rest.shops.clear(),
            Limit::BrandExclude => rest.brand_exclude.clear(),
            Limit::Exclude => rest.exclude.clear(),
            Limit::MustHave => rest.must_have.clear(),
            Limit::InStock => rest.in_stock = false,
        }
        rest
    }

    pub fn limits(&self) -> Vec<Limit> {
        Limit::ALL.into_iter().filter(|limit| self.without(*limit) != *self).collect()
    }

    /// Adds `other`'s limits. It can narrow these, never widen them.
    pub fn narrow(&mut self, other: &Self, rates: &Rates) {
        let tighter = |ours: Option<Money>, theirs: Option<Money>, order| match (ours, theirs) {
            (Some(ours), Some(theirs)) => {
                let wins = rates
                    .convert(theirs, ours.currency)
                    .is_some_and(|t| t.amount_minor.cmp(&ours.amount_minor) == order);
                Some(if wins { theirs } else { ours })
            }
            _ => ours.or(theirs),
        };
        self.max_price = tighter(self.max_price, other.max_price, std::cmp::Ordering::Less);
        self.min_price = tighter(self.min_price, other.min_price, std::cmp::Ordering::Greater);
        self.around = self.around.or(other.around);
        self.min_rating = self.min_rating.into_iter().chain(other.min_rating).reduce(f64::max);
        self.in_stock |= other.in_stock;
        let shared: Vec<_> =
            other.shops.iter().filter(|s| self.shops.is_empty() || self.shops.contains(s)).cloned().collect();
        if !shared.is_empty() {
            self.shops = shared;
        }
        for (ours, theirs) in [
            (&mut self.brand_exclude, &other.brand_exclude),
            (&mut self.exclude, &other.exclude),
            (&mut self.must_have, &other.must_have),
        ] {
            for phrase in theirs {
                if !ours.iter().any(|known| known.eq_ignore_ascii_case(phrase)) {
                    ours.push(phrase.clone());
                }
            }
        }
    }

    pub fn price_fits(&self, price: Money, rates: &Rates) -> bool {
        let within = |limit: Option<Money>, holds: fn(&i64, &i64) -> bool| {
            limit.is_none_or(|limit| {
                rates
                    .convert(price, limit.currency)
                    .is_some_and(|price| holds(&price.amount_minor, &limit.amount_minor))
            })
        };
        within(self.max_price, i64::le) && within(self.min_price, i64::ge)
    }

    /// The position of the variant to show, or `None` if the product breaks a limit.
    /// `wanted` holds the query's terms: a variant that the query names is the only one that counts.
    pub fn admit(&self, product: &Product, wanted: &[String], rates: &Rates) -> Option<usize> {
        if self.min_rating.is_some_and(|least| product.rating.is_none_or(|rating| rating < least))
            || !(self.shops.is_empty() || self.shops.contains(&product.shop))
        {
            return None;
        }
        let mut mentions = Mentions::default();
        let needs_text = !(self.exclude.is_empty() && self.must_have.is_empty());
        if needs_text || !self.brand_exclude.is_empty() {
            mentions.read(&product.title);
            mentions.read(product.brand.as_deref().unwrap_or_default());
            if self.brand_exclude.iter().any(|brand| mentions.has(brand)) {
                return None;
            }
        }
        if needs_text {
            product.details().for_each(|detail| mentions.read(&detail));
        }
        let named = |variant: &Variant| match product.variants.len() {
            1 => 0,
            _ => variant.options.values().filter(|value| text::names_option(wanted, value)).count(),
        };
        let most_named = product.variants.iter().map(named).max().unwrap_or(0);
        let options: Vec<Mentions> = match needs_text {
            true => product.variants.iter().map(Mentions::of_options).collect(),
            false => Vec::new(),
        };
        // Where variants differ in a thing, the variant decides; the description speaks of them all.
        let holds = |index: usize, phrase: &str| match options.iter().any(|options| options.has(phrase)) {
            true => options[index].has(phrase),
            false => mentions.has(phrase),
        };
        let fits = |(index, variant): &(usize, &Variant)| {
            named(variant) == most_named
                && (variant.available() || !self.in_stock)
                && self.price_fits(variant.price, rates)
                && !self.exclude.iter().any(|phrase| holds(*index, phrase))
                && self.must_have.iter().all(|phrase| holds(*index, phrase) || mentions.affirms_lack(phrase))
        };
        let fitting = product.variants.iter().enumerate().filter(fits);
        let (index, best) = fitting.min_by_key(|(_, variant)| (!variant.available(), variant.price.amount_minor))?;
        // A sold-out variant must not stand in for a product whose others can be bought.
        (best.available() || !product.available()).then_some(index)
    }
}
