//! Feeds the same bytes, cut in two anywhere, to every parser that is ours: stream, partial JSON, prices, grounding and rules.
//! Run it with `cargo fuzz run parsers --sanitizer none -- -dict=fuzz/parsers.dict`.

#![no_main]

use cartwright::{
    catalog::import::price::{Mark, Written},
    model::stream::Assembler,
    turn::{
        grounding::{Facts, Grounder},
        partial_json::FieldReader,
        rules,
    },
};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((cut, bytes)) = bytes.split_first() else { return };
    for is_anthropic in [false, true] {
        let mut assembler = Assembler::new(is_anthropic);
        if bytes.chunks(usize::from(*cut) + 1).all(|chunk| assembler.push(chunk).is_ok()) {
            let _ = assembler.finish();
        }
    }

    let text = String::from_utf8_lossy(bytes);
    let (head, tail) = text.split_at(text.floor_char_boundary(usize::from(*cut)));
    let mut reader = FieldReader::new("summary");
    assert_eq!(reader.push(head) + &reader.push(tail), FieldReader::new("summary").push(&text));

    if let Some(price) = Written::parse(&text) {
        let _ = (price.evidence(), price.amount(Mark::Point), price.amount(Mark::Comma));
    }

    let (facts, mut grounder) = (Facts::default(), Grounder::about(cut.is_multiple_of(2).then_some("p1")));
    let _ = (grounder.push(&facts, head), grounder.push(&facts, tail), grounder.finish(&facts));

    rules::read(&text);
});
