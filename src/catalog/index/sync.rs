//! Brings each index up to the catalog's last change, or rebuilds it from SQL.
//! A product's text is embedded once; its vector is then kept in SQL.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use anyhow::Context;
use foldhash::HashMap;

use super::{Cursor, Document, Index, LAYOUT, Writer};
use crate::{
    catalog::{Catalog, embedding::Vector},
    domain::{product::Product, text},
    store::{catalog::Change, off_thread},
};

const PAGE: u32 = 2000;

/// Counts the products done, for a progress bar.
pub type Progress = Arc<AtomicU64>;

impl Catalog {
    /// Returns when every index has every change made so far. One index that is down does not hold back another.
    pub async fn sync(self: &Arc<Self>, progress: Progress) -> anyhow::Result<()> {
        let last = self.store.read().await?.last_change().await?;
        let keywords: Arc<dyn Index> = self.indexes.keywords.clone();
        let vectors: Arc<dyn Index> = self.indexes.vectors.clone();
        let vectors = Some(vectors).filter(|vectors| self.embedder.is_some() && vectors.name() != keywords.name());
        let mut outcome = Ok(());
        for index in [Some(keywords), vectors].into_iter().flatten() {
            let (name, catalog, progress) = (index.name(), self.clone(), progress.clone());
            let caught_up = match index.cursor().await {
                Ok(cursor) if self.resume_from(cursor.as_ref()) == Some(last) => Ok(()),
                Ok(_) => off_thread(async move { catalog.catch_up(index, last, &progress).await }).await,
                Err(error) => Err(error),
            };
            outcome = outcome.and(caught_up.with_context(|| format!("cannot update the {name} index")));
        }
        outcome
    }

    /// Whether search can answer now, if perhaps a little behind.
    pub async fn is_searchable(&self) -> bool {
        let Some(embedded) = &self.indexes.embedded else { return true };
        self.indexes.keywords.name() != embedded.name()
            || embedded.cursor().await.is_ok_and(|cursor| cursor.is_some_and(|cursor| self.is_ours(&cursor)))
    }

    fn is_ours(&self, cursor: &Cursor) -> bool {
        cursor.catalog == self.indexes.catalog_id && cursor.layout == LAYOUT
    }

    /// The change after which to go on, or `None` if the index must be rebuilt.
    /// A process without an embedder leaves another's vectors alone.
    fn resume_from(&self, cursor: Option<&Cursor>) -> Option<i64> {
        let same_model = |cursor: &Cursor| {
            self.embedder.as_ref().is_none_or(|embedder| cursor.model.as_ref() == Some(&embedder.name))
        };
        cursor.filter(|cursor| self.is_ours(cursor) && same_model(cursor)).map(|cursor| cursor.change)
    }

    async fn catch_up(&self, index: Arc<dyn Index>, wanted: i64, progress: &Progress) -> anyhow::Result<()> {
        let _alone = self.indexes.syncing.lock().await;
        let mut writer = loop {
            let done = self.resume_from(index.cursor().await?.as_ref());
            let last = self.store.read().await?.last_change().await?;
            if done.is_some_and(|change| (wanted..=last).contains(&change)) {
                return Ok(());
            }
            match index.clone().writer().await? {
                Some(writer) => break writer,
                None => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        };
        let written = self.write_changes(&*index, &mut *writer, progress).await;
        writer.close(written.as_ref().ok().cloned()).await?;
        written.map(drop)
    }

    async fn write_changes(
        &self,
        index: &dyn Index,
        writer: &mut dyn Writer,
        progress: &Progress,
    ) -> anyhow::Result<Cursor> {
        let last = self.store.read().await?.last_change().await?;
        // An index that is ahead was built before the database was restored from a backup.
        match self.resume_from(index.cursor().await?.as_ref()).filter(|done| (1..=last).contains(done)) {
            Some(done) => {
                let changes = self.store.read().await?.changes_between(done, last).await?;
                for change in &changes {
                    self.write_pages(Some(change), writer, progress).await?;
                }
            }
            None => {
                writer.clear().await?;
                self.write_pages(None, writer, progress).await?;
            }
        }
        let model = self.embedder.as_ref().map(|embedder| embedder.name.clone());
        Ok(Cursor { catalog: self.indexes.catalog_id.clone(), layout: LAYOUT, change: last, model })
    }

    async fn write_pages(
        &self,
        change: Option<&Change>,
        writer: &mut dyn Writer,
        progress: &Progress,
    ) -> anyhow::Result<()> {
        let (mut after, rates) = (String::new(), self.rates());
        let number = |id: &str| u64::from_str_radix(id, 16).context("a stored product id is not valid");
        loop {
            let page = self.store.read().await?.touched(change, &after, PAGE).await?;
            let Some((last, _)) = page.last() else { return Ok(()) };
            after = last.clone();
            let removals =
                page.iter().filter(|(_, doc)| doc.is_none()).map(|(id, _)| number(id)).collect::<Result<_, _>>()?;
            let products: Vec<Product> =
                page.iter().flat_map(|(_, doc)| doc).map(|doc| serde_json::from_str(doc)).collect::<Result<_, _>>()?;
            let mut vectors = self.vectors_of(&products).await?;
            let document = |product: Product| {
                let vector = vectors.remove(&product.id).unwrap_or_default();
                Ok(Document::new(number(&product.id)?, product, vector, &rates))
            };
            writer.apply(products.into_iter().map(document).collect::<anyhow::Result<_>>()?, removals).await?;
            progress.fetch_add(page.len() as u64, Ordering::Relaxed);
        }
    }

    /// Each product's vector, from SQL where its text and the model are unchanged.
    pub(in crate::catalog) async fn vectors_of(&self, products: &[Product]) -> anyhow::Result<HashMap<String, Vector>> {
        let Some(embedder) = self.embedder.as_ref().filter(|_| !products.is_empty()) else {
            return Ok(HashMap::default());
        };
        let stored = self.store.read().await?.vectors(products.iter().map(|product| &product.id).collect()).await?;
        let mut stored: HashMap<String, (i64, Vec<u8>)> =
            stored.into_iter().map(|(id, hash, vector)| (id, (hash, vector))).collect();
        let (mut rows, mut texts) = (Vec::new(), Vec::new());
        for product in products {
            let title = text::clip(&product.title, 300);
            let text = product.leaf_category().map_or(title.into(), |category| format!("{title} | {category}"));
            let hash = xxhash_rust::xxh3::xxh3_64(format!("{}\n{text}", embedder.name).as_bytes()) as i64;
            if !embedder.reads(title) {
                stored.remove(&product.id);
            } else if stored.get(&product.id).is_none_or(|(known, _)| *known != hash) {
                rows.push((product.id.clone(), hash, Vec::new()));
                texts.push(text);
            }
        }
        if !rows.is_empty() {
            let vectors = embedder.embed(texts).await.context("cannot embed the products")?;
            rows.iter_mut()
                .zip(vectors)
                .for_each(|(row, vector)| row.2 = vector.into_iter().map(|value| value as u8).collect());
            let mut db = self.store.write().await?;
            db.save_vectors(&rows).await?;
            db.commit().await?;
            stored.extend(rows.into_iter().map(|(id, hash, vector)| (id, (hash, vector))));
        }
        Ok(stored
            .into_iter()
            .map(|(id, (_, bytes))| (id, bytes.into_iter().map(|byte| byte as i8).collect()))
            .collect())
    }
}
