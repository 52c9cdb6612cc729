//! Reads one top-level string field out of a JSON object that is still arriving.
//! Each character is looked at once, wherever the pieces are cut.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FieldReader {
    field: String,
    depth: usize,
    in_string: bool,
    /// The next top-level string is a value, not a key.
    after_colon: bool,
    key: String,
    /// An escape that is not yet whole, such as half a surrogate pair.
    escape: String,
    closed: bool,
}

impl FieldReader {
    pub fn new(field: &str) -> Self {
        Self { field: field.into(), ..Self::default() }
    }

    /// Whether the field's closing quote has arrived.
    pub fn is_closed(&self) -> bool {
        self.closed
    }

    /// The part of the field's text that this piece completes.
    pub fn push(&mut self, piece: &str) -> String {
        let mut text = String::new();
        for character in piece.chars() {
            if self.closed {
                break;
            } else if !self.in_string {
                self.structure(character);
                continue;
            }
            let is_wanted = self.depth == 1 && self.after_colon && self.key == self.field;
            let decoded = match character {
                _ if !self.escape.is_empty() => self.unescape(character),
                '\\' => self.unescape(character),
                '"' => {
                    (self.in_string, self.closed) = (false, is_wanted);
                    None
                }
                _ => Some(character),
            };
            if is_wanted {
                text.extend(decoded);
            } else if self.depth == 1 && !self.after_colon {
                self.key.extend(decoded);
            }
        }
        text
    }

    fn structure(&mut self, character: char) {
        match character {
            '{' | '[' => self.depth += 1,
            '}' | ']' => self.depth = self.depth.saturating_sub(1),
            ':' if self.depth == 1 => self.after_colon = true,
            ',' if self.depth == 1 => (self.after_colon, self.key) = (false, String::new()),
            '"' => self.in_string = true,
            _ => {}
        }
    }

    fn unescape(&mut self, character: char) -> Option<char> {
        self.escape.push(character);
        let length = match self.escape.as_bytes() {
            [_, b'u', b'd' | b'D', b'8' | b'9' | b'a' | b'b' | b'A' | b'B', ..] => 12,
            [_, b'u', ..] => 6,
            _ => 2,
        };
        if self.escape.len() < length {
            return None;
        }
        serde_json::from_str(&format!("\"{}\"", std::mem::take(&mut self.escape))).ok()
    }
}
