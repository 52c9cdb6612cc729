//! Turns outside HTML into text, and outside links into safe ones.
//! Nothing that leaves here can run in a page.

use html5gum::{DefaultEmitter, Token, Tokenizer};

use super::text::{listed, tidy};

pub fn to_text(html: &str) -> String {
    // Feeds escape their HTML, and some shops escape it twice.
    let mut text = html.to_owned();
    for _ in 0..2 {
        if text.contains(['<', '&']) {
            text = strip(&text);
        }
    }
    tidy(&text)
}

fn strip(html: &str) -> String {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let (mut text, mut hidden) = (String::new(), false);
    for token in Tokenizer::new_with_emitter(html, emitter).flatten() {
        let (name, opens) = match &token {
            Token::String(words) if !hidden => {
                text += &String::from_utf8_lossy(words);
                continue;
            }
            Token::StartTag(tag) => (String::from_utf8_lossy(&tag.name), true),
            Token::EndTag(tag) => (String::from_utf8_lossy(&tag.name), false),
            _ => continue,
        };
        hidden = opens && listed("script style template", &name);
        if !listed("a b i em strong span u sup sub font small mark", &name) {
            text.push(' ');
        }
    }
    text
}

/// The link, if it is http or https.
pub fn web_link(link: &str) -> Option<String> {
    let link = link.trim();
    let link = if link.starts_with("//") { format!("https:{link}") } else { link.to_owned() };
    let parsed = url::Url::parse(&link).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let is_clean =
        link.starts_with("http") && link.bytes().all(|byte| byte.is_ascii_graphic() && !b"<>\"\\".contains(&byte));
    Some(if is_clean { link } else { parsed.into() })
}
