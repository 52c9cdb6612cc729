//! Tasks: the durable record of each turn, and the one way to start, follow, answer or stop it.
//! A task is stored before it is accepted, and its events before they are sent.

mod commits;
mod driver;
mod effects;
mod feed;
mod journal;
mod observe;
mod scheduler;

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicUsize, Ordering},
};

pub use feed::Stored;
use foldhash::HashMap;
pub use journal::{Explanation, explain};
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};
use tokio_util::task::TaskTracker;

use crate::{
    catalog::Catalog,
    domain::{
        event::{Envelope, Event},
        new_id, now,
        settings::Settings,
        to_json,
    },
    model::Models,
    store::{
        self, Store,
        tasks::{Acceptance, Claim, NewTask, Request, TaskRow},
    },
    tools::Tools,
    turn::Input,
};

pub struct Tasks {
    settings: Arc<Settings>,
    store: Store,
    catalog: Arc<Catalog>,
    tools: Tools,
    pub models: Option<Models>,
    secrets: Arc<[String]>,
    node: String,
    commits: commits::Commits,
    feeds: feed::Feeds,
    /// The tasks that this node is driving.
    running: Mutex<HashMap<String, Running>>,
    /// Those, and the ones being accepted.
    busy: AtomicUsize,
    drivers: TaskTracker,
    work_waiting: Notify,
    draining: AtomicBool,
}

struct Running {
    epoch: i64,
    inputs: mpsc::UnboundedSender<Input>,
}

pub struct Submission {
    pub shopper: String,
    pub thread: ThreadChoice,
    pub request_id: Option<String>,
    pub request: Request,
    pub images: Vec<String>,
}

pub enum ThreadChoice {
    New,
    Existing(String),
    /// Made under this id if it is not there.
    Named(String),
}

#[derive(Clone, Debug)]
pub struct Ticket {
    pub task_id: String,
    pub thread_id: String,
    /// Events up to this `seq` came before this submission.
    pub after: u32,
}

#[derive(Debug, thiserror::Error)]
pub enum TaskError {
    #[error("There is no such thread.")]
    NoSuchThread,
    #[error("There is no such task.")]
    NoSuchTask,
    #[error("The task has no such open question.")]
    NotWaiting,
    #[error("The server is too busy to take another turn.")]
    Overloaded,
    #[error("The server is shutting down.")]
    Draining,
    #[error(transparent)]
    Store(#[from] store::Error),
}

/// A place among the tasks that this node may run at once.
struct Seat(Arc<Tasks>);

impl Drop for Seat {
    fn drop(&mut self) {
        if self.0.busy.fetch_sub(1, Ordering::Relaxed) >= self.0.capacity() {
            self.0.work_waiting.notify_one();
        }
    }
}

impl Tasks {
    pub fn new(
        settings: Arc<Settings>,
        store: Store,
        catalog: Arc<Catalog>,
        tools: Tools,
    ) -> anyhow::Result<Arc<Self>> {
        let node = new_id("node");
        Ok(Arc::new(Self {
            models: Models::new(&settings, &tools.skills.list())?,
            secrets: settings.secrets().into(),
            commits: commits::Commits::start(store.clone(), node.clone()),
            feeds: Default::default(),
            running: Default::default(),
            busy: Default::default(),
            drivers: Default::default(),
            work_waiting: Default::default(),
            draining: Default::default(),
            settings,
            store,
            catalog,
            tools,
            node,
        }))
    }

    fn capacity(&self) -> usize {
        self.settings.limits.running_tasks.max(1)
    }

    fn seat(self: &Arc<Self>) -> Option<Seat> {
        let has_room = |busy: usize| (busy < self.capacity()).then_some(busy + 1);
        let is_open = !self.is_draining() && !self.models.as_ref().is_some_and(Models::is_saturated);
        (is_open && self.busy.fetch_update(Ordering::Relaxed, Ordering::Relaxed, has_room).is_ok())
            .then(|| Seat(self.clone()))
    }

    pub fn is_draining(&self) -> bool {
        self.draining.load(Ordering::Relaxed)
    }

    /// Whether the last group of writes reached the database.
    pub fn is_storing(&self) -> bool {
        self.commits.is_healthy()
    }

    pub async fn submit(self: &Arc<Self>, submission: Submission) -> Result<Ticket, TaskError> {
        if self.is_draining() {
            return Err(TaskError::Draining);
        }
        // A client that hangs up must not leave a task leased but undriven.
        let accepting = self.drivers.spawn(self.clone().accept(submission));
        accepting.await.unwrap_or(Err(TaskError::Draining))
    }

