//! What outlives a turn: the thread's snapshot and the shopper's preferences.
//! Both are stored, so a field added later needs a default.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{constraints::Constraints, message::Message, money::Currency};

pub const THREAD_FORMAT: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Thread {
    pub turns: u32,
    pub history: Vec<Message>,
    /// The last few things said, with the answer to each, for the planner.
    pub recent: Vec<(String, String)>,
    /// Product ids: `p1` is the first.
    pub refs: Vec<String>,
    /// The cards of the last answer that had any, in order.
    pub shown: Vec<Shown>,
    /// The ref of the one card that the last answer singled out, which "it" then means.
    pub focus: Option<String>,
    /// Other products that the last turns had before them, which the next may speak of.
    pub glimpsed: Vec<String>,
    /// Products that "show me more" has moved past.
    pub passed: Vec<String>,
    pub constraints: Constraints,
    /// The last searches, which a follow-up refines.
    pub subject: Vec<String>,
    pub is_bundle: bool,
    /// An order was proposed here, so talk of it needs its true state.
    pub has_proposed: bool,
    pub ship_to: Option<String>,
    pub currency: Option<Currency>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shown {
    pub product_id: String,
    pub variant: Option<String>,
}

impl Thread {
    pub fn product_id(&self, reference: &str) -> Option<&String> {
        let number: usize = reference.trim().strip_prefix(['p', 'P'])?.parse().ok()?;
        self.refs.get(number.checked_sub(1)?)
    }

    /// The product's ref, which is new if this is its first appearance.
    pub fn reference(&mut self, product_id: &str) -> String {
        let position = self.refs.iter().rposition(|id| id == product_id).unwrap_or_else(|| {
            self.refs.push(product_id.to_owned());
            self.refs.len() - 1
        });
        format!("p{}", position + 1)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Preference {
    pub id: String,
    pub text: String,
    /// The shopper's own words.
    pub evidence: String,
    #[schemars(with = "String")]
    pub created_at: jiff::Timestamp,
}
