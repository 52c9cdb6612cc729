//! Vector search on Qdrant, with filters pushed down to its payload indexes.
//! A product with no vector is left out of the collection.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use base64::{Engine, prelude::BASE64_STANDARD};
use qdrant_client::{
    Payload,
    qdrant::{
        Condition, CreateCollectionBuilder, CreateFieldIndexCollectionBuilder, DeletePointsBuilder, Distance,
        FieldType, Filter as Conditions, PointStruct, PointsIdsList, QueryPointsBuilder, Range, UpsertPointsBuilder,
        VectorParamsBuilder,
    },
};

use super::{Cursor, Document, Filter, Hit, Index, Shared, VectorIndex, Writer, document::Clause, fault};
use crate::{
    domain::{message::Fault, settings::SearchBackends},
    outbound::{self, Service},
    store::{Lock, Store},
};

pub(super) struct Qdrant {
    client: qdrant_client::Qdrant,
    collection: String,
    shared: Shared,
    service: Service,
}

impl Qdrant {
    pub fn new(url: &str, settings: &SearchBackends, store: Store) -> anyhow::Result<Self> {
        let key = settings.qdrant_api_key.as_ref().map(|key| key.expose().to_owned());
        let client = qdrant_client::Qdrant::from_url(url)
            .api_key(key)
            .timeout(Duration::from_secs(60))
            .skip_compatibility_check()
            .build()?;
        let shared = Shared { store, key: format!("index:qdrant:{}", settings.index_name) };
        Ok(Self { client, collection: settings.index_name.clone(), shared, service: Service::new("Qdrant", 0) })
    }

    /// Set while there is no vector from which to learn the collection's width.
    fn empty_key(&self) -> String {
        format!("{}:empty", self.shared.key)
    }

    async fn is_empty(&self) -> anyhow::Result<bool> {
        Ok(self.shared.store.read().await?.meta(&self.empty_key()).await?.is_some_and(|flag| flag == "yes"))
    }
}

fn floats(vector: &[i8]) -> Vec<f32> {
    vector.iter().map(|value| f32::from(*value)).collect()
}

fn translate(clause: Clause) -> Condition {
    match clause {
        Clause::Term(field, term) => Condition::matches(field, vec![term]),
        Clause::All(clauses) => Conditions::must(clauses.into_iter().map(translate)).into(),
        Clause::Any(clauses) => Conditions::should(clauses.into_iter().map(translate)).into(),
        Clause::Unless(wanted, unwanted) => {
            Conditions { must: vec![translate(*wanted)], must_not: vec![translate(*unwanted)], ..Default::default() }
                .into()
        }
    }
}

fn conditions(filter: &Filter) -> Conditions {
    let at_least = |field: &str, least: f64| Condition::range(field, Range { gte: Some(least), ..Default::default() });
    let (must, must_not) = filter.clauses();
    let mut must: Vec<Condition> = must.into_iter().map(translate).collect();
    must.extend(filter.min_rating.map(|least| at_least("rating", least)));
    if let Some(ranges) = &filter.prices {
        let overlaps = ranges.iter().map(|range| {
            let at_most = Condition::range("low", Range { lte: Some(range.most as f64), ..Default::default() });
            Conditions::must([
                Condition::matches("currency", vec![range.currency.to_string()]),
                at_most,
                at_least("high", range.least as f64),
            ])
            .into()
        });
        must.push(Conditions::should(overlaps).into());
    }
    Conditions { must, must_not: must_not.into_iter().map(translate).collect(), ..Default::default() }
}

#[async_trait]
impl Index for Qdrant {
    fn name(&self) -> &'static str {
        "Qdrant"
    }

    async fn cursor(&self) -> anyhow::Result<Option<Cursor>> {
        let exists = self.client.collection_exists(&self.collection).await? || self.is_empty().await?;
        Ok(self.shared.cursor().await?.filter(|_| exists))
    }

    async fn writer(self: Arc<Self>) -> anyhow::Result<Option<Box<dyn Writer>>> {
        let lock = self.shared.store.try_lock(&self.shared.key).await?;
        Ok(lock.map(|lock| Box::new(Upload { target: self, lock }) as Box<dyn Writer>))
    }
}

