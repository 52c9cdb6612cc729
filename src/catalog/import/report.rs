//! What an import tells its operator: progress, counts, and each row that it left out.
//! Nothing is dropped without a line and a reason.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::atomic::Ordering,
};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{catalog::index::Progress, domain::product::Product};

const EXAMPLES_PER_REASON: usize = 20;
pub(super) const DUPLICATE: &str = "duplicate of a later row";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    #[default]
    Reading,
    Publishing,
    Indexing,
}

#[derive(Default)]
pub struct Status {
    phase: Mutex<(Phase, Option<u64>)>,
    pub(super) done: Progress,
}

impl Status {
    pub(super) fn enter(&self, phase: Phase, total: Option<u64>) {
        self.done.store(0, Ordering::Relaxed);
        *self.phase.lock() = (phase, total);
    }

    /// The phase, how much of it is done, and out of how much.
    pub fn read(&self) -> (Phase, u64, Option<u64>) {
        let (phase, total) = *self.phase.lock();
        (phase, self.done.load(Ordering::Relaxed).min(total.unwrap_or(u64::MAX)), total)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub rows: u64,
    pub products: u64,
    pub added: u64,
    pub updated: u64,
    pub unchanged: u64,
    pub removed: u64,
    /// Rows that a later row with the same id replaced.
    pub duplicates: u64,
    /// Rows left out, by reason.
    pub skipped: BTreeMap<String, u64>,
    /// The first few rows for each reason.
    pub examples: Vec<Example>,
    pub ignored_columns: BTreeSet<String>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Example {
    pub reason: String,
    pub file: String,
    pub line: u64,
}

impl Report {
    pub(super) fn leave_out(&mut self, file: &str, line: u64, reason: &str) {
        *(if reason == DUPLICATE { &mut self.duplicates } else { self.skipped.entry(reason.into()).or_default() }) += 1;
        let example = Example { reason: reason.into(), file: file.into(), line };
        let (first, at) = (
            self.examples.partition_point(|other| other.reason.as_str() < reason),
            self.examples.partition_point(|other| *other < example),
        );
        self.examples.insert(at, example);
        if self.examples.get(first + EXAMPLES_PER_REASON).is_some_and(|extra| extra.reason == reason) {
            self.examples.remove(first + EXAMPLES_PER_REASON);
        }
    }

    pub(super) fn changes(&self) -> u64 {
        self.added + self.updated + self.removed
    }

    pub(super) fn why_empty(&self) -> String {
        match self.rows {
            0 => "there are no rows of products".into(),
            _ => format!("no row is a product that can be sold\n{}", self.left_out().trim_end()),
        }
    }

    pub(super) fn left_out(&self) -> String {
        let duplicates = (self.duplicates > 0).then_some((DUPLICATE, &self.duplicates));
        let line = |(reason, count): (&str, &u64)| {
            let examples: Vec<&Example> = self.examples.iter().filter(|example| example.reason == reason).collect();
            let place = |same: &[&Example]| {
                format!(
                    "{} line {}",
                    same[0].file,
                    same.iter().map(|example| example.line.to_string()).collect::<Vec<_>>().join(", ")
                )
            };
            let places: Vec<String> = examples.chunk_by(|a, b| a.file == b.file).map(place).collect();
            format!(
                "  {count} skipped, {reason}: {}{}\n",
                places.join("; "),
                if *count > examples.len() as u64 { ", …" } else { "" }
            )
        };
        self.skipped.iter().map(|(reason, count)| (reason.as_str(), count)).chain(duplicates).map(line).collect()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { rows, products, added, updated, unchanged, removed, .. } = self;
        writeln!(
            f,
            "Imported {products} products from {rows} rows: {added} added, {updated} updated, {unchanged} unchanged, {removed} removed."
        )?;
        f.write_str(&self.left_out())?;
        if !self.ignored_columns.is_empty() {
            let names: Vec<&str> = self.ignored_columns.iter().map(String::as_str).collect();
            writeln!(f, "  Columns left out (--map attribute=COLUMN makes one public): {}", names.join(", "))?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "  Note: {note}"))
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Preview {
    pub format: &'static str,
    pub columns: Vec<Column>,
    /// What a column can be mapped to.
    pub fields: Vec<&'static str>,
    pub products: Vec<Product>,
    /// What must be settled before importing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Column {
    pub name: String,
    /// Absent when the column stays out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sample: Option<String>,
}
