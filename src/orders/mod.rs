//! Orders: the model proposes, and only the shopper's own HTTP call decides.
//! An approval checks price and stock again, and makes its order and takes its stock in one transaction.

mod quote;
pub mod webhook;

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    catalog::Catalog,
    domain::{
        artifact::Wanted,
        digest, now,
        order::{Address, Confirmation, ConfirmationKind, ConfirmationState, Need, Order, OrderStatus, Quote},
        settings::Settings,
        timestamp,
    },
    store::{self, Conn, Store, orders::Taken},
};

#[derive(Debug, thiserror::Error)]
pub enum OrderError {
    #[error("There is no such order or confirmation.")]
    NotFound,
    #[error("This confirmation has expired. Ask for a new one.")]
    Expired,
    #[error("This confirmation has already been decided.")]
    AlreadyDecided,
    #[error("The quote has changed. Check the new one and approve that.")]
    Repriced(Box<Confirmation>),
    #[error("Choose {} first.", if *.0 == Need::Address { "a shipping address" } else { "a variant of each product" })]
    Incomplete(Need),
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Unavailable(String),
    #[error("This order is already {}, so it cannot be cancelled here.", .0.words().0)]
    NotCancellable(OrderStatus),
    #[error(transparent)]
    Store(#[from] store::Error),
}

type Result<T> = std::result::Result<T, OrderError>;

pub struct Orders {
    store: Store,
    catalog: Arc<Catalog>,
    settings: Arc<Settings>,
    outbox_filled: tokio::sync::Notify,
}

impl Orders {
    pub fn new(store: Store, catalog: Arc<Catalog>, settings: Arc<Settings>) -> Self {
        Self { store, catalog, settings, outbox_filled: Default::default() }
    }

    /// One confirmation for each shop. The same `key` again gives the same confirmations.
    pub async fn propose(
        &self,
        shopper: &str,
        key: &str,
        items: &[Wanted],
        ship_to: Option<&str>,
    ) -> Result<Vec<Confirmation>> {
        let mut db = self.store.write().await?;
        let mut by_shop: BTreeMap<_, Vec<Wanted>> = BTreeMap::new();
        for item in items {
            let product = self.product(&mut db, &item.product_id).await?;
            by_shop.entry((product.shop, product.price.currency)).or_default().push(item.clone());
        }
        let mut confirmations = Vec::new();
        for ((shop, currency), items) in by_shop {
            let quote = self.quote(&mut db, &items, None, ship_to).await?;
            confirmations.push(self.open(&mut db, shopper, &[key, &shop, currency.code()], quote, None).await?);
        }
        db.commit().await?;
        Ok(confirmations)
    }

    pub async fn propose_cancel(&self, shopper: &str, key: &str, order_id: &str) -> Result<Confirmation> {
        let mut db = self.store.write().await?;
        let order = db.order(Some(shopper), &order_id.to_lowercase()).await?.ok_or(OrderError::NotFound)?;
        if !order.status.can_cancel() {
            return Err(OrderError::NotCancellable(order.status));
        }
        let confirmation =
            self.open(&mut db, shopper, &[key], Quote { address: None, ..order.quote }, Some(order.id)).await?;
        db.commit().await?;
        Ok(confirmation)
    }

    async fn open(
        &self,
        db: &mut Conn,
        shopper: &str,
        key: &[&str],
        quote: Quote,
        cancels: Option<String>,
    ) -> Result<Confirmation> {
        let id = format!("conf_{}", digest(key));
        if let Some(earlier) = db.confirmation(shopper, &id).await? {
            return Ok(earlier);
        }
        let mut confirmation = Confirmation {
            id,
            kind: if cancels.is_some() { ConfirmationKind::Cancel } else { ConfirmationKind::Order },
            state: ConfirmationState::Pending,
            quote,
            needs: Vec::new(),
            quote_hash: String::new(),
            expires_at: timestamp(now() + self.settings.orders.confirmation_secs.millis()),
            order_id: cancels,
        };
        quote::seal(&mut confirmation);
        db.save_confirmation(shopper, &confirmation, now()).await?;
        Ok(confirmation)
    }

    pub async fn confirmation(&self, shopper: &str, id: &str) -> Result<Confirmation> {
        load(&mut self.store.read().await?, shopper, id).await
    }

    /// Sets the address or variants, and quotes afresh. `variants` is keyed by product id or line number.
    pub async fn amend(
        &self,
        shopper: &str,
        id: &str,
        address: Option<Address>,
        variants: &BTreeMap<String, String>,
    ) -> Result<Confirmation> {
        let mut db = self.store.write().await?;
        let mut confirmation = load(&mut db, shopper, id).await?;
        match (confirmation.state, confirmation.kind) {
            (ConfirmationState::Pending, ConfirmationKind::Order) => {}
            (ConfirmationState::Pending, ConfirmationKind::Cancel) => return Ok(confirmation),
            (ConfirmationState::Expired, _) => return Err(OrderError::Expired),
            _ => return Err(OrderError::AlreadyDecided),
        }
        let quote = &mut confirmation.quote;
        quote.address = address.map(quote::checked_address).transpose()?.or(quote.address.take());
        for (key, choice) in variants {
            quote::choose(&mut quote.lines, key, choice)?;
        }
        self.requote(&mut db, &mut confirmation).await?;
        db.save_confirmation(shopper, &confirmation, now()).await?;
        db.commit().await?;
        Ok(confirmation)
    }

