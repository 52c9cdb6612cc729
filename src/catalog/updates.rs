//! Changes one product's price or stock between imports.
//! The change shows on the next card at once, and in filters as soon as the index has it.

use std::{sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::Deserialize;

use super::Catalog;
use crate::{
    domain::{
        money::Money,
        product::{Product, Variant},
    },
    store::{self, catalog::Row},
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProductUpdate {
    /// A variant's id or SKU. Without it, every variant changes.
    pub variant: Option<String>,
    pub price: Option<Money>,
    /// A new count of units on the shelf.
    pub quantity: Option<u32>,
    pub in_stock: Option<bool>,
}

#[derive(Debug, thiserror::Error)]
pub enum UpdateError {
    #[error("There is no such product or variant.")]
    NotFound,
    #[error("The price must be above zero and in the product's currency, {0}.")]
    BadPrice(crate::domain::money::Currency),
    #[error(transparent)]
    Store(#[from] store::Error),
}

impl Catalog {
    pub async fn update(self: &Arc<Self>, id: &str, update: &ProductUpdate) -> Result<Product, UpdateError> {
        let mut db = self.store.write().await?;
        let (revision, mut product) = db.product_to_change(id).await?.ok_or(UpdateError::NotFound)?;
        if update.price.is_some_and(|price| !price.is_price() || price.currency != product.price.currency) {
            return Err(UpdateError::BadPrice(product.price.currency));
        }
        let is_named = |variant: &Variant| {
            update.variant.is_none() || update.variant.as_ref() == Some(&variant.id) || update.variant == variant.sku
        };
        let named: Vec<usize> = (0..product.variants.len()).filter(|at| is_named(&product.variants[*at])).collect();
        named.first().ok_or(UpdateError::NotFound)?;
        for at in named {
            let variant = &mut product.variants[at];
            if let Some(price) = update.price {
                (variant.price, variant.list_price, variant.sale) = (price, None, None);
            }
            // "In stock" with no count means that the old count no longer holds.
            if update.quantity.is_some() || update.in_stock == Some(true) {
                variant.quantity = update.quantity;
                db.forget_sales(id, &variant.id).await?;
            }
            if update.quantity.is_some() || update.in_stock.is_some() {
                variant.in_stock = Some(update.in_stock != Some(false) && update.quantity != Some(0));
            }
        }
        product.price_from &= update.price.is_none();
        product.settle();
        db.rewrite_product(&product.shop, revision, &Row::of(&product)).await?;
        db.commit().await?;
        self.index_soon().await;
        self.products(&[product.id]).await?.pop().ok_or(UpdateError::NotFound)
    }

    pub async fn remove(self: &Arc<Self>, id: &str) -> Result<(), UpdateError> {
        let mut db = self.store.write().await?;
        let (revision, product) = db.product_to_change(id).await?.ok_or(UpdateError::NotFound)?;
        db.uncount(&product.shop, &Row::of(&product)).await?;
        db.rewrite_product(&product.shop, revision, &Row::removal(product.id)).await?;
        db.commit().await?;
        self.index_soon().await;
        Ok(())
    }

    /// An index that is busy or down catches up later; SQL already has the change.
    async fn index_soon(self: &Arc<Self>) {
        let _ = tokio::time::timeout(Duration::from_secs(2), self.sync(Default::default())).await;
    }
}
