//! Logs to stderr, as JSON for a server that no one is watching, and sends traces if asked to.
//! Other crates' logs are kept to warnings, since theirs may quote URLs.

use std::io::IsTerminal;

use anyhow::Context;
use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::WithExportConfig;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing_subscriber::{Layer, filter::Targets, fmt, layer::SubscriberExt, util::SubscriberInitExt};

use crate::domain::settings::Log;

/// Sends the last traces when dropped.
pub(super) struct Telemetry(Option<SdkTracerProvider>);

impl Drop for Telemetry {
    fn drop(&mut self) {
        self.0.iter().for_each(|provider| drop(provider.shutdown()));
    }
}

pub(super) fn start(settings: &Log, is_server: bool) -> anyhow::Result<Telemetry> {
    let level: tracing::level_filters::LevelFilter =
        settings.level.parse().context("log.level must be off, error, warn, info, debug or trace")?;
    let mut targets =
        Targets::new().with_default(level.min(tracing::Level::WARN.into())).with_target("cartwright", level);
    if !is_server {
        targets = targets.with_target("cartwright::tasks", level.min(tracing::Level::WARN.into()));
    }
    let (lines, is_terminal) =
        (fmt::layer().with_writer(std::io::stderr).with_target(false), std::io::stderr().is_terminal());
    let lines = match settings.json.unwrap_or(is_server && !is_terminal) {
        true => lines.json().flatten_event(true).with_span_list(false).boxed(),
        false if is_server => lines.with_ansi(is_terminal).boxed(),
        false => lines.with_ansi(is_terminal).without_time().boxed(),
    };
    let exporter = settings
        .otlp_url
        .as_ref()
        .map(|url| opentelemetry_otlp::SpanExporter::builder().with_http().with_endpoint(url).build());
    let provider = exporter.transpose().context("log.otlp_url is not usable")?.map(|exporter| {
        SdkTracerProvider::builder()
            .with_batch_exporter(exporter)
            .with_resource(opentelemetry_sdk::Resource::builder().with_service_name("cartwright").build())
            .build()
    });
    let ours = Targets::new().with_target("cartwright", tracing::Level::DEBUG);
    let traces = provider
        .as_ref()
        .map(|provider| tracing_opentelemetry::layer().with_tracer(provider.tracer("cartwright")).with_filter(ours));
    tracing_subscriber::registry().with(lines.with_filter(targets)).with(traces).try_init()?;
    Ok(Telemetry(provider))
}
