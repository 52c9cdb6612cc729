//! Keeps the model's context small: cuts long results and compacts long histories, with no model call.
//! The request, constraints and refs survive, and a call is never parted from its result.

use super::{
    Effect, Turn,
    render::{self, FENCE_CLOSE, FENCE_OPEN},
};
use crate::domain::{
    event::TraceKind,
    message::Message,
    text::{clip, estimate_tokens},
};

const DIGEST_HEAD: &str = "Digest of the earlier conversation.";
const SHORTENED: &str = "[shortened; read_result id ";
const DIGEST_SAYINGS: usize = 10;
const DIGEST_PRODUCTS: usize = 60;

impl Turn {
    /// Hints ride on the newest result, since some providers refuse a user message after one.
    pub(super) fn deliver_hints(&mut self, already_sent: bool) {
        let hints = std::mem::take(&mut self.tally.hints_due).join("\n");
        match self.thread.history.last_mut() {
            _ if hints.is_empty() => {}
            Some(Message::Result { text, .. }) if !already_sent => *text = format!("{text}\n{hints}"),
            _ => self.thread.history.push(Message::Note(hints)),
        }
    }

    /// Stores a long result whole, and returns its first part.
    pub(super) fn cut(&mut self, id: &str, result: &str) -> String {
        if estimate_tokens(result) <= self.start.settings.result_tokens {
            return result.to_owned();
        }
        self.effects.push(Effect::Keep { id: id.into(), text: result.into() });
        self.excerpt(id, result, 0)
    }

    /// As many whole lines from `from_line` as a result may hold, with the fence intact.
    pub(super) fn excerpt(&self, id: &str, result: &str, from_line: usize) -> String {
        let room = self.start.settings.result_tokens.saturating_sub(80).max(20);
        let lines: Vec<&str> = result.lines().flat_map(|line| pieces(line, room - 1)).collect();
        let from_line = from_line.min(lines.len());
        let fenced_at =
            |at: usize| lines[..at].iter().rfind(|line| [FENCE_OPEN, FENCE_CLOSE].contains(line)) == Some(&FENCE_OPEN);
        let mut used = 0;
        let fits = |line: &&&str| {
            used += estimate_tokens(line) + 1;
            used <= room
        };
        let end = from_line + lines[from_line..].iter().take_while(fits).count();
        let mut kept = lines[from_line..end].to_vec();
        kept.splice(0..0, fenced_at(from_line).then_some(FENCE_OPEN));
        kept.extend(fenced_at(end).then_some(FENCE_CLOSE));
        let rest = format!("[cut: {} more lines; read_result id {id:?} from_line {end}]", lines.len() - end);
        kept.extend((end < lines.len()).then_some(rest.as_str()));
        if kept.is_empty() { "There is no more.".into() } else { kept.join("\n") }
    }

    fn history_tokens(&self) -> usize {
        self.thread.history.iter().map(Message::tokens).sum()
    }

    pub(super) fn compact_if_long(&mut self) {
        let settings = &self.start.settings;
        let limit = settings.history_tokens.min(settings.context_window * 6 / 10);
        for whole in [3, 1, 0] {
            if self.history_tokens() > limit {
                self.compact(whole, limit / 2);
            }
        }
    }

    /// The provider has refused the history, whatever our own count says.
    pub(super) fn compact_hard(&mut self) {
        self.compact(1, 0);
    }

    fn compact(&mut self, whole_exchanges: usize, target: usize) {
        let before = self.history_tokens();
        let mut history = std::mem::take(&mut self.thread.history);
        let replies: Vec<usize> =
            (0..history.len()).filter(|at| matches!(history[*at], Message::Assistant { .. })).collect();
        let recent = replies.get(replies.len().saturating_sub(whole_exchanges)).copied().unwrap_or(history.len());
        for message in &mut history[..recent] {
            self.shorten(message);
        }
        let mut tokens: usize = history.iter().map(Message::tokens).sum();
        let mut folded = 0;
        let last_reply = replies.last().copied().unwrap_or(0);
        while folded < recent.min(last_reply) && (tokens > target || matches!(history[folded], Message::Result { .. }))
        {
            tokens -= history[folded].tokens();
            folded += 1;
        }
        if folded > 0 {
            let request =
                history.iter().rposition(|message| matches!(message, Message::Shopper(_))).filter(|at| *at < folded);
            let head = [Some(self.digest(&history[..folded])), request.map(|at| history[at].clone())];
            history.splice(..folded, head.into_iter().flatten());
        }
        self.thread.history = history;
        self.trace(
            TraceKind::Guard,
            "compaction",
            format!("compact: {before} to {} tokens", self.history_tokens()),
            None,
        );
    }

