//! One interface over both databases. SQL is written with `?`, and may end in `FOR UPDATE`.
//! A connection from `write` is one transaction: dropped without `commit`, it changes nothing.

use std::{path::Path, sync::Arc};

use super::{
    Error, Result, postgres, sqlite,
    values::{Arg, FromRow, args},
};

#[derive(Clone)]
pub struct Store(Engine);

#[derive(Clone)]
enum Engine {
    Sqlite(Arc<sqlite::Pool>),
    Postgres(sqlx::PgPool),
}

pub struct Conn(Link);

enum Link {
    Sqlite(sqlite::Link),
    Postgres(postgres::Link),
}

impl Store {
    pub(super) fn sqlite(path: &Path) -> Result<Self> {
        Ok(Self(Engine::Sqlite(sqlite::Pool::open(path)?)))
    }

    pub(super) async fn postgres(url: &str) -> Result<Self> {
        Ok(Self(Engine::Postgres(postgres::connect(url).await?)))
    }

    pub fn engine(&self) -> &'static str {
        if let Engine::Sqlite(_) = self.0 { "SQLite" } else { "PostgreSQL" }
    }

    pub async fn read(&self) -> Result<Conn> {
        Ok(Conn(match &self.0 {
            Engine::Sqlite(pool) => Link::Sqlite(pool.read()?),
            Engine::Postgres(pool) => Link::Postgres(postgres::Link::Read(pool.acquire().await?)),
        }))
    }

    pub async fn write(&self) -> Result<Conn> {
        Ok(Conn(match &self.0 {
            Engine::Sqlite(pool) => Link::Sqlite(pool.write().await?),
            Engine::Postgres(pool) => Link::Postgres(postgres::Link::Write(pool.begin().await?)),
        }))
    }

    /// Calls `heard` with each notice that a node sends. SQLite has none, so its readers poll.
    pub async fn listen(&self, heard: impl Fn(&str)) {
        if let Engine::Postgres(pool) = &self.0 {
            postgres::listen(pool, heard).await;
        }
    }

    /// Erases a shopper. SQLite also overwrites the freed pages, and empties its log if no reader is in the way.
    pub async fn erase(&self, shopper: &str) -> Result<()> {
        let mut db = self.write().await?;
        db.erase_shopper(shopper).await?;
        db.commit().await?;
        if let Engine::Sqlite(pool) = &self.0 {
            pool.empty_log().await;
        }
        Ok(())
    }

    /// PostgreSQL would otherwise plan for the table's old size until its autovacuum comes round.
    pub async fn note_many_products(&self) -> Result<()> {
        if let Engine::Sqlite(_) = self.0 {
            return Ok(());
        }
        self.read().await?.run("ANALYZE products", args![]).await.map(drop)
    }

    /// A consistent copy of the embedded database.
    pub async fn backup(&self, to: &Path) -> Result<()> {
        let Engine::Sqlite(_) = self.0 else {
            return Err(Error::Unavailable("the database is PostgreSQL: back it up with pg_dump".into()));
        };
        self.read().await?.run("VACUUM INTO ?", args![&*to.to_string_lossy()]).await.map(drop)
    }
}

impl Conn {
    pub(super) async fn all<T: FromRow>(&mut self, sql: &str, arguments: &[Arg<'_>]) -> Result<Vec<T>> {
        let rows = match &mut self.0 {
            Link::Sqlite(link) => link.rows(sql, arguments)?,
            Link::Postgres(link) => link.rows(sql, arguments).await?,
        };
        rows.into_iter().map(T::from_row).collect()
    }

    pub(super) async fn one<T: FromRow>(&mut self, sql: &str, arguments: &[Arg<'_>]) -> Result<Option<T>> {
        Ok(self.all(sql, arguments).await?.pop())
    }

    /// Returns whether any row changed.
    pub(super) async fn run(&mut self, sql: &str, arguments: &[Arg<'_>]) -> Result<bool> {
        match &mut self.0 {
            Link::Sqlite(link) => link.run(sql, arguments),
            Link::Postgres(link) => link.run(sql, arguments).await,
        }
    }

    /// Inserts many rows with few statements. `{}` in the SQL stands for the rows of values.
    pub(super) async fn insert<const WIDTH: usize>(&mut self, sql: &str, rows: Vec<[Arg<'_>; WIDTH]>) -> Result<()> {
        let row = format!("(?{})", ",?".repeat(WIDTH - 1));
        for chunk in rows.chunks(100) {
            self.run(&sql.replace("{}", &vec![row.as_str(); chunk.len()].join(",")), chunk.as_flattened()).await?;
        }
        Ok(())
    }

    pub(super) async fn script(&mut self, sql: &'static str) -> Result<()> {
        match &mut self.0 {
            Link::Sqlite(link) => link.script(sql),
            Link::Postgres(link) => link.script(sql).await,
        }
    }

    pub(super) async fn exclude_other_migrators(&mut self) -> Result<()> {
        if let Link::Postgres(_) = self.0 { self.script("SELECT pg_advisory_xact_lock(7227)").await } else { Ok(()) }
    }

    /// Tells every node, once this transaction commits.
    pub async fn notify(&mut self, notice: &str) -> Result<()> {
        if let Link::Postgres(_) = self.0 {
            self.run("SELECT pg_notify(?, ?)", args![postgres::CHANNEL, notice]).await?;
        }
        Ok(())
    }

    pub async fn commit(self) -> Result<()> {
        match self.0 {
            Link::Sqlite(link) => link.commit().await,
            Link::Postgres(link) => link.commit().await,
        }
    }
}
