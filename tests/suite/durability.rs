//! Crashes, restarts, several nodes, failing storage, and data from other versions.

use std::collections::BTreeSet;

use crate::support::*;

async fn kill_under_load(database: Database, kills: usize) {
    let builder = TestApp::on(database).set("TASKS__LEASE_SECS", 0.3);
    let site = builder
        .model([by_purpose(
            plan("mug"),
            computed(|_, number| if number % 2 == 0 { order("p1") } else { show_picks() }),
        )])
        .site()
        .await;
    let (mut server, mut random) = (site.serve().await, fastrand::Rng::with_seed(7));
    let mut shopper = Shopper::guest(&server.url).await;
    let (accepted, approvals) = (parking_lot::Mutex::new(Vec::new()), parking_lot::Mutex::new(Vec::new()));
    for _ in 0..kills {
        let json_of = async |request: reqwest::RequestBuilder| {
            request.send().await.ok()?.error_for_status().ok()?.json::<Value>().await.ok()
        };
        let shop_until_it_dies = async || -> Option<()> {
            loop {
                let task = json_of(shopper.request("POST", "/v1/tasks").json(&json!({"text": "a mug"}))).await?;
                accepted.lock().push(text(&task["task_id"]).to_owned());
                let events = shopper
                    .request("GET", &format!("/v1/tasks/{}/events", text(&task["task_id"])))
                    .send()
                    .await
                    .ok()?
                    .text()
                    .await
                    .ok()?;
                if let Some(at) = events.find("conf_") {
                    let path = format!("/v1/confirmations/{}", &events[at..at + 21]);
                    let address = json!({"address": {"name": "A", "line1": "B", "city": "C", "country": "US"}});
                    let approval = json!({"approve": true, "quote_hash": json_of(shopper.request("PATCH", &path).json(&address)).await?["quote_hash"]});
                    approvals.lock().push((path.clone(), approval.clone()));
                    json_of(shopper.request("POST", &path).json(&approval)).await?;
                }
            }
        };
        let (before, pause) = (accepted.lock().len(), Duration::from_millis(random.u64(0..900)));
        let killer = async {
            eventually("some load", async || (accepted.lock().len() > before).then_some(())).await;
            tokio::time::sleep(pause).await;
            server.child.kill().await.unwrap();
        };
        tokio::join!(futures_util::future::join_all((0..6).map(|_| shop_until_it_dies())), killer);
        server = site.serve().await;
        shopper.url = server.url.clone();
    }
    for task_id in accepted.into_inner() {
        let events = shopper.events_after(&task_id, 0).await;
        assert!(events.iter().zip(1..).all(|(event, seq)| event["seq"] == seq), "{events:#?}");
        assert_eq!(events.iter().position(|event| event["type"] == "task_result"), Some(events.len() - 1));
        assert!(events.iter().filter(|event| event["type"] == "confirmation").count() <= 1);
    }
    let (approvals, mut orders) = (approvals.into_inner(), BTreeSet::new());
    for (path, approval) in &approvals {
        orders.insert(text(&shopper.post(path, approval.clone()).await.1["order"]["id"]).to_owned());
    }
    assert_eq!(
        (orders.len(), &site.products().await["mug"]["variants"][0]["quantity"]),
        (approvals.len(), &json!(5000 - approvals.len()))
    );
}

