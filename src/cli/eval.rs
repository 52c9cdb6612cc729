//! `eval`: runs scripted conversations against the configured model and checks their state.
//! It approves orders only in the demo shops, and leaves no shopper or sold unit behind.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, ensure};
use futures_util::StreamExt;
use serde::Deserialize;

use super::{demo, settings::Sources};
use crate::{
    domain::{
        event::{Event, TaskResult, Usage},
        money::{Currency, Money},
        new_id,
        order::{Address, Confirmation, OrderStatus},
        product::Card,
    },
    http::App,
    store::{Store, tasks::Request},
    tasks::{Submission, ThreadChoice},
};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  cartwright eval demo/evals.jsonl --demo --repeat 3")]
pub(super) struct Eval {
    /// JSON Lines, one conversation a line
    file: PathBuf,
    /// How many times to run each conversation
    #[arg(short = 'k', long, default_value_t = 1, value_name = "K", value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
    /// Use a fresh copy of the demo shops, as happens anyway when the catalog is empty
    #[arg(long)]
    demo: bool,
    /// Fail if the pass rate, from 0 to 1, is below this
    #[arg(long, default_value_t = 0.0, value_name = "RATE")]
    min_pass_rate: f64,
    /// Print the totals as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Conversation {
    name: String,
    turns: Vec<Exchange>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Exchange {
    say: String,
    ship_to: Option<String>,
    approve: Option<bool>,
    #[serde(default)]
    expect: Expect,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Expect {
    min_cards: Option<usize>,
    max_cards: Option<usize>,
    cards_match: Option<String>,
    cards_avoid: Option<String>,
    max_price: Option<Amount>,
    max_total: Option<Amount>,
    cheaper_than_card: Option<usize>,
    terminal_tool: Option<String>,
    max_model_calls: Option<u32>,
    confirmations: Option<usize>,
    orders: Option<usize>,
}

#[derive(Deserialize)]
struct Amount {
    amount: f64,
    currency: Currency,
}

#[derive(Default)]
struct Totals {
    turns: u32,
    degraded: u32,
    usage: Usage,
}

impl Eval {
    pub async fn run(self, mut sources: Sources) -> anyhow::Result<()> {
        let text =
            std::fs::read_to_string(&self.file).with_context(|| format!("cannot read {}", self.file.display()))?;
        let lines = text.trim_start_matches('\u{feff}').lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
        let read = |(line, number)| {
            serde_json::from_str::<Conversation>(line).with_context(|| format!("line {number} is not a conversation"))
        };
        let conversations = lines.map(read).collect::<anyhow::Result<Vec<_>>>()?;
        ensure!(!conversations.is_empty(), "{} holds no conversations", self.file.display());

        let (mut settings, scratch) = (sources.load()?, tempfile::tempdir()?);
        let is_fresh = self.demo || Store::open(&settings).await?.read().await?.shops().await?.is_empty();
        if is_fresh {
            let folder = scratch.path().to_string_lossy();
            let overrides =
                [("DATA_DIR", folder.to_string()), ("DATABASE_URL", format!("sqlite:{folder}/cartwright.db"))];
            sources.environment.extend(overrides.map(|(name, value)| (format!("CARTWRIGHT_{name}"), value)));
            settings = demo::prepare(sources).await?;
            (settings.search.opensearch_url, settings.search.qdrant_url) = (None, None);
        }
        let approves =
            conversations.iter().flat_map(|conversation| &conversation.turns).any(|turn| turn.approve == Some(true));
        ensure!(
            !approves || demo::is_demo(&settings),
            "these conversations approve orders, which eval does only in the demo shops; add --demo"
        );
        let app = super::open(settings).await?;
        if is_fresh {
            demo::load(&app).await?;
        }
        super::sync_indexes(&app).await;

        let (mut totals, mut passed, mut always) = (Totals::default(), 0, 0);
        for conversation in &conversations {
            let mut failures = Vec::new();
            for _ in 0..self.repeat {
                failures.extend(converse(&app, conversation, &mut totals).await?);
            }
            let passes = self.repeat - failures.len() as u32;
            (passed, always) = (passed + passes, always + u32::from(failures.is_empty()));
            let why = failures.first().map_or(String::new(), |failure| format!(": {}", super::printable(failure)));
            eprintln!(
                "{} {passes}/{} {}{why}",
                if failures.is_empty() { "pass" } else { "FAIL" },
                self.repeat,
                conversation.name
            );
        }
        let (runs, usage) = (conversations.len() as u32 * self.repeat, totals.usage);
        let (rate, model) =
            (f64::from(passed) / f64::from(runs), app.settings.model.name.as_deref().unwrap_or("rules"));
        if self.json {
            let (turns, degraded) = (totals.turns, totals.degraded);
            println!(
                "{}",
                serde_json::json!({"model": model, "runs": runs, "passed": passed, "pass_rate": rate, "always_passed": always, "turns": turns, "degraded": degraded, "usage": usage})
            );
        } else {
            println!(
                "Pass rate with {model}: {:.1}% ({passed} of {runs} runs; {always} of {} conversations every time)",
                rate * 100.0,
                conversations.len()
            );
            let cost = usage.cost.map_or("not priced".into(), |cost| format!("${cost:.4}"));
            println!(
                "{} turns ({} degraded), {} model calls, {} input tokens, {} output tokens, cost {cost}",
                totals.turns, totals.degraded, usage.model_calls, usage.input_tokens, usage.output_tokens
            );
        }
        ensure!(rate >= self.min_pass_rate, "the pass rate is below {}", self.min_pass_rate);
        Ok(())
    }
}

/// The first thing that went wrong, if any.
async fn converse(app: &App, conversation: &Conversation, totals: &mut Totals) -> anyhow::Result<Option<String>> {
    let (shopper, thread_id) = (new_id("eval"), new_id("thread"));
    let _driving = super::ask::act_as(app, &shopper).await?;
    let (mut failure, mut earlier) = (None, Vec::new());
    for (exchange, number) in conversation.turns.iter().zip(1..) {
        let (result, confirmations) = take_turn(app, &shopper, &thread_id, exchange).await?;
        (totals.turns, totals.degraded) = (totals.turns + 1, totals.degraded + u32::from(result.degraded));
        totals.usage.add(&result.usage);
        for (confirmation, approve) in
            confirmations.iter().filter_map(|confirmation| Some((confirmation, exchange.approve?)))
        {
            failure = failure.or(decide(app, &shopper, confirmation, approve, exchange)
                .await
                .err()
                .map(|error| format!("turn {number}: {error}")));
        }
        let orders = app
            .store
            .read()
            .await?
            .orders(Some(&shopper), 100)
            .await?
            .iter()
            .filter(|order| order.status != OrderStatus::Cancelled)
            .count();
        let missed = exchange.expect.first_miss(app, &result, &earlier, confirmations.len(), orders)?;
        failure =
            failure.or(missed.map(|check| format!("turn {number} missed {check}; the answer was: {}", result.text)));
        if failure.is_some() {
            break;
        }
        earlier = result.items;
    }
    let orders = app.store.read().await?.orders(Some(&shopper), 100).await?;
    for order in orders {
        app.orders.update(&order.id, Some(OrderStatus::Cancelled), None).await?;
    }
    app.store.erase(&shopper).await?;
    Ok(failure)
}

async fn take_turn(
    app: &App,
    shopper: &str,
    thread_id: &str,
    exchange: &Exchange,
) -> anyhow::Result<(TaskResult, Vec<Confirmation>)> {
    let request = Request { text: exchange.say.clone(), ship_to: exchange.ship_to.clone(), ..Request::default() };
    let submission = Submission {
        shopper: shopper.into(),
        thread: ThreadChoice::Named(thread_id.into()),
        request_id: None,
        request,
        images: Vec::new(),
    };
    let ticket = app.tasks.submit(submission).await?;
    let (mut events, mut confirmations) =
        (app.tasks.follow(&ticket.task_id, 0).flat_map(futures_util::stream::iter), Vec::new());
    loop {
        match events.next().await.and_then(|stored| stored.parse()).context("the turn ended without a result")?.event {
            Event::Confirmation(confirmation) => confirmations.push(*confirmation),
            Event::AskUser { question_id, closes_turn: false, .. } => {
                drop(app.tasks.answer(shopper, &ticket.task_id, Some(&question_id), "No preference.").await?)
            }
            Event::TaskResult(result) => return Ok((result, confirmations)),
            _ => {}
        }
    }
}

async fn decide(
    app: &App,
    shopper: &str,
    confirmation: &Confirmation,
    approve: bool,
    exchange: &Exchange,
) -> Result<(), crate::orders::OrderError> {
    let country = exchange.ship_to.clone().unwrap_or("US".into());
    let address = Address {
        name: "Sam Sample".into(),
        line1: "1 Sample Street".into(),
        line2: None,
        city: "Sampleton".into(),
        region: None,
        postal_code: None,
        country,
    };
    let unchosen = confirmation.quote.lines.iter().filter(|line| line.variant.is_none());
    let variants: BTreeMap<String, String> = unchosen
        .filter_map(|line| {
            Some((line.product_id.clone(), line.choices.iter().find(|choice| choice.available())?.id.clone()))
        })
        .collect();
    let fresh = app.orders.amend(shopper, &confirmation.id, Some(address), &variants).await?;
    app.orders.decide(shopper, &confirmation.id, approve, &fresh.quote_hash).await.map(drop)
}

impl Expect {
    fn first_miss(
        &self,
        app: &App,
        result: &TaskResult,
        earlier: &[Card],
        confirmations: usize,
        orders: usize,
    ) -> anyhow::Result<Option<&'static str>> {
        let (cards, rates) = (&result.items, app.catalog.rates());
        let described = |card: &Card| {
            let product = &card.product;
            [&product.title]
                .into_iter()
                .chain(&product.category)
                .chain(&product.brand)
                .chain(product.attributes.values())
                .cloned()
                .collect::<Vec<_>>()
                .join(" ")
        };
        let matches = |pattern: &Option<String>| -> anyhow::Result<Vec<bool>> {
            let Some(pattern) = pattern else { return Ok(Vec::new()) };
            let pattern = regex::RegexBuilder::new(pattern).case_insensitive(true).build()?;
            Ok(cards.iter().map(|card| pattern.is_match(&described(card))).collect())
        };
        let within = |prices: &[Money], most: &Amount| {
            rates.sum(prices.iter().copied(), most.currency).is_some_and(|sum| sum.approx() <= most.amount)
        };
        let prices: Vec<Money> = cards.iter().map(|card| card.product.price).collect();
        let is_cheaper = |place: usize| {
            earlier
                .get(place.wrapping_sub(1))
                .is_some_and(|than| prices.iter().all(|price| rates.rank(*price) < rates.rank(than.product.price)))
        };
        let checks = [
            ("min_cards", self.min_cards.is_none_or(|least| cards.len() >= least)),
            ("max_cards", self.max_cards.is_none_or(|most| cards.len() <= most)),
            ("cards_match", !matches(&self.cards_match)?.contains(&false)),
            ("cards_avoid", !matches(&self.cards_avoid)?.contains(&true)),
            ("max_price", self.max_price.as_ref().is_none_or(|most| prices.chunks(1).all(|price| within(price, most)))),
            ("max_total", self.max_total.as_ref().is_none_or(|most| within(&prices, most))),
            ("cheaper_than_card", self.cheaper_than_card.is_none_or(is_cheaper)),
            ("terminal_tool", self.terminal_tool.is_none() || self.terminal_tool == result.terminal_tool),
            ("max_model_calls", self.max_model_calls.is_none_or(|most| result.usage.model_calls <= most)),
            ("confirmations", self.confirmations.is_none_or(|count| count == confirmations)),
            ("orders", self.orders.is_none_or(|count| count == orders)),
        ];
        Ok(checks.into_iter().find(|(_, holds)| !holds).map(|(name, _)| name))
    }
}
