//! The built-in pages and pictures, the chat's settings, health checks and metrics.
//! Pages are served under a policy that allows no inline or outside script.

use std::sync::{
    LazyLock,
    atomic::{AtomicI64, Ordering},
};

use axum::{
    Json,
    http::{HeaderMap, StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use rust_embed::Embed;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Answer, State, problem::Problem};
use crate::domain::{now, text::Language};

const POLICY: &str =
    "default-src 'self'; img-src * data: blob:; connect-src 'self' ws: wss:; frame-ancestors 'none'; base-uri 'none'";

#[derive(Embed)]
#[folder = "web/dist"]
struct Web;

#[derive(Embed)]
#[folder = "demo/images"]
struct DemoImages;

pub(super) static METRICS: LazyLock<PrometheusHandle> = LazyLock::new(|| {
    let seconds = [0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0];
    let recorder = PrometheusBuilder::new().set_buckets(&seconds).expect("buckets are given").build_recorder();
    let handle = recorder.handle();
    let _ = metrics::set_global_recorder(recorder);
    handle
});

pub(super) async fn file(server: State, uri: Uri, headers: HeaderMap) -> Result<Response, Problem> {
    let name = match uri.path() {
        "/" => "index.html",
        "/admin" => "admin.html",
        "/docs" => "docs.html",
        path => path.rsplit('/').next().unwrap_or(""),
    };
    let is_picture = uri.path().starts_with("/demo/");
    let built_in =
        if is_picture { DemoImages::get(name) } else { Web::get(name) }.ok_or_else(|| Problem::not_found("file"))?;
    // Only a name that is built in is ever looked for on disk.
    let replaced = server
        .settings
        .site
        .web_dir
        .as_ref()
        .filter(|_| !is_picture)
        .and_then(|folder| std::fs::read(folder.join(name)).ok());
    let body = replaced.map_or(built_in.data, Into::into);
    let tag = format!("\"{:x}\"", xxhash_rust::xxh3::xxh3_64(&body));
    let is_cached = headers.get(header::IF_NONE_MATCH).is_some_and(|known| *known == tag);
    let kind = format!("{}; charset=utf-8", built_in.metadata.mimetype());
    let head = [
        (header::CONTENT_TYPE, &*kind),
        (header::ETAG, &tag),
        (header::CACHE_CONTROL, "no-cache"),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::REFERRER_POLICY, "no-referrer"),
    ];
    Ok(if is_cached { (StatusCode::NOT_MODIFIED, head).into_response() } else { (head, body).into_response() })
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Site {
    name: String,
    color: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    greeting: Option<String>,
    show_usage: bool,
    /// Whether photos can be sent.
    images: bool,
    model: bool,
    suggestions: Vec<String>,
    max_message_chars: usize,
    max_images: usize,
    max_image_bytes: usize,
}

pub(super) async fn site(server: State, headers: HeaderMap) -> Answer<Site> {
    let (site, limits, model) = (server.settings.site.clone(), &server.settings.limits, server.tasks.models.is_some());
    let reads_chinese =
        headers.get(header::ACCEPT_LANGUAGE).is_some_and(|languages| languages.as_bytes().starts_with(b"zh"));
    let mut categories = server.catalog.summary().await?.outline.categories.clone();
    categories.retain(|name| name.chars().count() <= 24 && !name.starts_with("All "));
    categories.sort_by_key(|name| (Language::of(name) == Language::Chinese) != reads_chinese);
    let forms =
        [("Show me ", "看看"), ("Best rated ", "评分最高的"), ("Cheapest ", "最便宜的"), ("Recommend ", "推荐")];
    let suggest = |(name, (english, chinese)): (&String, (&str, &str))| {
        format!(
            "{}{}",
            Language::of(name).pick(english, chinese),
            if name.is_ascii() { name.to_lowercase() } else { name.clone() }
        )
    };
    Ok(Json(Site {
        name: site.name,
        color: site.color,
        greeting: site.greeting,
        show_usage: site.show_usage,
        images: model && limits.images > 0,
        model,
        suggestions: categories.iter().zip(forms).map(suggest).collect(),
        max_message_chars: limits.message_chars,
        max_images: limits.images,
        max_image_bytes: limits.image_bytes,
    }))
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Health {
    status: &'static str,
}

pub(super) async fn health() -> Json<Health> {
    Json(Health { status: "ok" })
}

pub(super) async fn ready(server: State) -> Answer<Health> {
    static LAST_PROBE: AtomicI64 = AtomicI64::new(0);
    if server.tasks.is_draining() {
        return Err(Problem::new(503, "unavailable", "The server is shutting down."));
    }
    server.store.read().await?.last_change().await?;
    // Only a write shows a full disk. One a second is enough, and it is as large as a turn's.
    if !server.tasks.is_storing() || now() - LAST_PROBE.load(Ordering::Relaxed) > 1000 {
        LAST_PROBE.store(0, Ordering::Relaxed);
        server
            .store
            .set_meta("probe", &std::iter::repeat_with(fastrand::alphanumeric).take(64 * 1024).collect::<String>())
            .await?;
        LAST_PROBE.store(now(), Ordering::Relaxed);
    }
    match server.catalog.is_searchable().await {
        true => Ok(Json(Health { status: "ready" })),
        false => Err(Problem::new(503, "unavailable", "The search index is being built.")),
    }
}

pub(super) async fn metrics() -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], METRICS.render())
}
