//! Streams the items of a Google Merchant feed, in RSS or Atom.
//! Only an item's own children count, so the price inside `g:shipping` is never taken for the product's.

use std::io::BufRead;

use anyhow::{anyhow, ensure};
use quick_xml::events::Event;

use super::source::{NOT_UTF8, Named, Visit};
use crate::domain::text::listed;

/// The encoding that the XML declaration names. A byte-order mark has already settled UTF-16.
pub(super) fn declared_encoding(start: &[u8]) -> Option<&'static encoding_rs::Encoding> {
    let start = String::from_utf8_lossy(start);
    let Ok(Event::Decl(declaration)) = quick_xml::Reader::from_str(&start).read_event() else { return None };
    let encoding = encoding_rs::Encoding::for_label(declaration.encoding()?.ok()?.as_bytes())?;
    (encoding.output_encoding() != encoding_rs::UTF_8).then_some(encoding)
}

pub(super) fn each_item(text: impl BufRead, visit: Visit<Named>) -> anyhow::Result<()> {
    let mut reader = quick_xml::Reader::from_reader(text);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let (mut buffer, mut line, mut depth) = (Vec::new(), 1, 0);
    // The open item, with its depth.
    let mut item: Option<(usize, Named)> = None;
    loop {
        buffer.clear();
        let event = reader.read_event_into(&mut buffer).map_err(|error| match error {
            quick_xml::Error::Encoding(_) => anyhow!("line {line}: {NOT_UTF8}"),
            error => anyhow!("line {line}: it is not valid XML: {error}"),
        })?;
        let text = match event {
            Event::Eof => {
                ensure!(depth == 0, "the XML ends in the middle; the file may be cut short");
                return Ok(());
            }
            Event::Start(tag) => {
                depth += 1;
                let name = tag.local_name().into_inner();
                let attribute = |key: &str| {
                    Some(quick_xml::escape::unescape(&tag.try_get_attribute(key).ok()??.value).ok()?.into_owned())
                };
                let cell = |key: &str| attribute(key).map(|value| (key.to_owned(), value, false));
                match &mut item {
                    None if listed("item entry product", name) => {
                        item = Some((depth, (line, cell("id").into_iter().collect())))
                    }
                    Some((at, (_, values))) if depth == *at + 1 => {
                        let name = match attribute("rel").filter(|rel| rel != "alternate") {
                            Some(rel) => format!("{name} {rel}"),
                            None => if listed("summary content", name) { "description" } else { name }.into(),
                        };
                        values.extend(cell("currency").into_iter().chain([(
                            name,
                            attribute("href").unwrap_or_default(),
                            false,
                        )]));
                    }
                    _ => {}
                }
                None
            }
            Event::End(_) => {
                if let Some((_, named)) = item.take_if(|(at, _)| *at == depth)
                    && !visit(named)?
                {
                    return Ok(());
                }
                depth -= 1;
                None
            }
            Event::Text(text) => Some(text.xml10_content().into_owned()),
            Event::CData(text) => Some(text.xml10_content().into_owned()),
            Event::GeneralRef(entity) => {
                let written = format!("&{};", entity.xml10_content());
                Some(quick_xml::escape::unescape(&written).map_or(written.clone(), Into::into))
            }
            _ => None,
        };
        if let Some((at, (_, values))) = &mut item
            && let Some((text, (name, value, _))) = text.zip(values.last_mut())
            && (depth == *at + 1 || (depth > *at && name == "description"))
        {
            *value += &text;
        }
        line += buffer.iter().filter(|byte| **byte == b'\n').count() as u64;
    }
}
