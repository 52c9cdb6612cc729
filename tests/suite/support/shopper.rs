//! A client of the server, over HTTP and WebSocket.
//! Every story it hears is checked for what must hold of any turn.

use futures_util::{SinkExt, StreamExt};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, tungstenite::Message};

use super::*;

#[derive(Clone)]
pub struct Shopper {
    pub url: String,
    pub token: String,
    /// Where `says` goes on.
    pub thread_id: Option<String>,
}

pub struct Socket(pub WebSocketStream<MaybeTlsStream<tokio::net::TcpStream>>);

/// All the events of one task.
#[derive(Debug, PartialEq)]
pub struct Story(pub Vec<Value>);

impl Shopper {
    pub fn with_token(url: &str, token: &str) -> Self {
        Self { url: url.into(), token: token.into(), thread_id: None }
    }

    pub async fn guest(url: &str) -> Self {
        Self::with_token(url, text(&Self::with_token(url, "").post("/v1/guests", json!({})).await.1["token"]))
    }

    pub fn request(&self, method: &str, path: &str) -> reqwest::RequestBuilder {
        static CLIENT: std::sync::LazyLock<reqwest::Client> =
            std::sync::LazyLock::new(|| reqwest::Client::builder().pool_max_idle_per_host(0).build().unwrap());
        let request =
            CLIENT.request(method.parse().unwrap(), format!("{}{path}", self.url)).timeout(Duration::from_secs(120));
        if self.token.is_empty() { request } else { request.bearer_auth(&self.token) }
    }

    pub async fn send(&self, method: &str, path: &str, body: impl Into<reqwest::Body>) -> (u16, Value) {
        let response = self.request(method, path).body(body).send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap_or_default())
    }

    pub async fn get(&self, path: &str) -> Value {
        let (status, body) = self.send("GET", path, "").await;
        assert_eq!(status, 200, "{path}: {body}");
        body
    }

    pub async fn post(&self, path: &str, body: Value) -> (u16, Value) {
        self.send("POST", path, body.to_string()).await
    }

    pub async fn patch(&self, path: &str, body: Value) -> (u16, Value) {
        self.send("PATCH", path, body.to_string()).await
    }

    /// Starts a task over REST, and returns its id.
    pub async fn starts(&mut self, text: &str) -> String {
        let (status, accepted) = self.post("/v1/tasks", json!({"text": text, "thread_id": self.thread_id})).await;
        assert_eq!(status, 202, "{accepted}");
        self.thread_id = accepted["thread_id"].as_str().map(Into::into);
        super::text(&accepted["task_id"]).into()
    }

    pub async fn events_after(&self, task_id: &str, after: usize) -> Vec<Value> {
        let request = self.request("GET", &format!("/v1/tasks/{task_id}/events")).header("last-event-id", after);
        let stream = request.send().await.unwrap().text().await.unwrap();
        stream
            .lines()
            .filter_map(|line| line.strip_prefix("data: "))
            .map(|data| serde_json::from_str(data).unwrap())
            .collect()
    }

    pub async fn story(&self, task_id: &str) -> Story {
        Story::checked(self.events_after(task_id, 0).await)
    }

    pub async fn socket(&self) -> Socket {
        let mut socket = Socket::open(&self.url).await;
        socket.send(json!({"type": "auth", "token": self.token})).await;
        assert_eq!(socket.next().await["type"], "ready");
        socket
    }

    /// One turn over WebSocket, in the shopper's thread.
    pub async fn says(&mut self, text: &str) -> Story {
        self.turn(json!({"text": text})).await
    }

    pub async fn turn(&mut self, mut turn: Value) -> Story {
        let mut socket = self.socket().await;
        (turn["type"], turn["thread_id"]) = (json!("turn"), json!(self.thread_id));
        socket.send(turn).await;
        let story = Story::checked(socket.until("task_result").await);
        self.thread_id = story.result()["thread_id"].as_str().map(Into::into);
        story
    }

    /// Gives a confirmation an address, and returns its path and the body that approves it.
    pub async fn fills_in(&self, confirmation: &Value) -> (String, Value) {
        let path = format!("/v1/confirmations/{}", text(&confirmation["id"]));
        let (status, fresh) = self.patch(&path, json!({"address": {"name": "Ada Quill", "line1": "7 Secret Lane", "city": "Springfield", "country": "US"}})).await;
        assert_eq!(status, 200, "{fresh}");
        (path, json!({"approve": true, "quote_hash": fresh["quote_hash"]}))
    }

    pub async fn approves(&self, confirmation: &Value) -> Value {
        let (path, approval) = self.fills_in(confirmation).await;
        let (status, mut decided) = self.post(&path, approval).await;
        assert_eq!(status, 200, "{decided}");
        decided["order"].take()
    }
}

