//! Web search on Tavily, Brave or SearXNG.
//! Results are plain, bounded text with http links; no result's page is ever fetched.

use anyhow::Context;
use serde_json::{Value, json};

use crate::{
    domain::{
        artifact::WebPage,
        markup,
        message::Fault,
        settings::{self, WebProvider},
        text,
    },
    outbound::{self, CLIENT, Service},
};

const RESULTS: usize = 5;
const RESULT_CHARS: usize = 1500;
const CALL_CHARS: usize = 15_000;

pub struct WebSearch {
    provider: WebProvider,
    base_url: String,
    key: String,
    service: Service,
}

impl WebSearch {
    /// `None` when no provider is set.
    pub fn new(settings: &settings::WebSearch) -> anyhow::Result<Option<Self>> {
        let Some(provider) = settings.provider else { return Ok(None) };
        let public = match provider {
            WebProvider::Tavily => Some("https://api.tavily.com"),
            WebProvider::Brave => Some("https://api.search.brave.com"),
            WebProvider::Searxng => None,
        };
        let base_url = settings.base_url.as_deref().or(public).context("web_search.base_url is needed for SearXNG")?;
        let key = settings.api_key.as_ref().map(|key| key.expose()).or(public.is_none().then_some(""));
        Ok(Some(Self {
            provider,
            base_url: base_url.trim_end_matches('/').into(),
            key: key.context("web_search.api_key is needed for this provider")?.into(),
            service: Service::new("web search", settings.requests_per_minute),
        }))
    }

    /// Runs the queries side by side. It fails only if they all do.
    pub async fn search(&self, queries: &[String]) -> Result<Vec<WebPage>, Fault> {
        let outcomes =
            futures_util::future::join_all(queries.iter().map(|query| self.service.call(self.one(query)))).await;
        if let Some(Err(fault)) = outcomes.first().filter(|_| outcomes.iter().all(Result::is_err)) {
            return Err(fault.clone());
        }
        let mut pages: Vec<WebPage> = outcomes.into_iter().flatten().flatten().collect();
        let share = RESULT_CHARS.min(CALL_CHARS / pages.len().max(1));
        for page in &mut pages {
            page.text =
                text::clip_words(&page.text, share.saturating_sub(page.title.chars().count() + page.url.len())).into();
        }
        Ok(pages)
    }

    async fn one(&self, query: &str) -> Result<Vec<WebPage>, Fault> {
        let query = text::clip(query, 400).split_whitespace().take(50).collect::<Vec<_>>().join(" ");
        let base = &self.base_url;
        let (request, list, body) = match self.provider {
            WebProvider::Tavily => {
                let body = json!({"query": query, "max_results": RESULTS, "search_depth": "basic"});
                (CLIENT.post(format!("{base}/search")).bearer_auth(&self.key).json(&body), "/results", "content")
            }
            WebProvider::Brave => {
                let parameters = json!({"q": query, "count": RESULTS, "text_decorations": false});
                let request = CLIENT.get(format!("{base}/res/v1/web/search")).header("X-Subscription-Token", &self.key);
                (request.query(&parameters), "/web/results", "description")
            }
            WebProvider::Searxng => (
                CLIENT.get(format!("{base}/search")).query(&[("q", &*query), ("format", "json")]),
                "/results",
                "content",
            ),
        };
        let request = request.header("Accept", "application/json");
        let reply: Value =
            outbound::within(std::time::Duration::from_secs(20), "web results", outbound::json(request)).await?;
        let page = |result: &Value| {
            let plain = |key: &str, chars| {
                text::clip_words(&markup::to_text(result[key].as_str().unwrap_or("")), chars).to_owned()
            };
            let url = markup::web_link(result["url"].as_str()?).filter(|url| url.len() <= 500)?;
            Some(WebPage { title: plain("title", 150), url, text: plain(body, RESULT_CHARS) })
        };
        Ok(reply.pointer(list).and_then(Value::as_array).into_iter().flatten().filter_map(page).take(RESULTS).collect())
    }
}
