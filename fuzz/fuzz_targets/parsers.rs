//! Feeds the same bytes, cut in two anywhere, to every parser that is ours: stream, partial JSON, prices, grounding and rules.
//! Run it with `cargo fuzz run parsers --sanitizer none -- -dict=fuzz/parsers.dict`.

#![no_main]

use std::sync::LazyLock;

use cartwright::{
    catalog::import::price::{Mark, Written},
    domain::{money::Rates, product::Card},
    model::stream::Assembler,
    turn::{
        grounding::{Facts, Grounder},
        partial_json::FieldReader,
        rules,
    },
};

static FACTS: LazyLock<Facts> = LazyLock::new(|| {
    let card = |(at, title): (usize, &str)| {
        let price = serde_json::json!({"amount_minor": 3900 + 2000 * at, "currency": "USD"});
        let card = serde_json::json!({
            "id": title, "ref": format!("p{}", at + 1), "shop": "shop", "source_id": title, "title": title,
            "price": price, "orderable": true, "variants": [{"id": "v", "options": {}, "price": price}],
        });
        serde_json::from_value(card).expect("a card")
    };
    let cards: Vec<Card> =
        ["Steel kettle", "Aurora X200 laptop", "听屿 静海 耳机"].into_iter().enumerate().map(card).collect();
    Facts::new(&cards, &cards, 1, &Rates::default())
});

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

    let (facts, mut grounder) = (&*FACTS, Grounder::about(cut.is_multiple_of(2).then_some("p1")));
    let _ = (grounder.push(facts, head), grounder.push(facts, tail), grounder.finish(facts));

    rules::read(&text);
});
