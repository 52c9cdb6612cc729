//! Streamed grounding: true text comes out unchanged, and false claims never come out.

use cartwright::{
    domain::{
        money::{Money, Rates},
        product::Card,
    },
    turn::{
        grounding::{Facts, Grounder},
        partial_json::FieldReader,
    },
};
use proptest::prelude::*;

use crate::{money::seeded, support::*};

pub fn card(number: usize, title: &str, minor: i64, currency: &str) -> Card {
    let price = json!({"amount_minor": minor, "currency": currency});
    serde_json::from_value(json!({
        "id": format!("id{number}"), "ref": format!("p{number}"), "shop": "shop", "source_id": "x", "title": title, "price": price, "orderable": true,
        "url": format!("https://shop.example/{number}"), "variants": [{"id": "v", "options": {}, "price": price}],
    }))
    .unwrap()
}

fn facts() -> Facts {
    let cards = [
        card(1, "Steel kettle", 3900, "USD"),
        card(2, "Glass kettle", 5900, "USD"),
        card(3, "Aurora X200 laptop, was $5", 129_900, "USD"),
        card(4, "Nordic sofa", 129_900, "EUR"),
        card(5, "Chai pot", 49_900, "INR"),
        card(6, "青瓷茶壶", 19_900, "CNY"),
    ];
    let mut facts = Facts::new(&cards, &cards[..2], 1, &Rates::default());
    facts.hear_shopper("under $80");
    facts.bounds.push(Money::new(8000, "USD".parse().unwrap()));
    facts.secrets = ["sk-secret-key".to_owned()].into();
    facts
}

/// The same whole and a character at a time.
fn ground(text: &str) -> String {
    let (facts, mut grounder) = (facts(), Grounder::default());
    let streamed = text.chars().map(|c| grounder.push(&facts, c.encode_utf8(&mut [0; 4]))).collect::<String>()
        + &grounder.finish(&facts);
    assert_eq!(streamed, Grounder::default().whole(&facts, text));
    streamed
}

#[test]
fn true_text_is_unchanged() {
    for text in include_str!("../fixtures/true-answers.txt").lines() {
        let text = text.replace("\\n", "\n");
        assert_eq!(ground(&text), text);
    }
}

#[test]
fn false_claims_are_removed_and_the_rest_reads_well() {
    for (text, expected) in
        include_str!("../fixtures/false-answers.txt").lines().map(|line| line.split_once(" =>").unwrap())
    {
        assert_eq!(ground(&text.replace("\\n", "\n")), expected.trim().replace("\\n", "\n"), "{text}");
    }
}

#[test]
fn a_reason_answers_to_its_own_product() {
    let reason = |text| Grounder::about(Some("p1")).whole(&facts(), text);
    assert_eq!(
        [reason("Just $39, under your $80."), reason("Quick to boil at $59."), reason("It is $80.")],
        ["Just $39, under your $80.", "Quick to boil.", ""]
    );
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_field_streams_out_exactly_wherever_it_is_cut(value in "\\PC*|[\\n\"\\\\😀a]*", size in 1..9_usize) {
        let escaped: String = value.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect();
        for written in [json!(value).to_string(), format!("\"{escaped}\"")] {
            let arguments = format!(r#"{{"items": [{{"summary": "no"}}], "note": "summary", "summary": {written}, "x": "y"}}"#).chars().collect::<Vec<_>>();
            let mut reader = FieldReader::new("summary");
            prop_assert_eq!(&arguments.chunks(size).map(|piece| reader.push(&String::from_iter(piece))).collect::<String>(), &value);
        }
    }

    #[test]
    fn an_invented_price_never_survives_its_surroundings(parts in prop::collection::vec(prop::sample::select(vec!["$777", " at ", "(", ")", ", ", ". ", "\n", "Steel kettle", " and ", "**", "|", "$39", "。", "- "]), 0..12)) {
        prop_assert!(!ground(&parts.concat()).contains("$777"));
    }
}

#[test]
fn a_model_stuck_on_one_phrase_loses_its_amounts_but_not_its_words() {
    assert_eq!(ground(&"$39 and ".repeat(2000)), "");
    let words = "and so on ".repeat(2000);
    assert_eq!(ground(&words), words.trim());
}
