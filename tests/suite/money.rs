//! Properties of money: parsing, printing, converting and rounding.

use cartwright::{
    catalog::import::price::{Mark, Written},
    domain::{
        amounts,
        money::{Currency, Money, Rates},
    },
};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use rust_decimal::Decimal;

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

pub fn money() -> impl Strategy<Value = Money> {
    (prop_oneof![1..10_000_i64, 1..1_000_000_000_000_i64], currency())
        .prop_map(|(minor, currency)| Money::new(minor, currency))
}

fn currency() -> impl Strategy<Value = Currency> {
    select(["USD", "EUR", "INR", "JPY", "KWD"].map(|code| code.parse().unwrap()).to_vec())
}

fn rates() -> Rates {
    serde_json::from_str(r#"{"date": "2025-01-01", "per_euro": {"EUR": "1", "USD": "1.17", "INR": "100.6", "JPY": "169.2", "KWD": "0.358"}}"#).unwrap()
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_price_reads_back_in_any_countrys_spelling(money in money(), group in select(vec!["", "MARK", " ", "\u{a0}", "'"]), comma: bool, code_first: bool) {
        let (mark, point, other) = if comma { (Mark::Comma, ",", ".") } else { (Mark::Point, ".", ",") };
        let figure = money.to_string().trim_start_matches(|c: char| !c.is_ascii_digit()).replace(',', "#").replace('.', point).replace('#', &group.replace("MARK", other));
        let written = Written::parse(&if code_first { format!("{} {figure}", money.currency) } else { format!("{figure} {}", money.currency) }).unwrap();
        prop_assert_eq!((written.amount(mark), written.currencies), (Some(money.major()), vec![money.currency]));
    }

    #[test]
    fn printed_money_is_found_in_prose(money in money()) {
        let found = amounts::numbers(&format!("It costs {money}, all in."));
        prop_assert!(found.len() == 1 && found[0].currencies.contains(&money.currency) && (found[0].value - money.approx()).abs() < 1e-4);
    }

    #[test]
    fn conversion_is_off_by_at_most_half_a_minor_unit_and_keeps_order(money in money(), more in 0..1000_i64, to in currency()) {
        let rates = rates();
        let (converted, exact) = (rates.convert(money, to).unwrap(), money.major() * rates.per_euro[&to] / rates.per_euro[&money.currency]);
        prop_assert!((converted.major() - exact).abs() <= Decimal::new(5, to.decimals() + 1));
        prop_assert!(rates.convert(money.with(money.amount_minor + more), to).unwrap().amount_minor >= converted.amount_minor);
    }

    #[test]
    fn halves_round_up_in_every_currency(money in money()) {
        let nudged = |tenths| Money::from_major(money.major() + Decimal::new(tenths, money.currency.decimals() + 1), money.currency).unwrap().amount_minor;
        prop_assert_eq!((nudged(4), nudged(5)), (money.amount_minor, money.amount_minor + 1));
    }

    #[test]
    fn no_text_panics_a_parser(text in "[0-9.,eE$€¥ kK万两百块\\-to]{0,16}|\\PC{0,24}") {
        let amount = Written::parse(&text).and_then(|written| written.amount(Mark::Point));
        prop_assert!(amount.is_none_or(|amount| amount >= Decimal::ZERO));
        prop_assert!(amounts::numbers(&text).iter().all(|number| text.get(number.span.clone()).is_some()));
        prop_assert!(cartwright::turn::rules::read(&text).things.len() <= 6);
    }
}

#[test]
fn a_rate_that_is_unknown_is_never_guessed() {
    assert_eq!(rates().convert(Money::new(100, "GBP".parse().unwrap()), Currency::USD), None);
}

#[tokio::test(flavor = "multi_thread")]
async fn rates_refresh_from_the_feed() {
    use crate::support::*;
    let feed = "<Envelope><Cube><Cube time='2099-01-02'><Cube currency='USD' rate='4.0'/></Cube></Cube></Envelope>";
    let url = serve(axum::Router::new().fallback(async move || feed)).await;
    let app = TestApp::builder().set("RATES__REFRESH", true).set("RATES__FEED_URL", url).start().await;
    eventually("fresh rates", async || (app.parts.catalog.rates().date == "2099-01-02").then_some(())).await;
    assert_eq!(app.shopper().await.says("a kettle under €10").await.cards(), ["Steel kettle", "Plastic kettle"]);
}
