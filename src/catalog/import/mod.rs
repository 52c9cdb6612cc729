//! Imports a shop's files: read and sort the rows, fold them into products, stage, publish, index.
//! Until the one step that publishes, the old catalog stands whole; memory holds only a slice of the file.

mod columns;
mod fold;
mod json;
mod platforms;
pub mod price;
mod pricer;
mod publish;
mod record;
mod report;
mod source;
mod values;
mod xml;

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Arc, atomic::Ordering},
};

use anyhow::{Context, bail, ensure};
pub use columns::FIELD_NAMES;
pub use report::{Column, Phase, Preview, Report, Status};

use self::{columns::Mapping, fold::Folder, platforms::Platform, price::Mark, record::Record, source::Source};
use super::{Catalog, spill::Spill};
use crate::{
    domain::{hash, money::Currency, text},
    store::{Lock, blocking, off_thread},
};

pub const DEFAULT_SHOP: &str = "default";
const PREVIEW_ROWS: u64 = 2000;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub shop: Option<String>,
    pub currency: Option<Currency>,
    pub encoding: Option<String>,
    pub decimal: Option<Mark>,
    /// Each is `FIELD=COLUMN`.
    pub map: Vec<String>,
    pub replace: bool,
    pub force: bool,
}

#[derive(Clone)]
pub struct File {
    pub path: PathBuf,
    /// What to call it in messages.
    pub name: String,
}

/// Every row of the files, sorted into slices on disk.
struct Rows {
    shops: BTreeMap<String, Spill<Record>>,
    folder: Folder,
    /// The first file's format and columns.
    layout: Option<(&'static str, Vec<Column>)>,
}

impl Options {
    pub fn check(&self) -> anyhow::Result<()> {
        ensure!(!self.replace || self.shop.is_some(), "--replace needs --shop, to say whose products it may remove");
        self.shop.as_deref().map_or(Ok(()), check_shop_name)
    }
}

fn check_shop_name(name: &str) -> anyhow::Result<()> {
    ensure!(
        (1..=64).contains(&name.chars().count()) && text::tidy(name) == name,
        "a shop's name must have 1 to 64 characters, on one line"
    );
    Ok(())
}

impl Rows {
    fn new(options: &Options) -> Self {
        Self { shops: BTreeMap::new(), folder: Folder::new(options), layout: None }
    }

    fn read(
        &mut self,
        file: &File,
        options: &Options,
        scratch: &std::path::Path,
        status: &Status,
        most_rows: u64,
    ) -> anyhow::Result<()> {
        let source = Source::open(&file.path, options, None)?;
        if source.product_sheets.len() < 2 {
            return self.read_source(&source, &file.name, options, scratch, status, most_rows);
        }
        for sheet in &source.product_sheets {
            let name = format!("{}, sheet {sheet},", file.name);
            self.read_source(
                &Source::open(&file.path, options, Some(sheet))?,
                &name,
                options,
                scratch,
                status,
                most_rows,
            )?;
        }
        Ok(())
    }

