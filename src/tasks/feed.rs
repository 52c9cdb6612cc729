//! Follows a task's events, from memory while this node drives it and from SQL otherwise.
//! Followers pull at their own pace, so a slow one holds nothing and delays no one.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use bytes::Bytes;
use foldhash::HashMap;
use futures_util::Stream;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::Tasks;
use crate::{
    domain::event::Envelope,
    store::{self, tasks::Status},
};

/// Commands beside a SQLite server send no notices, and a PostgreSQL notice can be lost.
const POLL: Duration = Duration::from_millis(400);

/// An event as stored: one line of JSON.
#[derive(Clone, Debug)]
pub struct Stored {
    pub seq: u32,
    pub json: Bytes,
}

impl Stored {
    pub fn is_result(&self) -> bool {
        self.json.starts_with(br#"{"type":"task_result""#)
    }

    pub fn parse(&self) -> Option<Envelope> {
        serde_json::from_slice(&self.json).ok()
    }
}

#[derive(Clone, Default)]
pub(super) struct Feeds(Arc<Mutex<HashMap<String, Weak<Feed>>>>);

pub(super) struct Feed {
    task_id: String,
    all: Feeds,
    /// Every event so far, while a driver on this node keeps it up to date.
    events: watch::Sender<Option<Vec<Stored>>>,
}

impl Feeds {
    pub fn open(&self, task_id: &str) -> Arc<Feed> {
        let mut feeds = self.0.lock();
        feeds.get(task_id).and_then(Weak::upgrade).unwrap_or_else(|| {
            let feed = Arc::new(Feed { task_id: task_id.into(), all: self.clone(), events: watch::Sender::new(None) });
            feeds.insert(task_id.into(), Arc::downgrade(&feed));
            feed
        })
    }

    /// Another node has stored more of this task.
    pub fn ring(&self, task_id: &str) {
        let feed = self.0.lock().get(task_id).and_then(Weak::upgrade);
        feed.inspect(|feed| feed.events.send_modify(|_| {}));
    }
}

impl Feed {
    pub fn start(&self, so_far: Vec<Stored>) {
        self.events.send_replace(Some(so_far));
    }

    pub fn publish(&self, stored: Vec<Stored>) {
        self.events.send_modify(|events| events.iter_mut().for_each(|events| events.extend_from_slice(&stored)));
    }

    /// The driver has left. Unless the task is done, more may come from elsewhere.
    pub fn leave(&self) {
        self.events.send_if_modified(|events| {
            events.take_if(|events| !events.last().is_some_and(Stored::is_result)).is_some()
        });
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        let mut feeds = self.all.0.lock();
        if feeds.get(&self.task_id).is_some_and(|feed| feed.strong_count() == 0) {
            feeds.remove(&self.task_id);
        }
    }
}

impl Tasks {
    /// The task's events after `seq`, in batches, without gap or repeat, up to its result.
    pub fn follow(
        self: &Arc<Self>,
        task_id: &str,
        after: u32,
    ) -> impl Stream<Item = Vec<Stored>> + Send + Unpin + use<> {
        let state = Some((self.clone(), self.feeds.open(task_id), after));
        Box::pin(futures_util::stream::unfold(state, |state| async move {
            let (tasks, feed, after) = state?;
            let batch = tasks.next_events(&feed, after).await;
            let last = batch.last()?;
            let next = (!last.is_result()).then_some((tasks, feed, last.seq));
            Some((batch, next))
        }))
    }

    /// Empty only when there will be no more.
    async fn next_events(&self, feed: &Feed, after: u32) -> Vec<Stored> {
        let mut changes = feed.events.subscribe();
        loop {
            let newer = |events: &Vec<Stored>| {
                (
                    events.get(after as usize..).unwrap_or_default().to_vec(),
                    events.last().is_some_and(Stored::is_result),
                )
            };
            let in_memory = changes.borrow_and_update().as_ref().map(newer);
            let is_local = in_memory.is_some();
            let (events, is_over) = match in_memory {
                Some(found) => found,
                None => self.stored_events(&feed.task_id, after).await.unwrap_or_default(),
            };
            if is_over || !events.is_empty() {
                return events;
            } else if is_local {
                let _ = changes.changed().await;
            } else {
                let _ = tokio::time::timeout(POLL, changes.changed()).await;
            }
        }
    }

    /// Also says whether the task had ended, or was gone, before they were read.
    pub(super) async fn stored_events(&self, task_id: &str, after: u32) -> store::Result<(Vec<Stored>, bool)> {
        let mut db = self.store.read().await?;
        let is_over = db.task(task_id).await?.is_none_or(|task| task.status == Status::Done);
        Ok((
            db.events(task_id, after).await?.into_iter().map(|(seq, json)| Stored { seq, json: json.into() }).collect(),
            is_over,
        ))
    }
}
