//! Search indexes behind one interface: embedded, OpenSearch and Qdrant.
//! They only recall candidates under a filter; each is derived from SQL and can be rebuilt from it.

mod document;
mod embedded;
mod opensearch;
mod qdrant;
mod segment;
mod sync;

use std::sync::Arc;

use async_trait::async_trait;
pub(super) use document::{Document, Filter, Hit, PriceRange, category_tag, shop_tag};
use serde::{Deserialize, Serialize};
pub use sync::Progress;

use crate::{
    domain::{
        message::{Fault, FaultClass},
        new_id,
        settings::Settings,
        tool::Sort,
    },
    store::Store,
};

/// Raised whenever documents or the analyser change, so that older indexes are rebuilt.
const LAYOUT: u32 = 1;

/// How far an index has followed which catalog.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Cursor {
    catalog: String,
    layout: u32,
    change: i64,
    /// The model behind its vectors, if every document has one.
    pub model: Option<String>,
}

pub(super) struct Recall<'a> {
    /// Any of these matches. With none, everything does.
    pub terms: &'a [String],
    pub filter: &'a Filter,
    pub sort: Option<Sort>,
    pub limit: usize,
}

#[async_trait]
pub(super) trait Index: Send + Sync {
    fn name(&self) -> &'static str;
    /// `None` if the index is missing or damaged.
    async fn cursor(&self) -> anyhow::Result<Option<Cursor>>;
    /// `None` while another process is writing.
    async fn writer(self: Arc<Self>) -> anyhow::Result<Option<Box<dyn Writer>>>;
}

#[async_trait]
pub(super) trait Writer: Send {
    async fn clear(&mut self) -> anyhow::Result<()>;
    async fn apply(&mut self, upserts: Vec<Document>, removals: Vec<u64>) -> anyhow::Result<()>;
    /// Makes the writes searchable, if there is a cursor for them, and gives up the lock.
    async fn close(self: Box<Self>, cursor: Option<Cursor>) -> anyhow::Result<()>;
}

#[async_trait]
pub(super) trait KeywordIndex: Index {
    /// How many titles hold each term, and whether any text does.
    async fn frequencies(&self, terms: &[String]) -> Result<Vec<(u64, bool)>, Fault>;
    /// The commonest title term one edit away that starts with the same letter.
    async fn respell(&self, term: &str) -> Result<Option<String>, Fault>;
    async fn search(&self, recall: &Recall<'_>) -> Result<Vec<Hit>, Fault>;
}

#[async_trait]
pub(super) trait VectorIndex: Index {
    /// Empty unless the index's vectors are this model's.
    async fn nearest(&self, model: &str, vector: &[i8], filter: &Filter, limit: usize) -> Result<Vec<Hit>, Fault>;
}

pub(super) struct Indexes {
    catalog_id: String,
    pub keywords: Arc<dyn KeywordIndex>,
    pub vectors: Arc<dyn VectorIndex>,
    embedded: Option<Arc<embedded::Embedded>>,
    /// One catch-up at a time in this process.
    syncing: tokio::sync::Mutex<()>,
}

impl Indexes {
    pub async fn open(settings: &Settings, store: &Store) -> anyhow::Result<Self> {
        let backends = &settings.search;
        let mut embedded = None;
        let mut local = || {
            embedded.get_or_insert_with(|| Arc::new(embedded::Embedded::new(settings.data_dir.join("index")))).clone()
        };
        let keywords: Arc<dyn KeywordIndex> = match &backends.opensearch_url {
            Some(url) => Arc::new(opensearch::OpenSearch::new(url.expose(), &backends.index_name, store.clone())?),
            None => local(),
        };
        let vectors: Arc<dyn VectorIndex> = match &backends.qdrant_url {
            Some(url) => Arc::new(qdrant::Qdrant::new(url, backends, store.clone())?),
            None => local(),
        };
        let catalog_id = store.meta_or("catalog_id", || new_id("catalog")).await?;
        Ok(Self { catalog_id, keywords, vectors, embedded, syncing: Default::default() })
    }
}

fn fault(error: impl std::fmt::Display) -> Fault {
    Fault::new(FaultClass::Server, format!("{error:#}"))
}

/// A shared index keeps its cursor and its lock in SQL, where every node sees them.
struct Shared {
    store: Store,
    key: String,
}

impl Shared {
    async fn cursor(&self) -> anyhow::Result<Option<Cursor>> {
        Ok(self.store.read().await?.meta(&self.key).await?.and_then(|json| serde_json::from_str(&json).ok()))
    }

    async fn set_cursor(&self, cursor: Option<&Cursor>) -> anyhow::Result<()> {
        Ok(self.store.set_meta(&self.key, &crate::domain::to_json(&cursor)).await?)
    }
}
