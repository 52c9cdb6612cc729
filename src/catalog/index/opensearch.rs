//! Keyword search on OpenSearch, with filters pushed down.
//! It stores the same analysed terms as the embedded index, so both rank alike.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use base64::{Engine, prelude::BASE64_STANDARD};
use opensearch::http::{
    Method,
    headers::{CONTENT_TYPE, HeaderMap, HeaderValue},
    transport::Transport,
};
use serde_json::{Value, json};

use super::{Cursor, Document, Filter, Hit, Index, KeywordIndex, Recall, Shared, Writer, document::Clause, fault};
use crate::{
    domain::{
        message::{Fault, FaultClass},
        tool::Sort,
    },
    outbound::{Service, status_fault},
    store::{Lock, Store},
};

const READ_LIMIT: Duration = Duration::from_secs(3);
const WRITE_LIMIT: Duration = Duration::from_secs(120);

pub(super) struct OpenSearch {
    client: opensearch::OpenSearch,
    index: String,
    shared: Shared,
    service: Service,
}

impl OpenSearch {
    pub fn new(url: &str, index: &str, store: Store) -> anyhow::Result<Self> {
        let mut url =
            url::Url::parse(url).map_err(|error| anyhow::anyhow!("search.opensearch_url is not a URL: {error}"))?;
        let decoded = |part: &str| {
            url::form_urlencoded::parse(part.replace('+', "%2B").replace('=', "%3D").as_bytes())
                .map(|(text, _)| text)
                .collect::<String>()
        };
        let login = url
            .password()
            .map(|password| opensearch::auth::Credentials::Basic(decoded(url.username()), decoded(password)));
        let _ = (url.set_username(""), url.set_password(None));
        let builder = opensearch::http::transport::TransportBuilder::new(
            opensearch::http::transport::SingleNodeConnectionPool::new(url),
        );
        let transport: Transport = login.into_iter().fold(builder, |builder, login| builder.auth(login)).build()?;
        let shared = Shared { store, key: format!("index:opensearch:{index}") };
        Ok(Self {
            client: opensearch::OpenSearch::new(transport),
            index: index.into(),
            shared,
            service: Service::new("OpenSearch", 0),
        })
    }

    /// `None` when the index is not there.
    async fn send(
        &self,
        method: Method,
        path: &str,
        body: Option<String>,
        limit: Duration,
    ) -> Result<Option<Value>, Fault> {
        let network = |error: opensearch::Error| Fault::new(FaultClass::Network, format!("OpenSearch: {error}"));
        let headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        let response = self
            .client
            .send(method, &format!("/{}{path}", self.index), headers, None::<&()>, body, Some(limit))
            .await
            .map_err(network)?;
        match (response.status_code().as_u16(), response.text().await.map_err(network)?) {
            (404, _) => Ok(None),
            (200..300, text) => serde_json::from_str(&text).map(Some).map_err(fault),
            (status, text) => Err(status_fault(status, &text)),
        }
    }

    async fn query(&self, body: Value) -> Result<Value, Fault> {
        let reply = self.service.call(self.send(Method::Post, "/_search", Some(body.to_string()), READ_LIMIT)).await?;
        reply.ok_or_else(|| fault("the OpenSearch index is being rebuilt"))
    }
}

fn translate(clause: Clause) -> Value {
    let all = |clauses: Vec<Clause>| clauses.into_iter().map(translate).collect::<Value>();
    match clause {
        Clause::Term(field, term) => json!({"term": {field: term}}),
        Clause::All(clauses) => json!({"bool": {"filter": all(clauses)}}),
        Clause::Any(clauses) => json!({"bool": {"should": all(clauses), "minimum_should_match": 1}}),
        Clause::Unless(wanted, unwanted) => {
            json!({"bool": {"filter": translate(*wanted), "must_not": translate(*unwanted)}})
        }
    }
}

fn conditions(filter: &Filter) -> (Vec<Value>, Vec<Value>) {
    let (must, must_not) = filter.clauses();
    let mut must: Vec<Value> = must.into_iter().map(translate).collect();
    must.extend(filter.min_rating.map(|least| json!({"range": {"rating": {"gte": least}}})));
    if let Some(ranges) = &filter.prices {
        let overlaps = ranges.iter().map(|range| {
            json!({"bool": {"filter": [{"term": {"currency": range.currency}}, {"range": {"low": {"lte": range.most}}}, {"range": {"high": {"gte": range.least}}}]}})
        });
        must.push(json!({"bool": {"should": overlaps.collect::<Value>(), "minimum_should_match": 1}}));
    }
    (must, must_not.into_iter().map(translate).collect())
}

#[async_trait]
impl Index for OpenSearch {
    fn name(&self) -> &'static str {
        "OpenSearch"
    }

    async fn cursor(&self) -> anyhow::Result<Option<Cursor>> {
        let exists = self.send(Method::Get, "/_alias", None, READ_LIMIT).await?.is_some();
        Ok(self.shared.cursor().await?.filter(|_| exists))
    }

    async fn writer(self: Arc<Self>) -> anyhow::Result<Option<Box<dyn Writer>>> {
        let lock = self.shared.store.try_lock(&self.shared.key).await?;
        Ok(lock.map(|lock| Box::new(Bulk { target: self, lock }) as Box<dyn Writer>))
    }
}