    fn shorten(&mut self, message: &mut Message) {
        match message {
            Message::Result { call_id, text } if text.len() > 300 && !text.starts_with(SHORTENED) => {
                let products: Vec<String> = text.lines().filter_map(product_name).collect();
                let line = format!("{SHORTENED}{call_id:?}]");
                let short = if products.is_empty() {
                    line
                } else {
                    format!("{line} {}", render::fence(&products).replace('\n', SEPARATOR))
                };
                // A result that was cut is already stored whole.
                if !text.contains("\n[cut: ") {
                    self.effects.push(Effect::Keep { id: call_id.clone(), text: text.clone() });
                }
                *text = short;
            }
            Message::Assistant { text, reasoning, calls } => {
                reasoning.clear();
                if !text.contains(FENCE_OPEN) {
                    text.truncate(clip(text, 300).len());
                }
                calls
                    .iter_mut()
                    .filter(|call| call.arguments.len() > 1000)
                    .for_each(|call| call.arguments = "{}".into());
            }
            _ => {}
        }
    }

    fn digest(&self, messages: &[Message]) -> Message {
        let (mut sayings, mut products) = (Vec::new(), Vec::new());
        for message in messages {
            match message {
                Message::Shopper(text) => {
                    sayings.push(format!("Shopper: {}", render::defuse(&clip(text, 200).replace('\n', " "))))
                }
                Message::Note(text) | Message::Result { text, .. } | Message::Assistant { text, .. } => {
                    if text.starts_with(DIGEST_HEAD) {
                        sayings.extend(text.lines().filter(|line| line.starts_with("Shopper: ")).map(str::to_owned));
                    }
                    for name in text.lines().flat_map(|line| line.split(SEPARATOR)).filter_map(product_name) {
                        products.retain(|earlier| *earlier != name);
                        products.push(name);
                    }
                }
            }
        }
        // The opening request usually says what the whole thread is about.
        sayings.drain(sayings.len().min(1)..sayings.len().saturating_sub(DIGEST_SAYINGS).max(sayings.len().min(1)));
        products.drain(..products.len().saturating_sub(DIGEST_PRODUCTS));
        let mut parts = vec![DIGEST_HEAD.to_owned(), sayings.join("\n"), render::constraints(&self.binding())];
        if !self.thread.refs.is_empty() {
            parts.push(format!(
                "Refs p1 to p{} stay valid; item_detail reads one.\n{}",
                self.thread.refs.len(),
                render::fence(&products)
            ));
        }
        parts.retain(|part| !part.is_empty());
        Message::Note(parts.join("\n"))
    }
}

const SEPARATOR: &str = " ¦ ";

/// "p3 | Steel kettle", from a line that lists a product.
fn product_name(line: &str) -> Option<String> {
    let mut fields = line.split(" | ");
    let reference =
        fields.next().filter(|first| first.strip_prefix('p').is_some_and(|number| number.parse::<u32>().is_ok()))?;
    Some(format!("{reference} | {}", clip(fields.next()?, 40).trim_end()))
}

/// A line in pieces of at most `chars` characters.
fn pieces(mut line: &str, chars: usize) -> Vec<&str> {
    let mut pieces = Vec::new();
    loop {
        let piece = clip(line, chars * 3 / 4);
        pieces.push(piece);
        line = &line[piece.len()..];
        if line.is_empty() {
            return pieces;
        }
    }
}
