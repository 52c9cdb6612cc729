//! The work that a turn hands to the tool layer, and the typed results that come back.
//! The turn writes the model's text from these, so a tool cannot say what its data does not.

use serde::{Deserialize, Serialize};

use super::{
    constraints::{Constraints, Limit},
    message::Fault,
    money::{Currency, Money},
    order::{Confirmation, Order},
    pricing::Landed,
    product::{Card, Offer},
    tool::Sort,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    Search(Search),
    Insight {
        category: String,
        currency: Option<Currency>,
    },
    Price {
        products: Vec<Priced>,
        ship_to: Option<String>,
        currency: Option<Currency>,
    },
    /// Fetches today's facts about products that the thread already knows.
    Load {
        product_ids: Vec<String>,
    },
    /// `key` makes a repeat of the same write harmless.
    ProposeOrder {
        key: String,
        items: Vec<Wanted>,
        ship_to: Option<String>,
    },
    ProposeCancel {
        key: String,
        order_id: String,
    },
    Orders {
        order_id: Option<String>,
    },
    Web {
        queries: Vec<String>,
    },
    Read {
        id: String,
    },
    Skill {
        name: String,
    },
}

impl Job {
    pub fn is_write(&self) -> bool {
        matches!(self, Self::ProposeOrder { .. } | Self::ProposeCancel { .. })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Search {
    pub query: String,
    pub constraints: Constraints,
    pub sort: Option<Sort>,
    /// With a destination, each candidate gets its landed price, by which one product's offers are ranked.
    pub ship_to: Option<String>,
    /// Products that the shopper has seen and wants to get past.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passed: Vec<String>,
}

/// A card to find offers and a landed price for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Priced {
    pub product_id: String,
    pub shop: String,
    pub group: Option<String>,
    /// The options of the variant shown, which other shops' offers must match where they can.
    pub options: Vec<String>,
    pub price: Money,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wanted {
    pub product_id: String,
    pub quantity: u32,
    /// A variant's id or its option values.
    pub variant: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Artifact {
    Found(Found),
    Insight(Insight),
    Prices(Vec<Prices>),
    Cards(Vec<Card>),
    Confirmations(Vec<Confirmation>),
    Orders(Vec<Order>),
    Pages(Vec<WebPage>),
    Text(String),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Found {
    /// Products that are the thing asked for and keep every limit, best first.
    pub candidates: Vec<Candidate>,
    pub obstacle: Option<Obstacle>,
    /// More was asked for, but the shopper has seen all of these.
    #[serde(skip_serializing_if = "super::is_false")]
    pub is_exhausted: bool,
    /// Set when part of search was down.
    pub impaired: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub card: Card,
    /// From 0 to 1, against the best match of its search.
    pub relevance: f32,
}

/// The limits that alone keep a search empty, and the nearest price past them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Obstacle {
    pub limits: Vec<Limit>,
    pub nearest: Money,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Insight {
    pub category: String,
    /// How many products the figures come from.
    pub sample: usize,
    /// Lowest, lower quartile, median, upper quartile and highest.
    pub bands: Vec<Money>,
    pub brands: Vec<String>,
    /// Attributes that tell products apart, with their commonest values.
    pub attributes: Vec<(String, Vec<String>)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prices {
    pub product_id: String,
    pub offers: Vec<Offer>,
    pub landed: Option<Landed>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WebPage {
    pub title: String,
    pub url: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum ToolError {
    /// The request cannot be met. The text is fit for the model and the shopper.
    #[error("{0}")]
    Refused(String),
    /// Something broke. The cause is for the operator alone.
    #[error(transparent)]
    Failed(#[from] Fault),
}
