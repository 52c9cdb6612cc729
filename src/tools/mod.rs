//! Runs a turn's jobs against the catalog, the orders and the web.
//! A refusal speaks to the model; a failure's cause goes only to the operator.

mod category_insight;
mod item_search;
mod orders;
mod price_compare;
pub mod skills;

use std::sync::Arc;

use self::skills::Skills;
use crate::{
    catalog::Catalog,
    domain::{
        artifact::{Artifact, Insight, Job, ToolError},
        product::{Card, Product},
        settings::Settings,
    },
    orders::Orders,
    store::{self, Store},
    web_search::WebSearch,
};

pub struct Tools {
    settings: Arc<Settings>,
    store: Store,
    catalog: Arc<Catalog>,
    orders: Arc<Orders>,
    web: Option<WebSearch>,
    pub skills: Skills,
    insights: quick_cache::sync::Cache<category_insight::Key, Insight>,
}

/// Whose turn a job belongs to.
pub struct Caller<'a> {
    pub shopper: &'a str,
    pub thread_id: &'a str,
}

impl From<store::Error> for ToolError {
    fn from(error: store::Error) -> Self {
        Self::Failed(error.into())
    }
}

impl Tools {
    pub fn new(
        settings: Arc<Settings>,
        store: Store,
        catalog: Arc<Catalog>,
        orders: Arc<Orders>,
        skills: Skills,
    ) -> anyhow::Result<Self> {
        let web = WebSearch::new(&settings.web_search)?;
        Ok(Self { settings, store, catalog, orders, web, skills, insights: quick_cache::sync::Cache::new(4096) })
    }

    pub async fn run(&self, caller: Caller<'_>, job: Job) -> Result<Artifact, ToolError> {
        let refused = |reason: &str| ToolError::Refused(reason.into());
        Ok(match job {
            Job::Search(search) => Artifact::Found(self.item_search(&search).await?),
            Job::Insight { category, currency } => Artifact::Insight(self.category_insight(&category, currency).await?),
            Job::Price { products, ship_to, currency } => {
                Artifact::Prices(self.price_compare(&products, ship_to.as_deref(), currency).await?)
            }
            Job::Load { product_ids } => Artifact::Cards(self.cards(&product_ids).await?),
            Job::ProposeOrder { key, items, ship_to } => {
                Artifact::Confirmations(self.orders.propose(caller.shopper, &key, &items, ship_to.as_deref()).await?)
            }
            Job::ProposeCancel { key, order_id } => {
                Artifact::Confirmations(vec![self.orders.propose_cancel(caller.shopper, &key, &order_id).await?])
            }
            Job::Orders { order_id } => Artifact::Orders(self.query_order(caller.shopper, order_id.as_deref()).await?),
            Job::Web { queries } => Artifact::Pages(
                self.web.as_ref().ok_or_else(|| refused("This shop has no web search."))?.search(&queries).await?,
            ),
            Job::Read { id } => {
                let stored = self.store.read().await?.stored_result(caller.thread_id, &id).await?;
                Artifact::Text(
                    stored.ok_or_else(|| {
                        refused("No result is stored under that id. Use an id that a cut result names.")
                    })?,
                )
            }
            Job::Skill { name } => Artifact::Text(
                self.skills
                    .find(&name)
                    .ok_or_else(|| refused("The shop has no notes on that, so please ask the shop."))?
                    .into(),
            ),
        })
    }

    pub async fn cards(&self, ids: &[String]) -> store::Result<Vec<Card>> {
        Ok(self.catalog.products(ids).await?.into_iter().map(|product| self.card(product)).collect())
    }

    fn card(&self, product: Product) -> Card {
        let takes_orders = self.settings.shop(&product.shop).takes_orders;
        Card::new(product, takes_orders)
    }
}
