//! What the tests share: an app to talk to, a scripted model, and the services they may need.
//! A test whose service is missing fails; it is never skipped in silence.

pub mod app;
pub mod model;
pub mod process;
pub mod qdrant;
pub mod shopper;

pub use std::time::Duration;

pub use app::{Database, TestApp};
pub use model::*;
pub use serde_json::{Value, json};
pub use shopper::{Shopper, Story};

/// Runs each story on SQLite, and on PostgreSQL among the ignored tests.
macro_rules! stories {
    ($(async fn $name:ident($database:ident: Database) $body:block)*) => {$(
        mod $name {
            use super::*;

            async fn story($database: Database) $body

            #[tokio::test(flavor = "multi_thread")]
            async fn sqlite() {
                story(Database::Sqlite).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            #[ignore = "needs PostgreSQL at CARTWRIGHT_TEST_POSTGRES"]
            async fn postgres() {
                story(Database::Postgres).await;
            }
        }
    )*};
}

pub fn required(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("this test needs {variable}; see .ci/run"))
}

pub fn data(path: &str) -> std::path::PathBuf {
    std::path::Path::new(&required("CARTWRIGHT_TEST_DATA")).join(path)
}

/// Serves an outside service on a free local port, and returns its address.
pub async fn serve(router: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, router).await });
    address
}

/// Waits for something that happens by itself. The limit only keeps a broken test from hanging.
pub async fn eventually<T>(what: &str, mut check: impl AsyncFnMut() -> Option<T>) -> T {
    for _ in 0..1500 {
        if let Some(value) = check().await {
            return value;
        }
        tokio::time::sleep(Duration::from_millis(40)).await;
    }
    panic!("never happened: {what}");
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("not a list: {value}"))
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}"))
}

pub fn titles(items: &Value) -> Vec<&str> {
    list(items).iter().map(|item| text(&item["title"])).collect()
}
