//! Prices a basket from the catalog as it is now.
//! Unknown stock or shipping blocks nothing, and stays marked as unknown.

use sha2::{Digest, Sha256};

use super::{OrderError, Orders, Result};
use crate::{
    domain::{
        artifact::Wanted,
        order::{Address, Confirmation, ConfirmationKind, Line, Need, Quote},
        pricing,
        product::{Product, Variant},
        text, to_json,
    },
    store::Conn,
};

pub(super) fn sold_out(title: &str) -> OrderError {
    OrderError::Unavailable(format!("There is not enough stock of {}.", text::clip_words(title, 60)))
}

impl Orders {
    pub(super) async fn product(&self, db: &mut Conn, id: &str) -> Result<Product> {
        let product = db.products(&[id.to_owned()]).await?.pop().map(|product| self.catalog.for_shopper(product));
        product.ok_or_else(|| OrderError::Unavailable("That product is no longer in the catalog.".into()))
    }

    /// The items are all from one shop.
    pub(super) async fn quote(
        &self,
        db: &mut Conn,
        items: &[Wanted],
        address: Option<Address>,
        ship_to: Option<&str>,
    ) -> Result<Quote> {
        let (mut shop, mut lines) = (String::new(), Vec::new());
        for item in items {
            let product = self.product(db, &item.product_id).await?;
            lines.push(self.line(&product, item)?);
            shop = product.shop;
        }
        let mixed = || OrderError::Unavailable("These products are no longer priced in one currency.".into());
        let goods = lines
            .iter()
            .try_fold(lines.first().ok_or_else(mixed)?.total.with(0), |sum, line| sum.plus(line.total))
            .ok_or_else(mixed)?;
        let country = address.as_ref().map(|address| address.country.as_str()).or(ship_to);
        let charges = pricing::charges(&self.settings.shop(&shop).shipping, goods, country, &self.catalog.rates());
        let total = charges
            .iter()
            .filter_map(|charge| charge.amount)
            .try_fold(goods, |sum, amount| sum.plus(amount))
            .ok_or_else(mixed)?;
        Ok(Quote { shop, lines, charges, total, address })
    }

    fn line(&self, product: &Product, item: &Wanted) -> Result<Line> {
        let most = self.settings.orders.max_quantity;
        if !self.settings.shop(&product.shop).takes_orders {
            return Err(OrderError::Unavailable(
                "This shop takes no orders in the chat. The product's card links to its page, where it can be bought."
                    .into(),
            ));
        } else if product.price_from {
            return Err(OrderError::Unavailable(
                "This product has only a price range, so it must be bought on the shop's page.".into(),
            ));
        } else if !(1..=most).contains(&item.quantity) {
            return Err(OrderError::Invalid(format!("The quantity must be from 1 to {most}.")));
        }
        let suffices =
            |variant: &Variant| variant.available() && variant.quantity.is_none_or(|left| left >= item.quantity);
        let chosen = named_variant(&product.variants, item.variant.as_deref().unwrap_or(""));
        if !chosen.map_or_else(|| product.variants.iter().any(suffices), suffices) {
            return Err(sold_out(&product.title));
        }
        let unit_price = chosen.map_or(product.price, |variant| variant.price);
        Ok(Line {
            product_id: product.id.clone(),
            source_id: product.source_id.clone(),
            title: product.title.clone(),
            image_url: product.image_url.clone(),
            quantity: item.quantity,
            variant: chosen.map(|variant| variant.id.clone()),
            sku: chosen.and_then(|variant| variant.sku.clone()),
            options: chosen.map(|variant| variant.options.clone()).unwrap_or_default(),
            unit_price,
            total: unit_price.times(item.quantity),
            stock_known: chosen.map_or(product.in_stock, |variant| variant.in_stock).is_some(),
            choices: if product.variants.len() > 1 { product.variants.clone() } else { Vec::new() },
        })
    }

