//! Tasks: accepting, answering and leasing them.
//! A thread's tasks are claimed one at a time, in order.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Conn, Result,
    values::{Json, args},
};
use crate::domain::{Millis, event::name_of, money::Currency, text, to_json};

/// What a shopper asked, as stored.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Request {
    pub text: String,
    pub images: usize,
    pub ship_to: Option<String>,
    pub currency: Option<Currency>,
}

impl Request {
    /// A shopper's words without control characters, or why they cannot be a message.
    pub fn message(text: &str, most_chars: usize, may_be_empty: bool) -> Result<String, String> {
        let text: String = text.chars().filter(|c| !c.is_control() || matches!(c, '\n' | '\t')).collect();
        match text.trim() {
            "" if !may_be_empty => Err("The message is empty: `text` must say something.".into()),
            text if text.chars().count() > most_chars => {
                Err(format!("The message is too long: `text` may have {most_chars} characters."))
            }
            text => Ok(text.into()),
        }
    }
}

pub struct NewTask {
    pub id: String,
    pub shopper: String,
    pub thread_id: String,
    /// The thread is made if it is not there.
    pub opens_thread: bool,
    pub request_id: Option<String>,
    pub request: Request,
    pub images: Vec<String>,
    pub accepted_event: String,
    pub now: Millis,
    /// The node and lease with which to start it at once, if its thread is idle.
    pub lease: Option<(String, Millis)>,
    pub max_queued: usize,
}

pub enum Acceptance {
    Started,
    Queued,
    /// The same request again, or an answer to the task's question. Events from `after` on are news.
    Joined {
        task_id: String,
        thread_id: String,
        after: u32,
    },
    NoSuchThread,
    QueueFull,
}

/// A task that this node may drive.
#[derive(Clone, Debug)]
pub struct Claim {
    pub id: String,
    pub thread_id: String,
    pub shopper: String,
    pub request: Request,
    pub epoch: i64,
    pub crashes: i64,
    pub cancelled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Queued,
    Running,
    Waiting,
    Done,
}

impl Status {
    pub(super) fn read(name: &str) -> Self {
        [Self::Queued, Self::Running, Self::Waiting]
            .into_iter()
            .find(|status| name_of(status) == name)
            .unwrap_or(Self::Done)
    }
}

pub struct TaskRow {
    pub id: String,
    pub thread_id: String,
    pub shopper: String,
    pub status: Status,
    pub request: Request,
    pub created_at: Millis,
}

const TASK_ROW: &str = "SELECT id, thread_id, shopper_id, status, request, created_at FROM tasks";

fn task_row(
    (id, thread_id, shopper, status, request, created_at): (String, String, String, String, Json<Request>, Millis),
) -> TaskRow {
    TaskRow { id, thread_id, shopper, status: Status::read(&status), request: request.0, created_at }
}

