//! PostgreSQL: the same queries with numbered placeholders, and notices between nodes.
//! A lost connection is an error for one call; the pool reconnects for the next.

use std::time::Duration;

use sqlx::{
    AssertSqlSafe, Column, PgConnection, PgPool, Postgres, Row, TypeInfo,
    postgres::{PgArguments, PgListener, PgPoolOptions, PgRow},
    query::Query,
};

use super::{
    Result,
    values::{Arg, Cell},
};

pub(super) const CHANNEL: &str = "cartwright";

pub(super) enum Link {
    Read(sqlx::pool::PoolConnection<Postgres>),
    Write(sqlx::Transaction<'static, Postgres>),
}

pub(super) async fn connect(url: &str) -> Result<PgPool> {
    // The pool retries a refused connection and then reports only a timeout, so ask once directly.
    drop(<PgConnection as sqlx::Connection>::connect(url).await?);
    let options = PgPoolOptions::new().max_connections(16).acquire_timeout(Duration::from_secs(3));
    // Every query here is short, and compiling one takes a hundred times as long as running it.
    let options = options.after_connect(|connection, _| {
        Box::pin(async move { sqlx::Executor::execute(connection, "SET jit = off").await.map(drop) })
    });
    Ok(options.connect(url).await?)
}

pub(super) async fn listen(pool: &PgPool, heard: impl Fn(&str)) {
    loop {
        if let Ok(mut listener) = PgListener::connect_with(pool).await
            && listener.listen(CHANNEL).await.is_ok()
        {
            while let Ok(notice) = listener.recv().await {
                heard(notice.payload());
            }
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

fn query<'a>(sql: &str, arguments: &'a [Arg]) -> Query<'a, Postgres, PgArguments> {
    let mut parts = sql.split('?');
    let mut numbered = parts.next().unwrap_or_default().to_owned();
    numbered.extend(parts.enumerate().map(|(at, part)| format!("${}{part}", at + 1)));
    arguments.iter().fold(sqlx::query(AssertSqlSafe(numbered)), |query, argument| match argument {
        Arg::Int(value) => query.bind(value),
        Arg::Real(value) => query.bind(value),
        Arg::Text(value) => query.bind(value.as_deref()),
        Arg::Blob(value) => query.bind(*value),
    })
}

fn cells(row: &PgRow) -> Result<Vec<Cell>> {
    let cell = |column: &sqlx::postgres::PgColumn| {
        let at = column.ordinal();
        let cell = match column.type_info().name() {
            "INT8" => row.try_get::<Option<_>, _>(at)?.map(Cell::Int),
            "INT4" => row.try_get::<Option<i32>, _>(at)?.map(|value| Cell::Int(value.into())),
            "BOOL" => row.try_get::<Option<bool>, _>(at)?.map(|value| Cell::Int(value.into())),
            "FLOAT8" => row.try_get::<Option<_>, _>(at)?.map(Cell::Real),
            "BYTEA" => row.try_get::<Option<_>, _>(at)?.map(Cell::Blob),
            _ => row.try_get::<Option<_>, _>(at)?.map(Cell::Text),
        };
        Ok(cell.unwrap_or(Cell::Null))
    };
    row.columns().iter().map(cell).collect()
}

impl Link {
    fn connection(&mut self) -> &mut PgConnection {
        match self {
            Self::Read(connection) => connection,
            Self::Write(transaction) => transaction,
        }
    }

    pub async fn rows(&mut self, sql: &str, arguments: &[Arg<'_>]) -> Result<Vec<Vec<Cell>>> {
        query(sql, arguments).fetch_all(self.connection()).await?.iter().map(cells).collect()
    }

    pub async fn run(&mut self, sql: &str, arguments: &[Arg<'_>]) -> Result<bool> {
        Ok(query(sql, arguments).execute(self.connection()).await?.rows_affected() > 0)
    }

    pub async fn script(&mut self, sql: &'static str) -> Result<()> {
        Ok(sqlx::Executor::execute(self.connection(), sql).await.map(drop)?)
    }

    pub async fn commit(self) -> Result<()> {
        match self {
            Self::Write(transaction) => Ok(transaction.commit().await?),
            Self::Read(_) => Ok(()),
        }
    }
}
