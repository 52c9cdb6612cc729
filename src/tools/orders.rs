//! The order tools' view of orders.
//! No address leaves here, so none can reach the model or a trace.

use super::Tools;
use crate::{
    domain::{artifact::ToolError, order::Order},
    orders::OrderError,
};

const RECENT: u32 = 10;

impl From<OrderError> for ToolError {
    fn from(error: OrderError) -> Self {
        match error {
            OrderError::Store(error) => error.into(),
            OrderError::NotFound => {
                Self::Refused("The shopper has no order with that id. query_order lists their orders.".into())
            }
            refusal => Self::Refused(refusal.to_string()),
        }
    }
}

impl Tools {
    pub(super) async fn query_order(&self, shopper: &str, order_id: Option<&str>) -> Result<Vec<Order>, ToolError> {
        let mut db = self.store.read().await?;
        let mut orders = match order_id {
            Some(id) => db.order(Some(shopper), &id.trim().to_lowercase()).await?.into_iter().collect(),
            None => db.orders(Some(shopper), RECENT).await?,
        };
        orders.iter_mut().for_each(|order| order.quote.address = None);
        Ok(orders)
    }
}
