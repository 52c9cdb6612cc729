//! `serve` and `demo`: binds the port, prints the address, and serves until SIGTERM or Ctrl-C.
//! The port is bound first, so a clash is reported before any slow work.

use anyhow::Context;
use tokio::net::{TcpListener, TcpSocket};

use crate::{domain::settings::Settings, http, turn};

pub(super) async fn run(settings: Settings, is_demo: bool) -> anyhow::Result<()> {
    let listen = &settings.listen;
    let listener = bind(listen)
        .await
        .with_context(|| format!("cannot listen on {listen} (set CARTWRIGHT_LISTEN to another address and port)"))?;
    // Each running turn holds a socket to its shopper and one to the model.
    let _ = rlimit::increase_nofile_limit(u64::MAX);
    tokio::task::spawn_blocking(turn::warm_up);
    let app = super::open(settings).await?;
    if is_demo {
        super::demo::load(&app).await?;
    }
    if !app.catalog.is_searchable().await {
        super::sync_indexes(&app).await;
    }
    let summary = app.catalog.summary().await?;
    if summary.outline.languages.contains(&crate::domain::text::Language::Chinese) {
        tokio::task::spawn_blocking(|| std::sync::LazyLock::force(&crate::domain::text::SEGMENTER));
    }
    let model = app.settings.model.name.as_deref().unwrap_or("none, so the rules answer");
    tracing::info!(
        products = summary.outline.products,
        model,
        search = app.catalog.describe_search(),
        database = app.store.engine(),
        "ready"
    );
    let stop = stop_signal()?;
    println!("Cartwright is ready at http://{}", listener.local_addr()?);
    http::serve(app, listener, stop).await
}

async fn bind(listen: &str) -> anyhow::Result<TcpListener> {
    let address = tokio::net::lookup_host(listen).await?.next().context("it names no address")?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    Ok(socket.listen(4096)?)
}

#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // A file-size limit should fail a write, as a full disk does, and not end the process.
    const FILE_TOO_LARGE: i32 = 25;
    drop(signal(SignalKind::from_raw(FILE_TOO_LARGE))?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
