//! What the operator's page shows about past turns.
//! These read only.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Conn, Result,
    housekeeping::DAY,
    tasks::{Request, Status},
    values::{Json, args},
};
use crate::domain::{Millis, timestamp};

#[derive(Serialize, JsonSchema)]
pub struct TurnLine {
    task_id: String,
    thread_id: String,
    created_at: String,
    text: String,
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    stop_reason: Option<String>,
    degraded: bool,
    duration_ms: i64,
    tokens: i64,
    cost: f64,
    cards: i64,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Stats {
    days: Vec<Day>,
    stop_reasons: BTreeMap<String, i64>,
}

#[derive(Default, Serialize, JsonSchema)]
struct Day {
    day: String,
    turns: usize,
    degraded: usize,
    tokens: i64,
    cost: f64,
    p50_ms: i64,
    p95_ms: i64,
}

#[derive(Serialize, JsonSchema)]
pub struct Miss {
    query: String,
    count: i64,
    last_at: String,
}

impl Conn {
    /// Newest first. Task ids sort by time.
    pub async fn turns(
        &mut self,
        before: Option<&str>,
        stop_reason: Option<&str>,
        limit: u32,
    ) -> Result<Vec<TurnLine>> {
        let sql = "SELECT id, thread_id, created_at, request, status, stop_reason, degraded, duration_ms, tokens, cost, cards FROM tasks
                   WHERE id < ? AND COALESCE(stop_reason, '') = COALESCE(?, stop_reason, '') ORDER BY id DESC LIMIT ?";
        let rows: Vec<(_, _, _, Json<Request>, String, _, _, _, _, _, _)> =
            self.all(sql, args![before.unwrap_or("u"), stop_reason, limit]).await?;
        let lines = rows.into_iter().map(
            |(task_id, thread_id, at, request, status, stop_reason, degraded, duration_ms, tokens, cost, cards)| {
                let (created_at, text, status) = (timestamp(at).to_string(), request.0.text, Status::read(&status));
                TurnLine {
                    task_id,
                    thread_id,
                    created_at,
                    text,
                    status,
                    stop_reason,
                    degraded,
                    duration_ms,
                    tokens,
                    cost,
                    cards,
                }
            },
        );
        Ok(lines.collect())
    }

    pub async fn stats(&mut self, days: u32, now: Millis) -> Result<Stats> {
        let mut stats = Stats::default();
        // A task id starts with its time in hexadecimal, so the primary key finds a day's tasks.
        let first_id = |day: i64| format!("task_{:012x}", day * DAY);
        for day in now / DAY + 1 - i64::from(days)..=now / DAY {
            let sql = "SELECT duration_ms, stop_reason, degraded, tokens, cost FROM tasks WHERE id >= ? AND id < ? AND status = 'done'";
            let mut turns: Vec<(i64, String, bool, i64, f64)> =
                self.all(sql, args![first_id(day), first_id(day + 1)]).await?;
            turns.sort_unstable_by_key(|turn| turn.0);
            let percentile = |share: usize| turns.get(turns.len() * share / 100).map_or(0, |turn| turn.0);
            let date = timestamp(day * DAY).strftime("%F").to_string();
            let mut line =
                Day { day: date, turns: turns.len(), p50_ms: percentile(50), p95_ms: percentile(95), ..Day::default() };
            for (_, reason, degraded, tokens, cost) in turns {
                *stats.stop_reasons.entry(reason).or_default() += 1;
                (line.degraded, line.tokens, line.cost) =
                    (line.degraded + usize::from(degraded), line.tokens + tokens, line.cost + cost);
            }
            stats.days.push(line);
        }
        Ok(stats)
    }

    pub async fn misses(&mut self) -> Result<Vec<Miss>> {
        let sql = "SELECT query, COUNT(*), MAX(created_at) FROM misses WHERE query <> '' GROUP BY query ORDER BY 2 DESC, 3 DESC LIMIT 200";
        Ok(self
            .all(sql, args![])
            .await?
            .into_iter()
            .map(|(query, count, at)| Miss { query, count, last_at: timestamp(at).to_string() })
            .collect())
    }
}
