//! Shoppers and what is theirs: threads, snapshots, stored results and preferences.
//! Every read names the shopper, so another's thing is simply not there.

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Conn, Error, Result,
    values::{Json, args},
};
use crate::domain::{
    Millis,
    memory::{Preference, THREAD_FORMAT, Thread},
    order::Order,
    timestamp, to_json,
};

const MAX_PREFERENCES: u32 = 30;

#[derive(Serialize, JsonSchema)]
pub struct ThreadHead {
    pub id: String,
    pub title: String,
    pub updated_at: String,
}

fn head((id, title, updated_at): (String, String, Millis)) -> ThreadHead {
    ThreadHead { id, title, updated_at: timestamp(updated_at).to_string() }
}

impl Conn {
    /// Adds the shopper, or notes that they were seen. A guest has a token hash.
    pub async fn see_shopper(&mut self, id: &str, token_hash: Option<&str>, now: Millis) -> Result<()> {
        let sql = "INSERT INTO shoppers VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at";
        self.run(sql, args![id, token_hash, now]).await.map(drop)
    }

    /// A guest's id, and when they were last seen.
    pub async fn guest(&mut self, token_hash: &str) -> Result<Option<(String, Millis)>> {
        self.one("SELECT id, seen_at FROM shoppers WHERE token_hash = ?", args![token_hash]).await
    }

    pub async fn shopper_seen_at(&mut self, id: &str) -> Result<Option<Millis>> {
        self.one("SELECT seen_at FROM shoppers WHERE id = ?", args![id]).await
    }

    /// Orders stay for the shop's books, without anything that names the shopper.
    pub async fn erase_shopper(&mut self, id: &str) -> Result<()> {
        for Json::<Order>(mut order) in
            self.all("SELECT doc FROM orders WHERE shopper_id = ? FOR UPDATE", args![id]).await?
        {
            (order.quote.address, order.checkout_url) = (None, None);
            self.run("UPDATE orders SET shopper_id = NULL, doc = ? WHERE id = ?", args![to_json(&order), &order.id])
                .await?;
        }
        self.run("DELETE FROM shoppers WHERE id = ?", args![id]).await.map(drop)
    }

    pub async fn threads(&mut self, shopper: &str) -> Result<Vec<ThreadHead>> {
        let sql = "SELECT id, title, updated_at FROM threads WHERE shopper_id = ? ORDER BY updated_at DESC, id DESC LIMIT 200";
        Ok(self.all(sql, args![shopper]).await?.into_iter().map(head).collect())
    }

    pub async fn thread(&mut self, shopper: &str, id: &str) -> Result<Option<ThreadHead>> {
        Ok(self
            .one("SELECT id, title, updated_at FROM threads WHERE id = ? AND shopper_id = ?", args![id, shopper])
            .await?
            .map(head))
    }

    pub async fn delete_thread(&mut self, shopper: &str, id: &str) -> Result<bool> {
        self.run("DELETE FROM threads WHERE id = ? AND shopper_id = ?", args![id, shopper]).await
    }

    pub async fn snapshot(&mut self, thread_id: &str) -> Result<Thread> {
        match self.one("SELECT format, doc FROM snapshots WHERE thread_id = ?", args![thread_id]).await? {
            None => Ok(Thread::default()),
            Some((..=THREAD_FORMAT, Json(thread))) => Ok(thread),
            Some(_) => Err(Error::Corrupt("this thread was written by a newer Cartwright".into())),
        }
    }

    pub async fn stored_result(&mut self, thread_id: &str, id: &str) -> Result<Option<String>> {
        self.one("SELECT body FROM results WHERE thread_id = ? AND id = ?", args![thread_id, id]).await
    }

    pub async fn preferences(&mut self, shopper: &str) -> Result<Vec<Preference>> {
        let rows: Vec<Json<Preference>> = self
            .all("SELECT doc FROM preferences WHERE shopper_id = ? ORDER BY created_at, id", args![shopper])
            .await?;
        Ok(rows.into_iter().map(|row| row.0).collect())
    }

    pub(super) async fn remember(&mut self, shopper: &str, preference: &Preference) -> Result<()> {
        let sql = "INSERT INTO preferences VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING";
        self.run(sql, args![&preference.id, shopper, to_json(preference), preference.created_at.as_millisecond()])
            .await?;
        let sql = "DELETE FROM preferences WHERE shopper_id = ?
                   AND id NOT IN (SELECT id FROM preferences WHERE shopper_id = ? ORDER BY created_at DESC LIMIT ?)";
        self.run(sql, args![shopper, shopper, MAX_PREFERENCES]).await.map(drop)
    }

    pub async fn forget(&mut self, shopper: &str, id: &str) -> Result<bool> {
        self.run("DELETE FROM preferences WHERE id = ? AND shopper_id = ?", args![id, shopper]).await
    }
}
