//! Chat completions: builds the request, and reads each payload of the reply.
//! The reader accepts every provider's spelling of the same thing.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};

use super::{
    Endpoint, Prefix,
    preset::{Forcing, Preset, ReasoningSwitch},
    stream::{Assembler, Fragment},
};
use crate::domain::{
    message::{Message, ModelRequest, Tokens, ToolCall},
    tool::ToolSpec,
};

/// What Gemini accepts on a call that it did not make itself.
const UNSIGNED: &str = "skip_thought_signature_validator";

pub(super) fn prefix(prompt: &str, tools: &[ToolSpec]) -> (Value, Value) {
    let tool = |tool: &ToolSpec| json!({"type": "function", "function": {"name": tool.name, "description": tool.description, "parameters": tool.parameters}});
    (json!({"role": "system", "content": prompt}), tools.iter().map(tool).collect())
}

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<&'a RawValue>,
    messages: Vec<Entry<'a>>,
    #[serde(flatten)]
    options: Value,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Entry<'a> {
    System(&'a RawValue),
    Text { role: &'static str, content: &'a str },
    Result { role: &'static str, tool_call_id: &'a str, content: &'a str },
    Other(Value),
}

pub(super) fn request(
    post: reqwest::RequestBuilder,
    endpoint: &Endpoint,
    preset: &Preset,
    prefix: &Prefix,
    request: &ModelRequest,
    images: &[String],
) -> reqwest::RequestBuilder {
    let mut messages = vec![Entry::System(&prefix.system)];
    for message in request.messages.iter() {
        let entry = match message {
            Message::Shopper(text) if !images.is_empty() => {
                let pictures = images.iter().map(|url| json!({"type": "image_url", "image_url": {"url": url}}));
                Entry::Other(
                    json!({"role": "user", "content": pictures.chain([json!({"type": "text", "text": text})]).collect::<Value>()}),
                )
            }
            Message::Shopper(text) | Message::Note(text) => {
                if preset.strict_roles && matches!(messages.last(), Some(Entry::Result { .. })) {
                    messages.push(Entry::Text { role: "assistant", content: "Noted." });
                }
                Entry::Text { role: "user", content: text }
            }
            Message::Result { call_id, text } => Entry::Result { role: "tool", tool_call_id: call_id, content: text },
            Message::Assistant { text, reasoning, calls } => {
                let mut entry = json!({"role": "assistant", "content": text});
                if !calls.is_empty() {
                    entry["tool_calls"] = calls.iter().map(|call| tool_call(call, preset)).collect();
                }
                if preset.echo_reasoning {
                    entry["reasoning_content"] = json!(reasoning);
                }
                Entry::Other(entry)
            }
        };
        messages.push(entry);
    }
    let mut options = json!({"stream": true});
    options[if preset.completion_tokens { "max_completion_tokens" } else { "max_tokens" }] =
        json!(endpoint.max_output_tokens);
    if !preset.no_stream_options {
        options["stream_options"] = json!({"include_usage": true});
    }
    if let Some(temperature) = endpoint.temperature {
        options["temperature"] = json!(temperature);
    }
    match (prefix.only_tool, preset.forcing) {
        (Some(name), Forcing::ByName) => {
            options["tool_choice"] = json!({"type": "function", "function": {"name": name}})
        }
        (Some(_), Forcing::Required) => options["tool_choice"] = json!("required"),
        _ => {}
    }
    match preset.reasoning {
        ReasoningSwitch::Thinking => {
            options["thinking"] = json!({"type": if request.reasoning { "enabled" } else { "disabled" }})
        }
        ReasoningSwitch::EnableThinking => options["enable_thinking"] = json!(request.reasoning),
        ReasoningSwitch::AlwaysOff => options["reasoning_effort"] = json!("none"),
        ReasoningSwitch::None => {}
    }
    let post = post.json(&Body { model: &endpoint.name, tools: prefix.tools.as_deref(), messages, options });
    let post = if preset.closes_connections { post.header("connection", "close") } else { post };
    endpoint.key.iter().fold(post, |post, key| post.bearer_auth(key.expose()))
}

fn tool_call(call: &ToolCall, preset: &Preset) -> Value {
    let mut entry =
        json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}});
    if let Some(extra) =
        call.extra.clone().or_else(|| preset.signed_calls.then(|| json!({"google": {"thought_signature": UNSIGNED}})))
    {
        entry["extra_content"] = extra;
    }
    entry
}