impl Socket {
    pub async fn open(url: &str) -> Self {
        Self(tokio_tungstenite::connect_async(format!("{}/v1/ws", url.replace("http", "ws"))).await.unwrap().0)
    }

    pub async fn send(&mut self, frame: Value) {
        self.0.send(Message::text(frame.to_string())).await.unwrap();
    }

    pub async fn next(&mut self) -> Value {
        let text = async {
            loop {
                if let Message::Text(frame) = self.0.next().await.expect("the socket closed").unwrap() {
                    return frame;
                }
            }
        };
        serde_json::from_str(&tokio::time::timeout(Duration::from_secs(120), text).await.expect("no frame came"))
            .unwrap()
    }

    /// Every frame up to and including the first of this type.
    pub async fn until(&mut self, kind: &str) -> Vec<Value> {
        let mut frames: Vec<Value> = Vec::new();
        while frames.last().is_none_or(|frame| frame["type"] != kind) {
            assert!(
                frames.last().is_none_or(|frame| frame["type"] != "error" && frame["type"] != "task_result"),
                "no {kind} in {frames:#?}"
            );
            frames.push(self.next().await);
        }
        frames
    }
}

impl Story {
    pub fn checked(events: Vec<Value>) -> Self {
        let story = Self(events);
        assert!(
            story.0.iter().zip(1..).all(|(event, seq)| event["seq"] == seq),
            "seq has a gap or a repeat: {story:#?}"
        );
        assert_eq!((story.0[0]["type"].as_str(), story.all("task_result").len()), (Some("task_accepted"), 1));
        let since_reset = story.0.iter().rev().take_while(|event| event["type"] != "summary_reset").collect::<Vec<_>>();
        let streamed: String = since_reset
            .iter()
            .rev()
            .filter(|event| event["type"] == "summary_delta")
            .map(|event| text(&event["text"]))
            .collect();
        assert_eq!(streamed, story.text());
        assert!(!streamed.trim().is_empty());
        assert_eq!(story.all("tool_start").len(), story.all("tool_end").len());
        story
    }

    pub fn result(&self) -> &Value {
        self.0.last().unwrap()
    }

    pub fn text(&self) -> &str {
        text(&self.result()["text"])
    }

    pub fn cards(&self) -> Vec<&str> {
        titles(&self.result()["items"])
    }

    /// The stop reason, and whether the turn was degraded.
    pub fn ending(&self) -> (&str, bool) {
        (text(&self.result()["stop_reason"]), self.result()["degraded"] == true)
    }

    pub fn all(&self, kind: &str) -> Vec<&Value> {
        self.0.iter().filter(|event| event["type"] == kind).collect()
    }

    pub fn one(&self, kind: &str) -> &Value {
        let [event] = self.all(kind)[..] else { panic!("not exactly one {kind}: {self:#?}") };
        event
    }

    /// The status of each call of this tool.
    pub fn statuses(&self, tool: &str) -> Vec<&str> {
        self.all("tool_end")
            .into_iter()
            .filter(|event| event["tool"] == tool)
            .map(|event| text(&event["status"]))
            .collect()
    }

    pub fn mentions(&self, words: &str) -> bool {
        json!(self.0).to_string().contains(words)
    }
}
