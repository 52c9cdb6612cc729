//! `price_compare` and `shipping_calc`: each product's offers, and what they cost delivered.
//! An offer whose delivery is unknown is never ranked as if it were free.

use super::Tools;
use crate::domain::{
    artifact::{Priced, Prices, ToolError},
    money::{Currency, Money},
    pricing,
    product::{Offer, Product, Variant},
};

const MAX_OFFERS: usize = 8;

impl Tools {
    pub(super) async fn price_compare(
        &self,
        products: &[Priced],
        ship_to: Option<&str>,
        currency: Option<Currency>,
    ) -> Result<Vec<Prices>, ToolError> {
        let groups: Vec<String> = products.iter().filter_map(|product| product.group.clone()).collect();
        let members = self.catalog.products_in_groups(&groups).await?;
        let rates = self.catalog.rates();
        // Delivered prices stand side by side, so all are in one currency: the destination's, if any product is.
        let sold_in = || products.iter().map(|product| product.price.currency);
        let local = sold_in().find(|currency| ship_to.is_some_and(|to| currency.is_used_in(to)));
        let currency = currency.or(local).or(sold_in().next());
        let prices = |card: &Priced| {
            let landed = |shop: &str, price: Money| {
                ship_to.map(|to| pricing::landed(&self.settings.shop(shop).shipping, price, to, currency, &rates))
            };
            let offer = |product: &Product| {
                let (price, in_stock) = like_for_like(product, card)
                    .map_or((product.price, product.in_stock), |variant| (variant.price, variant.in_stock));
                let (product_id, shop, title, url) =
                    (product.id.clone(), product.shop.clone(), product.title.clone(), product.url.clone());
                Offer { landed: landed(&shop, price), product_id, shop, title, price, in_stock, url }
            };
            let mut offers: Vec<Offer> =
                members.iter().filter(|member| member.group == card.group).map(offer).collect();
            let standing = |offer: &Offer| {
                let total = offer.landed.as_ref().and_then(|landed| landed.total);
                let comparable = rates.convert(offer.price, card.price.currency).is_some();
                (offer.in_stock == Some(false), total.is_none(), !comparable, rates.rank(total.unwrap_or(offer.price)))
            };
            offers.sort_by(|a, b| standing(a).partial_cmp(&standing(b)).unwrap_or(std::cmp::Ordering::Equal));
            // Each shop's best, and always the card's own.
            let mut shops = vec![card.shop.clone()];
            offers.retain(|offer| {
                let is_new = !shops.contains(&offer.shop) && shops.len() < MAX_OFFERS;
                shops.extend(is_new.then(|| offer.shop.clone()));
                is_new || offer.product_id == card.product_id
            });
            if offers.len() < 2 {
                offers.clear();
            }
            Prices { product_id: card.product_id.clone(), offers, landed: landed(&card.shop, card.price) }
        };
        Ok(products.iter().map(prices).collect())
    }
}

/// The variant with the same options as the one on the card.
fn like_for_like<'a>(product: &'a Product, card: &Priced) -> Option<&'a Variant> {
    let has =
        |variant: &Variant, option: &String| variant.options.values().any(|value| value.eq_ignore_ascii_case(option));
    product
        .variants
        .iter()
        .find(|variant| !card.options.is_empty() && card.options.iter().all(|option| has(variant, option)))
}
