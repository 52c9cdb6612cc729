//! The values that every other layer shares.
//! Nothing here touches a file or a socket.

pub mod amounts;
pub mod artifact;
pub mod constraints;
pub mod event;
pub mod lexicon;
pub mod markup;
pub mod memory;
pub mod message;
pub mod money;
pub mod order;
pub mod pricing;
pub mod product;
pub mod settings;
pub mod text;
pub mod tool;

/// Milliseconds since the Unix epoch, or a span of them.
pub type Millis = i64;

pub fn now() -> Millis {
    jiff::Timestamp::now().as_millisecond()
}

/// A new id that sorts by time, such as `task_0198…`.
pub fn new_id(kind: &str) -> String {
    format!("{kind}_{}", uuid::Uuid::now_v7().simple())
}

pub fn timestamp(at: Millis) -> jiff::Timestamp {
    jiff::Timestamp::from_millisecond(at).unwrap_or_default()
}

/// A stable 16-digit id for a thing that is named by its parts.
pub fn digest(parts: &[&str]) -> String {
    format!("{:016x}", hash(parts))
}

/// The number that `digest` writes out.
pub fn hash(parts: &[&str]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(parts.join("\u{1f}").as_bytes())
}

/// JSON for one of our own types, none of which can fail to serialise.
pub fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("our types have string keys only")
}

pub(crate) fn is_false(flag: &bool) -> bool {
    !flag
}
