//! The model client: providers' quirks, retries, fallback and cost. These streams are synthetic.

use cartwright::{domain::message::Reply, model::stream::Assembler};

use crate::support::*;

fn assemble(deltas: &[Value]) -> Reply {
    let mut assembler = Assembler::new(false);
    deltas.iter().for_each(|delta| {
        drop(
            assembler
                .push(format!(": ping\r\ndata: {}\r\n\r\n", json!({"choices": [{"delta": delta}]})).as_bytes())
                .unwrap(),
        )
    });
    assembler.push(b"data: [DONE]").unwrap();
    assembler.finish().unwrap()
}

#[test]
fn calls_are_told_apart_however_they_are_numbered() {
    let piece = |id: &str, name: &str, arguments: &str| json!({"tool_calls": [{"index": 0, "id": id, "function": {"name": name, "arguments": arguments}}]});
    let cases = [
        (vec![piece("a", "f", r#"{"x":1}"#), piece("b", "f", r#"{"x":2}"#)], vec![r#"f{"x":1}"#, r#"f{"x":2}"#]),
        (vec![piece("", "f", r#"{"x":1}"#), piece("", "g", "{}")], vec![r#"f{"x":1}"#, "g{}"]),
        (vec![piece("a", "f", r#"{"x":1}{"x":2}"#)], vec![r#"f{"x":1}"#, r#"f{"x":2}"#]),
        (vec![piece("a", "f", r#"{"x":"#), piece("a", "f", "1}"), piece("a", "f", r#"{"x":1}"#)], vec![r#"f{"x":1}"#]),
        (vec![piece("a", "f", "null")], vec!["f{}"]),
    ];
    for (deltas, expected) in cases {
        assert_eq!(
            assemble(&deltas).calls.iter().map(|call| format!("{}{}", call.name, call.arguments)).collect::<Vec<_>>(),
            expected
        );
    }
    assert_eq!(assemble(&["<thi", "nk>secret</th", "ink>Hello"].map(|text| json!({"content": text}))).text, "Hello");
}

#[tokio::test(flavor = "multi_thread")]
async fn passing_faults_are_tried_again_and_withdraw_what_had_streamed() {
    let piece = json!({"tool_calls": [{"index": 0, "id": "c", "function": {"name": "chat_fallback", "arguments": r#"{"message": "Half an answer. And"#}}]});
    let cut_off = Step::Raw(format!("data: {}\n\n", json!({"choices": [{"delta": piece}]})));
    let script = [
        Step::Status(429, "slow down".into()),
        plan_for("chat"),
        cut_off,
        plain("<｜DSML｜invoke name=\"chat_fallback\">"),
        say("Whole."),
    ];
    let app = TestApp::builder().model(script).start().await;
    let story = app.shopper().await.says("hi").await;
    assert_eq!((story.text(), story.ending(), story.all("summary_reset").len()), ("Whole.", ("finished", false), 1));
    assert!(!app.model().everything_sent().contains("DSML"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refused_key_is_not_tried_again_and_a_dead_model_is_rested() {
    for (status, requests) in [(401, 3), (503, 5)] {
        let app = TestApp::builder().model([Step::Status(status, "no".into())]).start().await;
        for _ in 0..3 {
            assert_eq!(app.shopper().await.says("a mug").await.ending(), ("model_error", true));
        }
        assert_eq!(app.model().requests().len(), requests);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_fallback_and_the_cheap_model_take_over_and_are_priced() {
    let spare = ScriptedModel::start(vec![by_purpose(plan("mug"), show_picks())]).await;
    let builder = TestApp::builder()
        .set("MODEL__API_KEY", "k")
        .set("MODEL__FALLBACK__NAME", "spare")
        .set("MODEL__FALLBACK__BASE_URL", &spare.url);
    let priced = builder
        .set("MODEL__FALLBACK__PRICES__INPUT", 10)
        .set("MODEL__FALLBACK__PRICES__CACHED", 0)
        .set("MODEL__FALLBACK__PRICES__OUTPUT", 80);
    let app = priced.model([Step::Status(500, "down".into())]).start().await;
    let story = app.shopper().await.says("a mug").await;
    assert_eq!(
        (story.ending(), app.model().requests().len(), &story.result()["usage"]["cost"]),
        (("finished", false), 3, &json!(0.02))
    );

    let app = TestApp::builder()
        .set("TURN__MAX_TOKENS", 1200)
        .set("MODEL__CHEAP__NAME", "small")
        .model([plan("mug"), show_picks()])
        .start()
        .await;
    app.shopper().await.says("a mug").await;
    assert_eq!(
        app.model().requests().iter().map(|request| request["model"].clone()).collect::<Value>(),
        json!(["scripted", "small"])
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn each_preset_sends_what_its_provider_needs() {
    let expectations = [
        ("openai", "/1/max_completion_tokens", json!(4096)),
        ("generic", "/1/max_tokens", json!(4096)),
        ("generic", "/1/temperature", Value::Null),
        ("deepseek", "/0/thinking/type", json!("enabled")),
        ("deepseek", "/1/thinking/type", json!("disabled")),
        ("deepseek", "/0/tool_choice", Value::Null),
        ("deepseek", "/1/messages/2/reasoning_content", json!("")),
        ("groq", "/1/messages/2/reasoning_content", Value::Null),
        (
            "gemini",
            "/1/messages/2/tool_calls/0/extra_content/google/thought_signature",
            json!("skip_thought_signature_validator"),
        ),
        ("mistral", "/1/stream_options", Value::Null),
    ];
    for (preset, path, expected) in expectations {
        let app = TestApp::builder().set("MODEL__PRESET", preset).model([plan("mug"), show_picks()]).start().await;
        app.shopper().await.says("a mug").await;
        assert_eq!(
            json!(app.model().requests()).pointer(path).cloned().unwrap_or_default(),
            expected,
            "{preset} {path}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_provider_that_names_the_parameter_it_refuses_gets_another() {
    let picky = computed(|request, _| match request.get("max_tokens") {
        Some(_) => Step::Status(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.".into()),
        None => by_purpose(plan("mug"), show_picks()),
    });
    let app = TestApp::builder().model([picky]).start().await;
    assert_eq!(app.shopper().await.says("a mug").await.ending(), ("finished", false));
}

#[tokio::test(flavor = "multi_thread")]
async fn anthropic_is_asked_natively_with_cache_breakpoints() {
    let native = |name: &str, input: Value| {
        let events = [
            json!({"type": "message_start", "message": {"usage": {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 1}}}),
            json!({"type": "content_block_start", "index": 1, "content_block": {"type": "tool_use", "id": format!("toolu_{name}"), "name": name, "input": {}}}),
            json!({"type": "ping"}),
            json!({"type": "content_block_delta", "index": 1, "delta": {"type": "input_json_delta", "partial_json": input.to_string()}}),
            json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 7}}),
            json!({"type": "message_stop"}),
        ];
        Step::Raw(events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", text(&event["type"]))).collect())
    };
    let script = [
        native("planner", json!({"tasks": ["recommend"], "searches": [{"query": "mug"}]})),
        native("shopping_summary", json!({"items": [{"ref": "p1"}], "summary": "This."})),
    ];
    let app = TestApp::builder().set("MODEL__PRESET", "anthropic").model(script).start().await;
    let story = app.shopper().await.says("a mug").await;
    assert_eq!(
        (story.text(), &story.result()["usage"]),
        ("This.", &json!({"model_calls": 2, "input_tokens": 200, "cached_tokens": 180, "output_tokens": 14}))
    );
    let request = &app.model().requests()[1];
    assert_eq!(
        list(&request["messages"]).iter().map(|message| text(&message["role"])).collect::<Vec<_>>(),
        ["user", "assistant", "user"]
    );
    let newest = &request["messages"][2]["content"][1];
    assert!(
        newest["type"] == "tool_result"
            && newest["cache_control"].is_object()
            && request["system"][0]["cache_control"].is_object()
    );
}
