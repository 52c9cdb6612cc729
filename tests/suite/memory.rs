//! Lasting preferences, and erasing a shopper.

use crate::support::*;

fn remembers(text: &str, evidence: &str) -> Step {
    call("planner", json!({"tasks": ["chat"], "remember": [{"text": text, "evidence": evidence}]}))
}

stories! {
    async fn a_preference_changes_later_threads_until_it_is_deleted(database: Database) {
        let app = TestApp::on(database).model([remembers("no plastic", "I never buy plastic"), say("Noted."), by_purpose(plan("kettle"), show_picks())]).start().await;
        let mut shopper = app.shopper().await;
        shopper.says("I never buy plastic, by the way").await;
        shopper.thread_id = None;
        let story = shopper.says("a kettle").await;
        assert_eq!((story.cards(), &story.one("preferences")["applied"]), (vec!["Steel kettle", "Glass kettle"], &json!(["no plastic"])));
        let id = shopper.get("/v1/preferences").await["preferences"][0]["id"].take();
        assert_eq!(shopper.send("DELETE", &format!("/v1/preferences/{}", text(&id)), "").await.0, 204);
        assert_eq!(shopper.says("a kettle").await.cards().len(), 3);
    }

    async fn erasing_a_shopper_leaves_only_nameless_orders(database: Database) {
        let app = TestApp::on(database).model([plan("mug"), order("p1"), remembers("no zinc", "no zinc"), say("Noted.")]).start().await;
        let mut shopper = app.shopper().await;
        let story = shopper.says("a mug for Quillsworth").await;
        shopper.approves(story.one("confirmation")).await;
        shopper.says("no zinc ever").await;
        assert_eq!(shopper.send("DELETE", "/v1/me", "").await.0, 204);
        assert_eq!(shopper.send("GET", "/v1/threads", "").await.0, 401);
        assert_eq!(app.admin().get("/v1/admin/turns").await["turns"], json!([]));
        let orders = app.admin().get("/v1/admin/orders").await;
        assert!(list(&orders["orders"]).len() == 1 && !orders.to_string().contains("Secret Lane"));
        for file in std::fs::read_dir(app.data_dir()).unwrap().map(|entry| std::fs::read(entry.unwrap().path()).unwrap_or_default()) {
            assert!(["Quillsworth", "Secret Lane", "no zinc"].iter().all(|words| !String::from_utf8_lossy(&file).contains(words)));
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn only_the_shoppers_own_words_about_themselves_are_kept_and_the_newest_wins() {
    let turns = [
        ("hello", remembers("no glass", "I hate glass"), json!([])),
        ("a gift for my sister, she hates steel", remembers("no steel", "hates steel"), json!([])),
        ("no plastic for me", remembers("no plastic", "no plastic"), json!(["no plastic"])),
        ("I wear size 9 shoes", remembers("size 9 shoes", "size 9 shoes"), json!(["no plastic", "size 9 shoes"])),
        (
            "plastic is fine now",
            remembers("plastic is fine", "plastic is fine"),
            json!(["size 9 shoes", "plastic is fine"]),
        ),
        (
            "make that size 10 shoes",
            remembers("size 10 shoes", "size 10 shoes"),
            json!(["plastic is fine", "size 10 shoes"]),
        ),
    ];
    let app = TestApp::builder()
        .model(turns.iter().flat_map(|(_, planner, _)| [planner.clone(), say("Noted.")]).collect::<Vec<_>>())
        .start()
        .await;
    let mut shopper = app.shopper().await;
    for (message, _, expected) in turns {
        shopper.says(message).await;
        assert_eq!(
            list(&shopper.get("/v1/preferences").await["preferences"])
                .iter()
                .map(|kept| kept["text"].clone())
                .collect::<Value>(),
            expected,
            "{message}"
        );
    }
}
