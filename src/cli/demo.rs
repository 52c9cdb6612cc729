//! The demo shops: built into the binary, and loaded into a data folder of their own.
//! They never mix with a real catalog.

use anyhow::ensure;
use rust_embed::Embed;

use super::settings::{DEMO_FILE, Sources};
use crate::{
    catalog::import::{File, Options},
    domain::settings::Settings,
    http::App,
    store::Store,
};

#[derive(Embed)]
#[folder = "demo"]
struct Demo;

fn shops() -> impl Iterator<Item = String> {
    Demo::iter().filter_map(|path| Some(path.strip_prefix("shops/")?.strip_suffix(".csv")?.to_owned()))
}

pub(super) fn is_demo(settings: &Settings) -> bool {
    settings.data_dir.join(DEMO_FILE).exists()
}

/// Chooses the demo's folder and writes its files there. Returns the settings to run it with.
pub(super) async fn prepare(mut sources: Sources) -> anyhow::Result<Settings> {
    let settings = sources.load()?;
    let mut folder = settings.data_dir.clone();
    if folder == std::path::Path::new("./data") {
        folder = "./data-demo".into();
    }
    if settings.database_url.is_some() || folder.join("cartwright.db").exists() {
        let known = Store::open(&Settings { data_dir: folder.clone(), ..settings.clone() })
            .await?
            .read()
            .await?
            .shops()
            .await?;
        if known.iter().any(|(name, _)| !shops().any(|demo| demo == *name)) && !folder.join(DEMO_FILE).exists() {
            ensure!(
                settings.database_url.is_none(),
                "the database at database_url holds a real catalog; unset it to run the demo"
            );
            folder.push("demo");
        }
    }
    std::fs::create_dir_all(folder.join("skills"))?;
    for (path, file) in Demo::iter()
        .filter(|path| path.starts_with("skills/") || path == "settings.toml")
        .filter_map(|path| Demo::get(&path).map(|file| (path, file)))
    {
        std::fs::write(folder.join(path.replace("settings.toml", DEMO_FILE)), file.data)?;
    }
    sources.environment.insert("CARTWRIGHT_DATA_DIR".into(), folder.to_string_lossy().into());
    sources.load()
}

/// Imports each demo shop that is not there yet.
pub(super) async fn load(app: &App) -> anyhow::Result<()> {
    let loaded = app.catalog.summary().await?;
    for shop in shops().filter(|shop| !loaded.outline.shops.contains(shop)) {
        let (name, copy) = (format!("shops/{shop}.csv"), tempfile::NamedTempFile::new_in(&app.settings.data_dir)?);
        std::fs::write(&copy, Demo::get(&name).map(|file| file.data).unwrap_or_default())?;
        let options = Options { shop: Some(shop.clone()), ..Options::default() };
        match app.catalog.import(vec![File { path: copy.path().into(), name }], options, Default::default()).await {
            Ok(report) => tracing::info!(shop, products = report.products, "loaded a demo shop"),
            // An index that is still starting catches up by itself.
            Err(error) if app.catalog.summary().await?.outline.shops.contains(&shop) => tracing::warn!("{error:#}"),
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