#[async_trait]
impl KeywordIndex for OpenSearch {
    async fn frequencies(&self, terms: &[String]) -> Result<Vec<(u64, bool)>, Fault> {
        // Statistics for the terms of a made-up document come straight from the term dictionary.
        let text = terms.join(" ");
        let body = json!({"doc": {"title": text, "body": text}, "term_statistics": true, "field_statistics": false, "positions": false, "offsets": false});
        let reply = self
            .service
            .call(self.send(Method::Post, "/_termvectors", Some(body.to_string()), READ_LIMIT))
            .await?
            .unwrap_or_default();
        let count =
            |field: &str, term: &String| reply["term_vectors"][field]["terms"][term]["doc_freq"].as_u64().unwrap_or(0);
        Ok(terms.iter().map(|term| (count("title", term), count("title", term) + count("body", term) > 0)).collect())
    }

    async fn respell(&self, term: &str) -> Result<Option<String>, Fault> {
        let suggest = json!({"near": {"text": term, "term": {"field": "title", "max_edits": 1, "min_word_length": 3, "sort": "frequency", "size": 1}}});
        let reply = self.query(json!({"size": 0, "suggest": suggest})).await?;
        Ok(reply["suggest"]["near"][0]["options"][0]["text"].as_str().map(str::to_owned))
    }

    async fn search(&self, recall: &Recall<'_>) -> Result<Vec<Hit>, Fault> {
        let (filter, must_not) = conditions(recall.filter);
        let should: Vec<Value> = recall
            .terms
            .iter()
            .flat_map(|term| {
                [json!({"term": {"title": term}}), json!({"term": {"body": {"value": term, "boost": 0.4}}})]
            })
            .collect();
        let sort = match recall.sort {
            Some(Sort::PriceAsc) => json!({"price_rank": "asc"}),
            Some(Sort::PriceDesc) => json!({"price_rank": "desc"}),
            Some(Sort::Rating) => json!({"rating_rank": "desc"}),
            None => json!("_score"),
        };
        let query = json!({"bool": {"minimum_should_match": should.len().min(1), "should": should, "filter": filter, "must_not": must_not}});
        let reply = self.query(json!({"size": recall.limit, "query": query, "sort": [sort], "track_total_hits": false, "_source": ["payload"]})).await?;
        let hit = |hit: &Value| Hit::from_payload(&BASE64_STANDARD.decode(hit["_source"]["payload"].as_str()?).ok()?);
        Ok(reply["hits"]["hits"].as_array().into_iter().flatten().filter_map(hit).collect())
    }
}

struct Bulk {
    target: Arc<OpenSearch>,
    lock: Lock,
}

#[async_trait]
impl Writer for Bulk {
    async fn clear(&mut self) -> anyhow::Result<()> {
        self.target.shared.set_cursor(None).await?;
        self.target.send(Method::Delete, "", None, WRITE_LIMIT).await?;
        let terms = json!({"type": "text", "analyzer": "whitespace", "index_options": "freqs"});
        let (whole, real) = (json!({"type": "long"}), json!({"type": "double"}));
        let properties = json!({
            "title": terms, "body": terms, "tags": terms, "currency": {"type": "keyword"}, "low": whole, "high": whole,
            "price_rank": real, "rating": real, "rating_rank": real, "payload": {"type": "binary"},
        });
        let definition = json!({"settings": {"number_of_shards": 1, "auto_expand_replicas": "0-1"}, "mappings": {"dynamic": "strict", "properties": properties}});
        Ok(self.target.send(Method::Put, "", Some(definition.to_string()), WRITE_LIMIT).await.map(drop)?)
    }

    async fn apply(&mut self, upserts: Vec<Document>, removals: Vec<u64>) -> anyhow::Result<()> {
        let mut lines: String =
            removals.iter().map(|id| format!("{}\n", json!({"delete": {"_id": id.to_string()}}))).collect();
        for document in upserts {
            let Document { title, body, tags, currency, low, high, price_rank, rating, rating_rank, .. } = &document;
            let source = json!({
                "title": title, "body": body, "tags": tags, "currency": currency, "low": low, "high": high, "price_rank": price_rank,
                "rating": rating, "rating_rank": rating_rank, "payload": BASE64_STANDARD.encode(document.payload()),
            });
            lines += &format!("{}\n{source}\n", json!({"index": {"_id": document.id.to_string()}}));
        }
        let reply = self.target.send(Method::Post, "/_bulk", Some(lines), WRITE_LIMIT).await?.unwrap_or_default();
        let refusal = reply["items"].as_array().into_iter().flatten().find_map(|item| item["index"].get("error"));
        anyhow::ensure!(reply["errors"] == false, "OpenSearch refused documents: {}", refusal.unwrap_or(&Value::Null));
        Ok(())
    }

    async fn close(self: Box<Self>, cursor: Option<Cursor>) -> anyhow::Result<()> {
        if cursor.is_some() {
            self.target.send(Method::Post, "/_refresh", None, WRITE_LIMIT).await?;
            self.target.shared.set_cursor(cursor.as_ref()).await?;
        }
        Ok(self.lock.release().await?)
    }
}
