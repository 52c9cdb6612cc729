//! The model client: one streamed call to one provider, with no retries of its own.
//! The prompt and tool table are built once, so every request starts with the same bytes.

mod anthropic;
mod openai;
mod preset;
pub mod stream;

use std::time::Duration;

use parking_lot::RwLock;
use serde_json::value::RawValue;
use tokio::sync::Semaphore;

use self::{preset::Preset, stream::Assembler};
use crate::{
    domain::{
        message::{FINISHING_RULE, Fault, FaultClass, ModelRequest, Piece, Purpose, Reply, Route},
        settings::{Model, Secret, Settings, TokenPrices},
        tool::{Call, ToolSpec},
    },
    outbound::{self, CLIENT, Service},
};

pub struct Models {
    primary: Endpoint,
    fallback: Option<Endpoint>,
    cheap: Option<Endpoint>,
    vision: Option<Endpoint>,
    calls: Semaphore,
    first_token: Duration,
    whole_call: Duration,
    secrets: Vec<String>,
}

struct Endpoint {
    name: String,
    url: reqwest::Url,
    key: Option<Secret>,
    preset: RwLock<Preset>,
    prices: Option<TokenPrices>,
    temperature: Option<f64>,
    max_output_tokens: u32,
    /// One for each purpose.
    prefixes: Vec<Prefix>,
    service: Service,
}

/// The fixed start of a request, already in its provider's JSON.
struct Prefix {
    system: Box<RawValue>,
    tools: Option<Box<RawValue>>,
    /// The tool to insist on, when there is just one.
    only_tool: Option<&'static str>,
}

impl Models {
    /// `None` when no model is configured. `skills` holds each skill's name and first line.
    pub fn new(settings: &Settings, skills: &[(&str, &str)]) -> anyhow::Result<Option<Self>> {
        if settings.model.name.is_none() {
            return Ok(None);
        }
        let endpoint = |model: &Model| Endpoint::new(model, settings, skills);
        Ok(Some(Self {
            primary: endpoint(&settings.model.primary())?,
            fallback: settings.model.fallback.as_ref().map(endpoint).transpose()?,
            cheap: settings.model.cheap.as_ref().map(endpoint).transpose()?,
            vision: settings.model.vision.as_ref().map(endpoint).transpose()?,
            calls: Semaphore::new(settings.limits.model_calls.clamp(1, Semaphore::MAX_PERMITS)),
            first_token: settings.turn.first_token_secs.duration(),
            whole_call: settings.turn.model_call_secs.duration(),
            secrets: settings.secrets(),
        }))
    }

    /// Every call that may run at once is running.
    pub fn is_saturated(&self) -> bool {
        self.calls.available_permits() == 0
    }

    /// `images` are data URLs, for the vision purpose. `on_pieces` hears tool arguments as they arrive.
    pub async fn ask(
        &self,
        request: &ModelRequest,
        images: &[String],
        limit: Duration,
        on_pieces: impl FnMut(Vec<Piece>),
    ) -> Result<Reply, Fault> {
        let chosen = match request.route {
            _ if request.purpose == Purpose::Vision => self.vision.as_ref(),
            Route::Fallback => self.fallback.as_ref(),
            Route::Cheap => self.cheap.as_ref(),
            Route::Primary => None,
        };
        let endpoint = chosen.unwrap_or(&self.primary);
        let call = async {
            let _permit = self.calls.acquire().await;
            let exchange = endpoint.exchange(request, images, self.first_token, on_pieces);
            endpoint.service.call(outbound::within(self.whole_call, "whole reply", exchange)).await
        };
        // A turn that is short of time cuts the call off from outside, which is no fault of the provider's.
        let grace = if limit >= self.whole_call { Duration::from_millis(250) } else { Duration::ZERO };
        outbound::within(limit + grace, "whole reply", call).await.map_err(|mut fault| {
            fault.message =
                self.secrets.iter().fold(fault.message, |message, secret| message.replace(secret, "[secret]"));
            endpoint.preset.write().learn_from(fault)
        })
    }
}

