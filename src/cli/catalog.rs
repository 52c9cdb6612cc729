//! `import`, `export` and `search`.
//! Each works while a server runs on the same data.

use std::{
    io::{BufWriter, Write},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use anyhow::Context;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use super::printable;
use crate::{
    catalog::{
        self,
        import::{File, Options, Status, price::Mark},
        search::Browse,
    },
    domain::{event::name_of, money::Currency, product::Product, settings::Settings, to_json, tool::Sort},
    store::Store,
};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  cartwright import products_export.csv --shop acme --currency USD
  cartwright import list.csv --encoding windows-1252 --map title=Bezeichnung --map attribute=Farbton
  cartwright import feed.xml --shop acme --replace")]
pub(super) struct Import {
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The shop that sells them [default: default]
    #[arg(long, value_name = "NAME")]
    shop: Option<String>,
    /// The currency of prices that do not name their own
    #[arg(long, value_name = "ISO")]
    currency: Option<Currency>,
    /// The text encoding, if not UTF-8 or marked UTF-16
    #[arg(long, value_name = "LABEL")]
    encoding: Option<String>,
    /// The decimal mark, where the prices leave it in doubt
    #[arg(long)]
    decimal: Option<Mark>,
    /// Read a field from a column; `attribute=COLUMN` makes a column public, and `FIELD=` leaves a field out
    #[arg(long, value_name = "FIELD=COLUMN")]
    map: Vec<String>,
    /// Remove the shop's products that are not in the files (needs --shop)
    #[arg(long)]
    replace: bool,
    /// Let --replace remove over half of them
    #[arg(long)]
    force: bool,
}

impl Import {
    pub async fn run(self, settings: Settings) -> anyhow::Result<()> {
        let Self { files, shop, currency, encoding, decimal, map, replace, force } = self;
        let options = Options { shop, currency, encoding, decimal, map, replace, force };
        options.check()?;
        for path in &files {
            std::fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
        }
        let files = files.into_iter().map(|path| File { name: path.display().to_string(), path }).collect();
        let (app, status) = (super::open(settings).await?, Arc::new(Status::default()));
        let bar = ProgressBar::no_length()
            .with_style(ProgressStyle::with_template("{msg:10} {wide_bar} {human_pos} rows, {elapsed}")?);
        let mut importing = std::pin::pin!(app.catalog.import(files, options, status.clone()));
        let report = loop {
            if let Ok(report) = tokio::time::timeout(Duration::from_millis(100), &mut importing).await {
                break report;
            }
            let (phase, done, total) = status.read();
            total.map_or_else(|| bar.unset_length(), |total| bar.set_length(total));
            bar.set_position(done);
            bar.set_message(name_of(&phase));
        };
        bar.finish_and_clear();
        Ok(write!(std::io::stdout(), "{}", printable(&report?.to_string()))?)
    }
}

pub(super) async fn export(settings: &Settings) -> anyhow::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, std::io::stdout());
    catalog::export(&Store::open(settings).await?, &mut out).await?;
    Ok(out.flush()?)
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  cartwright search \"steel kettle\" --max-price 50
  cartwright search --queries queries.txt --limit 10 > results.jsonl")]
pub(super) struct Search {
    #[arg(required_unless_present = "queries", conflicts_with = "queries")]
    query: Vec<String>,
    /// Read a query from each line, and print a line of JSON for each
    #[arg(long, value_name = "FILE")]
    queries: Option<PathBuf>,
    #[arg(long, default_value_t = 10, value_name = "N")]
    limit: usize,
    #[arg(long, value_name = "X")]
    max_price: Option<f64>,
    #[arg(long, value_name = "X")]
    min_price: Option<f64>,
    /// The currency of the price limits [default: the catalog's commonest]
    #[arg(long, value_name = "ISO")]
    currency: Option<Currency>,
    #[arg(long, value_name = "NAME")]
    shop: Option<String>,
    #[arg(long)]
    sort: Option<Sort>,
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Results<'a> {
    query: &'a str,
    items: Vec<Product>,
}

impl Search {
    pub async fn run(self, settings: Settings) -> anyhow::Result<()> {
        let listed = self
            .queries
            .as_ref()
            .map(|path| {
                std::fs::read_to_string(path).with_context(|| format!("cannot read {} as UTF-8", path.display()))
            })
            .transpose()?;
        let app = super::open(settings).await?;
        super::sync_indexes(&app).await;
        if app.catalog.summary().await?.outline.products == 0 {
            eprintln!(
                "The catalog in {} is empty. `cartwright import FILE` fills it.",
                app.settings.data_dir.display()
            );
        }
        let Self { limit, max_price, min_price, currency, sort, .. } = self;
        let mut out = BufWriter::new(std::io::stdout());
        let lines = listed
            .iter()
            .flat_map(|listed| listed.trim_start_matches('\u{feff}').lines())
            .filter(|line| !line.trim().is_empty());
        let typed = (!self.query.is_empty()).then(|| self.query.join(" "));
        for query in typed.as_deref().into_iter().chain(lines) {
            let browse = Browse {
                q: query.into(),
                limit: Some(limit),
                max_price,
                min_price,
                currency,
                sort,
                shop: self.shop.clone(),
                ..Browse::default()
            };
            let (items, _) = app.catalog.browse(&browse, &[]).await?;
            if self.json || listed.is_some() {
                writeln!(out, "{}", to_json(&Results { query, items }))?;
            } else if items.is_empty() {
                eprintln!("Nothing matches.");
            } else {
                items
                    .iter()
                    .zip(1..)
                    .try_for_each(|(product, place)| writeln!(out, "{place:>2}. {}", product_line(product)))?;
            }
        }
        Ok(out.flush()?)
    }
}

pub(super) fn product_line(product: &Product) -> String {
    let mut line = format!(
        "{}{}  {}  [{}",
        if product.price_from { "from " } else { "" },
        product.price,
        product.title,
        product.shop
    );
    line.extend(product.rating.map(|rating| format!(", rated {rating}")));
    line.extend((!product.available()).then_some(", sold out"));
    printable(&line) + "]"
}