impl Conn {
    pub async fn accept(&mut self, task: &NewTask) -> Result<Acceptance> {
        let NewTask { id, shopper, thread_id, now, .. } = task;
        let request_id = task.request_id.as_deref();
        if self.one::<String>("SELECT id FROM shoppers WHERE id = ? FOR UPDATE", args![shopper]).await?.is_none() {
            return Ok(Acceptance::NoSuchThread);
        }
        if let Some((task_id, thread_id, after)) = self.repeated(shopper, request_id).await? {
            return Ok(Acceptance::Joined { task_id, thread_id, after });
        }
        let known = self
            .run("UPDATE threads SET updated_at = ? WHERE id = ? AND shopper_id = ?", args![*now, thread_id, shopper])
            .await?;
        let (mut place, mut busy) = (1, false);
        if known {
            let sql = "SELECT id FROM tasks WHERE thread_id = ? AND status <> 'done' ORDER BY place LIMIT 1";
            if let Some(open) = self.one::<String>(sql, args![thread_id]).await? {
                if let Some(after) = self.answer(&open, None, &task.request.text, request_id).await? {
                    return Ok(Acceptance::Joined { task_id: open, thread_id: thread_id.clone(), after });
                }
                busy = true;
            }
            place += self
                .one::<Option<i64>>("SELECT MAX(place) FROM tasks WHERE thread_id = ?", args![thread_id])
                .await?
                .flatten()
                .unwrap_or(0);
        } else if !task.opens_thread {
            return Ok(Acceptance::NoSuchThread);
        }
        let lease = task.lease.as_ref().filter(|_| !busy);
        if lease.is_none() && self.queued().await? >= task.max_queued as i64 {
            return Ok(Acceptance::QueueFull);
        }
        if !known {
            self.run(
                "INSERT INTO threads VALUES (?, ?, ?, ?)",
                args![thread_id, shopper, text::clip_words(&task.request.text, 80), *now],
            )
            .await?;
        }
        let sql = "INSERT INTO tasks (id, thread_id, shopper_id, place, request_id, request, created_at, status, node, epoch, due_at)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 1, ?)";
        let (status, node, due_at) =
            lease.map_or(("queued", None, 0), |(node, until)| ("running", Some(node.as_str()), *until));
        self.run(
            sql,
            args![id, thread_id, shopper, place, request_id, to_json(&task.request), *now, status, node, due_at],
        )
        .await?;
        self.run("INSERT INTO steps VALUES (?, 0, 1, ?, '')", args![id, &task.accepted_event]).await?;
        if !task.images.is_empty() {
            self.run("INSERT INTO images VALUES (?, ?)", args![id, to_json(&task.images)]).await?;
        }
        Ok(if lease.is_some() { Acceptance::Started } else { Acceptance::Queued })
    }

    /// The task and thread that a request id has already gone to, and the `seq` after which its events are news.
    pub async fn repeated(&mut self, shopper: &str, request_id: Option<&str>) -> Result<Option<(String, String, u32)>> {
        let Some(request_id) = request_id else { return Ok(None) };
        let sql = "SELECT id, thread_id, 0 FROM tasks WHERE shopper_id = ? AND request_id = ? UNION ALL
                       SELECT t.id, t.thread_id, q.seq FROM questions q JOIN tasks t ON t.id = q.task_id WHERE q.request_id = ? AND t.shopper_id = ?";
        self.one(sql, args![shopper, request_id, request_id, shopper]).await
    }

    pub async fn queued(&mut self) -> Result<i64> {
        Ok(self
            .one("SELECT COUNT(*) FROM tasks WHERE status <> 'done' AND status = 'queued'", args![])
            .await?
            .unwrap_or(0))
    }

    /// Answers the named question, or the oldest open one. Returns the task's last `seq`, or `None` if no such question is open.
    pub async fn answer(
        &mut self,
        task_id: &str,
        question_id: Option<&str>,
        text: &str,
        request_id: Option<&str>,
    ) -> Result<Option<u32>> {
        self.one::<String>("SELECT id FROM tasks WHERE id = ? FOR UPDATE", args![task_id]).await?;
        let sql = "SELECT q.id FROM questions q JOIN tasks t ON t.id = q.task_id
                   WHERE t.id = ? AND t.status <> 'done' AND q.answer IS NULL AND q.id = COALESCE(?, q.id) ORDER BY q.seq LIMIT 1";
        let Some(open) = self.one::<String>(sql, args![task_id, question_id]).await? else { return Ok(None) };
        self.run(
            "UPDATE questions SET answer = ?, request_id = ? WHERE task_id = ? AND id = ?",
            args![text, request_id, task_id, &open],
        )
        .await?;
        self.run("UPDATE tasks SET status = 'queued' WHERE id = ? AND status = 'waiting'", args![task_id]).await?;
        self.last_seq(task_id).await
    }

