//! Each limit, just under it and just over it.

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::support::{shopper::Socket, *};

#[tokio::test(flavor = "multi_thread")]
async fn sizes_and_depth() {
    let small = TestApp::builder()
        .set("LIMITS__BODY_BYTES", 1000)
        .set("LIMITS__IMAGES", 2)
        .set("LIMITS__IMAGE_BYTES", 30)
        .set("LIMITS__MESSAGE_CHARS", 10);
    let app = small.set("LIMITS__IMPORT_BYTES", 50).start().await;
    let shopper = app.shopper().await;
    let image = |length: usize| BASE64_STANDARD.encode([&b"\x89PNG\r\n\x1a\n"[..], &vec![0; length - 8]].concat());
    let padded = |length: usize| format!("{:length$}", r#"{"type":"turn","text":"mug"}"#);
    let nested = |depth: usize| format!(r#"{{"text":"mug","x":{}{}}}"#, "[".repeat(depth - 1), "]".repeat(depth - 1));
    let pairs = [
        ([10, 11].map(|length| json!({"text": "杯".repeat(length)}).to_string()), 413),
        ([1000, 1001].map(padded), 413),
        ([32, 33].map(nested), 400),
        ([30, 31].map(|length| json!({"text": "", "images": [image(length)]}).to_string()), 413),
        ([2, 3].map(|count| json!({"text": "", "images": vec![image(20); count]}).to_string()), 400),
    ];
    for ([under, over], refusal) in pairs {
        assert_eq!(
            (shopper.send("POST", "/v1/tasks", under).await.0, shopper.send("POST", "/v1/tasks", over.clone()).await.0),
            (202, refusal),
            "{over}"
        );
    }
    for (length, first) in [(1000, "task_accepted"), (1001, "error"), (1081, "error")] {
        let mut socket = shopper.socket().await;
        futures_util::SinkExt::send(&mut socket.0, padded(length).into()).await.unwrap();
        assert_eq!(socket.next().await["type"], first);
    }
    for (length, status) in [(50, 200), (51, 413)] {
        assert_eq!(app.admin().send("POST", "/v1/admin/imports?preview=true", "x".repeat(length)).await.0, status);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn new_guests_and_forged_headers_get_round_no_rate() {
    let app = TestApp::builder().set("LIMITS__TURNS_PER_MINUTE", 2).set("LIMITS__GUESTS_PER_MINUTE", 3).start().await;
    for (number, status) in [202, 202, 429].into_iter().enumerate() {
        let request =
            app.shopper().await.request("POST", "/v1/tasks").header("x-forwarded-for", format!("203.0.113.{number}"));
        let response = request.json(&json!({"text": "mug"})).send().await.unwrap();
        assert_eq!(
            (response.status().as_u16(), response.headers().contains_key("retry-after")),
            (status, status == 429)
        );
    }
    assert_eq!(app.nobody().post("/v1/guests", json!({})).await.0, 429);
}

#[tokio::test(flavor = "multi_thread")]
async fn behind_a_trusted_proxy_each_address_and_each_shopper_has_a_rate() {
    let app = TestApp::builder()
        .set("TRUSTED_PROXIES", "127.0.0.0/8")
        .set("LIMITS__TURNS_PER_MINUTE", 1)
        .set("LIMITS__REQUESTS_PER_MINUTE", 3)
        .start()
        .await;
    let (ann, bob, cy) = (app.shopper().await, app.shopper().await, app.shopper().await);
    for (shopper, forwarded, status) in [
        (&ann, "203.0.113.1", 202),
        (&bob, "203.0.113.2", 202),
        (&ann, "203.0.113.3", 429),
        (&cy, "203.0.113.9, 203.0.113.1", 429),
    ] {
        let request =
            shopper.request("POST", "/v1/tasks").header("x-forwarded-for", forwarded).json(&json!({"text": "mug"}));
        assert_eq!(request.send().await.unwrap().status(), status, "{forwarded}");
    }
    assert_eq!(
        (app.nobody().send("POST", "/mcp", "{}").await.0, app.nobody().send("GET", "/healthz", "").await.0),
        (429, 200)
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn sockets_are_counted_freed_and_kept_alive() {
    for limit in ["LIMITS__SOCKETS", "LIMITS__SOCKETS_PER_ADDRESS"] {
        let app = TestApp::builder().set(limit, 2).set("TASKS__HEARTBEAT_SECS", 0.05).start().await;
        let (mut first, second) = (Socket::open(&app.url).await, Socket::open(&app.url).await);
        let another =
            async || tokio_tungstenite::connect_async(format!("{}/v1/ws", app.url.replace("http", "ws"))).await.ok();
        assert!(another().await.is_none());
        drop(second);
        eventually("a free place", another).await;
        assert!(futures_util::StreamExt::next(&mut first.0).await.unwrap().unwrap().is_ping());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn past_the_cap_on_tasks_or_model_calls_and_the_queue_turns_are_refused() {
    for limit in ["LIMITS__RUNNING_TASKS", "LIMITS__MODEL_CALLS"] {
        let gate = Gate::shut();
        let app = TestApp::builder()
            .set(limit, 1)
            .set("LIMITS__QUEUED_TASKS", 1)
            .model([gate.holds(0, by_purpose(plan_for("chat"), say("Hi.")))])
            .start()
            .await;
        let shopper = app.shopper().await;
        shopper.clone().starts("running").await;
        eventually("the first call", async || app.model().requests().pop()).await;
        let queued = shopper.clone().starts("queued").await;
        let refused = shopper.request("POST", "/v1/tasks").json(&json!({"text": "one too many"})).send().await.unwrap();
        assert!(refused.status() == 503 && refused.headers().contains_key("retry-after"));
        gate.open();
        assert_eq!(shopper.story(&queued).await.text(), "Hi.");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn past_a_daily_cap_turns_take_the_rules_path() {
    for (cap, just_above_one_turn) in [("LIMITS__DAILY_TOKENS", 2101.0), ("LIMITS__DAILY_COST", 0.0022)] {
        let priced = TestApp::builder().set("MODEL__PRICES__INPUT", 1).set("MODEL__PRICES__OUTPUT", 1);
        let app = priced.set(cap, just_above_one_turn).model([by_purpose(plan("mug"), show_picks())]).start().await;
        for ending in [("finished", false), ("finished", false), ("budget", true)] {
            let story = app.shopper().await.says("a mug").await;
            assert_eq!((story.ending(), story.cards().len()), (ending, 1));
        }
        assert_eq!(app.model().requests().len(), 4);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_client_that_stops_reading_holds_up_no_one() {
    let long = call("present_guide", json!({"title": "Long", "body": "A long line of advice. ".repeat(2000)}));
    let app = TestApp::builder().model([by_purpose(plan_for("chat"), long)]).start().await;
    let mut shopper = app.shopper().await;
    let task_id = shopper.says("a guide").await.result()["task_id"].clone();
    let mut deaf = shopper.socket().await;
    for _ in 0..200 {
        deaf.send(json!({"type": "resume", "task_id": task_id})).await;
    }
    assert_eq!(app.shopper().await.says("a guide").await.ending(), ("finished", false));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_repeated_request_is_the_same_task_at_the_rate_limit_too() {
    let app = TestApp::builder().set("LIMITS__TURNS_PER_MINUTE", 1).start().await;
    let shopper = app.shopper().await;
    let send = async |id: &str| shopper.post("/v1/tasks", json!({"text": "mug", "request_id": id})).await;
    assert_eq!(send("a").await, send("a").await);
    assert_eq!(send("b").await.0, 429);
}

#[tokio::test(flavor = "multi_thread")]
async fn deleting_a_thread_mid_turn_does_not_undo_its_spend() {
    let gate = Gate::shut();
    let app = TestApp::builder()
        .model([gate.holds(0, plan("kettle")), show_picks()])
        .set("LIMITS__DAILY_TOKENS", 1)
        .start()
        .await;
    let mut shopper = app.shopper().await;
    let (_, task) = shopper.post("/v1/tasks", json!({"text": "a kettle"})).await;
    shopper.send("DELETE", &format!("/v1/threads/{}", text(&task["thread_id"])), "").await;
    gate.open();
    let spent = async || app.parts.store.read().await.unwrap().spent_today(cartwright::domain::now()).await.unwrap().0;
    eventually("the spend to be counted", async || (spent().await > 0).then_some(())).await;
    assert_eq!(shopper.says("a mug").await.ending(), ("budget", true));
}
