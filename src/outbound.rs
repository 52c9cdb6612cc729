//! What every call to an outside service shares: a client, a rate limit, a circuit breaker and classed faults.
//! Only faults that no shopper can cause trip a breaker.

use std::{
    num::NonZeroU32,
    sync::LazyLock,
    time::{Duration, Instant},
};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use parking_lot::Mutex;

use crate::domain::{
    message::{Fault, FaultClass},
    now, text,
};

pub fn client_builder() -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .user_agent(concat!("cartwright/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(10))
}

/// It follows no redirect, so a key goes only to the address in the settings.
pub static CLIENT: LazyLock<reqwest::Client> = LazyLock::new(|| {
    client_builder().redirect(reqwest::redirect::Policy::none()).build().expect("a TLS backend is built in")
});

pub struct Service {
    name: &'static str,
    limiter: Option<DefaultDirectRateLimiter>,
    tolerance: usize,
    window: Duration,
    breaker: Mutex<Breaker>,
}

#[derive(Default)]
struct Breaker {
    failures: Vec<Instant>,
    resting_until: Option<Instant>,
}

const REST: Duration = Duration::from_secs(10);

impl Service {
    pub fn new(name: &'static str, per_minute: u32) -> Self {
        let limiter = NonZeroU32::new(per_minute).map(|rate| RateLimiter::direct(Quota::per_minute(rate)));
        Self { name, limiter, tolerance: 3, window: Duration::from_secs(60), breaker: Mutex::default() }
    }

    pub fn model(per_minute: u32) -> Self {
        Self { tolerance: 5, window: Duration::from_secs(30), ..Self::new("the model", per_minute) }
    }

    pub async fn call<T>(&self, work: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        if let Some(until) = &mut self.breaker.lock().resting_until {
            if Instant::now() < *until {
                return Err(Fault::new(
                    FaultClass::Resting,
                    format!("{} is resting after repeated failures", self.name),
                ));
            }
            // This call is the probe; the others go on waiting.
            *until = Instant::now() + REST;
        }
        if let Some(limiter) = &self.limiter {
            limiter.until_ready().await;
        }
        let outcome = work.await;
        let mut breaker = self.breaker.lock();
        if outcome.as_ref().is_err_and(Fault::trips_breaker) {
            breaker.failures.retain(|at| at.elapsed() < self.window);
            breaker.failures.push(Instant::now());
            if breaker.failures.len() >= self.tolerance {
                tracing::warn!(service = self.name, "resting a service that keeps failing");
                breaker.resting_until = Some(Instant::now() + REST);
            }
        } else {
            *breaker = Breaker::default();
        }
        outcome
    }
}

pub async fn within<T>(
    limit: Duration,
    waiting_for: &str,
    work: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Fault> {
    let late = || Fault::new(FaultClass::Timeout, format!("no {waiting_for} within {:.1} s", limit.as_secs_f64()));
    tokio::time::timeout(limit, work).await.unwrap_or_else(|_| Err(late()))
}

/// The URL is left out, since it may hold a key or a shopper's words.
pub fn network_fault(error: reqwest::Error) -> Fault {
    let class = if error.is_timeout() { FaultClass::Timeout } else { FaultClass::Network };
    Fault::new(class, format!("{:#}", anyhow::Error::from(error.without_url())))
}

pub fn status_fault(status: u16, detail: &str) -> Fault {
    let class = match status {
        429 => FaultClass::RateLimited,
        408 | 500.. => FaultClass::Server,
        401..=403 => FaultClass::Denied,
        _ => FaultClass::Rejected,
    };
    Fault::new(class, format!("HTTP {status}: {}", text::tidy(text::clip(detail, 400))))
}

/// Sends a request, and turns any answer but a success into a fault.
pub async fn send(request: reqwest::RequestBuilder) -> Result<reqwest::Response, Fault> {
    let response = request.send().await.map_err(network_fault)?;
    if response.status().is_success() {
        return Ok(response);
    }
    let header = |name: &str| response.headers().get(name)?.to_str().ok();
    let as_date = |date: &str| jiff::fmt::rfc2822::parse(date).ok().map(|at| at.timestamp().as_millisecond() - now());
    let seconds = header("retry-after")
        .and_then(|value| value.parse::<f64>().ok().map(|secs| (secs * 1000.0) as i64).or_else(|| as_date(value)));
    let retry_after =
        header("retry-after-ms").and_then(|value| value.parse::<f64>().ok()).map(|ms| ms as i64).or(seconds);
    let status = response.status().as_u16();
    let body = body(response, 64 * 1024).await.unwrap_or_default();
    Err(Fault {
        retry_after: retry_after.map(|ms| ms.clamp(0, 86_400_000)),
        ..status_fault(status, &String::from_utf8_lossy(&body))
    })
}

pub async fn body(mut response: reqwest::Response, limit: usize) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(network_fault)? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > limit {
            return Err(Fault::new(FaultClass::Rejected, format!("the reply is larger than {limit} bytes")));
        }
    }
    Ok(bytes)
}

pub async fn json<T: serde::de::DeserializeOwned>(request: reqwest::RequestBuilder) -> Result<T, Fault> {
    let bytes = body(send(request).await?, 64 << 20).await?;
    serde_json::from_slice(&bytes)
        .map_err(|error| Fault::new(FaultClass::Garbled, format!("the reply is not the expected JSON: {error}")))
}
