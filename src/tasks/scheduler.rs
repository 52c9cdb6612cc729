//! Finds tasks that need a driver, keeps this node's leases alive, and passes on cancels.
//! A task whose node has died is claimed by another once its lease runs out.

use std::{sync::Arc, time::Duration};

use super::{Tasks, observe};
use crate::{domain::now, store};

const TICK: Duration = Duration::from_millis(250);

impl Tasks {
    /// Runs until dropped. A command passes its own shopper, so that it takes on no one else's turns.
    pub async fn schedule(self: Arc<Self>, only_shopper: Option<String>) {
        let heard = |notice: &str| {
            let mut words = notice.split(' ');
            if words.next() != Some(&self.node) {
                words.for_each(|task_id| self.feeds.ring(task_id));
            }
        };
        let claiming = async {
            let mut failing = false;
            loop {
                let outcome = self.claim_work(only_shopper.as_deref()).await;
                if let Some(error) = outcome.as_ref().err().filter(|_| !failing) {
                    tracing::error!("cannot look for tasks: {error}");
                }
                failing = outcome.is_err();
                let _ = tokio::time::timeout(TICK, self.work_waiting.notified()).await;
            }
        };
        let renewing = async {
            loop {
                tokio::time::sleep(self.settings.tasks.lease_secs.duration() / 3).await;
                let _ = self.renew_leases().await;
            }
        };
        tokio::join!(self.store.listen(heard), claiming, renewing);
    }

    async fn claim_work(self: &Arc<Self>, only_shopper: Option<&str>) -> store::Result<()> {
        let mut db = self.store.read().await?;
        db.cancelled_on(&self.node).await?.iter().for_each(|task_id| self.interrupt(task_id));
        observe::load(db.queued().await?, self.running.lock().len());
        let mut due = db.claimable(only_shopper, now(), 256).await?;
        drop(db);
        due.retain(|(id, epoch)| self.running.lock().get(id).is_none_or(|running| running.epoch != *epoch));
        let seated: Vec<_> = due.into_iter().map_while(|task| Some((task, self.seat()?))).collect();
        if seated.is_empty() {
            return Ok(());
        }
        let (mut db, mut claims) = (self.store.write().await?, Vec::new());
        for ((id, epoch), seat) in seated {
            let claim =
                db.claim(&id, epoch, &self.node, now(), now() + self.settings.tasks.lease_secs.millis()).await?;
            claims.extend(claim.map(|claim| (claim, seat)));
        }
        db.commit().await?;
        claims.into_iter().for_each(|(claim, seat)| self.drive(claim, seat, None));
        self.work_waiting.notify_one();
        Ok(())
    }

    async fn renew_leases(&self) -> store::Result<()> {
        let held: Vec<(String, _)> =
            self.running.lock().iter().map(|(id, running)| (id.clone(), running.inputs.clone())).collect();
        for tasks in held.chunks(256) {
            let ids: Vec<String> = tasks.iter().map(|(id, _)| id.clone()).collect();
            let mut db = self.store.write().await?;
            let kept = db.renew_leases(&self.node, &ids, now() + self.settings.tasks.lease_secs.millis()).await?;
            db.commit().await?;
            // A driver whose task was deleted or taken stops spending on it; its next commit is refused.
            for (_, inputs) in tasks.iter().filter(|(id, _)| !kept.contains(id)) {
                let _ = inputs.send(crate::turn::Input::Cancel);
            }
        }
        Ok(())
    }
}
