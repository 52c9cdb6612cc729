//! Who may use each route.

use cartwright::http::routes::{Access, table};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use crate::support::*;

/// A new route that anyone may use has to be listed here too.
const FOR_ANYONE: &str = "/v1/guests /v1/ws /v1/products /v1/products/{id} /v1/site /mcp /.well-known/ucp /openapi.json /healthz /readyz \
                          / /admin /docs /widget.js /assets/{id} /demo/images/{id}";

#[tokio::test(flavor = "multi_thread")]
async fn every_route_keeps_out_whoever_it_should() {
    let remember = call(
        "planner",
        json!({"tasks": ["recommend"], "searches": [{"query": "mug"}], "remember": [{"text": "no zinc", "evidence": "no zinc"}]}),
    );
    let app = TestApp::builder().model([remember, order("p1")]).start().await;
    let (mut owner, stranger) = (app.shopper().await, app.shopper().await);
    let story = owner.says("a mug, no zinc").await;
    let order = owner.approves(story.one("confirmation")).await;
    let preference = owner.get("/v1/preferences").await["preferences"][0]["id"].take();
    let ids = [
        ("tasks", &story.result()["task_id"]),
        ("threads", &story.result()["thread_id"]),
        ("confirmations", &story.one("confirmation")["id"]),
        ("orders", &order["id"]),
        ("preferences", &preference),
    ];
    let document = app.nobody().get("/openapi.json").await;
    for route in table() {
        let (method, body) = (route.method.as_str(), json!({"text": "x", "approve": true}).to_string());
        let owned = ids.iter().find(|(kind, _)| route.path.starts_with(&format!("/v1/{kind}/")));
        let path = route.path.replace("{id}", owned.map_or("x", |(_, id)| text(id)));
        let status = async |client: &Shopper| client.send(method, &path, body.clone()).await.0;
        assert!(document["paths"][route.path][method.to_lowercase()].is_object(), "{path} is not documented");
        match route.access {
            Access::Open | Access::Public => {
                assert!(FOR_ANYONE.split_whitespace().any(|open| open == route.path), "{path} is open to anyone")
            }
            Access::Admin | Access::Metrics => {
                assert_eq!((status(&app.nobody()).await, status(&owner).await), (401, 401), "{method} {path}")
            }
            Access::Shopper => {
                assert!(
                    !path.contains("/admin/") && owned.is_some() == route.path.contains("{id}"),
                    "{path} needs an id of its owner's here"
                );
                assert_eq!((status(&app.nobody()).await, status(&app.admin()).await), (401, 401), "{method} {path}");
                assert!(owned.is_none() || status(&stranger).await == 404, "{method} {path}");
            }
        }
    }
    let mut socket = stranger.socket().await;
    for kind in ["resume", "cancel", "answer", "turn"] {
        socket.send(json!({"type": kind, "task_id": ids[0].1, "thread_id": ids[1].1, "text": "x"})).await;
        assert_eq!(socket.next().await["code"], "not_found");
    }
    assert_eq!(stranger.get("/v1/orders").await["orders"], json!([]));
}

#[tokio::test(flavor = "multi_thread")]
async fn admin_routes_are_off_without_a_key() {
    let app = TestApp::builder().set("ADMIN_KEY", "").start().await;
    assert_eq!(app.admin().send("GET", "/v1/admin/turns", "").await.1["code"], "admin_off");
    assert_eq!(
        app.nobody().request("GET", "/metrics").header("x-forwarded-for", "203.0.113.9").send().await.unwrap().status(),
        404
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_shop_signs_tokens_for_its_customers() {
    const SECRET: &str = "0123456789abcdef0123456789abcdef";
    let app = TestApp::builder().set("AUTH__CUSTOMER_SECRET", SECRET).start().await;
    let customer = |secret: &str, lifetime: i64| {
        let claims = json!({"sub": "42", "exp": cartwright::domain::now() / 1000 + lifetime});
        let key = jsonwebtoken::EncodingKey::from_secret(secret.as_bytes()).unwrap();
        Shopper::with_token(&app.url, &jsonwebtoken::encode(&Default::default(), &claims, &key).unwrap())
    };
    customer(SECRET, 600).says("a mug").await;
    assert_eq!(list(&customer(SECRET, 900).get("/v1/threads").await["threads"]).len(), 1);
    for refused in [customer(SECRET, -600), customer(&SECRET.to_uppercase(), 600)] {
        assert_eq!(refused.send("GET", "/v1/threads", "").await.0, 401);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn only_listed_origins_may_call_from_a_page() {
    let app = TestApp::builder().set("ALLOWED_ORIGINS", "https://a.example,https://b.example").start().await;
    for (origin, is_allowed) in [
        ("https://b.example", true),
        (app.url.as_str(), true),
        ("https://b.example.evil.example", false),
        ("null", false),
    ] {
        let preflight = app
            .nobody()
            .request("OPTIONS", "/v1/tasks")
            .header("origin", origin)
            .header("access-control-request-method", "POST");
        assert_eq!(
            preflight.send().await.unwrap().headers().contains_key("access-control-allow-origin"),
            is_allowed,
            "{origin}"
        );
        let mut handshake = format!("{}/v1/ws", app.url.replace("http", "ws")).into_client_request().unwrap();
        handshake.headers_mut().insert("origin", origin.parse().unwrap());
        assert_eq!(tokio_tungstenite::connect_async(handshake).await.is_ok(), is_allowed, "{origin}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn logs_are_json_with_task_ids_and_hold_no_secret_while_metrics_and_traces_flow() {
    const KEY: &str = "sk-very-secret-key";
    let (spans, mut received) = tokio::sync::mpsc::unbounded_channel();
    let collector =
        serve(axum::Router::new().fallback(async move |body: axum::body::Bytes| spans.send(body).unwrap())).await;
    let script = [Step::Status(500, format!("bad key {KEY}")), plan("mug"), order("p1")];
    let site = TestApp::builder()
        .set("MODEL__API_KEY", KEY)
        .set("LOG__LEVEL", "debug")
        .set("LOG__OTLP_URL", collector)
        .model(script)
        .site()
        .await;
    let server = site.serve().await;
    let (mut shopper, admin) = (Shopper::guest(&server.url).await, Shopper::with_token(&server.url, app::ADMIN_KEY));
    let story = shopper.says("a mug").await;
    shopper.approves(story.one("confirmation")).await;
    let task_id = text(&story.result()["task_id"]);
    let told = format!("{}{}", site.log(), admin.get(&format!("/v1/admin/turns/{task_id}")).await);
    assert!([KEY, &shopper.token, "Secret Lane", app::ADMIN_KEY].iter().all(|secret| !told.contains(secret)), "{told}");
    assert!(
        site.log()
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .any(|line| line["span"]["task_id"] == task_id)
    );
    let metrics = admin.request("GET", "/metrics").send().await.unwrap().text().await.unwrap();
    for name in [
        "turns_total{stop_reason=\"finished\"} 1",
        "first_card_seconds",
        "tokens_total",
        "cost_dollars",
        "tool_seconds",
        "tool_calls_total",
        "queue_depth",
    ] {
        assert!(metrics.contains(&format!("cartwright_{name}")), "{name} in {metrics}");
    }
    while !String::from_utf8_lossy(
        &tokio::time::timeout(Duration::from_secs(60), received.recv()).await.unwrap().unwrap(),
    )
    .contains(task_id)
    {}
}
