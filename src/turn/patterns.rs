//! Declares the patterns of the rules and of grounding, each compiled on first use.
//! In all of them `\b` is an ASCII word boundary, so it also holds beside a Chinese character.

use regex::Regex;

macro_rules! patterns {
    ($($(#[$doc:meta])* $visibility:vis $name:ident = $pattern:literal;)*) => {
        $($(#[$doc])* $visibility static $name: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| $crate::turn::patterns::compile($pattern));)*
    };
}
pub(super) use patterns;

pub(super) fn compile(pattern: &str) -> Regex {
    Regex::new(&pattern.replace(r"\b", r"(?-u:\b)")).expect("valid pattern")
}
