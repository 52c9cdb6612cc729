//! The events of a task: the one stream behind every interface.
//! Their names and fields are public contract.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{order::Confirmation, product::Card};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    /// The task is stored and will end with a `task_result`.
    TaskAccepted {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        request_id: Option<String>,
    },
    ToolStart {
        call_id: String,
        tool: String,
    },
    ToolEnd {
        call_id: String,
        tool: String,
        status: ToolStatus,
        summary: String,
    },
    /// Replaces the task's earlier preview.
    ItemsPreview {
        items: Vec<Card>,
    },
    /// The pieces join to exactly the result's text.
    SummaryDelta {
        text: String,
    },
    /// Drop the pieces so far.
    SummaryReset {},
    AskUser {
        question_id: String,
        question: String,
        options: Vec<String>,
        closes_turn: bool,
    },
    /// The shopper's answer to a waiting question.
    Answered {
        question_id: String,
        text: String,
    },
    Comparison {
        items: Vec<Card>,
        rows: Vec<ComparisonRow>,
    },
    /// The body is Markdown, and is also the result's text.
    Guide {
        title: String,
        body: String,
    },
    Confirmation(Box<Confirmation>),
    /// Web pages that the answer draws on.
    Sources {
        sources: Vec<Source>,
    },
    /// Stored preferences that shaped this turn, and those it added.
    Preferences {
        applied: Vec<String>,
        remembered: Vec<String>,
    },
    /// Exactly one ends every task.
    TaskResult(TaskResult),
}

/// An event with its place in its task. `seq` counts from 1 without gaps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Event")]
pub struct Envelope {
    #[serde(flatten)]
    pub event: Event,
    pub task_id: String,
    pub thread_id: String,
    pub seq: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    Ok,
    Error,
    Refused,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ComparisonRow {
    pub name: String,
    /// One for each item; null where the catalog does not say.
    pub values: Vec<Option<String>>,
    pub differs: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Source {
    pub title: String,
    pub url: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TaskResult {
    pub text: String,
    pub items: Vec<Card>,
    pub stop_reason: StopReason,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub terminal_tool: Option<String>,
    /// Code wrote the answer, or part of the service was down.
    pub degraded: bool,
    pub duration_ms: i64,
    pub usage: Usage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    Finished,
    MaxIterations,
    Deadline,
    Stalled,
    Looping,
    Budget,
    ModelError,
    Cancelled,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    pub model_calls: u32,
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
    /// US dollars, where the model's prices are set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

impl Usage {
    pub fn add(&mut self, more: &Self) {
        self.model_calls += more.model_calls;
        self.input_tokens += more.input_tokens;
        self.cached_tokens += more.cached_tokens;
        self.output_tokens += more.output_tokens;
        self.cost = more.cost.into_iter().chain(self.cost).reduce(|a, b| a + b);
    }

    pub fn tokens(&self) -> u64 {
        self.input_tokens + self.output_tokens
    }
}

/// The public name of one of our unit enums, such as `model_error`.
pub fn name_of(value: &impl Serialize) -> String {
    super::to_json(value).trim_matches('"').to_owned()
}

/// One line of a turn's timeline, for operators.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TraceStep {
    pub at_ms: i64,
    pub kind: TraceKind,
    pub name: String,
    pub detail: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TraceKind {
    Model,
    Tool,
    Guard,
    Shopper,
}
