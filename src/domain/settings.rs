//! The shape of the settings. Every default stands once, in `config/default.toml`.
//! A secret cannot be printed by accident.

use std::{collections::BTreeMap, fmt, path::PathBuf};

use serde::{Deserialize, Deserializer, Serialize};

use super::{Millis, pricing::ShippingRule};

pub const DEFAULTS: &str = include_str!("../../config/default.toml");

#[derive(Clone, Deserialize, PartialEq)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("[secret]")
    }
}

/// A span of time, written in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Seconds(pub f64);

impl Seconds {
    pub fn millis(self) -> Millis {
        (self.0.clamp(0.0, 1e9) * 1000.0) as Millis
    }

    pub fn duration(self) -> std::time::Duration {
        std::time::Duration::from_millis(self.millis() as u64)
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Settings {
    pub data_dir: PathBuf,
    pub listen: String,
    pub database_url: Option<Secret>,
    pub admin_key: Option<Secret>,
    #[serde(deserialize_with = "list")]
    pub allowed_origins: Vec<String>,
    #[serde(deserialize_with = "list")]
    pub trusted_proxies: Vec<String>,
    pub public_url: Option<String>,
    pub skills_dir: PathBuf,
    pub auth: Auth,
    pub site: Site,
    #[serde(default)]
    pub shops: BTreeMap<String, Shop>,
    pub model: Models,
    pub embedding: Embedding,
    pub search: SearchBackends,
    pub web_search: WebSearch,
    pub rates: RateSource,
    pub turn: TurnSettings,
    pub tasks: TaskSettings,
    pub orders: OrderSettings,
    pub limits: Limits,
    pub retention: Retention,
    pub log: Log,
}

impl Settings {
    pub fn shop(&self, name: &str) -> &Shop {
        static UNLISTED: Shop = Shop {
            takes_orders: false,
            order_webhook: None,
            webhook_secret: None,
            product_url: None,
            shipping: Vec::new(),
        };
        let listed = self
            .shops
            .get(name)
            .or_else(|| self.shops.iter().find(|(key, _)| shop_key(key) == shop_key(name)).map(|(_, shop)| shop));
        listed.unwrap_or(&UNLISTED)
    }

    pub fn secrets(&self) -> Vec<String> {
        let models = [
            Some(&self.model.primary()),
            self.model.fallback.as_ref(),
            self.model.cheap.as_ref(),
            self.model.vision.as_ref(),
        ]
        .map(|model| model.and_then(|model| model.api_key.clone()));
        let others = [
            &self.database_url,
            &self.admin_key,
            &self.auth.customer_secret,
            &self.embedding.api_key,
            &self.web_search.api_key,
            &self.search.qdrant_api_key,
            &self.search.opensearch_url,
        ];
        let webhooks = self.shops.values().map(|shop| &shop.webhook_secret);
        let all = models.iter().chain(others).chain(webhooks).flatten();
        all.map(|secret| secret.expose().to_owned()).filter(|secret| secret.len() >= 8).collect()
    }
}

/// A shop's name as an environment variable can spell it.
pub fn shop_key(name: &str) -> String {
    name.to_lowercase().replace(['-', ' ', '.'], "_")
}

/// A list in a file, or comma-separated text in the environment.
fn list<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum List {
        Items(Vec<String>),
        Text(String),
    }
    Ok(match List::deserialize(deserializer)? {
        List::Items(items) => items,
        List::Text(text) => text.split([',', ' ']).filter(|item| !item.is_empty()).map(str::to_owned).collect(),
    })
}

#[derive(Clone, Debug, Deserialize)]
pub struct Auth {
    pub guests: bool,
    pub customer_secret: Option<Secret>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Site {
    pub name: String,
    pub color: String,
    pub greeting: Option<String>,
    pub show_usage: bool,
    pub web_dir: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Shop {
    pub takes_orders: bool,
    pub order_webhook: Option<String>,
    pub webhook_secret: Option<Secret>,
    pub product_url: Option<String>,
    pub shipping: Vec<ShippingRule>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Models {
    pub name: Option<String>,
    pub base_url: String,
    pub api_key: Option<Secret>,
    pub preset: Option<String>,
    pub prices: Option<TokenPrices>,
    pub temperature: Option<f64>,
    pub max_output_tokens: u32,
    pub requests_per_minute: u32,
    pub fallback: Option<Model>,
    pub cheap: Option<Model>,
    pub vision: Option<Model>,
}

impl Models {
    pub fn primary(&self) -> Model {
        let Self { name, base_url, api_key, preset, prices, .. } = self.clone();
        Model { name: name.unwrap_or_default(), base_url: Some(base_url), api_key, preset, prices }
    }
}

/// A model. Without a `base_url` it is served by the primary model's provider.
#[derive(Clone, Debug, Deserialize)]
pub struct Model {
    pub name: String,
    pub base_url: Option<String>,
    pub api_key: Option<Secret>,
    pub preset: Option<String>,
    pub prices: Option<TokenPrices>,
}

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct TokenPrices {
    pub input: f64,
    pub cached: Option<f64>,
    pub output: f64,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Embedding {
    pub model: String,
    pub base_url: Option<String>,
    pub api_key: Option<Secret>,
    pub cache_dir: Option<PathBuf>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct SearchBackends {
    pub qdrant_url: Option<String>,
    pub qdrant_api_key: Option<Secret>,
    pub opensearch_url: Option<Secret>,
    pub index_name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WebProvider {
    Tavily,
    Brave,
    Searxng,
}

#[derive(Clone, Debug, Deserialize)]
pub struct WebSearch {
    pub provider: Option<WebProvider>,
    pub base_url: Option<String>,
    pub api_key: Option<Secret>,
    pub requests_per_minute: u32,
}

#[derive(Clone, Debug, Deserialize)]
pub struct RateSource {
    pub file: Option<PathBuf>,
    pub refresh: bool,
    pub feed_url: String,
}

/// Stored with each turn, so that it replays under the limits it ran with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnSettings {
    pub deadline_secs: Seconds,
    pub max_iterations: u32,
    pub iteration_hint: u32,
    pub stall_nudge_secs: Seconds,
    pub stall_stop_secs: Seconds,
    pub model_call_secs: Seconds,
    pub first_token_secs: Seconds,
    pub tool_secs: Seconds,
    pub research_secs: Seconds,
    pub answer_wait_secs: Seconds,
    pub tries: u32,
    pub backoff_secs: Seconds,
    pub max_backoff_secs: Seconds,
    pub max_tokens: u64,
    pub max_cost: f64,
    pub product_searches: u32,
    pub web_searches: u32,
    pub research_searches: u32,
    pub result_tokens: usize,
    pub history_tokens: usize,
    pub context_window: usize,
    pub max_cards: usize,
}

#[derive(Clone, Debug, Deserialize)]
pub struct TaskSettings {
    pub lease_secs: Seconds,
    pub drain_secs: Seconds,
    pub heartbeat_secs: Seconds,
}

#[derive(Clone, Debug, Deserialize)]
pub struct OrderSettings {
    pub confirmation_secs: Seconds,
    pub max_quantity: u32,
    pub webhook_retry_secs: Seconds,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Limits {
    pub turns_per_minute: u32,
    pub guests_per_minute: u32,
    pub requests_per_minute: Option<u32>,
    pub daily_tokens: u64,
    pub daily_cost: f64,
    pub running_tasks: usize,
    pub queued_tasks: usize,
    pub model_calls: usize,
    pub sockets: usize,
    pub sockets_per_address: usize,
    pub message_chars: usize,
    pub body_bytes: usize,
    pub json_depth: usize,
    pub images: usize,
    pub image_bytes: usize,
    pub import_bytes: u64,
}

impl Limits {
    /// The largest turn: its images in base64, and the rest of its body.
    pub fn turn_bytes(&self) -> usize {
        self.images * self.image_bytes.div_ceil(3) * 4 + self.body_bytes
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Retention {
    pub trace_days: u32,
    pub event_days: u32,
    pub guest_days: u32,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Log {
    pub level: String,
    pub json: Option<bool>,
    pub otlp_url: Option<String>,
}