    pub(super) async fn requote(&self, db: &mut Conn, confirmation: &mut Confirmation) -> Result<()> {
        let wanted = |line: &Line| Wanted {
            product_id: line.product_id.clone(),
            quantity: line.quantity,
            variant: line.variant.clone(),
        };
        let items: Vec<Wanted> = confirmation.quote.lines.iter().map(wanted).collect();
        confirmation.quote = self.quote(db, &items, confirmation.quote.address.clone(), None).await?;
        seal(confirmation);
        Ok(())
    }
}

/// The one variant that an id, a SKU or a description such as "black, size M" leaves.
fn named_variant<'a>(variants: &'a [Variant], name: &str) -> Option<&'a Variant> {
    if let Some(exact) = variants
        .iter()
        .find(|variant| variants.len() == 1 || variant.id == name || variant.sku.as_deref() == Some(name))
    {
        return Some(exact);
    }
    // An id that no longer exists describes nothing, though its digits could pass for a size.
    if variants.iter().any(|variant| variant.id.split('-').next() == name.split('-').next()) {
        return None;
    }
    let words = text::terms(name);
    let named = |variant: &Variant| {
        variant
            .options
            .values()
            .filter(|value| text::names_option(&words, value))
            .map(|value| value.len())
            .sum::<usize>()
    };
    let most = variants.iter().map(named).max().filter(|most| *most > 0)?;
    let mut best = variants.iter().filter(|variant| named(variant) == most);
    best.next().filter(|_| best.next().is_none())
}

/// `key` is a product id or a line's number, from 0; any other key means the line that has this variant.
pub(super) fn choose(lines: &mut [Line], key: &str, choice: &str) -> Result<()> {
    let by_key =
        lines.iter().enumerate().position(|(number, line)| line.product_id == key || number.to_string() == key);
    let offers =
        |line: &Line| line.variant.as_deref() == Some(choice) || named_variant(&line.choices, choice).is_some();
    let unknown = || OrderError::Invalid("That variant is not among the choices of this confirmation.".into());
    let line = &mut lines
        [by_key.filter(|at| offers(&lines[*at])).or_else(|| lines.iter().position(offers)).ok_or_else(unknown)?];
    line.variant = named_variant(&line.choices, choice).map(|variant| variant.id.clone()).or(line.variant.take());
    Ok(())
}

pub(super) fn checked_address(mut address: Address) -> Result<Address> {
    let required = [("name", &mut address.name), ("line1", &mut address.line1), ("city", &mut address.city)];
    let optional =
        [("line2", &mut address.line2), ("region", &mut address.region), ("postal_code", &mut address.postal_code)];
    let fields = required
        .into_iter()
        .map(|(name, value)| (name, value, 1))
        .chain(optional.into_iter().filter_map(|(name, value)| Some((name, value.as_mut()?, 0))));
    for (name, value, least) in fields {
        *value = text::tidy(value);
        if !(least..=200).contains(&value.chars().count()) {
            return Err(OrderError::Invalid(format!("The address's {name} must have from {least} to 200 characters.")));
        }
    }
    address.country = pricing::country_code(&address.country)
        .ok_or_else(|| OrderError::Invalid("The address's country must be a two-letter ISO code such as US.".into()))?;
    Ok(address)
}

/// Works out what is still needed, and hashes what the shopper would be agreeing to.
pub(super) fn seal(confirmation: &mut Confirmation) {
    let quote = &confirmation.quote;
    let missing = [
        (Need::Address, quote.address.is_none()),
        (Need::Variant, quote.lines.iter().any(|line| line.variant.is_none())),
    ];
    confirmation.needs = missing
        .into_iter()
        .filter(|(_, missing)| *missing && confirmation.kind == ConfirmationKind::Order)
        .map(|(need, _)| need)
        .collect();
    let lines: Vec<_> = quote
        .lines
        .iter()
        .map(|line| (&line.product_id, &line.title, &line.variant, &line.options, line.quantity, line.unit_price))
        .collect();
    let agreed = (&confirmation.id, lines, &quote.charges, quote.total, &quote.address);
    confirmation.quote_hash = hex::encode(&Sha256::digest(to_json(&agreed))[..16]);
}
