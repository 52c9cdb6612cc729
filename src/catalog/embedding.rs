//! Turns text into vectors, with a local ONNX model or any `/embeddings` endpoint.
//! Vectors are scaled to bytes, which keeps their cosine and a quarter of their size.

use std::{
    io::Write,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, anyhow};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use serde_json::json;
use simsimd::SpatialSimilarity;
use tokenizers::{Tokenizer, TruncationParams};

use crate::{
    domain::{
        message::{Fault, FaultClass},
        settings::{Secret, Settings},
        text::Language,
    },
    outbound::{self, CLIENT, Service},
    store::blocking,
};

pub(super) type Vector = Vec<i8>;

const MODEL_FILES: [&str; 4] = ["onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx"];
const MAX_TOKENS: usize = 64;

pub(super) struct Embedder {
    pub name: String,
    backend: Backend,
    queries: quick_cache::sync::Cache<String, Arc<Vector>>,
}

enum Backend {
    Local(Arc<LocalModel>),
    Remote { url: String, key: Option<Secret>, service: Service },
}

struct LocalModel {
    model: rten::Model,
    tokenizer: Tokenizer,
    /// Queries are too small to gain from more than one thread.
    one_thread: Arc<rten::ThreadPool>,
}

pub(super) fn cosine(a: &[i8], b: &[i8]) -> Option<f32> {
    i8::cosine(a, b).filter(|_| !a.is_empty()).map(|distance| 1.0 - distance as f32)
}

fn quantise(vector: &[f32]) -> Vector {
    let largest = vector.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    vector.iter().map(|value| (value / largest * 127.0).round() as i8).collect()
}

impl Embedder {
    /// `None` when embeddings are switched off.
    pub async fn load(settings: &Settings) -> anyhow::Result<Option<Self>> {
        let embedding = &settings.embedding;
        let name = embedding.model.clone();
        let backend = match &embedding.base_url {
            _ if name.eq_ignore_ascii_case("off") => return Ok(None),
            Some(base) => Backend::Remote {
                url: format!("{}/embeddings", base.trim_end_matches('/')),
                key: embedding.api_key.clone(),
                service: Service::new("the embedding service", 0),
            },
            None => {
                let cache = embedding
                    .cache_dir
                    .clone()
                    .or(dirs::cache_dir().map(|cache| cache.join("cartwright")))
                    .unwrap_or(settings.data_dir.join("models"));
                let folder =
                    if Path::new(&name).is_dir() { name.clone().into() } else { download(&name, &cache).await? };
                Backend::Local(Arc::new(blocking(move || LocalModel::load(&folder)).await?))
            }
        };
        Ok(Some(Self { name, backend, queries: quick_cache::sync::Cache::new(2048) }))
    }

    /// An English-only model makes noise of Chinese.
    pub fn reads(&self, text: &str) -> bool {
        let Backend::Local(local) = &self.backend else { return true };
        let is_multilingual = || {
            local.tokenizer.get_vocab_size(false) > 100_000
                || ["zh", "chinese"].iter().any(|mark| self.name.to_lowercase().contains(mark))
        };
        Language::of(text) == Language::English || is_multilingual()
    }

    /// Whether the model's vocabulary has this word, which is then no typo.
    pub fn knows_word(&self, word: &str) -> Option<bool> {
        let Backend::Local(local) = &self.backend else { return None };
        Some([word, word.trim_end_matches('s')].iter().any(|word| local.tokenizer.token_to_id(word).is_some()))
    }

    pub async fn query(&self, text: &str) -> Result<Arc<Vector>, Fault> {
        let embed = async {
            let vectors =
                outbound::within(Duration::from_secs(3), "query vector", self.embed(vec![text.to_owned()])).await?;
            Ok(Arc::new(vectors.into_iter().next().unwrap_or_default()))
        };
        self.queries.get_or_insert_async(text, embed).await
    }

    pub async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vector>, Fault> {
        match &self.backend {
            Backend::Local(local) => {
                let local = local.clone();
                blocking(move || local.embed(&texts))
                    .await
                    .map_err(|error| Fault::new(FaultClass::Server, format!("{error:#}")))
            }
            Backend::Remote { url, key, service } => {
                let mut vectors = Vec::new();
                for texts in texts.chunks(128) {
                    let request = CLIENT
                        .post(url)
                        .timeout(Duration::from_secs(60))
                        .json(&json!({"model": self.name, "input": texts, "encoding_format": "base64"}));
                    let request = key.iter().fold(request, |request, key| request.bearer_auth(key.expose()));
                    vectors.extend(service.call(outbound::json::<Embeddings>(request)).await?.vectors(texts.len())?);
                }
                Ok(vectors)
            }
        }
    }
}

#[derive(Deserialize)]
struct Embeddings {
    data: Vec<Embedded>,
}