#[derive(Deserialize)]
struct Payload<'a> {
    #[serde(borrow)]
    choices: Option<Vec<Choice<'a>>>,
    usage: Option<Value>,
    x_groq: Option<Value>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    delta: Option<Delta<'a>>,
    message: Option<Delta<'a>>,
    finish_reason: Option<String>,
    usage: Option<Value>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    content: Option<Value>,
    reasoning_content: Option<String>,
    reasoning: Option<Value>,
    refusal: Option<String>,
    #[serde(borrow)]
    tool_calls: Option<Vec<CallDelta<'a>>>,
    extra_content: Option<Value>,
}

#[derive(Deserialize)]
struct CallDelta<'a> {
    index: Option<i64>,
    #[serde(borrow)]
    id: Option<Cow<'a, str>>,
    function: Option<Function>,
    extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Function {
    name: Option<String>,
    arguments: Option<Value>,
}

pub(super) fn read(payload: &[u8], into: &mut Assembler) -> serde_json::Result<()> {
    let payload: Payload = serde_json::from_slice(payload)?;
    let mut usage = payload.usage.or(payload.x_groq.and_then(|mut extra| extra.get_mut("usage").map(Value::take)));
    let mut error = payload.error;
    if let Some(choice) = payload.choices.into_iter().flatten().next() {
        (usage, error) = (usage.or(choice.usage), error.or(choice.error));
        into.reply.finish_reason =
            choice.finish_reason.filter(|reason| !reason.is_empty()).or(into.reply.finish_reason.take());
        if let Some(delta) = choice.delta.or(choice.message) {
            read_delta(delta, into);
        }
    }
    if let Some(usage) = usage.filter(|usage| usage["prompt_tokens"].is_u64()) {
        let count = |path: &str| usage.pointer(path).and_then(Value::as_u64).map(|count| count.min(1 << 40));
        let cached = ["/prompt_tokens_details/cached_tokens", "/prompt_cache_hit_tokens", "/cached_tokens"]
            .into_iter()
            .find_map(count);
        let (input, output) = (count("/prompt_tokens").unwrap_or(0), count("/completion_tokens").unwrap_or(0));
        into.reply.tokens = Some(Tokens { input, cached: cached.unwrap_or(0), output });
    }
    into.error = into.error.take().or(error);
    Ok(())
}

fn read_delta(delta: Delta, into: &mut Assembler) {
    let reply = &mut into.reply;
    match delta.content {
        Some(Value::String(text)) => reply.text += &text,
        Some(Value::Array(parts)) => {
            for part in parts {
                reply.text.extend(part["text"].as_str());
                reply.reasoning.extend(
                    part["thinking"].as_array().into_iter().flatten().filter_map(|thought| thought["text"].as_str()),
                );
            }
        }
        _ => {}
    }
    reply.reasoning.extend(delta.reasoning_content.as_deref().or(delta.reasoning.as_ref().and_then(Value::as_str)));
    reply.refusal.extend(delta.refusal);
    let mut shared_extra = delta.extra_content;
    for call in delta.tool_calls.into_iter().flatten() {
        let Function { name, arguments } = call.function.unwrap_or_default();
        let arguments = match arguments {
            Some(Value::String(text)) => text,
            other => other.map_or(String::new(), |object| object.to_string()),
        };
        let extra = call.extra_content.or(shared_extra.take());
        into.add(Fragment {
            index: call.index,
            id: call.id.as_deref().unwrap_or(""),
            name: name.as_deref().unwrap_or(""),
            arguments: &arguments,
            extra,
        });
    }
}
