//! The commands, run as the real binary.

use crate::support::{app::KITCHEN, *};

#[tokio::test(flavor = "multi_thread")]
async fn commands_work_beside_a_running_server() {
    let app = TestApp::builder().model([by_purpose(plan("teapot"), show_picks())]).start().await;
    let file = app.file("more.csv", "sku,name,price\nt1,Iron teapot,$31.50\nt2,Broken teapot,\n");
    let report = app.run(&["import", &file, "--shop", "tea", "--currency", "usd"]).await.unwrap();
    assert!(
        report.contains("1 added") && report.contains("1 skipped, no price") && report.contains("line 3"),
        "{report}"
    );
    assert_eq!(titles(&app.nobody().get("/v1/products?q=teapots").await["items"]), ["Iron teapot"]);

    let found: Value =
        serde_json::from_str(&app.run(&["search", "kettle", "--max-price", "10", "--json"]).await.unwrap()).unwrap();
    assert_eq!(titles(&found["items"]), ["Kettle filter"]);
    assert_eq!(
        app.run(&["search", "--queries", &app.file("queries", "mug\r\ntent\r\n")]).await.unwrap().lines().count(),
        2
    );
    assert!(app.run(&["ask", "a teapot"]).await.unwrap().contains("1. $31.50  Iron teapot  [tea]"));

    let events = app.run(&["ask", "a teapot", "--json"]).await.unwrap();
    let story = Story::checked(events.lines().map(|line| serde_json::from_str(line).unwrap()).collect());
    assert_eq!(story.result()["usage"]["model_calls"], 2);
    let explained = app.run(&["explain", text(&story.result()["task_id"])]).await.unwrap();
    assert!(
        ["item_search", "1000 tokens in", "finished by shopping_summary", "give the same events"]
            .iter()
            .all(|part| explained.contains(part)),
        "{explained}"
    );
    assert!(app.run(&["doctor"]).await.unwrap().contains("it calls tools"));

    let restored = TestApp::builder().catalog("").site().await;
    std::fs::create_dir(restored.data_dir()).unwrap();
    app.run(&["backup", &restored.data_dir().join("cartwright.db").to_string_lossy()]).await.unwrap();
    assert_eq!(restored.run(&["export"]).await, app.run(&["export"]).await);
    assert!(restored.run(&["search", "teapot"]).await.unwrap().contains("Iron teapot"));
}

#[tokio::test(flavor = "multi_thread")]
async fn each_failure_names_its_cause() {
    let mut app = TestApp::builder().model([plain("I do not call tools.")]).start().await;
    app.site.environment.insert("CARTWRIGHT_LISTEN".into(), app.url.replace("http://", ""));
    let (typo, catalog) = (app.file("typo.toml", "[turn]\ndeadline_sec = 5"), app.file("kitchen.csv", KITCHEN));
    let failures: [(&[&str], &str); 8] = [
        (&["serve"], "in use"),
        (&["import", "missing.csv"], "missing.csv"),
        (&["import", &catalog, "--replace"], "--shop"),
        (&["ask", " "], "empty"),
        (&["explain", "task_none"], "no task task_none"),
        (&["--config", &typo, "export"], "unknown key: turn.deadline_sec"),
        (&["backup", &catalog], "already exists"),
        (&["doctor"], "checks failed: model"),
    ];
    for (arguments, cause) in failures {
        let error = app.run(arguments).await.unwrap_err();
        assert!(error.contains(cause), "{arguments:?}: {error}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_demo_keeps_to_a_folder_of_its_own() {
    let site = TestApp::builder().site().await;
    let before = site.export().await;
    let server = site.spawn(site.command(&["demo"])).await;
    let story = Shopper::guest(&server.url).await.says("a quiet keyboard under $80").await;
    assert!(
        story.cards().len() >= 3
            && list(&story.result()["items"])
                .iter()
                .all(|card| card["attributes"]["Noise level"] != "Loud" && card["category"] == "Keyboards")
    );
    let picture =
        reqwest::get(format!("{}{}", server.url, text(&story.result()["items"][0]["image_url"]))).await.unwrap();
    assert_eq!((picture.status().as_u16(), site.export().await), (200, before));
}

#[tokio::test(flavor = "multi_thread")]
async fn eval_scores_the_rules_on_the_shipped_conversations() {
    let site = TestApp::builder().catalog("").site().await;
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/demo/evals.jsonl");
    let totals: Value =
        serde_json::from_str(&site.run(&["eval", file, "--json", "--min-pass-rate", "0.85"]).await.unwrap()).unwrap();
    assert!(totals["runs"].as_u64() >= Some(60) && totals["usage"]["model_calls"] == 0);
    let impossible = site
        .file("one.jsonl", json!({"name": "x", "turns": [{"say": "a piano", "expect": {"min_cards": 1}}]}).to_string());
    assert!(site.run(&["eval", &impossible, "-k", "2"]).await.unwrap().contains("0 of 2 runs"));
}