    pub async fn last_seq(&mut self, task_id: &str) -> Result<Option<u32>> {
        self.one("SELECT COALESCE(MAX(last_seq), 1) FROM steps WHERE task_id = ?", args![task_id]).await
    }

    pub async fn answers(&mut self, task_id: &str) -> Result<Vec<(String, String)>> {
        self.all(
            "SELECT id, answer FROM questions WHERE task_id = ? AND answer IS NOT NULL ORDER BY seq",
            args![task_id],
        )
        .await
    }

    pub async fn cancel(&mut self, task_id: &str) -> Result<()> {
        self.run("UPDATE tasks SET cancelled = 1 WHERE id = ? AND status <> 'done'", args![task_id]).await.map(drop)
    }

    pub async fn cancelled_on(&mut self, node: &str) -> Result<Vec<String>> {
        self.all("SELECT id FROM tasks WHERE status <> 'done' AND cancelled = 1 AND node = ?", args![node]).await
    }

    /// Tasks that are first in their thread and have no live driver, with their epochs. A cancelled task need not wait its turn.
    pub async fn claimable(&mut self, shopper: Option<&str>, now: Millis, limit: u32) -> Result<Vec<(String, i64)>> {
        let sql = "SELECT id, epoch FROM tasks t WHERE status <> 'done' AND shopper_id = COALESCE(?, shopper_id)
                   AND (status = 'queued' OR due_at <= ? OR (status = 'waiting' AND cancelled = 1))
                   AND (cancelled = 1 OR NOT EXISTS (SELECT 1 FROM tasks e WHERE e.thread_id = t.thread_id AND e.place < t.place AND e.status <> 'done'))
                   ORDER BY created_at LIMIT ?";
        self.all(sql, args![shopper, now, limit]).await
    }

    pub async fn claim(
        &mut self,
        id: &str,
        epoch: i64,
        node: &str,
        now: Millis,
        until: Millis,
    ) -> Result<Option<Claim>> {
        let sql = "UPDATE tasks SET crashes = crashes + CASE WHEN status = 'running' THEN 1 ELSE 0 END, status = 'running', node = ?, due_at = ?, epoch = epoch + 1
                   WHERE id = ? AND epoch = ? AND status <> 'done' AND (status <> 'running' OR due_at <= ?)
                   RETURNING thread_id, shopper_id, request, epoch, crashes, cancelled";
        let row = self.one(sql, args![node, until, id, epoch, now]).await?;
        Ok(row.map(|(thread_id, shopper, Json(request), epoch, crashes, cancelled)| Claim {
            id: id.into(),
            thread_id,
            shopper,
            request,
            epoch,
            crashes,
            cancelled,
        }))
    }

    /// Extends the leases of these tasks, and returns those that are still this node's.
    pub async fn renew_leases(&mut self, node: &str, ids: &[String], until: Millis) -> Result<Vec<String>> {
        let (marks, mut arguments) = super::values::any_of(ids);
        arguments.splice(0..0, [until.into(), node.into()]);
        self.all(
            &format!(
                "UPDATE tasks SET due_at = ? WHERE status = 'running' AND node = ? AND id IN {marks} RETURNING id"
            ),
            &arguments,
        )
        .await
    }

    pub async fn task(&mut self, id: &str) -> Result<Option<TaskRow>> {
        Ok(self.one(&format!("{TASK_ROW} WHERE id = ?"), args![id]).await?.map(task_row))
    }

    pub async fn tasks_of(&mut self, thread_id: &str) -> Result<Vec<TaskRow>> {
        Ok(self
            .all(&format!("{TASK_ROW} WHERE thread_id = ? ORDER BY place"), args![thread_id])
            .await?
            .into_iter()
            .map(task_row)
            .collect())
    }

    pub async fn images(&mut self, task_id: &str) -> Result<Vec<String>> {
        Ok(self
            .one("SELECT doc FROM images WHERE task_id = ?", args![task_id])
            .await?
            .map_or(Vec::new(), |Json(images)| images))
    }
}
