//! Sends orders to their shops from the outbox, signed as Standard Webhooks.
//! A message keeps one id through every try, and is tried until the shop takes it.

use std::time::Duration;

use anyhow::Context;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::Orders;
use crate::{
    domain::{Millis, markup, now, settings::Settings, timestamp},
    outbound::{self, CLIENT},
    store::{Store, orders::Delivery},
};

const PATIENCE: Duration = Duration::from_secs(15);
const LONGEST_PAUSE: Millis = 3_600_000;

/// The shop's secret from the settings, or else one that is made once and stored.
pub async fn secret(store: &Store, settings: &Settings, shop: &str) -> crate::store::Result<String> {
    if let Some(secret) = &settings.shop(shop).webhook_secret {
        return Ok(secret.expose().into());
    }
    let make = || {
        format!(
            "whsec_{}",
            BASE64_STANDARD.encode([uuid::Uuid::new_v4().into_bytes(), uuid::Uuid::new_v4().into_bytes()].concat())
        )
    };
    store.meta_or(&format!("webhook_secret:{shop}"), make).await
}

impl Orders {
    pub async fn deliver_webhooks(&self) {
        loop {
            let due = async { self.store.read().await?.due_webhooks(now()).await }.await.unwrap_or_default();
            let outcomes = futures_util::future::join_all(due.iter().map(|delivery| self.deliver(delivery))).await;
            for error in outcomes.iter().filter_map(|outcome| outcome.as_ref().err()) {
                tracing::warn!("an order webhook failed and will be tried again: {error:#}");
            }
            if !outcomes.iter().any(Result::is_ok) {
                let _ = tokio::time::timeout(Duration::from_millis(500), self.outbox_filled.notified()).await;
            }
        }
    }

    async fn deliver(&self, delivery: &Delivery) -> anyhow::Result<()> {
        let mut db = self.store.write().await?;
        if !db.begin_delivery(delivery, now() + PATIENCE.as_millis() as Millis + 1000).await? {
            return Ok(());
        }
        db.commit().await?;
        let outcome = self.post(delivery).await;
        let pause = self
            .settings
            .orders
            .webhook_retry_secs
            .millis()
            .saturating_mul(1 << delivery.tries.min(20))
            .min(LONGEST_PAUSE);
        let checkout_url = outcome.as_ref().ok().and_then(|reply| markup::web_link(reply["checkout_url"].as_str()?));
        if let Some(link) = checkout_url {
            self.update(&delivery.order_id, None, Some(&link)).await?;
        }
        let mut db = self.store.write().await?;
        db.end_delivery(&delivery.id, outcome.is_err().then(|| now() + pause)).await?;
        db.commit().await?;
        outcome.map(drop)
    }

    async fn post(&self, delivery: &Delivery) -> anyhow::Result<Value> {
        let order = self.store.read().await?.order(None, &delivery.order_id).await?.context("the order is gone")?;
        let shop = &order.quote.shop;
        let url = self.settings.shop(shop).order_webhook.as_ref().context("the shop no longer has an order_webhook")?;
        let signer = standardwebhooks::Webhook::new(&secret(&self.store, &self.settings, shop).await?)?;
        let (body, seconds) =
            (json!({"type": delivery.kind, "timestamp": timestamp(now()), "data": order}).to_string(), now() / 1000);
        let request = CLIENT
            .post(url)
            .timeout(PATIENCE)
            .header("content-type", "application/json")
            .header("webhook-id", &delivery.id)
            .header("webhook-timestamp", seconds)
            .header("webhook-signature", signer.sign(&delivery.id, seconds, body.as_bytes())?);
        // A refusal's body may echo the address, so only its status is kept.
        let response = outbound::send(request.body(body))
            .await
            .map_err(|fault| anyhow::anyhow!("{}", fault.message.split(": ").next().unwrap_or_default()))?;
        Ok(serde_json::from_slice(&outbound::body(response, 64 * 1024).await.unwrap_or_default()).unwrap_or_default())
    }
}
