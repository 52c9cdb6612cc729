//! Orders: proposed by the model, decided by the shopper, sent to the shop.

use std::sync::Arc;

use futures_util::{StreamExt, future::join_all};

use crate::support::{app::KITCHEN, *};

fn buys(query: &str) -> [Step; 1] {
    [by_purpose(plan(query), order("p1"))]
}

async fn stock(app: &TestApp, source_id: &str) -> Value {
    app.products().await[source_id]["variants"][0]["quantity"].clone()
}

stories! {
    async fn an_order_needs_its_card_and_cancelling_returns_stock_once(database: Database) {
        let cancel = computed(|request, _| call("cancel_order", json!({"order_id": last_message(request).split(' ').nth(1).unwrap()})));
        let script = [plan("steel kettle"), order("p1"), plan_for("chat"), say("Your order has been placed!"), by_purpose(plan_for("cancel_order"), cancel)];
        let app = TestApp::on(database).model(script).start().await;
        let mut shopper = app.shopper().await;
        let story = shopper.says("buy the steel kettle").await;
        let (card, path) = (story.one("confirmation"), format!("/v1/confirmations/{}", text(&story.one("confirmation")["id"])));
        assert!(!shopper.says("yes").await.mentions("has been placed"));
        assert_eq!(shopper.get("/v1/orders").await["orders"], json!([]));
        assert_eq!(shopper.post(&path, json!({"approve": true, "quote_hash": card["quote_hash"]})).await.0, 422);

        let placed = shopper.approves(card).await;
        assert_eq!((&placed["status"], &placed["total"]["amount_minor"], placed["charges"][0].get("amount")), (&json!("placed"), &json!(3900), None));
        assert_eq!(shopper.post(&path, json!({"approve": false})).await.0, 409);
        app.import(KITCHEN, Default::default()).await.unwrap();
        assert_eq!(stock(&app, "steel").await, 4);

        let (first, second) = (shopper.says("cancel it").await, shopper.says("cancel it").await);
        assert_eq!((first.statuses("item_search").len(), &first.result()["usage"]["model_calls"]), (0, &json!(2)));
        assert_eq!(shopper.approves(first.one("confirmation")).await["status"], "cancelled");
        let (path, approval) = shopper.fills_in(second.one("confirmation")).await;
        assert_eq!(shopper.post(&path, approval).await.1["code"], "not_cancellable");
        assert_eq!(stock(&app, "steel").await, 5);
        assert!(!app.model().everything_sent().contains("Secret Lane"));
    }

    async fn fifty_approvals_of_one_card_make_one_order(database: Database) {
        let app = TestApp::on(database).model(buys("steel kettle")).start().await;
        let mut shopper = app.shopper().await;
        let story = shopper.says("buy it").await;
        let (path, approval) = shopper.fills_in(story.one("confirmation")).await;
        let replies = join_all((0..50).map(|_| shopper.post(&path, approval.clone()))).await;
        assert!(replies.iter().all(|reply| reply.0 == 200 && *reply == replies[0]));
        assert_eq!((list(&shopper.get("/v1/orders").await["orders"]).len(), stock(&app, "steel").await), (1, json!(4)));
    }

    async fn fifty_shoppers_racing_for_the_last_unit_make_one_order(database: Database) {
        let app = TestApp::on(database).model(buys("glass kettle")).start().await;
        let ready = join_all((0..50).map(async |_| {
            let mut shopper = app.shopper().await;
            let story = shopper.says("buy it").await;
            (shopper.fills_in(story.one("confirmation")).await, shopper)
        }))
        .await;
        let replies = join_all(ready.iter().map(|((path, approval), shopper)| shopper.post(path, approval.clone()))).await;
        assert_eq!([200, 409].map(|status| replies.iter().filter(|reply| reply.0 == status).count()), [1, 49]);
        assert_eq!(app.products().await["glass"]["in_stock"], false);
    }

    async fn a_changed_price_gives_a_fresh_card(database: Database) {
        let app = TestApp::on(database).model(buys("mug")).start().await;
        let mut shopper = app.shopper().await;
        let story = shopper.says("buy it").await;
        let (path, approval) = shopper.fills_in(story.one("confirmation")).await;
        app.admin().patch(&app.product_path("mug").await, json!({"price": {"amount_minor": 1400, "currency": "USD"}})).await;
        let (status, problem) = shopper.post(&path, approval).await;
        assert_eq!((status, &problem["confirmation"]["total"]["amount_minor"]), (409, &json!(1400)));
        let (_, decided) = shopper.post(&path, json!({"approve": true, "quote_hash": problem["confirmation"]["quote_hash"]})).await;
        assert_eq!(decided["order"]["total"]["amount_minor"], 1400);
    }

    async fn a_receiver_that_was_down_gets_each_order_signed_under_one_id(database: Database) {
        const SECRET: &str = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
        let tries = Arc::new(parking_lot::Mutex::new(Vec::new()));
        let log = tries.clone();
        let receiver = async move |headers: axum::http::HeaderMap, body: String| {
            standardwebhooks::Webhook::new(SECRET).unwrap().verify(body.as_bytes(), &headers).unwrap();
            log.lock().push((headers["webhook-id"].clone(), body));
            let status = if log.lock().len() < 3 { axum::http::StatusCode::SERVICE_UNAVAILABLE } else { axum::http::StatusCode::OK };
            (status, axum::Json(json!({"checkout_url": "https://shop.example/pay/1"})))
        };
        let url = serve(axum::Router::new().fallback(receiver)).await;
        let hooked = TestApp::on(database).set("SHOPS__DEFAULT__ORDER_WEBHOOK", url).set("SHOPS__DEFAULT__WEBHOOK_SECRET", SECRET);
        let app = hooked.set("ORDERS__WEBHOOK_RETRY_SECS", 0.05).model(buys("mug")).start().await;
        let mut shopper = app.shopper().await;
        let story = shopper.says("buy it").await;
        let path = format!("/orders/{}", text(&shopper.approves(story.one("confirmation")).await["id"]));
        eventually("the checkout link", async || shopper.get(&format!("/v1{path}")).await.get("checkout_url").cloned()).await;
        let tries = tries.lock().clone();
        assert!(tries.len() == 3 && tries.iter().all(|(id, body)| *id == tries[0].0 && body.contains("Secret Lane")));
        app.admin().patch(&format!("/v1/admin{path}"), json!({"status": "shipped"})).await;
        assert_eq!(shopper.get(&format!("/v1{path}")).await["status"], "shipped");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn two_different_calls_give_two_cards_every_time_and_two_identical_give_one() {
    let item = |quantity| ("create_order", json!({"items": [{"ref": "p1", "quantity": quantity}]}));
    let app = TestApp::builder().model([by_purpose(plan("mug"), calls([item(1), item(2), item(1)]))]).start().await;
    let shopper = app.shopper().await;
    let cards =
        futures_util::stream::iter(0..1000).map(async |_| shopper.clone().says("mugs").await.all("confirmation").len());
    assert_eq!(cards.buffer_unordered(8).filter(|cards| std::future::ready(*cards == 2)).count().await, 1000);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_product_with_variants_needs_one_chosen() {
    let app = TestApp::builder().model(buys("shirt")).start().await;
    let mut shopper = app.shopper().await;
    let story = shopper.says("buy a shirt").await;
    let line = &story.one("confirmation")["lines"][0];
    let (path, approval) = shopper.fills_in(story.one("confirmation")).await;
    assert_eq!(shopper.post(&path, approval).await.1["code"], "variant_required");
    let choose = async |choice: usize| {
        shopper.patch(&path, json!({"variants": {text(&line["product_id"]): line["choices"][choice]["id"]}})).await
    };
    assert_eq!(choose(2).await.1["code"], "out_of_stock");
    let (_, medium) = choose(1).await;
    assert_eq!(
        (&medium["total"]["amount_minor"], &medium["lines"][0]["sku"], &medium["needs"]),
        (&json!(1800), &json!("tee-m"), &json!([]))
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn an_expired_card_is_gone() {
    let app = TestApp::builder().set("ORDERS__CONFIRMATION_SECS", 0).model(buys("mug")).start().await;
    let mut shopper = app.shopper().await;
    let story = shopper.says("buy it").await;
    assert_eq!(
        shopper
            .post(&format!("/v1/confirmations/{}", text(&story.one("confirmation")["id"])), json!({"approve": true}))
            .await
            .0,
        410
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_shop_takes_no_orders_until_its_owner_says_so() {
    let builder = TestApp::builder()
        .set("SHOPS__DEFAULT__TAKES_ORDERS", "")
        .set("SHOPS__DEFAULT__PRODUCT_URL", "https://shop.example/p/{source_id}");
    let app = builder.model([plan("mug"), order("p1"), show(&["p1"], "Buy it on the shop's page.")]).start().await;
    let story = app.shopper().await.says("buy a mug").await;
    let card = &story.result()["items"][0];
    assert_eq!(
        (story.statuses("create_order"), &card["orderable"], &card["url"]),
        (vec!["refused"], &json!(false), &json!("https://shop.example/p/mug"))
    );
}
