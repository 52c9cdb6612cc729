//! Small shared state: named values, locks between processes, and retention.
//! A lock whose holder has died frees itself.

use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;

use super::{Conn, Error, Result, Store, values::args};
use crate::domain::{Millis, new_id, now, settings::Retention};

pub(super) const DAY: Millis = 86_400_000;
const LOCK_LIFE: Millis = 8000;

pub struct Lock {
    name: String,
    holder: String,
    store: Store,
    _renewal: AbortOnDropHandle<()>,
}

impl Store {
    /// `None` while another process holds it.
    pub async fn try_lock(&self, name: &str) -> Result<Option<Lock>> {
        let (store, name, holder) = (self.clone(), name.to_owned(), new_id("holder"));
        let mut db = self.write().await?;
        let sql = "INSERT INTO locks VALUES (?, ?, ?) ON CONFLICT (name) DO UPDATE
                   SET holder = excluded.holder, expires_at = excluded.expires_at WHERE locks.expires_at < ?";
        if !db.run(sql, args![&name, &holder, now() + LOCK_LIFE, now()]).await? {
            return Ok(None);
        }
        db.commit().await?;
        let (ours, lock_name, lock_holder) = (store.clone(), name.clone(), holder.clone());
        let renewal = tokio::spawn(async move {
            loop {
                tokio::time::sleep(Duration::from_secs(2)).await;
                if let Ok(mut db) = ours.write().await
                    && db.renew(&lock_name, &lock_holder).await.is_ok()
                {
                    let _ = db.commit().await;
                }
            }
        });
        Ok(Some(Lock { name, holder, store, _renewal: AbortOnDropHandle::new(renewal) }))
    }

    pub async fn lock(&self, name: &str) -> Result<Lock> {
        loop {
            match self.try_lock(name).await? {
                Some(lock) => return Ok(lock),
                None => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    }

    /// The value under `name`, which `make` supplies the first time.
    pub async fn meta_or(&self, name: &str, make: impl FnOnce() -> String) -> Result<String> {
        if let Some(value) = self.read().await?.meta(name).await? {
            return Ok(value);
        }
        let mut db = self.write().await?;
        db.run("INSERT INTO meta VALUES (?, ?) ON CONFLICT DO NOTHING", args![name, make()]).await?;
        let value = db.meta(name).await?.unwrap_or_default();
        db.commit().await.map(|()| value)
    }

    pub async fn set_meta(&self, name: &str, value: &str) -> Result<()> {
        let mut db = self.write().await?;
        db.set_meta(name, value).await?;
        db.commit().await
    }

    /// Removes what is past its time, in short transactions.
    pub async fn prune(&self, retention: &Retention, now: Millis) -> Result<()> {
        let cutoff = |days: u32| if days == 0 { 0 } else { now - i64::from(days) * DAY };
        let stages = [
            (
                1_i64,
                retention.trace_days,
                ["UPDATE steps SET inputs = '' WHERE task_id = ?", "DELETE FROM images WHERE task_id = ?"],
            ),
            (
                2,
                retention.event_days,
                [
                    "DELETE FROM steps WHERE task_id = ? AND EXISTS (SELECT 1 FROM steps l WHERE l.task_id = steps.task_id AND l.number > steps.number)",
                    "DELETE FROM misses WHERE task_id = ?",
                ],
            ),
        ];
        for (stage, days, statements) in stages {
            let sql = "SELECT id FROM tasks WHERE status = 'done' AND pruned < ? AND created_at < ?";
            let old: Vec<String> = self.read().await?.all(sql, args![stage, cutoff(days)]).await?;
            for tasks in old.chunks(200) {
                let mut db = self.write().await?;
                for task in tasks {
                    for statement in statements {
                        db.run(statement, args![task]).await?;
                    }
                    db.run("UPDATE tasks SET pruned = ? WHERE id = ?", args![stage, task]).await?;
                }
                db.commit().await?;
            }
        }
        let sql = "SELECT id FROM shoppers WHERE token_hash IS NOT NULL AND seen_at < ?";
        let idle: Vec<String> = self.read().await?.all(sql, args![cutoff(retention.guest_days)]).await?;
        for guests in idle.chunks(50) {
            let mut db = self.write().await?;
            for guest in guests {
                db.erase_shopper(guest).await?;
            }
            db.commit().await?;
        }
        let mut db = self.write().await?;
        db.run("DELETE FROM confirmations WHERE created_at < ?", args![cutoff(retention.event_days)]).await?;
        db.run("DELETE FROM imports WHERE updated_at < ?", args![cutoff(retention.trace_days)]).await?;
        db.commit().await
    }
}

impl Lock {
    /// A transaction that begins only if the lock is still ours.
    pub async fn write(&self) -> Result<Conn> {
        let mut db = self.store.write().await?;
        self.check(&mut db).await.map(|()| db)
    }

    /// Fails unless the lock is still ours, and keeps it so until this transaction ends.
    pub async fn check(&self, db: &mut Conn) -> Result<()> {
        db.renew(&self.name, &self.holder).await
    }

    pub async fn release(self) -> Result<()> {
        let mut db = self.store.write().await?;
        db.run("DELETE FROM locks WHERE name = ? AND holder = ?", args![&self.name, &self.holder]).await?;
        db.commit().await
    }
}

impl Conn {
    async fn renew(&mut self, name: &str, holder: &str) -> Result<()> {
        match self
            .run(
                "UPDATE locks SET expires_at = ? WHERE name = ? AND holder = ?",
                args![now() + LOCK_LIFE, name, holder],
            )
            .await?
        {
            true => Ok(()),
            false => Err(Error::Unavailable(format!("another process took over the lock on {name}"))),
        }
    }

    pub async fn meta(&mut self, name: &str) -> Result<Option<String>> {
        self.one("SELECT value FROM meta WHERE name = ?", args![name]).await
    }

    pub async fn set_meta(&mut self, name: &str, value: &str) -> Result<()> {
        self.run(
            "INSERT INTO meta VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value",
            args![name, value],
        )
        .await
        .map(drop)
    }
}
