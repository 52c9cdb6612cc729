//! Loads the settings: built-in defaults, then a file, then the environment.
//! An unknown key in the file is an error that names it.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use config::{Config, Environment, File, FileFormat};

use crate::domain::settings::{DEFAULTS, Settings, shop_key};

/// In a demo's data folder, this holds the demo shops' settings, so that every command finds them.
pub(super) const DEMO_FILE: &str = "demo.toml";

#[derive(Clone, Default)]
pub struct Sources {
    pub file: Option<PathBuf>,
    pub environment: std::collections::HashMap<String, String>,
}

impl Sources {
    pub fn load(&self) -> anyhow::Result<Settings> {
        let settings = self.layer("")?;
        let Ok(demo) = std::fs::read_to_string(settings.data_dir.join(DEMO_FILE)) else { return check(settings) };
        let demo = self.layer(&demo)?;
        let skills_dir = if demo.skills_dir == Path::new("./config/skills") {
            demo.data_dir.join("skills")
        } else {
            demo.skills_dir.clone()
        };
        check(Settings { skills_dir, ..demo })
    }

    fn layer(&self, over_defaults: &str) -> anyhow::Result<Settings> {
        let path = self.file.clone().or(Some("cartwright.toml".into()).filter(|path: &PathBuf| path.exists()));
        let read = |path: &PathBuf| {
            std::fs::read_to_string(path).with_context(|| format!("cannot read the settings file {}", path.display()))
        };
        let file = path.as_ref().map(read).transpose()?.unwrap_or_default();
        let name = path.unwrap_or_default();
        let environment = Environment::with_prefix("CARTWRIGHT")
            .prefix_separator("_")
            .separator("__")
            .ignore_empty(true)
            .source(Some(self.environment.clone()));
        let files = [DEFAULTS, over_defaults, file.trim_start_matches('\u{feff}')]
            .map(|text| File::from_str(text, FileFormat::Toml));
        // A parse error quotes its line, which may hold a secret.
        let unquoted = |error: config::ConfigError| {
            anyhow::anyhow!(
                "{}",
                error.to_string().lines().filter(|line| !line.contains(" |")).collect::<Vec<_>>().join(": ")
            )
        };
        let layers = Config::builder()
            .add_source(files.to_vec())
            .add_source(environment)
            .build()
            .map_err(unquoted)
            .with_context(|| format!("{} is not valid TOML", name.display()))?;
        let mut unknown = Vec::new();
        let settings = serde_ignored::deserialize(layers, |key| unknown.push(key.to_string().replace(".?", "")))
            .context("a setting is not valid")?;
        let from_environment = |key: &String| {
            self.environment.keys().any(|name| {
                name.to_uppercase().starts_with(&format!("CARTWRIGHT_{}", key.to_uppercase().replace('.', "__")))
            })
        };
        unknown.retain(|key| !from_environment(key));
        ensure!(unknown.is_empty(), "{} has an unknown key: {}", name.display(), unknown.join(", "));
        Ok(settings)
    }
}

fn check(settings: Settings) -> anyhow::Result<Settings> {
    let turn = &settings.turn;
    let spans = [
        ("turn.deadline_secs", turn.deadline_secs),
        ("turn.stall_stop_secs", turn.stall_stop_secs),
        ("turn.model_call_secs", turn.model_call_secs),
        ("turn.first_token_secs", turn.first_token_secs),
        ("tasks.lease_secs", settings.tasks.lease_secs),
        ("tasks.heartbeat_secs", settings.tasks.heartbeat_secs),
    ];
    for (name, span) in spans {
        ensure!(span.millis() > 0, "{name} must be above zero");
    }
    ensure!(
        turn.max_cards > 0 && turn.max_tokens > 0 && turn.max_cost > 0.0,
        "turn.max_cards, turn.max_tokens and turn.max_cost must be above zero"
    );
    ensure!(
        settings.auth.customer_secret.as_ref().is_none_or(|secret| secret.expose().len() >= 32),
        "auth.customer_secret needs at least 32 characters"
    );
    for (name, shop) in &settings.shops {
        let twin = settings.shops.keys().find(|other| *other != name && shop_key(other) == shop_key(name));
        ensure!(
            twin.is_none(),
            "shops.{name} is set under two spellings; write it as shops.{} in the file too",
            shop_key(name)
        );
        let is_link = |link: &String| crate::domain::markup::web_link(link).is_some();
        ensure!(
            shop.order_webhook.iter().chain(&shop.product_url).all(is_link),
            "shops.{name}: order_webhook and product_url must be http or https URLs"
        );
        let is_signing_key =
            |secret: &crate::domain::settings::Secret| standardwebhooks::Webhook::new(secret.expose()).is_ok();
        ensure!(
            shop.webhook_secret.iter().all(is_signing_key),
            "shops.{name}.webhook_secret must be whsec_ and then base64"
        );
    }
    Ok(settings)
}
