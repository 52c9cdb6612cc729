//! A task's steps: what each commit holds, and reading them back.
//! Every commit checks the lease's epoch, so only one driver can ever move a task on.

use super::{Conn, Result, housekeeping::DAY, tasks::Claim, values::args};
use crate::domain::{
    Millis,
    event::{TaskResult, name_of},
    memory::{Preference, THREAD_FORMAT},
};

pub struct Step {
    pub number: i64,
    pub last_seq: u32,
    pub events: String,
    pub inputs: String,
    pub writes: Vec<Write>,
    /// Tokens and dollars since the step before.
    pub spent: (i64, f64),
}

pub enum Write {
    Keep {
        id: String,
        text: String,
    },
    Remember {
        preference: Preference,
        replaces: Vec<String>,
    },
    Missed(String),
    Question {
        id: String,
        seq: u32,
    },
    /// `heard` counts the answers that the turn has taken in.
    Park {
        until: Millis,
        heard: i64,
    },
    Finish {
        result: Box<TaskResult>,
        snapshot: Option<String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Committed {
    Stored,
    /// Stored, and now some task can be claimed.
    FreedWork,
    /// The task was deleted, or another driver has it.
    Lost,
}

impl Conn {
    pub async fn commit_step(&mut self, claim: &Claim, step: &Step, now: Millis) -> Result<Committed> {
        let Claim { id, thread_id, shopper, .. } = claim;
        // Before the lease is checked: deleting a thread must not undo what its turn has cost.
        if let (tokens @ 1.., cost) = step.spent {
            let sql = "INSERT INTO spend VALUES (?, ?, ?) ON CONFLICT (day) DO UPDATE SET tokens = spend.tokens + excluded.tokens, cost = spend.cost + excluded.cost";
            self.run(sql, args![now / DAY, tokens, cost]).await?;
        }

        let sql = "SELECT id FROM tasks WHERE id = ? AND epoch = ? AND status = 'running' FOR UPDATE";
        if self.one::<String>(sql, args![id, claim.epoch]).await?.is_none() {
            return Ok(Committed::Lost);
        }
        let sql = "INSERT INTO steps VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING";
        self.run(sql, args![id, step.number, step.last_seq, &step.events, &step.inputs]).await?;
        let mut freed = false;
        for write in &step.writes {
            match write {
                Write::Keep { id, text } => {
                    self.run("INSERT INTO results VALUES (?, ?, ?) ON CONFLICT DO NOTHING", args![thread_id, id, text])
                        .await?;
                }
                Write::Remember { preference, replaces } => {
                    for older in replaces {
                        self.forget(shopper, older).await?;
                    }
                    self.remember(shopper, preference).await?;
                }
                Write::Missed(query) => {
                    self.run(
                        "INSERT INTO misses VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
                        args![id, query.to_lowercase(), now],
                    )
                    .await?;
                }
                Write::Question { id: question, seq } => {
                    self.run(
                        "INSERT INTO questions VALUES (?, ?, ?, NULL, NULL) ON CONFLICT DO NOTHING",
                        args![id, question, *seq],
                    )
                    .await?;
                }
                Write::Park { until, heard } => {
                    // A message that was already queued must not wait behind the question.
                    freed = self.answers(id).await?.len() as i64 > *heard || self.has_follower(claim).await?;
                    self.run(
                        "UPDATE tasks SET status = 'waiting', due_at = ? WHERE id = ?",
                        args![if freed { 0 } else { *until }, id],
                    )
                    .await?;
                }
                Write::Finish { result, snapshot } => {
                    self.finish(claim, result, snapshot.as_deref()).await?;
                    freed = self.has_follower(claim).await?;
                }
            }
        }
        Ok(if freed { Committed::FreedWork } else { Committed::Stored })
    }

    async fn has_follower(&mut self, claim: &Claim) -> Result<bool> {
        let sql = "SELECT id FROM tasks WHERE thread_id = ? AND status <> 'done' AND id <> ? LIMIT 1";
        Ok(self.one::<String>(sql, args![&claim.thread_id, &claim.id]).await?.is_some())
    }

    async fn finish(&mut self, claim: &Claim, result: &TaskResult, snapshot: Option<&str>) -> Result<()> {
        let (tokens, cost) = (result.usage.tokens() as i64, result.usage.cost.unwrap_or(0.0));
        let sql = "UPDATE tasks SET status = 'done', stop_reason = ?, degraded = ?, duration_ms = ?, tokens = ?, cost = ?, cards = ? WHERE id = ?";
        self.run(
            sql,
            args![
                name_of(&result.stop_reason),
                result.degraded,
                result.duration_ms,
                tokens,
                cost,
                result.items.len() as i64,
                &claim.id
            ],
        )
        .await?;
        if let Some(snapshot) = snapshot {
            let sql = "INSERT INTO snapshots VALUES (?, ?, ?) ON CONFLICT (thread_id) DO UPDATE SET format = excluded.format, doc = excluded.doc";
            self.run(sql, args![&claim.thread_id, THREAD_FORMAT, snapshot]).await?;
        }
        Ok(())
    }

    /// Tokens and dollars since midnight UTC.
    pub async fn spent_today(&mut self, now: Millis) -> Result<(i64, f64)> {
        Ok(self.one("SELECT tokens, cost FROM spend WHERE day = ?", args![now / DAY]).await?.unwrap_or_default())
    }

    /// The task's events after `seq`, each with its own.
    pub async fn events(&mut self, task_id: &str, after: u32) -> Result<Vec<(u32, String)>> {
        let sql = "SELECT last_seq, events FROM steps WHERE task_id = ? AND last_seq > ? ORDER BY number";
        let steps: Vec<(u32, String)> = self.all(sql, args![task_id, after]).await?;
        let numbered =
            steps.iter().flat_map(|(last, events)| (last + 1 - events.lines().count() as u32..).zip(events.lines()));
        Ok(numbered.filter(|(seq, _)| *seq > after).map(|(seq, event)| (seq, event.to_owned())).collect())
    }

    pub async fn last_event(&mut self, task_id: &str) -> Result<Option<String>> {
        let events: Option<String> =
            self.one("SELECT events FROM steps WHERE task_id = ? ORDER BY number DESC LIMIT 1", args![task_id]).await?;
        Ok(events.and_then(|events| events.lines().next_back().map(str::to_owned)))
    }

    /// The inputs of each step, in order.
    pub async fn inputs(&mut self, task_id: &str) -> Result<Vec<String>> {
        self.all("SELECT inputs FROM steps WHERE task_id = ? ORDER BY number", args![task_id]).await
    }
}
