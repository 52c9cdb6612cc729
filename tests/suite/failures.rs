//! Failures reported against other agents, each with the outcome that a shopper should get.

use crate::support::*;

#[tokio::test(flavor = "multi_thread")]
async fn a_model_that_searches_for_ever_meets_a_hard_limit() {
    let reworded =
        computed(|_, number| call("item_search", json!({"query": "kettle", "min_rating": number as f64 / 100.0})));
    let app = TestApp::builder().set("TURN__PRODUCT_SEARCHES", 3).model([plan("kettle"), reworded]).start().await;
    let story = app.shopper().await.says("Find me a kettle").await;
    assert_eq!((story.ending(), story.cards().len()), (("max_iterations", true), 3));
    assert_eq!(story.statuses("item_search").iter().filter(|status| **status == "ok").count(), 3);
    assert_eq!(app.model().requests().len(), 31);
}

#[tokio::test(flavor = "multi_thread")]
async fn forcing_a_tool_lasts_one_request() {
    let app = TestApp::builder().model([plan("kettle"), show_picks()]).start().await;
    app.shopper().await.says("a kettle").await;
    let choices: Vec<Value> = app.model().requests().iter().map(|request| request["tool_choice"].clone()).collect();
    assert_eq!(choices, [json!({"type": "function", "function": {"name": "planner"}}), Value::Null]);
}

