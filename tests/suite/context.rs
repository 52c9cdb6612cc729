//! What the model is sent: a stable prefix, few tokens, cut results and compacted history.

use crate::support::*;

#[tokio::test(flavor = "multi_thread")]
async fn each_request_extends_the_last_and_all_shoppers_share_a_prefix() {
    let search = |query: &str| call("item_search", json!({"query": query}));
    let app = TestApp::builder()
        .model([
            plan("kettle"),
            search("tent"),
            plain("Hm."),
            search("tent"),
            show(&["p1"], "This."),
            plan("mug"),
            show_picks(),
        ])
        .start()
        .await;
    app.shopper().await.says("a kettle").await;
    app.shopper().await.says("一个杯子").await;
    let requests = app.model().requests();
    for pair in requests[1..5].windows(2) {
        assert!(list(&pair[1]["messages"]).starts_with(list(&pair[0]["messages"])));
    }
    for (one, other) in [(0, 5), (1, 6)] {
        assert_eq!(
            (&requests[one]["tools"], &requests[one]["messages"][0]),
            (&requests[other]["tools"], &requests[other]["messages"][0])
        );
    }
    assert!(
        last_message(&requests[2]).contains("strays from the request")
            && last_message(&requests[4]).contains("already made this exact call")
    );
    assert!(text(&requests[1]["messages"][0]["content"]).ends_with("as soon as you can answer."));
    let table = requests[1]["tools"].to_string();
    assert!(
        ["anyOf", "oneOf", "$ref", "\"type\":[", "web_search"].iter().all(|refused| !table.contains(refused)),
        "{table}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn an_ordinary_turn_sends_at_most_6000_tokens() {
    let builder = TestApp::builder()
        .catalog("")
        .set("WEB_SEARCH__PROVIDER", "searxng")
        .set("WEB_SEARCH__BASE_URL", "http://127.0.0.1:9");
    let site = builder.model([plan("quiet keyboard"), show_picks()]).site().await;
    let server = site.spawn(site.command(&["demo"])).await;
    let story = Shopper::guest(&server.url).await.says("a quiet keyboard under $80").await;
    assert!(story.cards().len() >= 3 && story.cards().iter().all(|title| title.contains("Keyboard")));
    let tokenizer = tiktoken_rs::o200k_base().unwrap();
    let tokens: usize = site
        .model()
        .requests()
        .iter()
        .map(|request| tokenizer.encode_ordinary(&format!("{}{}", request["tools"], request["messages"])).len())
        .sum();
    println!("{tokens} input tokens over two calls");
    assert!(tokens <= 6000 && site.model().requests().len() == 2, "{tokens}");
}

stories! {
    async fn a_long_result_is_cut_at_a_line_and_can_be_read_on(database: Database) {
        let read_on = computed(|request, _| {
            let line: usize = last_message(request).rsplit(' ').next().unwrap().trim_end_matches(']').parse().unwrap();
            call("read_result", json!({"id": "call_1_0", "from_line": line}))
        });
        let site = TestApp::on(database).model([plan_for("chat"), call("load_skill", json!({"name": "manual"})), read_on, say("Read.")]);
        let skills = tempfile::tempdir().unwrap();
        std::fs::write(skills.path().join("manual.md"), (0..700).map(|number| format!("Line {number} of the manual.\n")).collect::<String>()).unwrap();
        let app = site.set("SKILLS_DIR", skills.path().display()).start().await;
        app.shopper().await.says("the manual?").await;
        let requests = app.model().requests();
        let (first, rest) = (last_message(&requests[2]), last_message(&requests[3]));
        assert!(first.contains("manual.\n[cut: ") && first.len() < 16_000);
        assert_eq!(first.matches("of the manual").count() + rest.matches("of the manual").count(), 700);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_long_thread_is_compacted_and_keeps_its_request_limits_and_refs() {
    let script = computed(|request, number| match (is_planner(request), number) {
        (true, 0) => plan("kettle"),
        (true, _) => plan("mug"),
        (false, ..50) => show_picks(),
        (false, _) => show(&["p1"], "The Steel kettle is $39."),
    });
    let app = TestApp::builder().set("TURN__HISTORY_TOKENS", 1500).model([script]).start().await;
    let mut shopper = app.shopper().await;
    shopper.says("a kettle for my flat, under $50").await;
    for _ in 0..24 {
        assert_eq!(shopper.says("and a mug").await.ending(), ("finished", false));
    }
    let story = shopper.says("that kettle again").await;
    assert_eq!((story.text(), story.cards()), ("The Steel kettle is $39.", vec!["Steel kettle"]));
    let history = json!(list(&app.model().requests().pop().unwrap()["messages"])[1..]).to_string();
    assert!(
        history.len() < 9000
            && ["for my flat", "max_price $50", "p1 | Steel kettle", "that kettle again"]
                .iter()
                .all(|kept| history.contains(kept)),
        "{history}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn context_too_long_compacts_once_and_goes_on() {
    let too_long = Step::Status(
        400,
        json!({"error": {"message": "This model's maximum context length is 4096 tokens"}}).to_string(),
    );
    let script = [plan("kettle"), show_picks(), plan("tent"), too_long.clone(), show_picks(), plan("mug"), too_long];
    let app = TestApp::builder().model(script).start().await;
    let mut shopper = app.shopper().await;
    shopper.says("a kettle").await;
    assert_eq!(shopper.says("a tent").await.ending(), ("finished", false));
    assert_eq!(shopper.says("a mug").await.ending(), ("model_error", true));
    let requests = app.model().requests();
    assert!(requests[4].to_string().len() < requests[3].to_string().len() && requests.len() == 8);
}
