//! Confirmations, which the model may propose, and orders, which only a shopper can make.
//! A confirmation's hash covers everything that the shopper agrees to.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    money::Money,
    pricing::Charge,
    product::{Attributes, Variant},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Address {
    pub name: String,
    pub line1: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line2: Option<String>,
    pub city: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub postal_code: Option<String>,
    /// ISO 3166 code.
    pub country: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Line {
    pub product_id: String,
    /// The shop's own id for the product.
    pub source_id: String,
    pub title: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image_url: Option<String>,
    pub quantity: u32,
    /// Absent while the shopper has yet to choose.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sku: Option<String>,
    pub options: Attributes,
    pub unit_price: Money,
    pub total: Money,
    pub stock_known: bool,
    /// Empty when the product has one variant.
    pub choices: Vec<Variant>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Quote {
    pub shop: String,
    pub lines: Vec<Line>,
    /// A charge without an amount is unknown, and is not in the total.
    pub charges: Vec<Charge>,
    pub total: Money,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<Address>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ConfirmationKind {
    Order,
    Cancel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ConfirmationState {
    Pending,
    Approved,
    Declined,
    Expired,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Need {
    Address,
    Variant,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Confirmation {
    pub id: String,
    pub kind: ConfirmationKind,
    pub state: ConfirmationState,
    #[serde(flatten)]
    pub quote: Quote,
    /// What the shopper must still give before approving.
    pub needs: Vec<Need>,
    pub quote_hash: String,
    #[schemars(with = "String")]
    pub expires_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub order_id: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OrderStatus {
    Placed,
    Confirmed,
    Shipped,
    Delivered,
    Cancelled,
}

impl OrderStatus {
    pub fn can_cancel(self) -> bool {
        matches!(self, Self::Placed | Self::Confirmed)
    }

    /// In English and in Chinese.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Placed => ("placed", "已下单"),
            Self::Confirmed => ("confirmed", "已确认"),
            Self::Shipped => ("shipped", "已发货"),
            Self::Delivered => ("delivered", "已送达"),
            Self::Cancelled => ("cancelled", "已取消"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Order {
    pub id: String,
    pub status: OrderStatus,
    #[serde(flatten)]
    pub quote: Quote,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checkout_url: Option<String>,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
}
