//! Group commits: whatever is waiting to be stored goes into one transaction.
//! A caller hears of success only after that transaction has committed.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use tokio::sync::{mpsc, oneshot};

use crate::{
    domain::now,
    store::{
        Error, Result, Store,
        steps::{Committed, Step},
        tasks::{Acceptance, Claim, NewTask},
    },
};

const LARGEST_GROUP: usize = 256;

pub(super) struct Commits {
    queue: mpsc::UnboundedSender<(Work, oneshot::Sender<Result<Done>>)>,
    healthy: Arc<AtomicBool>,
}

enum Work {
    Accept(Box<NewTask>),
    Step(Arc<Claim>, Arc<Step>),
}

enum Done {
    Accept(Acceptance),
    Step(Committed),
}

impl Commits {
    pub fn start(store: Store, node: String) -> Self {
        let (queue, mut waiting) = mpsc::unbounded_channel::<(Work, oneshot::Sender<Result<Done>>)>();
        let healthy = Arc::new(AtomicBool::new(true));
        let health = healthy.clone();
        tokio::spawn(async move {
            let mut group = Vec::new();
            while waiting.recv_many(&mut group, LARGEST_GROUP).await > 0 {
                let (works, callers): (Vec<_>, Vec<_>) = group.drain(..).unzip();
                let outcomes = commit_each(&store, &node, &works).await;
                health.store(outcomes.iter().any(Result::is_ok), Ordering::Relaxed);
                callers.into_iter().zip(outcomes).for_each(|(caller, outcome)| drop(caller.send(outcome)));
            }
        });
        Self { queue, healthy }
    }

    pub fn is_healthy(&self) -> bool {
        self.healthy.swap(true, Ordering::Relaxed)
    }

    async fn send(&self, work: Work) -> Result<Done> {
        let (caller, outcome) = oneshot::channel();
        let _ = self.queue.send((work, caller));
        outcome.await.unwrap_or_else(|_| Err(Error::Unavailable("the writer has stopped".into())))
    }

    pub async fn accept(&self, task: NewTask) -> Result<Acceptance> {
        let Done::Accept(acceptance) = self.send(Work::Accept(Box::new(task))).await? else {
            unreachable!("each work has its own outcome")
        };
        Ok(acceptance)
    }

    pub async fn step(&self, claim: Arc<Claim>, step: Arc<Step>) -> Result<Committed> {
        let Done::Step(committed) = self.send(Work::Step(claim, step)).await? else {
            unreachable!("each work has its own outcome")
        };
        Ok(committed)
    }
}

/// If the group fails, each part is tried alone, so that one bad write fails no other.
async fn commit_each(store: &Store, node: &str, works: &[Work]) -> Vec<Result<Done>> {
    if let Ok(done) = commit(store, node, works).await {
        return done.into_iter().map(Ok).collect();
    }
    let mut outcomes: Vec<Result<Done>> = Vec::new();
    for work in works.chunks(1) {
        let is_down = outcomes.len() >= 2 && outcomes.iter().all(Result::is_err);
        outcomes.push(match is_down {
            true => Err(Error::Unavailable("the database is failing".into())),
            false => commit(store, node, work).await.map(|mut done| done.remove(0)),
        });
    }
    outcomes
}

async fn commit(store: &Store, node: &str, works: &[Work]) -> Result<Vec<Done>> {
    let mut db = store.write().await?;
    let (mut done, mut notice) = (Vec::new(), node.to_owned());
    for work in works {
        done.push(match work {
            Work::Accept(task) => Done::Accept(db.accept(task).await?),
            Work::Step(claim, step) => {
                // A notice holds 8,000 bytes; followers of any task left out find its events by polling.
                if notice.len() < 7000 {
                    notice.extend([" ", &claim.id]);
                }
                Done::Step(db.commit_step(claim, step, now()).await?)
            }
        });
    }
    db.notify(&notice).await?;
    db.commit().await.map(|()| done)
}