stories! {
    async fn kills_at_random_moments_lose_nothing_and_repeat_nothing(database: Database) {
        kill_under_load(database, std::env::var("CARTWRIGHT_TEST_KILLS").map_or(4, |kills| kills.parse().unwrap())).await;
    }

    async fn a_turn_streams_from_another_node_and_finishes_there_when_its_own_dies(database: Database) {
        let answer = "The Steel kettle is good. It is also quick to boil, and easy to clean.";
        let script = [plan("kettle"), Gate::shut().holds(usize::MAX, show(&["p1"], answer)), show(&["p1"], answer), plan_for("chat"), say("Next.")];
        let site = TestApp::on(database).set("TASKS__LEASE_SECS", 1).model(script).site().await;
        let (mut first, second) = (site.serve().await, site.serve().await);
        let mut shopper = Shopper::guest(&first.url).await;
        let task_id = shopper.starts("a kettle").await;
        shopper.url = second.url.clone();
        let (next, mut socket) = (shopper.starts("thanks").await, shopper.socket().await);
        socket.send(json!({"type": "resume", "task_id": task_id, "after": 0})).await;
        let mut events = socket.until("summary_delta").await;
        first.child.kill().await.unwrap();
        events.extend(socket.until("task_result").await);
        let story = Story::checked(events);
        assert_eq!((story.text(), story.ending(), story.all("summary_reset").len()), (answer, ("finished", false), 1));
        assert_eq!(shopper.story(&next).await.text(), "Next.");
        assert!(site.run(&["explain", &task_id]).await.unwrap().contains("give the same events"));
    }

    async fn old_traces_events_and_idle_guests_are_removed_in_their_time(database: Database) {
        let app = TestApp::on(database).start().await;
        let mut shopper = app.shopper().await;
        let story = shopper.says("a mug").await;
        let task_id = text(&story.result()["task_id"]);
        let after = async |days: i64| app.parts.store.prune(&app.parts.settings.retention, cartwright::domain::now() + days * 86_400_000).await.unwrap();
        after(31).await;
        assert!(app.run(&["explain", task_id]).await.unwrap().contains("has expired") && shopper.story(task_id).await == story);
        after(91).await;
        assert!(shopper.events_after(task_id, 0).await[0]["seq"] != 1 && shopper.get(&format!("/v1/tasks/{task_id}")).await["result"] == *story.result());
        after(181).await;
        assert_eq!(shopper.send("GET", "/v1/threads", "").await.0, 401);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_turn_that_crashes_three_times_ends_with_what_it_found() {
    let site = TestApp::builder().set("TASKS__LEASE_SECS", 0.3).model([plan("mug"), Step::Hang]).site().await;
    let mut server = site.serve().await;
    let mut shopper = Shopper::guest(&server.url).await;
    let mut socket = shopper.socket().await;
    socket.send(json!({"type": "turn", "text": "a mug"})).await;
    let task_id = socket.until("items_preview").await[0]["task_id"].take();
    for calls in 2..5 {
        eventually("another try", async || (site.model().requests().len() >= calls).then_some(())).await;
        server.child.kill().await.unwrap();
        server = site.serve().await;
    }
    shopper.url = server.url.clone();
    let story = shopper.story(text(&task_id)).await;
    assert!(story.text().contains("interrupted") && story.cards().len() == 1 && story.ending().1);
}

#[tokio::test(flavor = "multi_thread")]
async fn sigterm_stops_intake_and_drains() {
    let gate = Gate::shut();
    let site = TestApp::builder().model([plan_for("chat"), gate.holds(0, say("Goodbye."))]).site().await;
    let mut server = site.serve().await;
    let shopper = Shopper::guest(&server.url).await;
    let mut socket = shopper.socket().await;
    socket.send(json!({"type": "turn", "text": "hi"})).await;
    let mut events = socket.until("tool_end").await;
    std::process::Command::new("sh").args(["-c", &format!("kill {}", server.child.id().unwrap())]).status().unwrap();
    eventually("not ready", async || (shopper.send("GET", "/readyz", "").await.0 == 503).then_some(())).await;
    assert_eq!(shopper.post("/v1/tasks", json!({"text": "late"})).await.0, 503);
    gate.open();
    events.extend(socket.until("task_result").await);
    assert!(Story::checked(events).text() == "Goodbye." && server.child.wait().await.unwrap().success());
}

async fn fails_honestly_and_recovers(shopper: &mut Shopper, mut set_working: impl AsyncFnMut(bool)) {
    shopper.says("a mug").await;
    set_working(false).await;
    assert_eq!(shopper.post("/v1/tasks", json!({"text": "a mug"})).await.0, 503);
    assert_eq!((shopper.send("GET", "/readyz", "").await.0, shopper.send("GET", "/healthz", "").await.0), (503, 200));
    set_working(true).await;
    eventually("ready again", async || (shopper.send("GET", "/readyz", "").await.0 == 200).then_some(())).await;
    assert_eq!(shopper.says("a kettle").await.cards().len(), 3);
}

#[cfg(target_os = "linux")]
#[tokio::test(flavor = "multi_thread")]
async fn a_full_disk_gives_503_and_the_server_recovers() {
    let site = TestApp::builder().site().await;
    let server = site.serve().await;
    let room = |working| Some((if working { rlimit::INFINITY } else { 1 }, rlimit::INFINITY));
    let set_working = async |working| {
        rlimit::prlimit(server.child.id().unwrap() as i32, rlimit::Resource::FSIZE, room(working), None).unwrap()
    };
    fails_honestly_and_recovers(&mut Shopper::guest(&server.url).await, set_working).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL at CARTWRIGHT_TEST_POSTGRES"]
async fn a_lost_database_gives_503_and_the_server_recovers() {
    let app = TestApp::on(Database::Postgres).start().await;
    let name = app.environment["CARTWRIGHT_DATABASE_URL"].rsplit('/').next().unwrap().to_owned();
    let operator = sqlx::PgPool::connect(&required("CARTWRIGHT_TEST_POSTGRES")).await.unwrap();
    let set_working = async |working: bool| {
        let cut_off = format!("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'");
        for statement in [format!("ALTER DATABASE {name} ALLOW_CONNECTIONS {working}")]
            .into_iter()
            .chain((!working).then_some(cut_off))
        {
            sqlx::query(sqlx::AssertSqlSafe(statement)).execute(&operator).await.unwrap();
        }
    };
    fails_honestly_and_recovers(&mut app.shopper().await, set_working).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_deleted_or_damaged_index_is_rebuilt() {
    let site = TestApp::builder().site().await;
    let index = site.data_dir().join("index");
    for file in std::fs::read_dir(&index)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|kind| kind == "idx"))
    {
        let mut bytes = std::fs::read(&file).unwrap();
        bytes[..40].fill(0xAA);
        std::fs::write(file, bytes).unwrap();
    }
    let app = site.start().await;
    assert_eq!(app.shopper().await.says("a kettle").await.cards().len(), 3);
    std::fs::rename(&index, app.folder.path().join("gone")).unwrap();
    assert_eq!(app.shopper().await.says("a kettle").await.cards().len(), 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn data_from_a_newer_version_is_refused() {
    let site = TestApp::builder().site().await;
    rusqlite::Connection::open(site.data_dir().join("cartwright.db"))
        .unwrap()
        .execute("INSERT INTO migrations VALUES (999)", [])
        .unwrap();
    assert!(site.run(&["serve"]).await.unwrap_err().contains("written by a newer Cartwright"));
}

/// `tests/fixtures/format-1` was written by the first release, and is never written again.
#[tokio::test(flavor = "multi_thread")]
async fn data_of_format_1_opens_whole() {
    let fixture = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1");
    let builder = TestApp::builder()
        .catalog("")
        .set("RETENTION__TRACE_DAYS", 0)
        .set("RETENTION__EVENT_DAYS", 0)
        .set("RETENTION__GUEST_DAYS", 0);
    let site = builder.site().await;
    std::fs::create_dir(site.data_dir()).unwrap();
    std::fs::copy(fixture.join("cartwright.db"), site.data_dir().join("cartwright.db")).unwrap();
    let app = site.start().await;
    let expected: Value = serde_json::from_slice(&std::fs::read(fixture.join("expected.json")).unwrap()).unwrap();
    let mut shopper = Shopper {
        thread_id: Some(text(&expected["thread_id"]).into()),
        ..Shopper::with_token(&app.url, text(&expected["token"]))
    };
    for (path, body) in expected["replies"].as_object().unwrap() {
        assert_eq!(shopper.get(path).await, *body, "{path}");
    }
    assert_eq!(shopper.says("cheaper than the second one").await.cards(), ["Steel kettle"]);
}
