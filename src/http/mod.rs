//! The server: thin views of tasks, orders and the catalog over WebSocket, REST, AG-UI and MCP.
//! Every route comes from one table, which gives it its access rule and its place in the OpenAPI document.

mod access;
mod admin;
mod ag_ui;
mod extract;
mod imports;
mod limits;
mod mcp;
mod openapi;
mod orders;
mod pages;
mod problem;
mod products;
pub mod routes;
mod serve;
mod shoppers;
mod socket;
mod turns;
mod ucp;

use std::sync::Arc;

pub use serve::serve;
use tokio_util::sync::CancellationToken;

use crate::{catalog::Catalog, domain::settings::Settings, orders::Orders, store::Store, tasks::Tasks};

/// Everything that a command or a request works with.
#[derive(Clone)]
pub struct App {
    pub settings: Arc<Settings>,
    pub store: Store,
    pub catalog: Arc<Catalog>,
    pub orders: Arc<Orders>,
    pub tasks: Arc<Tasks>,
}

struct Server {
    app: App,
    limits: limits::Limits,
    /// Fires once running turns have drained, to close the streams that are left.
    closing: CancellationToken,
    connections: tokio_util::task::TaskTracker,
}

impl std::ops::Deref for Server {
    type Target = App;

    fn deref(&self) -> &App {
        &self.app
    }
}

type State = axum::extract::State<Arc<Server>>;
type Answer<T> = Result<axum::Json<T>, problem::Problem>;