impl Endpoint {
    fn new(model: &Model, settings: &Settings, skills: &[(&str, &str)]) -> anyhow::Result<Self> {
        let shared = &settings.model;
        let (base_url, key, preset) = match &model.base_url {
            Some(url) => (url, model.api_key.clone(), model.preset.as_ref()),
            None => (
                &shared.base_url,
                model.api_key.clone().or(shared.api_key.clone()),
                model.preset.as_ref().or(shared.preset.as_ref()),
            ),
        };
        let preset = Preset::choose(preset.map(String::as_str), base_url, &model.name)?;
        let mut url =
            reqwest::Url::parse(base_url).ok().filter(|url| url.has_host() && url.scheme().starts_with("http"));
        let path = if preset.native_anthropic { "messages" } else { "chat/completions" };
        url.iter_mut().for_each(|url| url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/'))));
        let prefix = |purpose: Purpose| {
            let mut prompt = purpose.prompt().to_owned();
            let tools = match purpose {
                Purpose::Planner => vec![ToolSpec::planner()],
                Purpose::Research => vec![ToolSpec::claims()],
                Purpose::Vision => Vec::new(),
                Purpose::Main => {
                    prompt.extend((!skills.is_empty()).then_some("\nSkills, to read with load_skill:\n"));
                    prompt.extend(skills.iter().map(|(name, use_for)| format!("- {name}: {use_for}\n")));
                    prompt += &format!("\n{FINISHING_RULE}");
                    let is_web = |tool: &ToolSpec| matches!(tool.name, "web_search" | "research");
                    Call::specs()
                        .into_iter()
                        .filter(|tool| settings.web_search.provider.is_some() || !is_web(tool))
                        .collect()
                }
            };
            let (system, table) = if preset.native_anthropic {
                anthropic::prefix(prompt.trim(), &tools)
            } else {
                openai::prefix(prompt.trim(), &tools)
            };
            let raw = |value| serde_json::value::to_raw_value(&value).expect("a JSON value serialises");
            Prefix {
                system: raw(system),
                tools: (!tools.is_empty()).then(|| raw(table)),
                only_tool: (tools.len() == 1).then(|| tools[0].name),
            }
        };
        Ok(Self {
            name: model.name.clone(),
            url: url.ok_or_else(|| {
                anyhow::anyhow!("model.base_url must be an http or https URL such as https://api.openai.com/v1")
            })?,
            key,
            prices: model.prices,
            temperature: shared.temperature,
            max_output_tokens: shared.max_output_tokens,
            prefixes: Purpose::ALL.map(prefix).into(),
            preset: RwLock::new(preset),
            service: Service::model(shared.requests_per_minute),
        })
    }

    async fn exchange(
        &self,
        request: &ModelRequest,
        images: &[String],
        patience: Duration,
        mut on_pieces: impl FnMut(Vec<Piece>),
    ) -> Result<Reply, Fault> {
        let preset = *self.preset.read();
        let prefix = &self.prefixes[request.purpose as usize];
        let post = CLIENT.post(self.url.clone());
        let post = match preset.native_anthropic {
            true => anthropic::request(post, self, prefix, request, images),
            false => openai::request(post, self, &preset, prefix, request, images),
        };
        let mut assembler = Assembler::new(preset.native_anthropic);
        // Only data counts as a sign of life: some providers keep a stalled stream open with comments.
        let mut heard = tokio::time::Instant::now();
        let mut response = outbound::within(patience, "first token", outbound::send(post)).await?;
        loop {
            let allowed = if assembler.payloads() == 0 { patience } else { patience * 3 };
            let next = async { response.chunk().await.map_err(outbound::network_fault) };
            let chunk = match outbound::within(allowed.saturating_sub(heard.elapsed()), "token", next).await {
                Ok(Some(chunk)) => chunk,
                Ok(None) => break,
                Err(_) if assembler.is_complete() => break,
                Err(fault) => return Err(fault),
            };
            let before = assembler.payloads();
            let pieces = assembler.push(&chunk)?;
            if assembler.payloads() > before {
                heard = tokio::time::Instant::now();
            }
            if !pieces.is_empty() {
                on_pieces(pieces);
            }
            if assembler.is_complete() {
                // Reading to the end lets the connection be used again.
                let _ = tokio::time::timeout(Duration::from_millis(20), response.chunk()).await;
                break;
            }
        }
        let mut reply = assembler.finish()?;
        if stream::leaks_calls(&reply.text) {
            reply.text.clear();
            if reply.calls.is_empty() {
                return Err(Fault::new(FaultClass::Garbled, "the model wrote its tool call as text"));
            }
        }
        if !preset.echo_reasoning {
            reply.reasoning.clear();
        }
        reply.cost = self.prices.zip(reply.tokens).map(|(prices, tokens)| {
            let input = tokens.input.saturating_sub(tokens.cached) as f64 * prices.input
                + tokens.cached as f64 * prices.cached.unwrap_or(prices.input);
            (input + tokens.output as f64 * prices.output) / 1e6
        });
        Ok(reply)
    }
}
