//! What is said to a model and what it says back, in no provider's dialect.
//! The model client translates; nothing above it knows a wire format.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Millis, text::estimate_tokens};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    Shopper(String),
    /// Code speaking in the user's role: a nudge or a digest.
    Note(String),
    Assistant {
        #[serde(default, skip_serializing_if = "String::is_empty")]
        text: String,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        reasoning: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        calls: Vec<ToolCall>,
    },
    Result {
        call_id: String,
        text: String,
    },
}

impl Message {
    pub fn said(text: String) -> Self {
        Self::Assistant { text, reasoning: String::new(), calls: Vec::new() }
    }

    pub fn tokens(&self) -> usize {
        5 + match self {
            Self::Shopper(text) | Self::Note(text) | Self::Result { text, .. } => estimate_tokens(text),
            Self::Assistant { text, reasoning, calls } => {
                let calls: usize = calls.iter().map(|call| 10 + estimate_tokens(&call.arguments)).sum();
                estimate_tokens(text) + estimate_tokens(reasoning) + calls
            }
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub arguments: String,
    /// Gemini's `extra_content`, which must go back unchanged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extra: Option<serde_json::Value>,
}

/// Each purpose has its own fixed system prompt and tool table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Planner,
    Main,
    Research,
    Vision,
}

impl Purpose {
    pub const ALL: [Self; 4] = [Self::Planner, Self::Main, Self::Research, Self::Vision];

    pub fn prompt(self) -> &'static str {
        match self {
            Self::Planner => include_str!("../../config/prompts/planner.md"),
            Self::Main => include_str!("../../config/prompts/main.md"),
            Self::Research => include_str!("../../config/prompts/research.md"),
            Self::Vision => include_str!("../../config/prompts/vision.md"),
        }
    }
}

/// Closes the main prompt, after the list of skills.
pub const FINISHING_RULE: &str = include_str!("../../config/prompts/finish.md");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    Primary,
    Fallback,
    Cheap,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelRequest {
    pub purpose: Purpose,
    pub route: Route,
    pub messages: Arc<Vec<Message>>,
    pub reasoning: bool,
}

/// More of one tool call's arguments, as they stream.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    /// The call's position in the reply.
    pub call: usize,
    pub name: String,
    pub arguments: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub refusal: String,
    pub calls: Vec<ToolCall>,
    pub finish_reason: Option<String>,
    pub tokens: Option<Tokens>,
    /// US dollars, where the model's prices are set.
    pub cost: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    /// Cached tokens included.
    pub input: u64,
    pub cached: u64,
    pub output: u64,
}

/// Why a call to an outside service failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub class: FaultClass,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<Millis>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultClass {
    Network,
    Timeout,
    Server,
    RateLimited,
    /// The reply arrived but cannot be used; another try may differ.
    Garbled,
    ContextTooLong,
    Rejected,
    Denied,
    /// The circuit breaker is open, so nothing was sent.
    Resting,
}

impl Fault {
    pub fn new(class: FaultClass, message: impl Into<String>) -> Self {
        Self { class, message: message.into(), retry_after: None }
    }

    pub fn may_retry(&self) -> bool {
        self.trips_breaker() || matches!(self.class, FaultClass::RateLimited | FaultClass::Garbled)
    }

    /// Only faults that no shopper can cause.
    pub fn trips_breaker(&self) -> bool {
        matches!(self.class, FaultClass::Network | FaultClass::Timeout | FaultClass::Server)
    }
}