#[derive(Deserialize)]
struct Embedded {
    #[serde(default)]
    index: usize,
    embedding: Floats,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Floats {
    Base64(String),
    Listed(Vec<f32>),
}

impl Embeddings {
    fn vectors(mut self, expected: usize) -> Result<Vec<Vector>, Fault> {
        self.data.sort_by_key(|embedded| embedded.index);
        let floats = |embedded: Embedded| match embedded.embedding {
            Floats::Listed(floats) => Some(floats),
            Floats::Base64(text) => Some(
                BASE64_STANDARD
                    .decode(text)
                    .ok()?
                    .as_chunks()
                    .0
                    .iter()
                    .map(|bytes| f32::from_le_bytes(*bytes))
                    .collect(),
            ),
        };
        let vectors: Vec<Vector> = self.data.into_iter().filter_map(floats).map(|floats| quantise(&floats)).collect();
        if vectors.len() == expected {
            Ok(vectors)
        } else {
            Err(Fault::new(FaultClass::Garbled, "the embedding service did not return one vector for each text"))
        }
    }
}

impl LocalModel {
    fn load(folder: &Path) -> anyhow::Result<Self> {
        let file = MODEL_FILES
            .iter()
            .map(|file| folder.join(file))
            .find(|file| file.exists())
            .with_context(|| format!("{} holds no model.onnx", folder.display()))?;
        let model = rten::ModelOptions::with_all_ops()
            .prepack_weights(true)
            .load_file(&file)
            .with_context(|| format!("cannot load {}", file.display()))?;
        let mut tokenizer = Tokenizer::from_file(folder.join("tokenizer.json"))
            .map_err(|error| anyhow!("cannot load tokenizer.json: {error}"))?;
        let truncation = TruncationParams { max_length: MAX_TOKENS, ..Default::default() };
        tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(|error| anyhow!(error))?;
        Ok(Self { model, tokenizer, one_thread: Arc::new(rten::ThreadPool::with_num_threads(1)) })
    }

    /// Texts of one length go through together, so nothing is spent on padding.
    fn embed(&self, texts: &[String]) -> anyhow::Result<Vec<Vector>> {
        let encode = |(at, text): (usize, &String)| {
            Ok((
                at,
                self.tokenizer.encode_fast(text.as_str(), true).map_err(|error| anyhow!(error))?.get_ids().to_vec(),
            ))
        };
        let mut encoded: Vec<(usize, Vec<u32>)> =
            texts.iter().enumerate().map(encode).collect::<anyhow::Result<_>>()?;
        encoded.sort_by_key(|(_, ids)| ids.len());
        let mut vectors = vec![Vector::new(); texts.len()];
        for batch in encoded.chunk_by(|a, b| a.1.len() == b.1.len()).flat_map(|same| same.chunks(16)) {
            let shape = [batch.len(), batch[0].1.len()];
            let ids: Vec<i32> = batch.iter().flat_map(|(_, ids)| ids).map(|id| *id as i32).collect();
            let (ones, zeros) = (vec![1; ids.len()], vec![0; ids.len()]);
            let mut inputs = Vec::new();
            for (name, values) in [("input_ids", ids), ("attention_mask", ones), ("token_type_ids", zeros)] {
                if let Some(node) = self.model.find_node(name) {
                    inputs.push((node, rten::Value::from_shape(shape, values)?.into()));
                }
            }
            let options =
                (texts.len() == 1).then(|| rten::RunOptions::default().with_thread_pool(Some(self.one_thread.clone())));
            let output = self
                .model
                .run(inputs, &self.model.output_ids()[..1], options)?
                .pop()
                .context("the model has no output")?;
            let ([_, tokens, width], values) = output.into_shape_vec::<f32, 3>()?;
            for ((at, _), states) in batch.iter().zip(values.chunks(tokens * width)) {
                let mut sum = vec![0.0; width];
                states.chunks(width).for_each(|state| sum.iter_mut().zip(state).for_each(|(sum, value)| *sum += value));
                vectors[*at] = quantise(&sum);
            }
        }
        Ok(vectors)
    }
}

/// Fetches a model from Hugging Face, once.
async fn download(name: &str, cache: &Path) -> anyhow::Result<PathBuf> {
    let folder = cache.join(name.replace(['/', '\\'], "--"));
    let hub = std::env::var("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
    for choices in [&["tokenizer.json"][..], &MODEL_FILES] {
        if choices.iter().any(|file| folder.join(file).exists()) {
            continue;
        }
        tracing::info!("downloading {name} ({}) to {}", choices[0], folder.display());
        let client = outbound::client_builder().read_timeout(Duration::from_secs(120)).build()?;
        let mut outcome = Ok(());
        for file in choices {
            outcome = fetch(client.get(format!("{hub}/{name}/resolve/main/{file}")), &folder.join(file)).await;
            if !outcome
                .as_ref()
                .is_err_and(|error| error.downcast_ref::<Fault>().is_some_and(|fault| !fault.trips_breaker()))
            {
                break;
            }
        }
        outcome
            .with_context(|| format!("cannot download {name}, which must have tokenizer.json and an ONNX export"))?;
    }
    Ok(folder)
}

async fn fetch(request: reqwest::RequestBuilder, path: &Path) -> anyhow::Result<()> {
    let mut response = outbound::send(request).await?;
    let folder = path.parent().context("no folder")?;
    std::fs::create_dir_all(folder)?;
    let mut partial = tempfile::NamedTempFile::new_in(folder)?;
    while let Some(chunk) = response.chunk().await.map_err(outbound::network_fault)? {
        partial.write_all(&chunk)?;
    }
    Ok(partial.persist(path).map(drop)?)
}
