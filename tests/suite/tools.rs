//! Comparing, guiding, asking, bundling, researching, seeing and pricing.

use std::sync::Arc;

use crate::support::*;

stories! {
    async fn comparing_shown_products_takes_two_calls_and_no_search(database: Database) {
        let compare = call("present_comparison", json!({"refs": ["p1", "p2"], "verdict": "The Steel kettle is $20 cheaper."}));
        let app = TestApp::on(database).model([plan("kettle"), show_picks(), plan_for("evaluate"), compare]).start().await;
        let mut shopper = app.shopper().await;
        shopper.says("a kettle").await;
        let story = shopper.says("compare the first two").await;
        assert_eq!((story.text(), story.statuses("item_search").len()), ("The Steel kettle is $20 cheaper.", 0));
        assert_eq!(story.result()["usage"]["model_calls"], 2);
        let rows = list(&story.one("comparison")["rows"]);
        assert_eq!(rows[0], json!({"name": "Material", "values": ["steel", "glass"], "differs": true}));
        assert_eq!(rows.last().unwrap()["differs"], false);
    }

    async fn a_long_guide_arrives_whole_and_grounded(database: Database) {
        let true_part = "## Size\n\n1. A 1.7 L kettle fills 7 cups.\n2. Kettles here run from $24.50 to $59.\n\n".repeat(80);
        let guide = call("present_guide", json!({"title": "Choosing a kettle", "body": format!("{true_part}Expect to pay $300.")}));
        let planner = call("planner", json!({"tasks": ["category_intel"], "searches": [{"query": "kettles"}]}));
        let app = TestApp::on(database).model([planner, guide]).start().await;
        let story = app.shopper().await.says("how do I choose a kettle?").await;
        assert_eq!((story.text(), text(&story.one("guide")["body"])), (true_part.trim(), true_part.trim()));
        assert_eq!((story.statuses("category_insight"), story.statuses("item_search").len()), (vec!["ok"], 0));
    }

    async fn a_closing_question_ends_the_turn(database: Database) {
        let ask = call("ask_user", json!({"question": "What is your budget?", "options": ["Under $30", "$30 to $60"], "closes_turn": true}));
        let app = TestApp::on(database).model([plan_for("chat"), ask]).start().await;
        let story = app.shopper().await.says("help me choose").await;
        assert_eq!((story.text(), &story.one("ask_user")["options"]), ("What is your budget?", &json!(["Under $30", "$30 to $60"])));
        assert_eq!(story.result()["terminal_tool"], "ask_user");
    }

    async fn an_open_question_waits_for_an_answer_or_a_new_message(database: Database) {
        let turn = [plan_for("chat"), call("ask_user", json!({"question": "Budget?", "closes_turn": "yes"})), call("item_search", json!({"query": "kettle"})), show_picks()];
        let app = TestApp::on(database).set("LIMITS__RUNNING_TASKS", 1).model([turn.clone(), turn].concat()).start().await;
        for kind in ["answer", "turn"] {
            let shopper = app.shopper().await;
            let mut socket = shopper.socket().await;
            socket.send(json!({"type": "turn", "text": "help"})).await;
            let mut events = socket.until("ask_user").await;
            assert_eq!(shopper.get(&format!("/v1/tasks/{}", text(&events[0]["task_id"]))).await["status"], "waiting");
            socket.send(json!({"type": kind, "task_id": events[0]["task_id"], "thread_id": events[0]["thread_id"], "text": "under $30"})).await;
            events.extend(socket.until("task_result").await);
            let story = Story::checked(events);
            assert_eq!((story.cards(), story.ending()), (vec!["Plastic kettle"], ("finished", false)));
        }
    }

    async fn an_unanswered_question_ends_by_itself(database: Database) {
        let app = TestApp::on(database).set("TURN__ANSWER_WAIT_SECS", 0.2).model([plan("mug"), call("ask_user", json!({"question": "Which?"}))]).start().await;
        let story = app.shopper().await.says("a mug").await;
        assert!(story.text().starts_with("I did not hear back") && story.cards().len() == 1);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn only_the_first_terminal_call_counts_and_the_rest_are_refused() {
    let batch = calls([
        ("item_search", json!({"query": "tent"})),
        ("shopping_summary", json!({"items": [], "summary": "None."})),
        ("chat_fallback", json!({"message": "One."})),
        ("chat_fallback", json!({"message": "Two."})),
    ]);
    let app = TestApp::builder().model([plan_for("chat"), batch]).start().await;
    let story = app.shopper().await.says("hi").await;
    assert_eq!((story.text(), story.statuses("chat_fallback")), ("One.", vec!["ok", "refused"]));
    assert_eq!((story.statuses("shopping_summary"), story.statuses("item_search")), (vec!["refused"], vec!["refused"]));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bundle_is_the_best_set_within_its_total_or_says_what_is_missing() {
    let planner = call(
        "planner",
        json!({"tasks": ["recommend"], "searches": [{"query": "tent"}, {"query": "sleeping bag"}, {"query": "stove"}]}),
    );
    let app = TestApp::builder().model([by_purpose(planner, show_picks())]).start().await;
    let ask = async |total: u32| {
        app.shopper().await.says(&format!("a tent, a sleeping bag and a stove under ${total}")).await
    };
    assert_eq!(ask(400).await.cards(), ["Ridge tent", "Down sleeping bag", "Gas stove"]);
    assert_eq!(ask(300).await.cards(), ["Dome tent", "Down sleeping bag", "Gas stove"]);
    let short = ask(160).await;
    assert_eq!(short.cards(), ["Down sleeping bag", "Gas stove"]);
    assert!(short.text().contains("No “tent” fits in the total as well; prices begin at $120."), "{}", short.text());
}

async fn web_searching(provider: &str, script: Vec<Step>) -> (TestApp, Arc<parking_lot::Mutex<Vec<String>>>) {
    let seen = Arc::new(parking_lot::Mutex::new(Vec::new()));
    let log = seen.clone();
    let results = async move |request: axum::extract::Request| {
        log.lock().push(format!("{} {} {:?}", request.method(), request.uri(), request.headers()));
        let body = format!("<b>Limescale</b> remover costs $7. {}", "word ".repeat(900));
        let results = json!([{"title": "Kettle care", "url": "https://care.example/kettles", "content": body, "description": body}, {"title": "Bad", "url": "javascript:x"}]);
        axum::Json(json!({"results": results, "web": {"results": results}}))
    };
    let url = serve(axum::Router::new().fallback(results)).await;
    (
        TestApp::builder()
            .set("WEB_SEARCH__PROVIDER", provider)
            .set("WEB_SEARCH__BASE_URL", url)
            .set("WEB_SEARCH__API_KEY", "web-key")
            .model(script)
            .start()
            .await,
        seen,
    )
}

#[tokio::test(flavor = "multi_thread")]
async fn web_search_is_bounded_fenced_cited_and_refused_beside_candidates() {
    let answer = "Remover costs $7, says https://care.example/kettles.";
    let search = |query: &str| ("web_search", json!({"query": query}));
    for (provider, expected) in [
        ("tavily", ["POST /search", "Bearer web-key"]),
        ("brave", ["GET /res/v1/web/search?", "web-key"]),
        ("searxng", ["GET /search?", "format=json"]),
    ] {
        let script = vec![
            plan_for("chat"),
            calls([search("a"), search("b"), search("c")]),
            say(answer),
            plan("kettle"),
            calls([search("d")]),
            show(&["p1"], "This."),
        ];
        let (app, seen) = web_searching(provider, script).await;
        let story = app.shopper().await.says("how do I descale?").await;
        assert_eq!((story.text(), story.statuses("web_search")), (answer, vec!["refused", "ok", "ok"]));
        assert_eq!(
            story.all("sources")[0]["sources"],
            json!([{"title": "Kettle care", "url": "https://care.example/kettles"}])
        );
        let result = text(&app.model().requests()[2]["messages"][3]["content"]).to_owned();
        assert!(result.starts_with("<external_content>") && result.len() < 1600 && !result.contains("<b>"), "{result}");
        assert_eq!(app.shopper().await.says("a kettle").await.statuses("web_search"), ["refused"]);
        assert!(seen.lock().len() == 2 && expected.iter().all(|part| seen.lock()[0].contains(part)), "{seen:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn research_makes_one_model_call_and_keeps_raw_results_out_of_the_context() {
    let claims = json!({"claims": [{"target": "A", "aspect": "care", "claim": "Needs descaling", "source": 1}, {"target": "B", "aspect": "care", "claim": "Made up", "source": 9}]});
    let research = call("research", json!({"targets": ["A", "B"], "aspects": ["care"]}));
    let (app, seen) = web_searching(
        "tavily",
        vec![plan_for("chat"), research, call("report_claims", claims), say("A needs descaling.")],
    )
    .await;
    let story = app.shopper().await.says("A or B?").await;
    assert_eq!(
        (&story.result()["usage"]["model_calls"], seen.lock().len(), story.all("sources").len()),
        (&json!(4), 2, 1)
    );
    let context = app.model().requests()[3].to_string();
    assert!(
        context.contains("Needs descaling | https://care.example/kettles")
            && !context.contains("Made up")
            && !context.contains("word word")
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_photo_becomes_the_search() {
    let app = TestApp::builder().model([plain("glass kettle"), plan_for("recommend"), show_picks()]).start().await;
    let mut shopper = app.shopper().await;
    let story = shopper.turn(json!({"text": "", "images": ["data:image/png;base64,iVBORw0KGgoAAAANSUhEUg=="]})).await;
    assert_eq!((story.cards(), story.statuses("image_understand")), (vec!["Glass kettle"], vec!["ok"]));
    assert_eq!(
        app.model().requests().iter().map(|request| request.to_string().contains("iVBOR")).collect::<Vec<_>>(),
        [true, false, false]
    );
    for image in ["https://photos.example/a.png", "data:image/png;base64,PHN2Zz48L3N2Zz4="] {
        assert_eq!(shopper.post("/v1/tasks", json!({"text": "this", "images": [image]})).await.1["code"], "bad_image");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_shop_adds_a_skill_without_code() {
    let skills = tempfile::tempdir().unwrap();
    std::fs::write(skills.path().join("returns.md"), "Use for returns.\nA return label costs $6.").unwrap();
    let script = [plan_for("chat"), call("load_skill", json!({"name": "returns"})), say("A label costs $6.")];
    let app = TestApp::builder().set("SKILLS_DIR", skills.path().display()).model(script).start().await;
    assert_eq!(app.shopper().await.says("can I send it back?").await.text(), "A label costs $6.");
    assert!(text(&app.model().requests()[1]["messages"][0]["content"]).contains("- returns: Use for returns.\n"));
}

#[tokio::test(flavor = "multi_thread")]
async fn offers_are_grouped_and_unknown_delivery_is_never_ranked_as_free() {
    let site = TestApp::builder().catalog("").site().await;
    site.file(
        "cartwright.toml",
        "[[shops.near.shipping]]\nto = ['US']\nshipping = 5\nduty_percent = 10\ntax_percent = 10",
    );
    for (shop, rows) in [
        ("near", "Acme KT-2000 kettle 1.7 L,Acme,KT-2000,40 USD\nAcme KT-2000 kettle 1 L,Acme,KT-2000,90 USD"),
        ("far", "Kettle KT2000 by Acme 1.7L,Acme,KT2000,30 EUR"),
    ] {
        site.import(
            format!("title,brand,mpn,price\n{rows}\n"),
            cartwright::catalog::import::Options { shop: Some(shop.into()), ..Default::default() },
        )
        .await
        .unwrap();
    }
    let app = site.start().await;
    let story = app.shopper().await.turn(json!({"text": "a kettle under $50", "ship_to": "US"})).await;
    let [card] = list(&story.result()["items"]) else { panic!("{story:#?}") };
    let offers: Vec<_> = list(&card["offers"])
        .iter()
        .map(|offer| (text(&offer["shop"]), offer["landed"]["total"]["amount_minor"].as_i64()))
        .collect();
    assert_eq!(offers, [("near", Some(5390)), ("far", None)]);
}