    fn read_source(
        &mut self,
        source: &Source,
        name: &str,
        options: &Options,
        scratch: &std::path::Path,
        status: &Status,
        most_rows: u64,
    ) -> anyhow::Result<()> {
        let number = self.folder.begin_file(name);
        let (shops, folder) = (&mut self.shops, &mut self.folder);
        let mut keep = |shop: Option<&str>, record: Record, folder: &mut Folder| {
            let shop = options.shop.as_deref().or(shop).unwrap_or(DEFAULT_SHOP);
            if !shops.contains_key(shop) {
                check_shop_name(shop)?;
                shops.insert(shop.into(), Spill::new(scratch));
            }
            folder.report.rows += 1;
            folder.pricer.observe(&record)?;
            status.done.fetch_add(1, Ordering::Relaxed);
            shops.get_mut(shop).map_or(Ok(()), |spill| spill.add(hash(&[shop, &record.key]), &record))?;
            Ok(folder.report.rows < most_rows)
        };
        if source.is_our_export() {
            self.layout.get_or_insert(("Cartwright export", Vec::new()));
            return source.each_product(|line, product| {
                keep(Some(&product.shop.clone()), Record::exported(number, line, product), folder)
            });
        }
        let mut mapping = Mapping::new(&source.header, source.format, &options.map)?;
        let is_first = self.layout.is_none();
        let (_, columns) = self.layout.get_or_insert_with(|| (mapping.format.name(), mapping.describe()));

        mapping.check()?;
        mapping.learn_parents(source)?;
        let mut platform = Platform::new(&mapping, source)?;
        let ignored: Vec<String> = mapping.ignored().filter(|column| !Platform::reads(column)).collect();
        folder.report.ignored_columns.extend(ignored.clone());
        let discounts = ignored
            .iter()
            .filter(|column| columns::plain(column).starts_with("discount") || columns::plain(column) == "sale");
        folder.report.notes.extend(discounts.map(|column| {
            format!(
                "{column:?} was not applied; if it holds the reduced prices themselves, add --map sale_price=COLUMN"
            )
        }));
        source.each_row(|row| {
            if is_first && folder.report.rows < 20 {
                for (column, cell) in columns
                    .iter_mut()
                    .zip(&row.cells)
                    .filter(|(column, cell)| column.sample.is_none() && !cell.is_empty())
                {
                    column.sample = Some(text::clip(cell, 80).into());
                }
            }
            match platform.records(&mapping, number, row) {
                Ok(records) => records
                    .into_iter()
                    .flatten()
                    .try_fold(true, |go_on, record| Ok(keep(None, record, folder)? && go_on)),
                Err(reason) => {
                    folder.report.rows += 1;
                    folder.skip(number, row.line, reason);
                    Ok(true)
                }
            }
        })?;
        platform.finish().into_iter().try_for_each(|record| keep(None, record, folder).map(drop))?;
        folder.pricer.end_file()
    }
}

impl Catalog {
    /// Returns once the products are searchable. `status` can be watched meanwhile.
    pub async fn import(
        self: &Arc<Self>,
        files: Vec<File>,
        options: Options,
        status: Arc<Status>,
    ) -> anyhow::Result<Report> {
        options.check()?;
        let catalog = self.clone();
        let mut report = off_thread({
            let status = status.clone();
            async move { catalog.read_and_publish(&files, &options, &status).await }
        })
        .await?;
        status.enter(Phase::Indexing, Some(report.changes()));
        let catalog = self.clone();
        let (grouped, indexed) =
            tokio::join!(off_thread(async move { catalog.regroup().await }), self.sync(status.done.clone()));
        grouped.and(indexed).context("the products are stored, but not yet searchable; the server will keep trying")?;
        report.notes.extend(self.embedder_fault.iter().map(|_| format!("search is by {}", self.describe_search())));
        Ok(report)
    }

    async fn read_and_publish(&self, files: &[File], options: &Options, status: &Status) -> anyhow::Result<Report> {
        let mut rows = Rows::new(options);
        for file in files {
            rows.read(file, options, &self.settings.data_dir, status, u64::MAX)
                .with_context(|| format!("cannot import {}", file.name))?;
        }
        status.enter(Phase::Publishing, Some(rows.folder.report.rows));
        if rows.shops.is_empty() {
            bail!("nothing was imported: {}", rows.folder.report.why_empty());
        }
        // Shops are locked in the order of their names, so two imports cannot block each other.
        let mut locks = Vec::new();
        let outcome = async {
            for shop in rows.shops.keys() {
                locks.push(self.store.lock(&format!("import:{shop}")).await?);
            }
            self.publish(locks.iter().zip(rows.shops), &mut rows.folder, options, status).await
        };
        let outcome = outcome.await;
        let released = futures_util::future::try_join_all(locks.into_iter().map(Lock::release)).await;
        outcome.and(released.map_err(Into::into))?;
        Ok(rows.folder.report)
    }

    /// What an import of the file's first rows would give. Nothing is stored.
    pub async fn preview(&self, file: File, options: Options) -> Preview {
        let scratch = self.settings.data_dir.clone();
        blocking(move || {
            let mut rows = Rows::new(&options);
            let mut products = Vec::new();
            let outcome = options
                .check()
                .and_then(|()| rows.read(&file, &options, &scratch, &Status::default(), PREVIEW_ROWS))
                .and_then(|()| {
                    for (shop, spill) in std::mem::take(&mut rows.shops) {
                        for slice in spill.slices() {
                            products.extend(
                                rows.folder.fold(&shop, slice?)?.into_iter().map(|(product, line)| (line, product)),
                            );
                        }
                    }
                    ensure!(!products.is_empty(), "{}", rows.folder.report.why_empty());
                    Ok(())
                });
            products.sort_by_key(|(line, _)| *line);
            let (format, columns) = rows.layout.unwrap_or(("unknown", Vec::new()));
            let products = products.into_iter().take(10).map(|(_, product)| product).collect();
            Preview {
                format,
                columns,
                fields: FIELD_NAMES.to_vec(),
                products,
                problem: outcome.err().map(|error| format!("{error:#}")),
            }
        })
        .await
    }
}
