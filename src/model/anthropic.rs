//! Anthropic's native Messages API, whose compatible endpoint does not cache.
//! Cache breakpoints stand after the fixed prefix and after the newest message.

use serde_json::{Value, json};

use super::{
    Endpoint, Prefix,
    stream::{Assembler, Fragment},
};
use crate::domain::{
    message::{Message, ModelRequest},
    tool::ToolSpec,
};

pub(super) fn prefix(prompt: &str, tools: &[ToolSpec]) -> (Value, Value) {
    let tool =
        |tool: &ToolSpec| json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters});
    (
        json!([{"type": "text", "text": prompt, "cache_control": {"type": "ephemeral"}}]),
        tools.iter().map(tool).collect(),
    )
}

pub(super) fn request(
    post: reqwest::RequestBuilder,
    endpoint: &Endpoint,
    prefix: &Prefix,
    request: &ModelRequest,
    images: &[String],
) -> reqwest::RequestBuilder {
    let text_block = |text: &str| (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}));
    let image_block = |url: &String| {
        let (media_type, data) = url.strip_prefix("data:")?.split_once(";base64,")?;
        Some(json!({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}))
    };
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    for message in request.messages.iter() {
        let (role, blocks): (_, Vec<Value>) = match message {
            Message::Shopper(text) | Message::Note(text) => {
                ("user", images.iter().filter_map(image_block).chain(text_block(text)).collect())
            }
            Message::Result { call_id, text } => (
                "user",
                vec![json!({"type": "tool_result", "tool_use_id": call_id.replace(':', "_"), "content": text})],
            ),
            Message::Assistant { text, calls, .. } => {
                let uses = calls.iter().map(|call| {
                    let input: Value = serde_json::from_str(&call.arguments).unwrap_or_else(|_| json!({}));
                    json!({"type": "tool_use", "id": call.id.replace(':', "_"), "name": call.name, "input": input})
                });
                ("assistant", text_block(text).into_iter().chain(uses).collect())
            }
        };
        match turns.last_mut() {
            Some((last, content)) if *last == role => content.extend(blocks),
            _ => turns.push((role, blocks)),
        }
    }
    if let Some(newest) = turns.last_mut().and_then(|(_, blocks)| blocks.last_mut()) {
        newest["cache_control"] = json!({"type": "ephemeral"});
    }
    let messages: Value = turns.into_iter().map(|(role, content)| json!({"role": role, "content": content})).collect();
    let mut body = json!({"model": endpoint.name, "max_tokens": endpoint.max_output_tokens, "stream": true, "system": prefix.system, "messages": messages});
    let forced = prefix.only_tool.filter(|_| endpoint.preset.read().forcing != super::preset::Forcing::Never);
    let optional = [
        ("tools", prefix.tools.as_ref().map(|tools| json!(tools))),
        ("tool_choice", forced.map(|name| json!({"type": "tool", "name": name}))),
        ("temperature", endpoint.temperature.map(|temperature| json!(temperature))),
    ];
    for (key, value) in optional.into_iter().filter_map(|(key, value)| Some((key, value?))) {
        body[key] = value;
    }
    let post = post.header("anthropic-version", "2023-06-01").json(&body);
    endpoint.key.iter().fold(post, |post, key| post.header("x-api-key", key.expose()))
}

pub(super) fn read(payload: &[u8], into: &mut Assembler) -> serde_json::Result<()> {
    let event: Value = serde_json::from_slice(payload)?;
    let text = |path: &str| event.pointer(path).and_then(Value::as_str).unwrap_or("");
    let fragment = Fragment { index: event["index"].as_i64(), id: "", name: "", arguments: "", extra: None };
    match (text("/type"), text("/content_block/type"), text("/delta/type")) {
        ("content_block_start", "tool_use", _) => {
            into.add(Fragment { id: text("/content_block/id"), name: text("/content_block/name"), ..fragment })
        }
        ("content_block_delta", _, "input_json_delta") => {
            into.add(Fragment { arguments: text("/delta/partial_json"), ..fragment })
        }
        ("content_block_delta", _, "text_delta") => into.reply.text += text("/delta/text"),
        ("message_delta", ..) => {
            into.reply.finish_reason = Some(text("/delta/stop_reason").replace("max_tokens", "length"))
        }
        ("message_stop", ..) => into.done = true,
        ("ping", ..) => into.payloads -= 1,
        ("error", ..) => into.error = Some(event["error"].clone()),
        _ => {}
    }
    if let Some(usage) = event.pointer("/message/usage").or(event.get("usage")) {
        let count = |key: &str| usage[key].as_u64().unwrap_or(0).min(1 << 40);
        let tokens = into.reply.tokens.get_or_insert_default();
        tokens.cached = tokens.cached.max(count("cache_read_input_tokens"));
        tokens.input = tokens
            .input
            .max(count("input_tokens") + count("cache_creation_input_tokens") + count("cache_read_input_tokens"));
        tokens.output = tokens.output.max(count("output_tokens"));
    }
    Ok(())
}
