//! The catalog: importing, searching, grouping and pricing products.
//! Price and stock always come from SQL; an index only says where to look.

mod embedding;
mod grouping;
pub mod import;
mod index;
mod rates;
pub mod search;
mod spill;
mod summary;
pub mod updates;

use std::{sync::Arc, time::Duration};

use parking_lot::RwLock;
pub use summary::Summary;

use self::{embedding::Embedder, index::Indexes};
use crate::{
    domain::{markup, money::Rates, product::Product, settings::Settings},
    store::{self, Store},
};

pub struct Catalog {
    settings: Arc<Settings>,
    store: Store,
    embedder: Option<Embedder>,
    /// Why there is no embedder, unless it is switched off.
    embedder_fault: Option<String>,
    indexes: Indexes,
    rates: RwLock<Arc<Rates>>,
    summary: RwLock<Arc<Summary>>,
}

impl Catalog {
    pub async fn open(settings: Arc<Settings>, store: Store) -> anyhow::Result<Arc<Self>> {
        let (embedder, embedder_fault) = match Embedder::load(&settings).await {
            Ok(embedder) => (embedder, None),
            Err(error) => {
                tracing::warn!("searching by keywords only: the embedding model is unavailable: {error:#}");
                (None, Some(format!("{error:#}")))
            }
        };
        Ok(Arc::new(Self {
            indexes: Indexes::open(&settings, &store).await?,
            rates: RwLock::new(Arc::new(rates::load(&settings.rates, &store).await?)),
            summary: RwLock::default(),
            embedder,
            embedder_fault,
            settings,
            store,
        }))
    }

    pub fn rates(&self) -> Arc<Rates> {
        self.rates.read().clone()
    }

    /// How search works here, for operators.
    pub fn describe_search(&self) -> String {
        match (&self.embedder, &self.embedder_fault) {
            (Some(embedder), _) => format!("keywords and vectors ({})", embedder.name),
            (None, Some(fault)) => format!("keywords only, because the embedding model is unavailable: {fault}"),
            (None, None) => "keywords only".into(),
        }
    }

    /// Follows changes that other processes make, and the day's exchange rates. Runs until dropped.
    pub async fn keep_current(self: Arc<Self>) {
        let indexes = async {
            let mut failing = false;
            loop {
                let outcome = self.sync(Default::default()).await;
                if let Some(error) = outcome.as_ref().err().filter(|_| !failing) {
                    tracing::error!("a search index is behind the catalog: {error:#}");
                }
                failing = outcome.is_err();
                tokio::time::sleep(Duration::from_millis(if failing { 2000 } else { 300 })).await;
            }
        };
        tokio::join!(indexes, self.refresh_rates());
    }

    /// These products as they are now, in the order asked for. Unknown ids are left out.
    pub async fn products(&self, ids: &[String]) -> store::Result<Vec<Product>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let mut products = self.store.read().await?.products(ids).await?;
        products.sort_by_cached_key(|product| ids.iter().position(|id| *id == product.id));
        Ok(products.into_iter().map(|product| self.for_shopper(product)).collect())
    }

    pub async fn products_in_groups(&self, groups: &[String]) -> store::Result<Vec<Product>> {
        if groups.is_empty() {
            return Ok(Vec::new());
        }
        Ok(self
            .store
            .read()
            .await?
            .products_in_groups(groups)
            .await?
            .into_iter()
            .map(|product| self.for_shopper(product))
            .collect())
    }

    /// Today's price, the shop's link, and nothing about sales to come.
    pub fn for_shopper(&self, mut product: Product) -> Product {
        product.price_at(jiff::Timestamp::now());
        product.variants.iter_mut().for_each(|variant| variant.sale = None);
        if let Some(template) = self.settings.shop(&product.shop).product_url.as_ref().filter(|_| product.url.is_none())
        {
            let id = url::form_urlencoded::byte_serialize(product.source_id.as_bytes())
                .collect::<String>()
                .replace('+', "%20");
            let link = ["{source_id}", "{handle}", "{id}", "{sku}", "{}"]
                .iter()
                .fold(template.clone(), |link, mark| link.replace(mark, &id));
            product.url = markup::web_link(&link);
        }
        product
    }
}

/// Writes every product as a line of JSON. Returns how many.
pub async fn export(store: &Store, out: &mut impl std::io::Write) -> anyhow::Result<u64> {
    let (mut after, mut count) = (String::new(), 0);
    loop {
        let page = store.read().await?.products_after(&after, 2000).await?;
        let Some(last) = page.last() else { return Ok(count) };
        after = last.id.clone();
        for mut product in page {
            product.price_at(jiff::Timestamp::now());
            writeln!(out, "{}", crate::domain::to_json(&product))?;
            count += 1;
        }
    }
}
