//! SQL, the only source of truth: SQLite in the data folder, or PostgreSQL.
//! Each query is written once, as a method of `Conn`.

pub mod catalog;
mod db;
mod housekeeping;
pub mod orders;
mod postgres;
pub mod reports;
pub mod shoppers;
mod sqlite;
pub mod steps;
pub mod tasks;
mod values;

use anyhow::{Context, bail};
pub use db::{Conn, Store};
pub use housekeeping::Lock;
use values::args;

use crate::domain::{
    message::{Fault, FaultClass},
    settings::Settings,
};

const MIGRATIONS: [&str; 1] = [include_str!("../../migrations/0001_initial.sql")];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the database failed: {0}")]
    Sqlite(#[from] rusqlite::Error),
    #[error("the database failed: {0}")]
    Postgres(#[from] sqlx::Error),
    #[error("stored data cannot be read: {0}")]
    Corrupt(String),
    #[error("{0}")]
    Unavailable(String),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::new(FaultClass::Server, error.to_string())
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Runs long work on a thread of its own: SQLite queries and indexing do not yield.
pub async fn off_thread<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    let runtime = tokio::runtime::Handle::current();
    blocking(move || runtime.block_on(work)).await
}

pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(value) => value,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and will drop this task.
        Err(_) => std::future::pending().await,
    }
}

impl Store {
    /// Opens the database and brings it up to this version.
    pub async fn open(settings: &Settings) -> anyhow::Result<Self> {
        let folder = &settings.data_dir;
        let mut builder = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder
            .recursive(true)
            .create(folder)
            .with_context(|| format!("cannot create the data folder {}", folder.display()))?;
        let store = match settings.database_url.as_ref().map(|url| url.expose()) {
            Some(url) if url.starts_with("postgres") => {
                Self::postgres(url).await.context("cannot connect to PostgreSQL at database_url")?
            }
            url => {
                let file = url.map(|url| {
                    url.strip_prefix("sqlite://")
                        .or(url.strip_prefix("sqlite:"))
                        .context("database_url must start with postgres:// or sqlite:")
                });
                let path = file
                    .transpose()?
                    .map_or(folder.join("cartwright.db"), |file| file.split('?').next().unwrap_or(file).into());
                Self::sqlite(&path).with_context(|| format!("cannot open {}", path.display()))?
            }
        };
        store.migrate().await?;
        Ok(store)
    }

    async fn migrate(&self) -> anyhow::Result<()> {
        const VERSION: &str = "SELECT COUNT(*) FROM migrations";
        if self.read().await?.one::<i64>(VERSION, args![]).await.ok().flatten() == Some(MIGRATIONS.len() as i64) {
            return Ok(());
        }
        let mut db = self.write().await?;
        db.exclude_other_migrators().await?;
        db.script("CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)").await?;
        let applied = db.one::<i64>(VERSION, args![]).await?.unwrap_or(0) as usize;
        if applied > MIGRATIONS.len() {
            bail!(
                "this data was written by a newer Cartwright (format {applied}; this version reads up to {}). Upgrade Cartwright.",
                MIGRATIONS.len()
            );
        }
        for (done, migration) in MIGRATIONS.iter().enumerate().skip(applied) {
            db.script(migration).await?;
            db.run("INSERT INTO migrations VALUES (?)", args![done as i64 + 1]).await?;
        }
        Ok(db.commit().await?)
    }
}
