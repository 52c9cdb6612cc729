//! SQLite: one writer and any number of readers, beside other processes on the same file.
//! Statements take microseconds and run in place; only a commit, which waits for the disk, leaves the thread.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use rusqlite::{
    Connection, ErrorCode, ToSql,
    types::{Assign, ValueRef},
};

use super::{
    Result, blocking,
    values::{Arg, Cell},
};

const PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Pool {
    path: PathBuf,
    readers: Mutex<Vec<Connection>>,
    writer: Arc<tokio::sync::Mutex<Connection>>,
}

pub(super) enum Link {
    Read(Option<Connection>, Arc<Pool>),
    Write(tokio::sync::OwnedMutexGuard<Connection>),
}

fn connect(path: &Path) -> Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(PATIENCE)?;
    connection.set_prepared_statement_cache_capacity(200);
    connection.execute_batch("PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL;")?;
    Ok(connection)
}

fn is_busy(outcome: &rusqlite::Result<()>) -> bool {
    outcome.as_ref().is_err_and(|error| error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy))
}

impl Pool {
    pub fn open(path: &Path) -> Result<Arc<Self>> {
        let (writer, began) = (connect(path)?, Instant::now());
        // Two processes that create the file at once get no busy wait from SQLite here.
        while is_busy(&writer.execute_batch("PRAGMA journal_mode = WAL;")) && began.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(10));
        }
        writer.execute_batch("PRAGMA journal_size_limit = 67108864; PRAGMA wal_autocheckpoint = 4000; PRAGMA cache_size = -16000; PRAGMA secure_delete = ON;")?;
        writer.busy_timeout(Duration::ZERO)?;
        Ok(Arc::new(Self { path: path.into(), readers: Mutex::default(), writer: Arc::new(writer.into()) }))
    }

    pub fn read(self: &Arc<Self>) -> Result<Link> {
        let idle = self.readers.lock().pop();
        Ok(Link::Read(Some(idle.map_or_else(|| connect(&self.path), Ok)?), self.clone()))
    }

    pub async fn empty_log(&self) {
        let writer = self.writer.clone().lock_owned().await;
        blocking(move || drop(writer.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)"))).await;
    }

    pub async fn write(&self) -> Result<Link> {
        let (writer, began) = (self.writer.clone().lock_owned().await, Instant::now());
        loop {
            let outcome = writer.execute_batch("BEGIN IMMEDIATE");
            if !is_busy(&outcome) || began.elapsed() > PATIENCE {
                return Ok(outcome.map(|()| Link::Write(writer))?);
            }
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    }
}

impl ToSql for Arg<'_> {
    fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
        let value = match self {
            Self::Int(value) => ValueRef::Integer(*value),
            Self::Real(value) => ValueRef::Real(*value),
            Self::Text(value) => value.as_ref().map_or(ValueRef::Null, |text| ValueRef::Text(text.as_bytes())),
            Self::Blob(value) => ValueRef::Blob(value),
        };
        value.to_sql(to)
    }
}

impl Link {
    fn connection(&self) -> &Connection {
        match self {
            Self::Read(connection, _) => connection.as_ref().expect("present until dropped"),
            Self::Write(connection) => connection,
        }
    }

    pub fn rows(&mut self, sql: &str, arguments: &[Arg]) -> Result<Vec<Vec<Cell>>> {
        // A writer already has the whole file to itself.
        let mut statement = self.connection().prepare_cached(sql.trim_end_matches(" FOR UPDATE"))?;
        let width = statement.column_count();
        let cell = |value: ValueRef| match value {
            ValueRef::Null => Cell::Null,
            ValueRef::Integer(value) => Cell::Int(value),
            ValueRef::Real(value) => Cell::Real(value),
            ValueRef::Text(bytes) => std::str::from_utf8(bytes).map_or(Cell::Null, |text| Cell::Text(text.into())),
            ValueRef::Blob(bytes) => Cell::Blob(bytes.into()),
        };
        let rows = statement.query_map(rusqlite::params_from_iter(arguments), |row| {
            (0..width).map(|at| row.get_ref(at).map(cell)).collect()
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub fn run(&mut self, sql: &str, arguments: &[Arg]) -> Result<bool> {
        Ok(self.connection().prepare_cached(sql)?.execute(rusqlite::params_from_iter(arguments))? > 0)
    }

    pub fn script(&mut self, sql: &str) -> Result<()> {
        Ok(self.connection().execute_batch(sql)?)
    }

    pub async fn commit(mut self) -> Result<()> {
        blocking(move || self.script("COMMIT")).await
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        match self {
            Self::Read(connection, pool) => pool.readers.lock().extend(connection.take()),
            Self::Write(connection) if !connection.is_autocommit() => drop(connection.execute_batch("ROLLBACK")),
            Self::Write(_) => {}
        }
    }
}
