//! Stages changed products in short transactions, then publishes those of every shop in one.
//! An empty, mostly unreadable or much smaller file removes nothing.

use std::sync::atomic::Ordering;

use anyhow::ensure;
use foldhash::HashMap;

use super::{Options, Status, fold::Folder, record::Record};
use crate::{
    catalog::{Catalog, spill::Spill},
    domain::product::Product,
    store::{Lock, catalog::Row},
};

const BATCH: usize = 2000;

/// One shop's next revision.
struct Staging<'a> {
    lock: &'a Lock,
    shop: String,
    revision: i64,
    /// Rows and their products that have yet to be written.
    rows: Vec<Row>,
    changed: Vec<Product>,
    /// The ranges of ids in which it replaces older rows.
    replaced_in: Vec<(String, String)>,
    /// New prices and counts alone leave the groups as they are.
    regroups: bool,
}

impl Catalog {
    pub(super) async fn publish(
        &self,
        shops: impl Iterator<Item = (&Lock, (String, Spill<Record>))>,
        folder: &mut Folder,
        options: &Options,
        status: &Status,
    ) -> anyhow::Result<()> {
        let mut staged = Vec::new();
        for (lock, (shop, spill)) in shops.collect::<Vec<_>>() {
            staged.extend(self.stage_shop(lock, &shop, spill, folder, options, status).await?);
        }
        if folder.report.changes() >= BATCH as u64 {
            self.store.note_many_products().await?;
        }
        self.switch_to(&staged).await?;
        for Staging { lock, shop, revision, replaced_in, .. } in &staged {
            for ranges in replaced_in.chunks(8) {
                let mut db = lock.write().await?;
                for (from, until) in ranges {
                    db.drop_replaced(shop, *revision, from, until).await?;
                }
                db.commit().await?;
            }
        }
        Ok(())
    }

    /// `None` if nothing has changed.
    async fn stage_shop<'a>(
        &self,
        lock: &'a Lock,
        shop: &str,
        spill: Spill<Record>,
        folder: &mut Folder,
        options: &Options,
        status: &Status,
    ) -> anyhow::Result<Option<Staging<'a>>> {
        let mut db = lock.write().await?;
        let (revision, published) = db.begin_revision(shop).await?;
        while db.discard_staged(shop, published).await? {
            db.commit().await?;
            db = lock.write().await?;
        }
        db.commit().await?;

        let before = folder.report.clone();
        let mut staging = Staging {
            lock,
            shop: shop.into(),
            revision,
            rows: Vec::new(),
            changed: Vec::new(),
            replaced_in: Vec::new(),
            regroups: false,
        };
        // Embedding is slow, so its batches are small enough for the progress bar to move.
        let batch = if self.embedder.is_some() { BATCH / 4 } else { BATCH };
        for (number, slice) in spill.slices().enumerate() {
            // Ids are hexadecimal, so a slice holds those that start with its number.
            let (from, until) = (format!("{number:02x}"), format!("{number:02x}g"));
            let slice = slice?;
            let rows = slice.len() as u64;
            let products = folder.fold(shop, slice)?;
            let mut known: HashMap<String, i64> = HashMap::default();
            if published > 0 && options.replace {
                known.extend(self.store.read().await?.hashes_between(shop, &from, &until).await?);
            } else if published > 0 {
                for products in products.chunks(512) {
                    known.extend(
                        self.store
                            .read()
                            .await?
                            .hashes_of(products.iter().map(|(product, _)| &product.id).collect())
                            .await?,
                    );
                }
            }
            for ids in std::mem::take(&mut folder.hidden).chunks(512).filter(|_| published > 0) {
                known.extend(self.store.read().await?.hashes_of(ids.iter().collect()).await?);
            }
            let report = &mut folder.report;
            let changes_before = report.changes();
            for (product, _) in products {
                let row = Row::of(&product);
                report.products += 1;
                let before = known.remove(&product.id);
                staging.regroups |= before.is_none_or(|hash| !row.names_the_same(hash));
                match before {
                    Some(hash) if hash == row.hash => {
                        report.unchanged += 1;
                        continue;
                    }
                    Some(_) => report.updated += 1,
                    None => report.added += 1,
                }
                staging.rows.push(row);
                staging.changed.extend(self.embedder.is_some().then_some(product));
                if staging.rows.len() >= batch {
                    self.stage(&mut staging).await?;
                }
            }
            // A row that could not be read is no reason to remove its product.
            known.retain(|id, _| !folder.unreadable.contains(id));
            folder.unreadable.clear();
            folder.report.removed += known.len() as u64;
            staging.regroups |= !known.is_empty();
            staging.rows.extend(known.into_keys().map(Row::removal));
            if published > 0 && folder.report.changes() > changes_before {
                staging.replaced_in.push((from, until));
            }
            status.done.fetch_add(rows, Ordering::Relaxed);
        }
        self.stage(&mut staging).await?;

        let report = &folder.report;
        let (kept, removed) =
            (report.updated + report.unchanged - before.updated - before.unchanged, report.removed - before.removed);
        ensure!(
            report.products > before.products || (removed > 0 && !options.replace),
            "nothing was imported: {}",
            report.why_empty()
        );
        folder.check_titles()?;
        ensure!(
            removed == 0 || !options.replace || folder.faulty_rows * 2 <= report.rows,
            "nothing was changed: most rows were skipped, so --replace removes nothing\n{}",
            report.left_out()
        );
        ensure!(
            removed <= kept || options.force || !options.replace,
            "nothing was changed: --replace would remove {removed} of the shop's {} products. Add --force if that is right",
            removed + kept
        );
        Ok((report.changes() > before.changes()).then_some(staging))
    }

    async fn stage(&self, staging: &mut Staging<'_>) -> anyhow::Result<()> {
        self.vectors_of(&std::mem::take(&mut staging.changed)).await?;
        for rows in std::mem::take(&mut staging.rows).chunks(BATCH) {
            let mut db = staging.lock.write().await?;
            db.stage(&staging.shop, staging.revision, rows).await?;
            db.commit().await?;
        }
        Ok(())
    }

    async fn switch_to(&self, staged: &[Staging<'_>]) -> anyhow::Result<()> {
        let mut facets = Vec::new();
        for Staging { shop, revision, .. } in staged {
            facets.push(self.store.read().await?.count_facets(shop, *revision).await?);
        }
        let mut db = self.store.write().await?;
        for (Staging { lock, shop, revision, regroups, .. }, facets) in staged.iter().zip(&facets) {
            lock.check(&mut db).await?;
            db.publish(shop, *revision, facets, *regroups).await?;
            for (product_id, variant_id, counted) in db.sales_in(*revision).await? {
                let product = db.product_to_change(&product_id).await?;
                let mut variants = product.iter().flat_map(|(_, product)| &product.variants);
                if !variants.any(|variant| variant.id == variant_id && variant.quantity == Some(counted)) {
                    db.forget_sales(&product_id, &variant_id).await?;
                }
            }
        }
        Ok(db.commit().await?)
    }
}