#[async_trait]
impl VectorIndex for Qdrant {
    async fn nearest(&self, model: &str, vector: &[i8], filter: &Filter, limit: usize) -> Result<Vec<Hit>, Fault> {
        if self.shared.cursor().await.map_err(fault)?.is_some_and(|cursor| cursor.model.as_deref() != Some(model))
            || self.is_empty().await.map_err(fault)?
        {
            return Ok(Vec::new());
        }
        let fields = qdrant_client::qdrant::PayloadIncludeSelector::new(vec!["payload".to_owned()]);
        let query = QueryPointsBuilder::new(&self.collection)
            .query(floats(vector))
            .filter(conditions(filter))
            .limit(limit as u64)
            .with_payload(fields);
        let reply = self
            .service
            .call(outbound::within(Duration::from_secs(3), "reply from Qdrant", async {
                self.client.query(query).await.map_err(fault)
            }))
            .await?;
        Ok(reply
            .result
            .iter()
            .filter_map(|point| {
                Hit::from_payload(&BASE64_STANDARD.decode(point.payload.get("payload")?.as_str()?).ok()?)
            })
            .collect())
    }
}

struct Upload {
    target: Arc<Qdrant>,
    lock: Lock,
}

impl Upload {
    async fn create(&self, width: usize) -> anyhow::Result<()> {
        let Qdrant { client, collection, shared, .. } = &*self.target;
        if !client.collection_exists(collection).await? {
            client
                .create_collection(
                    CreateCollectionBuilder::new(collection)
                        .vectors_config(VectorParamsBuilder::new(width as u64, Distance::Cosine)),
                )
                .await?;
        }
        let keywords = ["title", "body", "tags", "currency"].map(|field| (field, FieldType::Keyword));
        for (field, kind) in keywords.into_iter().chain([
            ("low", FieldType::Integer),
            ("high", FieldType::Integer),
            ("rating", FieldType::Float),
        ]) {
            client
                .create_field_index(CreateFieldIndexCollectionBuilder::new(collection, field, kind).wait(true))
                .await?;
        }
        Ok(shared.store.set_meta(&self.target.empty_key(), "no").await?)
    }
}

#[async_trait]
impl Writer for Upload {
    async fn clear(&mut self) -> anyhow::Result<()> {
        let Qdrant { client, collection, shared, .. } = &*self.target;
        shared.set_cursor(None).await?;
        if client.collection_exists(collection).await? {
            client.delete_collection(collection).await?;
        }
        Ok(shared.store.set_meta(&self.target.empty_key(), "yes").await?)
    }

    async fn apply(&mut self, upserts: Vec<Document>, mut removals: Vec<u64>) -> anyhow::Result<()> {
        let Qdrant { client, collection, .. } = &*self.target;
        let (upserts, unreadable): (Vec<Document>, Vec<Document>) =
            upserts.into_iter().partition(|document| !document.vector.is_empty());
        removals.extend(unreadable.iter().map(|document| document.id));
        match (self.target.is_empty().await?, upserts.first()) {
            (true, None) => return Ok(()),
            (true, Some(first)) => self.create(first.vector.len()).await?,
            _ => {}
        }
        let point = |document: &Document| {
            let list = |terms: &str| terms.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
            let payload = Payload::from([
                ("title", list(&document.title).into()),
                ("body", list(&document.body).into()),
                ("tags", list(&document.tags).into()),
                ("currency", document.currency.code().into()),
                ("low", document.low.into()),
                ("high", document.high.into()),
                ("rating", document.rating.into()),
                ("payload", BASE64_STANDARD.encode(document.payload()).into()),
            ]);
            PointStruct::new(document.id, floats(&document.vector), payload)
        };
        for documents in upserts.chunks(256) {
            client
                .upsert_points(
                    UpsertPointsBuilder::new(collection, documents.iter().map(point).collect::<Vec<_>>()).wait(true),
                )
                .await?;
        }
        if !removals.is_empty() {
            let ids = PointsIdsList { ids: removals.into_iter().map(Into::into).collect() };
            client.delete_points(DeletePointsBuilder::new(collection).points(ids).wait(true)).await?;
        }
        Ok(())
    }

    async fn close(self: Box<Self>, cursor: Option<Cursor>) -> anyhow::Result<()> {
        if cursor.is_some() {
            self.target.shared.set_cursor(cursor.as_ref()).await?;
        }
        Ok(self.lock.release().await?)
    }
}
