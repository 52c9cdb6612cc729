//! Accepts connections and runs the server's background work until told to stop.
//! On stopping it takes no more turns, lets running ones finish, and only then closes their streams.

use std::{sync::Arc, time::Duration};

use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;
use tower::ServiceExt;

use super::{App, Server, limits::Limits, routes};
use crate::{domain::now, store::off_thread};

const HEADER_PATIENCE: Duration = Duration::from_secs(75);

pub async fn serve(app: App, listener: TcpListener, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
    let limits = Limits::new(&app.settings)?;
    std::sync::LazyLock::force(&super::pages::METRICS);
    let server =
        Arc::new(Server { app: app.clone(), limits, closing: Default::default(), connections: Default::default() });
    let orders = app.orders.clone();
    let _background = [
        tokio::spawn(app.tasks.clone().schedule(None)),
        tokio::spawn(app.catalog.clone().keep_current()),
        tokio::spawn(async move { orders.deliver_webhooks().await }),
        tokio::spawn(tidy_up(server.clone())),
    ]
    .map(AbortOnDropHandle::new);
    let draining = async {
        stop.await;
        tracing::info!("stopping: finishing the turns that are running");
        app.tasks.drain().await;
    };
    tokio::select! {
        () = accept(&server, listener) => {}
        () = draining => {}
    }
    server.closing.cancel();
    server.connections.close();
    let _ = tokio::time::timeout(Duration::from_secs(2), server.connections.wait()).await;
    Ok(())
}

async fn accept(server: &Arc<Server>, listener: TcpListener) {
    let router = routes::router(server);
    loop {
        let Ok((stream, peer)) =
            listener.accept().await.inspect_err(|error| tracing::warn!("cannot accept a connection: {error}"))
        else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        let (router, closing) = (router.clone(), server.closing.clone());
        let service = hyper::service::service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
            request.extensions_mut().insert(peer);
            router.clone().oneshot(request)
        });
        server.connections.spawn(async move {
            let mut builder = hyper::server::conn::http1::Builder::new();
            builder.timer(TokioTimer::new()).header_read_timeout(HEADER_PATIENCE);
            let mut connection =
                std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service).with_upgrades());
            if closing.run_until_cancelled(connection.as_mut()).await.is_none() {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
        });
    }
}

async fn tidy_up(server: Arc<Server>) {
    const PAUSE: Duration = Duration::from_secs(5);
    for round in 0_u64.. {
        server.limits.forget_idle();
        super::pages::METRICS.run_upkeep();
        if round.is_multiple_of(3600 / PAUSE.as_secs()) {
            let app = server.app.clone();
            if let Err(error) = off_thread(async move { app.store.prune(&app.settings.retention, now()).await }).await {
                tracing::warn!("cannot remove old data: {error}");
            }
        }
        tokio::time::sleep(PAUSE).await;
    }
}
