//! How each provider's requests differ from plain chat completions.
//! A provider that names the parameter it refuses gets it changed for the next try.

use crate::domain::message::{Fault, FaultClass};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Preset {
    pub native_anthropic: bool,
    /// `max_completion_tokens` instead of `max_tokens`.
    pub completion_tokens: bool,
    pub echo_reasoning: bool,
    pub no_stream_options: bool,
    /// A user message may not follow a tool's result.
    pub strict_roles: bool,
    /// Every call in the history needs a thought signature.
    pub signed_calls: bool,
    /// It hangs up after a stream without saying so, which fails a call that follows at once.
    pub closes_connections: bool,
    pub forcing: Forcing,
    pub reasoning: ReasoningSwitch,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Forcing {
    #[default]
    ByName,
    Required,
    Never,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum ReasoningSwitch {
    #[default]
    None,
    /// `thinking: {type}`
    Thinking,
    /// `enable_thinking`
    EnableThinking,
    /// Tools work only with `reasoning_effort: "none"`.
    AlwaysOff,
}

/// Each preset's name, and a part of the base URL that selects it.
const NAMES: [(&str, &str); 14] = [
    ("openai", "api.openai.com"),
    ("azure", ".azure.com"),
    ("anthropic", "api.anthropic.com"),
    ("deepseek", "api.deepseek.com"),
    ("gemini", "generativelanguage.googleapis.com"),
    ("groq", "api.groq.com"),
    ("mistral", "api.mistral.ai"),
    ("moonshot", "api.moonshot."),
    ("qwen", "dashscope"),
    ("openrouter", "openrouter.ai"),
    ("xai", "api.x.ai"),
    ("ollama", ":11434"),
    ("llamacpp", "//llama"),
    ("generic", ""),
];

impl Preset {
    pub fn choose(name: Option<&str>, base_url: &str, model: &str) -> anyhow::Result<Self> {
        let by_url = NAMES.iter().find(|(_, mark)| base_url.contains(mark)).map_or("generic", |(name, _)| name);
        let plain = Self::default();
        let version = model.strip_prefix("gpt-").and_then(|rest| rest.split('-').next()?.parse::<f32>().ok());
        let reasoning = if version.is_some_and(|version| version > 5.0) {
            ReasoningSwitch::AlwaysOff
        } else {
            ReasoningSwitch::None
        };
        Ok(match name.unwrap_or(by_url).to_lowercase().as_str() {
            "azure" if model.to_lowercase().contains("mistral") => Self::choose(Some("mistral"), base_url, model)?,
            "openai" | "azure" => Self { completion_tokens: true, reasoning, ..plain },
            "anthropic" => Self { native_anthropic: true, ..plain },
            "deepseek" | "moonshot" => {
                Self { echo_reasoning: true, forcing: Forcing::Never, reasoning: ReasoningSwitch::Thinking, ..plain }
            }
            "qwen" => Self { forcing: Forcing::Never, reasoning: ReasoningSwitch::EnableThinking, ..plain },
            "gemini" => Self { signed_calls: true, ..plain },
            "groq" => Self { completion_tokens: true, ..plain },
            "mistral" => Self { no_stream_options: true, strict_roles: true, ..plain },
            "llamacpp" => Self { forcing: Forcing::Required, closes_connections: true, ..plain },
            "openrouter" | "xai" | "ollama" | "generic" => plain,
            other => anyhow::bail!(
                "model.preset {other:?} is unknown; use one of {}",
                NAMES.map(|(name, _)| name).join(", ")
            ),
        })
    }

    /// Classes a refusal by what it says, and adapts to it where it can.
    pub fn learn_from(&mut self, mut fault: Fault) -> Fault {
        if fault.class != FaultClass::Rejected {
            return fault;
        }
        let message = fault.message.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        let before = *self;
        if says(&[
            "context size",
            "context length",
            "context_length",
            "context window",
            "prompt is too long",
            "too many tokens",
            "maximum number of tokens",
            "http 413",
        ]) {
            fault.class = FaultClass::ContextTooLong;
        } else if says(&["tool_use_failed"]) {
            fault.class = FaultClass::Garbled;
        } else if says(&["max_completion_tokens"]) {
            self.completion_tokens = says(&["use 'max_completion_tokens'"]);
        } else if says(&["tool_choice"]) {
            self.forcing = Forcing::Never;
        } else if says(&["stream_options"]) {
            self.no_stream_options = true;
        } else if says(&["reasoning_content"]) {
            self.echo_reasoning = says(&["must be", "missing"]);
        } else if says(&["thought_signature"]) {
            self.signed_calls = true;
        } else if says(&["reasoning_effort"]) && says(&["tools"]) {
            self.reasoning = ReasoningSwitch::AlwaysOff;
        } else if says(&["role 'user' after role 'tool'"]) {
            self.strict_roles = true;
        }
        if *self != before {
            fault.class = FaultClass::Garbled;
        }
        fault
    }
}