    /// The same decision again gives the same answer.
    pub async fn decide(
        &self,
        shopper: &str,
        id: &str,
        approve: bool,
        quote_hash: &str,
    ) -> Result<(Confirmation, Option<Order>)> {
        let mut db = self.store.write().await?;
        let mut confirmation = load(&mut db, shopper, id).await?;
        match (confirmation.state, approve) {
            (ConfirmationState::Expired, _) => return Err(OrderError::Expired),
            (ConfirmationState::Approved, false) | (ConfirmationState::Declined, true) => {
                return Err(OrderError::AlreadyDecided);
            }
            (ConfirmationState::Approved, true) | (ConfirmationState::Declined, false) => {}
            (ConfirmationState::Pending, false) => confirmation.state = ConfirmationState::Declined,
            (ConfirmationState::Pending, true) => {
                if let Some(need) = confirmation.needs.first() {
                    return Err(OrderError::Incomplete(*need));
                }
                if confirmation.kind == ConfirmationKind::Order {
                    self.requote(&mut db, &mut confirmation).await?;
                }
                if confirmation.quote_hash != quote_hash {
                    db.save_confirmation(shopper, &confirmation, now()).await?;
                    db.commit().await?;
                    return Err(OrderError::Repriced(Box::new(confirmation)));
                }
                confirmation.order_id = Some(self.carry_out(&mut db, shopper, &confirmation).await?);
                confirmation.state = ConfirmationState::Approved;
            }
        }
        db.save_confirmation(shopper, &confirmation, now()).await?;
        let order = match confirmation.order_id.as_ref().filter(|_| approve) {
            Some(order_id) => db.order(Some(shopper), order_id).await?,
            None => None,
        };
        db.commit().await?;
        self.outbox_filled.notify_one();
        Ok((confirmation, order))
    }

    async fn carry_out(&self, db: &mut Conn, shopper: &str, confirmation: &Confirmation) -> Result<String> {
        let (order_id, kind) = if let Some(order_id) = &confirmation.order_id {
            let mut order = db.order(Some(shopper), order_id).await?.ok_or(OrderError::NotFound)?;
            if !order.status.can_cancel() {
                return Err(OrderError::NotCancellable(order.status));
            }
            cancel(db, &mut order).await?;
            (order.id, "order.cancelled")
        } else {
            let mut taken = Vec::new();
            let mut lines: Vec<_> = confirmation.quote.lines.iter().collect();
            // One order of locking, so that two baskets cannot block each other.
            lines.sort_by_key(|line| &line.product_id);
            for line in lines {
                let product = db.product_to_change(&line.product_id).await?;
                let variant = product
                    .iter()
                    .flat_map(|(_, product)| &product.variants)
                    .find(|variant| Some(&variant.id) == line.variant.as_ref());
                if let Some((variant_id, counted)) =
                    variant.and_then(|variant| Some((variant.id.clone(), variant.quantity?)))
                {
                    let units =
                        Taken { product_id: line.product_id.clone(), variant_id, counted, units: line.quantity };
                    if !db.take_stock(&units).await? {
                        return Err(quote::sold_out(&line.title));
                    }
                    taken.push(units);
                }
            }
            let id = format!("ord_{}", &digest(&[&confirmation.id, shopper])[..14]);
            let order = Order {
                id,
                status: OrderStatus::Placed,
                quote: confirmation.quote.clone(),
                checkout_url: None,
                created_at: timestamp(now()),
            };
            db.add_order(shopper, &order, &taken).await?;
            (order.id, "order.placed")
        };
        if self.settings.shop(&confirmation.quote.shop).order_webhook.is_some() {
            db.enqueue_webhook(&order_id, kind).await?;
        }
        Ok(order_id)
    }

    /// What the shop reports about an order.
    pub async fn update(&self, id: &str, status: Option<OrderStatus>, checkout_url: Option<&str>) -> Result<Order> {
        let mut db = self.store.write().await?;
        let mut order = db.order(None, id).await?.ok_or(OrderError::NotFound)?;
        if let Some(link) = checkout_url {
            let link = crate::domain::markup::web_link(link)
                .ok_or_else(|| OrderError::Invalid("checkout_url must be an http or https URL.".into()))?;
            order.checkout_url = Some(link);
        }
        match status.filter(|status| *status != order.status) {
            Some(_) if order.status == OrderStatus::Cancelled => {
                return Err(OrderError::Invalid("A cancelled order stays cancelled.".into()));
            }
            Some(OrderStatus::Cancelled) => cancel(&mut db, &mut order).await?,
            status => order.status = status.unwrap_or(order.status),
        }
        db.save_order(&order).await?;
        db.commit().await?;
        Ok(order)
    }
}

async fn cancel(db: &mut Conn, order: &mut Order) -> Result<()> {
    order.status = OrderStatus::Cancelled;
    db.return_stock(&order.id).await?;
    Ok(db.save_order(order).await?)
}

async fn load(db: &mut Conn, shopper: &str, id: &str) -> Result<Confirmation> {
    let mut confirmation = db.confirmation(shopper, id).await?.ok_or(OrderError::NotFound)?;
    if confirmation.state == ConfirmationState::Pending && confirmation.expires_at <= timestamp(now()) {
        confirmation.state = ConfirmationState::Expired;
    }
    Ok(confirmation)
}