    async fn accept(
        self: Arc<Self>,
        Submission { shopper, thread, request_id, request, images }: Submission,
    ) -> Result<Ticket, TaskError> {
        let (thread_id, opens_thread) = match thread {
            ThreadChoice::New => (new_id("thread"), true),
            ThreadChoice::Existing(id) => (id, false),
            ThreadChoice::Named(id) => (id, true),
        };
        let ticket = Ticket { task_id: new_id("task"), thread_id, after: 0 };
        let Ticket { task_id, thread_id, .. } = ticket.clone();
        let event = Event::TaskAccepted { request_id: request_id.clone() };
        let accepted_event =
            to_json(&Envelope { event, task_id: task_id.clone(), thread_id: thread_id.clone(), seq: 1 });
        let claim = Claim {
            id: task_id.clone(),
            thread_id: thread_id.clone(),
            shopper: shopper.clone(),
            request: request.clone(),
            epoch: 1,
            crashes: 0,
            cancelled: false,
        };
        let seat = self.seat();
        let lease = seat.as_ref().map(|_| (self.node.clone(), now() + self.settings.tasks.lease_secs.millis()));
        let max_queued = self.settings.limits.queued_tasks;
        let task = NewTask {
            id: task_id,
            shopper,
            thread_id,
            opens_thread,
            request_id,
            request,
            images,
            accepted_event: accepted_event.clone(),
            now: now(),
            lease,
            max_queued,
        };
        match (self.commits.accept(task).await?, seat) {
            (Acceptance::Started, Some(seat)) => self.drive(claim, seat, Some(accepted_event)),
            (Acceptance::Started | Acceptance::Queued, _) => self.work_waiting.notify_one(),
            (Acceptance::Joined { task_id, thread_id, after }, _) => {
                self.work_waiting.notify_one();
                return Ok(Ticket { task_id, thread_id, after });
            }
            (Acceptance::NoSuchThread, _) => return Err(TaskError::NoSuchThread),
            (Acceptance::QueueFull, _) => return Err(TaskError::Overloaded),
        }
        Ok(ticket)
    }

    /// The task, if it is this shopper's.
    pub async fn owned(&self, shopper: &str, task_id: &str) -> Result<TaskRow, TaskError> {
        self.store
            .read()
            .await?
            .task(task_id)
            .await?
            .filter(|task| task.shopper == shopper)
            .ok_or(TaskError::NoSuchTask)
    }

    pub async fn answer(
        &self,
        shopper: &str,
        task_id: &str,
        question_id: Option<&str>,
        text: &str,
    ) -> Result<Ticket, TaskError> {
        let task = self.owned(shopper, task_id).await?;
        let mut db = self.store.write().await?;
        let after = db.answer(task_id, question_id, text, None).await?.ok_or(TaskError::NotWaiting)?;
        db.commit().await?;
        self.work_waiting.notify_one();
        Ok(Ticket { task_id: task.id, thread_id: task.thread_id, after })
    }

    /// Stops this task and no other; on a finished one it does nothing.
    pub async fn cancel(&self, shopper: &str, task_id: &str) -> Result<Ticket, TaskError> {
        let task = self.owned(shopper, task_id).await?;
        let mut db = self.store.write().await?;
        db.cancel(task_id).await?;
        let after = db.last_seq(task_id).await?.unwrap_or(0);
        db.commit().await?;
        self.interrupt(task_id);
        self.work_waiting.notify_one();
        Ok(Ticket {
            task_id: task.id,
            thread_id: task.thread_id,
            after: after - u32::from(task.status == store::tasks::Status::Done),
        })
    }

    fn interrupt(&self, task_id: &str) {
        if let Some(running) = self.running.lock().get(task_id) {
            let _ = running.inputs.send(Input::Cancel);
        }
    }

    /// Takes no more work, and waits for what is running. Whatever outlasts the wait moves to the next process.
    pub async fn drain(&self) {
        self.draining.store(true, Ordering::Relaxed);
        self.drivers.close();
        if tokio::time::timeout(self.settings.tasks.drain_secs.duration(), self.drivers.wait()).await.is_err() {
            tracing::warn!(
                tasks = self.running.lock().len(),
                "stopping with turns unfinished; they resume on the next start"
            );
        }
    }
}
