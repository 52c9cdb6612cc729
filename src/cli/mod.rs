//! The command line: reads the arguments and settings, and runs one command.
//! Results go to stdout, progress and logs to stderr, and a failure exits non-zero.

mod ask;
mod catalog;
mod demo;
mod doctor;
mod eval;
mod explain;
mod logging;
mod serve;
pub mod settings;

use std::{io::Write, path::PathBuf, process::ExitCode, sync::Arc};

use anyhow::{Context, ensure};
use clap::{CommandFactory, Parser, Subcommand};

use crate::{
    catalog::Catalog,
    domain::settings::Settings,
    http::App,
    orders::{Orders, webhook},
    store::Store,
    tasks::Tasks,
    tools::{Tools, skills::Skills},
};

const EXAMPLES: &str = "Examples:
  cartwright demo
  cartwright import products.csv --shop acme --currency USD
  cartwright ask \"a quiet keyboard under $80\"
  CARTWRIGHT_MODEL__NAME=gpt-4.1-mini CARTWRIGHT_MODEL__API_KEY=sk-... cartwright serve";

/// A shopping-agent server: real products, true prices, and orders that shoppers confirm themselves.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
struct Cli {
    /// Settings file [default: cartwright.toml, if there is one]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Load the demo shops into a data folder of their own, and serve them
    Demo,
    /// Serve the chat and the API
    Serve,
    /// Add or update one shop's products from CSV, TSV, XLSX, JSON or XML
    Import(catalog::Import),
    /// Print the catalog as JSON Lines
    Export,
    /// Search the catalog
    Search(catalog::Search),
    /// Run one turn in the terminal
    Ask(ask::Ask),
    /// Show each step of a turn, and why it stopped
    Explain { task_id: String },
    /// Score the configured model on scripted conversations
    Eval(eval::Eval),
    /// Write a consistent copy of the embedded database
    Backup { file: PathBuf },
    /// Check the settings, database, indexes and model
    Doctor,
    /// Print the secret that signs a shop's order webhooks
    WebhookSecret { shop: String },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let runtime = tokio::runtime::Runtime::new().context("cannot start the runtime");
    let outcome = runtime.and_then(|runtime| {
        let outcome = runtime.block_on(run(cli));
        runtime.shutdown_background();
        outcome
    });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has all that it wanted, as with `| head`.
        Err(error)
            if error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {}", printable(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

async fn run(Cli { config, command }: Cli) -> anyhow::Result<()> {
    let sources = settings::Sources {
        file: config,
        environment: std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
            .collect(),
    };
    let settings = sources.load()?;
    let _telemetry = logging::start(&settings.log, matches!(command, Command::Serve | Command::Demo))?;
    let mut out = std::io::stdout();
    match command {
        Command::Demo => serve::run(demo::prepare(sources).await?, true).await,
        Command::Serve => serve::run(settings, false).await,
        Command::Import(import) => import.run(settings).await,
        Command::Export => catalog::export(&settings).await,
        Command::Search(search) => search.run(settings).await,
        Command::Ask(ask) => ask.run(open(settings).await?).await,
        Command::Explain { task_id } => explain::run(&settings, &task_id).await,
        Command::Eval(eval) => eval.run(sources).await,
        Command::Doctor => doctor::run(settings).await,
        Command::Backup { file } => {
            ensure!(!file.exists(), "{} already exists; choose a new file", file.display());
            let is_there = settings.database_url.is_some() || settings.data_dir.join("cartwright.db").exists();
            ensure!(is_there, "there is no database in {}", settings.data_dir.display());
            // The copy is private to its owner, and takes its name only once it is whole.
            let partial = tempfile::NamedTempFile::new_in(std::path::absolute(&file)?.parent().context("no folder")?)
                .with_context(|| format!("cannot write {}", file.display()))?;
            Store::open(&settings).await?.backup(partial.path()).await?;
            partial.as_file().sync_all()?;
            partial.persist_noclobber(&file)?;
            Ok(writeln!(out, "Wrote {}. To restore, make it cartwright.db in an empty data folder.", file.display())?)
        }
        Command::WebhookSecret { shop } => {
            Ok(writeln!(out, "{}", webhook::secret(&Store::open(&settings).await?, &settings, &shop).await?)?)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "cartwright", &mut script);
            Ok(out.write_all(&script)?)
        }
    }
}

/// Opens the data and wires every part together.
pub async fn open(settings: Settings) -> anyhow::Result<App> {
    let settings = Arc::new(settings);
    let store = Store::open(&settings).await?;
    let catalog = Catalog::open(settings.clone(), store.clone()).await?;
    let orders = Arc::new(Orders::new(store.clone(), catalog.clone(), settings.clone()));
    let tools = Tools::new(
        settings.clone(),
        store.clone(),
        catalog.clone(),
        orders.clone(),
        Skills::load(&settings.skills_dir)?,
    )?;
    let tasks = Tasks::new(settings.clone(), store.clone(), catalog.clone(), tools)?;
    Ok(App { settings, store, catalog, orders, tasks })
}

/// Catches the indexes up for a command. One that is down leaves search to the other.
async fn sync_indexes(app: &App) {
    if let Err(error) = app.catalog.sync(Default::default()).await {
        tracing::warn!("{error:#}");
    }
}

/// Outside text stays text in a terminal.
fn printable(text: &str) -> String {
    text.chars().filter(|c| !c.is_control() || *c == '\n').collect()
}
