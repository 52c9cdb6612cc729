//! Confirmations, orders, sold units and the webhook outbox.
//! Reads that precede a decision lock their row.

use serde::{Deserialize, Serialize};

use super::{
    Conn, Result,
    values::{Json, args},
};
use crate::domain::{
    Millis, new_id,
    order::{Confirmation, Order},
    to_json,
};

/// Units that an order took from a count.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Taken {
    pub product_id: String,
    pub variant_id: String,
    pub counted: u32,
    pub units: u32,
}

pub struct Delivery {
    pub id: String,
    pub order_id: String,
    pub kind: String,
    pub tries: u32,
}

impl Conn {
    pub async fn confirmation(&mut self, shopper: &str, id: &str) -> Result<Option<Confirmation>> {
        let row = self
            .one("SELECT doc FROM confirmations WHERE id = ? AND shopper_id = ? FOR UPDATE", args![id, shopper])
            .await?;
        Ok(row.map(|Json(confirmation)| confirmation))
    }

    pub async fn save_confirmation(&mut self, shopper: &str, confirmation: &Confirmation, now: Millis) -> Result<()> {
        let sql = "INSERT INTO confirmations VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET doc = excluded.doc";
        self.run(sql, args![&confirmation.id, shopper, to_json(confirmation), now]).await.map(drop)
    }

    pub async fn add_order(&mut self, shopper: &str, order: &Order, taken: &[Taken]) -> Result<()> {
        let arguments = args![&order.id, shopper, to_json(order), to_json(&taken), order.created_at.as_millisecond()];
        self.run("INSERT INTO orders VALUES (?, ?, ?, ?, ?)", arguments).await.map(drop)
    }

    pub async fn save_order(&mut self, order: &Order) -> Result<()> {
        self.run("UPDATE orders SET doc = ? WHERE id = ?", args![to_json(order), &order.id]).await.map(drop)
    }

    /// With no shopper named, anyone's order.
    pub async fn order(&mut self, shopper: Option<&str>, id: &str) -> Result<Option<Order>> {
        let row: Option<(Option<String>, Json<Order>)> =
            self.one("SELECT shopper_id, doc FROM orders WHERE id = ? FOR UPDATE", args![id]).await?;
        Ok(row.filter(|(owner, _)| shopper.is_none() || owner.as_deref() == shopper).map(|(_, order)| order.0))
    }

    /// Newest first. With no shopper named, everyone's.
    pub async fn orders(&mut self, shopper: Option<&str>, limit: u32) -> Result<Vec<Order>> {
        let rows: Vec<Json<Order>> = match shopper {
            Some(shopper) => {
                self.all(
                    "SELECT doc FROM orders WHERE shopper_id = ? ORDER BY created_at DESC LIMIT ?",
                    args![shopper, limit],
                )
                .await?
            }
            None => self.all("SELECT doc FROM orders ORDER BY created_at DESC LIMIT ?", args![limit]).await?,
        };
        Ok(rows.into_iter().map(|row| row.0).collect())
    }

    /// Returns false if the count does not cover it; the transaction must then be dropped.
    pub async fn take_stock(&mut self, taken: &Taken) -> Result<bool> {
        let sql = "INSERT INTO sales VALUES (?, ?, ?, ?) ON CONFLICT (product_id, variant_id) DO UPDATE
                   SET sold = excluded.sold + CASE WHEN sales.counted = excluded.counted THEN sales.sold ELSE 0 END, counted = excluded.counted RETURNING sold";
        let sold: Option<u32> =
            self.one(sql, args![&taken.product_id, &taken.variant_id, taken.counted, taken.units]).await?;
        Ok(sold.is_some_and(|sold| sold <= taken.counted))
    }

    /// Gives an order's units back, once. A count that the shop has since replaced is left alone.
    pub async fn return_stock(&mut self, order_id: &str) -> Result<()> {
        let taken: Option<Json<Vec<Taken>>> =
            self.one("SELECT taken FROM orders WHERE id = ?", args![order_id]).await?;
        for taken in taken.into_iter().flat_map(|taken| taken.0) {
            let sql = "UPDATE sales SET sold = sold - ? WHERE product_id = ? AND variant_id = ? AND counted = ? AND sold >= ?";
            self.run(sql, args![taken.units, &taken.product_id, &taken.variant_id, taken.counted, taken.units]).await?;
        }
        self.run("UPDATE orders SET taken = '[]' WHERE id = ?", args![order_id]).await.map(drop)
    }

    /// The product, variant and count of each sale among the rows of a revision.
    pub async fn sales_in(&mut self, revision: i64) -> Result<Vec<(String, String, u32)>> {
        let sql = "SELECT product_id, variant_id, counted FROM sales s WHERE EXISTS (SELECT 1 FROM products p WHERE p.id = s.product_id AND p.revision = ?)";
        self.all(sql, args![revision]).await
    }

    /// The shop has given a new count, which already allows for what was sold.
    pub async fn forget_sales(&mut self, product_id: &str, variant_id: &str) -> Result<()> {
        self.run("DELETE FROM sales WHERE product_id = ? AND variant_id = ?", args![product_id, variant_id])
            .await
            .map(drop)
    }

    pub async fn enqueue_webhook(&mut self, order_id: &str, kind: &str) -> Result<()> {
        self.run("INSERT INTO outbox VALUES (?, ?, ?, 0, 0)", args![new_id("msg"), order_id, kind]).await.map(drop)
    }

    /// An order's messages go out in the order in which they were made.
    pub async fn due_webhooks(&mut self, now: Millis) -> Result<Vec<Delivery>> {
        let sql = "SELECT id, order_id, kind, tries FROM outbox o WHERE due_at <= ?
                   AND NOT EXISTS (SELECT 1 FROM outbox e WHERE e.order_id = o.order_id AND e.id < o.id) ORDER BY due_at LIMIT 16";
        Ok(self
            .all(sql, args![now])
            .await?
            .into_iter()
            .map(|(id, order_id, kind, tries)| Delivery { id, order_id, kind, tries })
            .collect())
    }

    /// Takes the next try for this node. Returns false if another node has.
    pub async fn begin_delivery(&mut self, delivery: &Delivery, retry_at: Millis) -> Result<bool> {
        self.run(
            "UPDATE outbox SET tries = tries + 1, due_at = ? WHERE id = ? AND tries = ?",
            args![retry_at, &delivery.id, delivery.tries],
        )
        .await
    }

    /// Without a time to try again, the message is delivered.
    pub async fn end_delivery(&mut self, id: &str, retry_at: Option<Millis>) -> Result<()> {
        match retry_at {
            Some(at) => self.run("UPDATE outbox SET due_at = ? WHERE id = ?", args![at, id]).await.map(drop),
            None => self.run("DELETE FROM outbox WHERE id = ?", args![id]).await.map(drop),
        }
    }
}
