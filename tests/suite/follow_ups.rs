//! What a later message, or a count, does to the limits and the subject of a thread.

use crate::support::*;

#[tokio::test(flavor = "multi_thread")]
async fn more_means_other_products_until_there_are_none() {
    let app = TestApp::builder().set("TURN__MAX_CARDS", 2).start().await;
    let mut shopper = app.shopper().await;
    let (first, second) = (shopper.says("a kettle").await, shopper.says("show me more").await);
    assert!(second.cards().len() == 1 && !first.cards().contains(&second.cards()[0]));
    assert!(shopper.says("any others?").await.text().contains("all the matches"));
    assert_eq!(shopper.says("what about Vitra?").await.cards()[0], "Glass kettle");
    assert_eq!(shopper.says("what about mugs?").await.cards(), ["Café 東京 mug"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_budget_moves_by_the_amount_named() {
    let app = TestApp::builder().start().await;
    let mut shopper = app.shopper().await;
    for (message, cards) in
        [("a kettle under $25", 1), ("I can spend $20 more", 2), ("预算再加20美元", 3), ("lower my budget by $40", 1)]
    {
        assert_eq!(shopper.says(message).await.cards().len(), cards, "{message}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_total_is_shared_by_every_unit() {
    let app = TestApp::builder().start().await;
    for message in ["two kettles for under $60", "I have $60 for two kettles", "kettles for 4 people, $120 altogether"]
    {
        assert_eq!(app.shopper().await.says(message).await.cards(), ["Plastic kettle"], "{message}");
    }
    let set = app.shopper().await.says("a tent and two sleeping bags, $400 total").await;
    assert_eq!(set.cards(), ["Dome tent", "Down sleeping bag"]);
    assert!(set.text().contains("2 × Down") && set.text().contains("$340"), "{}", set.text());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_size_binds_under_any_name_and_carries_into_the_order() {
    let sized = call("planner", json!({"tasks": ["recommend"], "searches": [{"query": "shirt", "must_have": ["M"]}]}));
    let app = TestApp::builder().model([sized, show_picks(), plan_for("place_order"), order("p1")]).start().await;
    let mut shopper = app.shopper().await;
    assert_eq!(shopper.says("a medium shirt").await.result()["items"][0]["price"]["amount_minor"], 1800);
    assert_eq!(shopper.says("order it").await.one("confirmation")["lines"][0]["options"]["Size"], "M");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_product_left_out_of_the_answer_keeps_its_true_price() {
    let text = "The Plastic kettle costs $24.50. The Glass kettle costs $39.";
    let app = TestApp::builder()
        .model([plan("kettle"), show(&["p1"], "This one."), plan_for("chat"), say(text)])
        .start()
        .await;
    let mut shopper = app.shopper().await;
    assert_eq!(shopper.says("a kettle").await.cards(), ["Steel kettle"]);
    assert_eq!(shopper.says("and the others?").await.text(), "The Plastic kettle costs $24.50.");
}

#[tokio::test(flavor = "multi_thread")]
async fn one_product_on_two_lines_counts_against_its_stock_once() {
    let twice = call("create_order", json!({"items": [{"ref": "p1", "quantity": 3}, {"ref": "p1", "quantity": 3}]}));
    let app = TestApp::builder().model([plan("steel kettle"), twice, say("Too many.")]).start().await;
    assert_eq!(app.shopper().await.says("six steel kettles").await.statuses("create_order"), ["refused"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_rules_answer_questions_about_the_cards() {
    let app = TestApp::builder().start().await;
    let mut shopper = app.shopper().await;
    shopper.says("the cheapest kettle").await;
    for (question, answer) in [
        ("are they glass?", "These listings mention “glass”: Glass kettle."),
        ("is the second one cordless?", "Its listing does not mention “cordless”."),
        ("is it any good?", "Steel kettle: rated 4.6 out of 5."),
        ("is it in stock?", "Steel kettle: in stock."),
        ("is it on sale?", "Steel kettle: $39, with no discount."),
    ] {
        assert_eq!(shopper.says(question).await.text(), answer);
    }
    assert_eq!(shopper.says("I'll take it").await.one("confirmation")["lines"][0]["title"], "Steel kettle");
    assert_eq!(shopper.says("something more expensive than the second one").await.cards(), ["Glass kettle"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn delivered_prices_share_the_currency_of_their_destination() {
    let app = TestApp::builder().catalog("title,price\nSteel kettle,39 USD\nTall glass kettle,50 EUR\n").start().await;
    let turn = app.shopper().await.says("a kettle, shipped to Germany").await;
    let cards = turn.result()["items"].as_array().unwrap().clone();
    let currencies: Vec<_> = cards.iter().map(|card| &card["landed"]["lines"][0]["amount"]["currency"]).collect();
    assert_eq!(currencies, ["EUR", "EUR"]);
}
