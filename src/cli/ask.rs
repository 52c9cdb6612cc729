//! `ask`: one turn in the terminal, through the same tasks and events as the server's.
//! Only the final answer goes to stdout, since a terminal cannot take text back.

use std::io::Write;

use anyhow::{Context, anyhow};
use futures_util::StreamExt;
use tokio_util::task::AbortOnDropHandle;

use super::{catalog::product_line, printable};
use crate::{
    domain::{
        event::{Event, name_of},
        money::Currency,
        now,
        pricing::country_code,
        product::Card,
    },
    http::App,
    store::{blocking, tasks::Request},
    tasks::{Submission, ThreadChoice},
};

/// Whoever has the terminal. No token leads to this shopper.
const TERMINAL: &str = "terminal";

#[derive(clap::Args)]
#[command(after_help = "Examples:
  cartwright ask \"wireless earphones under 1500 rupees, not boAt\"
  cartwright ask \"cheaper than the second one\" --thread thread_...")]
pub(super) struct Ask {
    #[arg(required = true)]
    text: Vec<String>,
    /// Print the turn's events, one a line
    #[arg(long)]
    json: bool,
    /// Go on in an earlier turn's thread
    #[arg(long, value_name = "THREAD_ID")]
    thread: Option<String>,
    /// A country code, for landed prices
    #[arg(long, value_name = "ISO")]
    ship_to: Option<String>,
    /// The currency to show prices in
    #[arg(long, value_name = "ISO")]
    currency: Option<Currency>,
}

/// Makes a shopper for a command, and drives that shopper's tasks until dropped.
pub(super) async fn act_as(app: &App, shopper: &str) -> anyhow::Result<AbortOnDropHandle<()>> {
    let mut db = app.store.write().await?;
    db.see_shopper(shopper, None, now()).await?;
    db.commit().await?;
    Ok(AbortOnDropHandle::new(tokio::spawn(app.tasks.clone().schedule(Some(shopper.into())))))
}

impl Ask {
    pub async fn run(self, app: App) -> anyhow::Result<()> {
        let most = app.settings.limits.message_chars;
        let text = Request::message(&self.text.join(" "), most, false).map_err(|detail| anyhow!(detail))?;
        let ship_to = self
            .ship_to
            .map(|name| country_code(&name).context("--ship-to takes a two-letter country code such as US"))
            .transpose()?;
        super::sync_indexes(&app).await;
        let _driving = act_as(&app, TERMINAL).await?;
        let (thread, request) = (
            self.thread.map_or(ThreadChoice::New, ThreadChoice::Existing),
            Request { text, images: 0, ship_to, currency: self.currency },
        );
        let ticket = app
            .tasks
            .submit(Submission { shopper: TERMINAL.into(), thread, request_id: None, request, images: Vec::new() })
            .await?;
        let mut events = app.tasks.follow(&ticket.task_id, ticket.after).flat_map(futures_util::stream::iter);
        let mut extras = String::new();
        while let Some(stored) = events.next().await {
            let event = stored.parse().context("an event cannot be read")?.event;
            let shown = match self.json {
                true => format!("{}\n", String::from_utf8_lossy(&stored.json)),
                false => printable(&render(&event, &mut extras)),
            };
            std::io::stdout().write_all(shown.as_bytes())?;
            if let Event::AskUser { question_id, options, closes_turn: false, .. } = event {
                let typed = blocking(|| std::io::stdin().lines().next()).await.and_then(Result::ok).unwrap_or_default();
                let answer = typed
                    .trim()
                    .parse::<usize>()
                    .ok()
                    .and_then(|number| options.get(number.checked_sub(1)?))
                    .unwrap_or(&typed);
                match Request::message(answer, most, false) {
                    Ok(answer) => app.tasks.answer(TERMINAL, &ticket.task_id, Some(&question_id), &answer).await?,
                    Err(_) => app.tasks.cancel(TERMINAL, &ticket.task_id).await?,
                };
            }
        }
        if !self.json {
            eprintln!("task {}, thread {}", ticket.task_id, ticket.thread_id);
        }
        Ok(())
    }
}

/// What to print now. Tables, sources and options wait in `extras` to follow the answer.
fn render(event: &Event, extras: &mut String) -> String {
    let numbered = |options: &[String]| {
        options.iter().zip(1..).map(|(option, number)| format!("  {number}. {option}\n")).collect::<String>()
    };
    match event {
        Event::ToolEnd { tool, summary, .. } => eprintln!("  {tool}: {}", printable(summary)),
        Event::AskUser { question, options, closes_turn: false, .. } => {
            return format!("{question}\n{}", numbered(options));
        }
        Event::AskUser { options, .. } => *extras += &numbered(options),
        Event::Guide { title, .. } => return format!("# {title}\n\n"),
        Event::Comparison { rows, .. } => {
            let cells = |values: &[Option<String>]| {
                values
                    .iter()
                    .map(|value| format!("{:24}", value.as_deref().unwrap_or("–")))
                    .collect::<Vec<_>>()
                    .join(" | ")
            };
            extras.extend(rows.iter().map(|row| format!("{:20} | {}\n", row.name, cells(&row.values).trim_end())));
        }
        Event::Confirmation(confirmation) => {
            extras.extend(
                confirmation
                    .quote
                    .lines
                    .iter()
                    .map(|line| format!("{} × {}: {}\n", line.quantity, line.title, line.total)),
            );
            *extras += &format!("Total {}. Approving needs the chat page or the HTTP API.\n", confirmation.quote.total);
        }
        Event::Sources { sources } => {
            extras.extend(sources.iter().map(|source| format!("Source: {} {}\n", source.title, source.url)))
        }
        Event::Preferences { applied, remembered } => {
            extras.extend(
                applied
                    .iter()
                    .map(|text| format!("Applied your preference: {text}\n"))
                    .chain(remembered.iter().map(|text| format!("Remembered: {text}\n"))),
            );
        }
        Event::TaskResult(result) => {
            let (reason, usage) = (name_of(&result.stop_reason), &result.usage);
            let degraded = if result.degraded { ", degraded" } else { "" };
            eprintln!(
                "  {reason}{degraded}: {} ms, {} model calls, {} tokens",
                result.duration_ms,
                usage.model_calls,
                usage.tokens()
            );
            let parts = [
                format!("{}\n", result.text),
                result.items.iter().zip(1..).map(card).collect(),
                std::mem::take(extras),
            ];
            return parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n");
        }
        _ => {}
    }
    String::new()
}

fn card((card, place): (&Card, usize)) -> String {
    let offers = card
        .offers
        .iter()
        .filter(|offer| offer.product_id != card.product.id)
        .map(|offer| format!("also {} at {}", offer.price, offer.shop));
    let landed = card.landed.iter().map(|landed| {
        format!(
            "delivered to {}: {}",
            landed.ship_to,
            landed.total.map_or("unknown".into(), |total| format!("about {total}"))
        )
    });
    let notes = card.reason.iter().cloned().chain(offers).chain(landed).chain(card.product.url.clone());
    format!(
        "{place}. {}\n{}",
        product_line(&card.product),
        notes.map(|note| format!("   {note}\n")).collect::<String>()
    )
}