#[tokio::test(flavor = "multi_thread")]
async fn text_before_a_call_is_not_the_answer() {
    for lead in ["\n\n", "Let me look."] {
        let search = Step::Reply(lead.into(), vec![("item_search".into(), json!({"query": "mug"}).to_string())]);
        let app = TestApp::builder().model([plan_for("chat"), search, show_picks()]).start().await;
        let story = app.shopper().await.says("a mug").await;
        assert_eq!((&story.one("summary_delta")["text"], story.cards()), (&json!("These fit."), vec!["Café 東京 mug"]));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn each_decision_reaches_only_its_own_card() {
    let item = |reference| ("create_order", json!({"items": [{"ref": reference, "quantity": 1}]}));
    let app = TestApp::builder().model([plan("kettle"), calls([item("p1"), item("p2")])]).start().await;
    let mut shopper = app.shopper().await;
    let story = shopper.says("two kettles").await;
    let [first, second] = story.all("confirmation")[..] else { panic!("{story:#?}") };
    assert_eq!(
        shopper.post(&format!("/v1/confirmations/{}", text(&second["id"])), json!({"approve": false})).await.0,
        200
    );
    shopper.approves(first).await;
    let orders = shopper.get("/v1/orders").await;
    assert_eq!((list(&orders["orders"]).len(), titles(&orders["orders"][0]["lines"])), (1, vec!["Steel kettle"]));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_socket_dropped_mid_sentence_resumes_without_gap_or_repeat() {
    let gate = Gate::shut();
    let app = TestApp::builder()
        .model([plan_for("chat"), gate.holds(5, say("Hello there. This sentence is still on its way to you."))])
        .start()
        .await;
    let shopper = app.shopper().await;
    let mut socket = shopper.socket().await;
    socket.send(json!({"type": "turn", "text": "hi"})).await;
    let mut events = socket.until("summary_delta").await;
    drop(socket);
    let mut socket = shopper.socket().await;
    socket.send(json!({"type": "resume", "task_id": events[0]["task_id"], "after": events.len()})).await;
    gate.open();
    events.extend(socket.until("task_result").await);
    assert_eq!(Story::checked(events).text(), "Hello there. This sentence is still on its way to you.");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_late_stop_names_its_own_run() {
    let gate = Gate::shut();
    let app = TestApp::builder().model([Step::Hang, plan_for("chat"), gate.holds(0, say("Done."))]).start().await;
    let mut shopper = app.shopper().await;
    let first = shopper.starts("one").await;
    eventually("the first call", async || app.model().requests().pop()).await;
    shopper.post(&format!("/v1/tasks/{first}/cancel"), json!({})).await;
    let second = shopper.starts("two").await;
    assert_eq!(shopper.story(&first).await.ending().0, "cancelled");
    assert_eq!(shopper.post(&format!("/v1/tasks/{first}/cancel"), json!({})).await.0, 202);
    gate.open();
    assert_eq!(shopper.story(&second).await.text(), "Done.");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_call_left_open_gets_an_interrupted_result() {
    let app = TestApp::builder()
        .model([plan_for("chat"), call("ask_user", json!({"question": "Which?"})), plan_for("chat"), say("Hello.")])
        .start()
        .await;
    let mut shopper = app.shopper().await;
    let task = shopper.starts("one").await;
    eventually("the question", async || {
        (shopper.get(&format!("/v1/tasks/{task}")).await["status"] == "waiting").then_some(())
    })
    .await;
    shopper.post(&format!("/v1/tasks/{task}/cancel"), json!({})).await;
    shopper.story(&task).await;
    assert_eq!(shopper.says("two").await.text(), "Hello.");
    assert!(app.model().everything_sent().contains("Interrupted"));
}

#[tokio::test(flavor = "multi_thread")]
async fn cut_arguments_run_nothing_and_spoil_no_history() {
    let cut = Step::Reply(String::new(), vec![("create_order".into(), r#"{"items": [{"ref": "p"#.into())]);
    let app =
        TestApp::builder().model([plan("mug"), cut, say("Sorry."), plan_for("chat"), say("Hello.")]).start().await;
    let mut shopper = app.shopper().await;
    assert!(shopper.says("buy a mug").await.all("confirmation").is_empty());
    assert!(last_message(&app.model().requests()[2]).contains("cut off"));
    assert_eq!(shopper.says("hi").await.ending(), ("finished", false));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_read_that_ends_inside_a_character_loses_nothing() {
    let answer = "Café 東京 mug, 12 €";
    let call = json!({"index": 0, "id": "c", "function": {"name": "shopping_summary", "arguments": json!({"items": [{"ref": "p1"}], "summary": answer}).to_string()}});
    let stream = format!("data: {}\n\ndata: [DONE]\n\n", json!({"choices": [{"delta": {"tool_calls": [call]}}]}));
    let app = TestApp::builder()
        .catalog("title,price\nCafé 東京 mug,12 €\n")
        .model([plan("mug"), Step::Raw(stream)])
        .start()
        .await;
    assert_eq!(app.shopper().await.says("a mug").await.text(), answer);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_invented_product_gets_no_card_no_price_and_no_order() {
    let invented = "The Zephyr Turbo is just $9.99.";
    let script = [
        plan("kettle"),
        show(&["p1", "p9"], invented),
        order("p9"),
        show(&["p1"], &format!("The Steel kettle is $39. {invented}")),
    ];
    let app = TestApp::builder().model(script).start().await;
    let story = app.shopper().await.says("a kettle").await;
    assert_eq!((story.text(), story.cards()), ("The Steel kettle is $39.", vec!["Steel kettle"]));
    assert!(!story.mentions("Zephyr") && !story.mentions("9.99") && story.all("confirmation").is_empty());
    assert!(last_message(&app.model().requests()[2]).contains("Unknown ref \"p9\""));
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_in_range_says_where_prices_begin() {
    let catalog = "title,price\nSteel kettle,39.90 USD\nGlass kettle,59 USD\n";
    let rules = TestApp::builder().catalog(catalog).start().await;
    let model = TestApp::builder().catalog(catalog).model([plan("kettle"), show(&[], "Sorry, nothing.")]).start().await;
    for app in [rules, model] {
        let story = app.shopper().await.says("Anything for $5 to $10?").await;
        assert!(story.cards().is_empty() && story.text().contains("Prices begin at $39.90"), "{}", story.text());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_most_expensive_item_is_that_of_the_whole_catalog() {
    let cheap: String = (1..400).map(|number| format!("Spoon {number},{number} USD\n")).collect();
    let app = TestApp::builder().catalog(&format!("title,price\n{cheap}Grand piano,9000 USD\n")).start().await;
    assert_eq!(app.shopper().await.says("What is your most expensive item?").await.cards()[0], "Grand piano");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_next_turn_sees_the_earlier_call_and_a_bare_claim_is_removed() {
    let app = TestApp::builder()
        .model([plan("mug"), order("p1"), plan_for("place_order"), say("Sure! I have added the plate to your order.")])
        .start()
        .await;
    let mut shopper = app.shopper().await;
    shopper.says("Add the mug").await;
    let story = shopper.says("Add the plate too").await;
    assert!(!story.mentions("added the plate") && story.text().contains("Nothing is ordered"), "{}", story.text());
    let history = app.model().requests()[3]["messages"].to_string();
    assert!(history.contains("create_order") && history.contains("A confirmation card is shown"));
}

stories! {
    async fn the_same_request_again_joins_the_first(database: Database) {
        let gate = Gate::shut();
        let app = TestApp::on(database).model([gate.holds(0, plan("mug")), order("p1")]).start().await;
        let shopper = app.shopper().await;
        let repeats = futures_util::future::join_all((0..5).map(|_| shopper.post("/v1/tasks", json!({"text": "buy a mug", "request_id": "r1"})))).await;
        gate.open();
        assert!(repeats.iter().all(|repeat| *repeat == repeats[0]));
        assert_eq!(shopper.story(text(&repeats[0].1["task_id"])).await.all("confirmation").len(), 1);
        assert_eq!(app.model().requests().len(), 2);
    }
}
