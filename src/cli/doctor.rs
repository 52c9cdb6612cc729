//! `doctor`: checks the settings, database, indexes and the model's tool calling.
//! It runs every check, and fails if any does.

use std::sync::Arc;

use anyhow::{Context, ensure};

use super::printable;
use crate::{
    catalog::search::Query,
    domain::{
        message::{FaultClass, Message, ModelRequest, Purpose, Route},
        settings::Settings,
        tool::{Plan, parse_arguments},
    },
    http::App,
};

pub(super) async fn run(settings: Settings) -> anyhow::Result<()> {
    println!("ok    settings: data in {}, listening on {}", settings.data_dir.display(), settings.listen);
    let app = super::open(settings).await?;
    let mut checks = vec![
        ("database", database(&app).await),
        ("indexes", indexes(&app).await),
        ("model", model(&app, Route::Primary).await),
    ];
    for (name, route, is_set) in [
        ("fallback model", Route::Fallback, app.settings.model.fallback.is_some()),
        ("cheap model", Route::Cheap, app.settings.model.cheap.is_some()),
    ] {
        if is_set {
            checks.push((name, model(&app, route).await));
        }
    }
    for (name, outcome) in &checks {
        println!(
            "{}",
            printable(
                &outcome.as_ref().map_or_else(
                    |error| format!("FAIL  {name}: {error:#}"),
                    |detail| format!("ok    {name}: {detail}")
                )
            )
        );
    }
    advice(&app).await?.iter().for_each(|note| println!("note  {}", printable(note)));
    let failed: Vec<&str> = checks.iter().filter(|(_, outcome)| outcome.is_err()).map(|(name, _)| *name).collect();
    ensure!(failed.is_empty(), "these checks failed: {}", failed.join(", "));
    Ok(())
}

async fn database(app: &App) -> anyhow::Result<String> {
    app.store.set_meta("probe", &crate::domain::now().to_string()).await?;
    let outline = &app.catalog.summary().await?.outline;
    Ok(format!("{}, writable, {} products in {} shops", app.store.engine(), outline.products, outline.shops.len()))
}

async fn indexes(app: &App) -> anyhow::Result<String> {
    app.catalog.sync(Default::default()).await?;
    if let Some(any) = app.catalog.search(&Query::default()).await?.matches.first() {
        let results = app.catalog.search(&Query { text: &any.product.title, ..Query::default() }).await?;
        ensure!(results.impaired.is_none(), "{}", results.impaired.unwrap_or_default());
    }
    Ok(format!("up to date; search is by {}", app.catalog.describe_search()))
}

async fn model(app: &App, route: Route) -> anyhow::Result<String> {
    let Some(models) = &app.tasks.models else { return Ok("none is set, so the rules answer".into()) };
    let messages = Arc::new(vec![Message::Shopper("I need a kettle under $50".into())]);
    let request = ModelRequest { purpose: Purpose::Planner, route, messages, reasoning: false };
    let (began, limit) = (std::time::Instant::now(), app.settings.turn.model_call_secs.duration());
    let reply = match models.ask(&request, &[], limit, |_| {}).await {
        // The client has just learnt which parameter this provider refuses.
        Err(fault) if fault.class == FaultClass::Garbled => models.ask(&request, &[], limit, |_| {}).await,
        outcome => outcome,
    };
    let reply = reply.context("the call failed; check model.base_url, model.name and model.api_key")?;
    let call = reply
        .calls
        .iter()
        .find(|call| call.name == "planner")
        .context("it replied without a tool call; choose a model that supports tool calling")?;
    parse_arguments::<Plan>(&call.arguments)
        .map_err(|problem| anyhow::anyhow!("its tool call cannot be used: {problem}"))?;
    Ok(format!("it calls tools ({} ms)", began.elapsed().as_millis()))
}

async fn advice(app: &App) -> anyhow::Result<Vec<String>> {
    let (settings, summary, rates) = (&app.settings, app.catalog.summary().await?, app.catalog.rates());
    let mut notes = Vec::new();
    notes.extend(
        (summary.outline.products == 0).then(|| "the catalog is empty; `cartwright import FILE` fills it".into()),
    );
    notes.extend(
        settings
            .admin_key
            .iter()
            .filter(|key| key.expose().len() < 16)
            .map(|_| "admin_key is short; use 16 or more random characters".into()),
    );
    let is_dated = rates
        .date
        .parse::<jiff::civil::Date>()
        .is_ok_and(|date| (jiff::ZonedDateTime::now().date() - date).get_days() > 30);
    notes.extend(
        (is_dated && summary.outline.currencies.len() > 1)
            .then(|| format!("exchange rates date from {}; set rates.refresh = true", rates.date)),
    );
    let unheard = summary
        .outline
        .shops
        .iter()
        .filter(|name| settings.shop(name).takes_orders && settings.shop(name).order_webhook.is_none());
    notes.extend(
        unheard.map(|name| {
            format!("{name} takes orders but has no order_webhook, so they show only on the operator's page")
        }),
    );
    Ok(notes)
}
