//! Assembles a reply from a provider's bytes, wherever the network cuts them.
//! A cut call stays cut: nothing here repairs arguments.

use serde_json::{Value, value::RawValue};

use super::{anthropic, openai};
use crate::{
    domain::message::{Fault, FaultClass, Piece, Reply, ToolCall},
    outbound::status_fault,
};

/// Far beyond any output limit, counting the framing of each token.
const MAX_BYTES: usize = 32 << 20;
const MAX_CALLS: usize = 128;

#[derive(Default)]
pub struct Assembler {
    anthropic: bool,
    /// Bytes of a line that has not ended, or all of a reply that is not a stream.
    pending: Vec<u8>,
    is_plain_json: Option<bool>,
    received: usize,
    /// The provider's `index` for each call: a key, not a position.
    indexes: Vec<Option<i64>>,
    pieces: Vec<Piece>,
    pub(super) payloads: usize,
    pub(super) done: bool,
    pub(super) error: Option<Value>,
    pub(super) reply: Reply,
}

pub(super) struct Fragment<'a> {
    pub index: Option<i64>,
    pub id: &'a str,
    pub name: &'a str,
    pub arguments: &'a str,
    pub extra: Option<Value>,
}

impl Assembler {
    pub fn new(anthropic: bool) -> Self {
        Self { anthropic, ..Self::default() }
    }

    pub fn payloads(&self) -> usize {
        self.payloads
    }

    pub fn is_complete(&self) -> bool {
        self.done
    }

    /// Takes more bytes, and returns the tool arguments that they complete.
    pub fn push(&mut self, bytes: &[u8]) -> Result<Vec<Piece>, Fault> {
        self.received += bytes.len();
        if self.received > MAX_BYTES {
            return Err(Fault::new(FaultClass::Garbled, "the reply never ends"));
        }
        if self.is_plain_json.is_none() {
            self.is_plain_json = bytes.trim_ascii_start().first().map(|first| *first == b'{');
        }
        if self.is_plain_json == Some(true) {
            self.pending.extend_from_slice(bytes);
            return Ok(Vec::new());
        }
        for part in bytes.split_inclusive(|byte| *byte == b'\n') {
            if !part.ends_with(b"\n") {
                self.pending.extend_from_slice(part);
            } else if self.pending.is_empty() {
                self.line(part)?;
            } else {
                let line = [&std::mem::take(&mut self.pending), part].concat();
                self.line(&line)?;
            }
        }
        Ok(std::mem::take(&mut self.pieces))
    }

    fn line(&mut self, line: &[u8]) -> Result<(), Fault> {
        match line.strip_prefix(b"data:").map(<[u8]>::trim_ascii) {
            None | Some(b"") => {}
            Some(b"[DONE]") => self.done = true,
            Some(payload) => self.payload(payload)?,
        }
        Ok(())
    }

    fn payload(&mut self, payload: &[u8]) -> Result<(), Fault> {
        self.payloads += 1;
        let read = if self.anthropic { anthropic::read } else { openai::read };
        read(payload, self).map_err(|error| Fault::new(FaultClass::Garbled, format!("unreadable reply: {error}")))
    }

    pub(super) fn add(&mut self, Fragment { index, id, name, arguments, extra }: Fragment) {
        let calls = &mut self.reply.calls;
        let same_index = |at: &usize| index.is_none() || self.indexes[*at] == index;
        let by_id = (0..calls.len()).filter(same_index).rfind(|at| !id.is_empty() && calls[*at].id == id);
        let known = by_id.or_else(|| {
            let differs = |theirs: &str, ours: &str| !theirs.is_empty() && !ours.is_empty() && theirs != ours;
            let starts_another =
                |call: &ToolCall| !name.is_empty() && (differs(id, &call.id) || differs(name, &call.name));
            (0..calls.len()).rfind(same_index).filter(|at| !starts_another(&calls[*at]))
        });
        if known.is_none() && calls.len() >= MAX_CALLS {
            return;
        }
        let position = known.unwrap_or_else(|| {
            self.indexes.push(index);
            calls.push(ToolCall::default());
            calls.len() - 1
        });
        let call = &mut calls[position];
        for (kept, given) in [(&mut call.id, id), (&mut call.name, name)] {
            if kept.is_empty() {
                kept.push_str(given);
            }
        }
        call.extra = call.extra.take().or(extra);
        call.arguments += arguments;
        match self.pieces.last_mut() {
            Some(piece) if piece.call == position && piece.name == call.name => piece.arguments += arguments,
            _ if arguments.is_empty() => {}
            _ => self.pieces.push(Piece { call: position, name: call.name.clone(), arguments: arguments.into() }),
        }
    }

    pub fn finish(mut self) -> Result<Reply, Fault> {
        let rest = std::mem::take(&mut self.pending);
        if self.is_plain_json == Some(true) {
            self.payload(&rest)?;
            self.done = true;
        } else if self.line(&rest).is_err() {
            self.reply.finish_reason = None;
        }
        if let Some(error) = self.error {
            let status = ["code", "status_code", "status"].iter().find_map(|key| error[key].as_u64());
            let status = status
                .or((error["type"] == "invalid_request_error").then_some(400))
                .or((error["type"] == "rate_limit_error").then_some(429));
            return Err(status_fault(status.map_or(502, |status| status as u16), &error.to_string()));
        }
        if !self.done && self.reply.finish_reason.is_none() {
            return Err(Fault::new(FaultClass::Network, "the reply was cut off"));
        }
        let mut reply = self.reply;
        let was_cut = reply.finish_reason.as_deref() == Some("length");
        reply.calls = std::mem::take(&mut reply.calls).into_iter().flat_map(|call| separate(call, was_cut)).collect();
        let thoughts = reply
            .text
            .rfind("</think>")
            .map(|at| at + "</think>".len())
            .or(reply.text.contains("<think>").then_some(reply.text.len()));
        if let Some(end) = thoughts {
            let start = reply.text.find("<think>").filter(|start| *start < end).unwrap_or(0);
            reply.text.replace_range(start..end, "");
        }
        Ok(reply)
    }
}

/// `{..}{..}` is two calls, or one said twice.
fn separate(mut call: ToolCall, was_cut: bool) -> Vec<ToolCall> {
    if call.arguments.trim() == "null" || (call.arguments.trim().is_empty() && !was_cut) {
        call.arguments = "{}".into();
    }
    let objects: Result<Vec<&RawValue>, _> =
        serde_json::Deserializer::from_str(&call.arguments).into_iter().take(MAX_CALLS).collect();
    let mut objects: Vec<&str> = objects.unwrap_or_default().into_iter().map(RawValue::get).collect();
    if objects.len() < 2 {
        return vec![call];
    }
    objects.dedup();
    if objects.len() > 1 && objects[0] == "{}" {
        objects.remove(0);
    }
    let one = |(nth, arguments): (usize, &str)| ToolCall {
        id: if nth == 0 { call.id.clone() } else { String::new() },
        arguments: arguments.into(),
        ..call.clone()
    };
    objects.into_iter().enumerate().map(one).collect()
}

/// Whether text holds a tool call in a model's internal markup.
pub fn leaks_calls(text: &str) -> bool {
    ["DSML｜", "DSML|", "<tool_call>", "<｜tool▁call", "<|tool_call", "<function=", "<function_calls>", "[TOOL_CALLS]"]
        .iter()
        .any(|mark| text.contains(mark))
}
