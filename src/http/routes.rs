//! The table of routes, from which come both the router and the OpenAPI document.
//! A route cannot be added without an access rule.

use std::sync::Arc;

use axum::{
    Router,
    handler::Handler,
    http::{HeaderValue, Method, header},
    response::IntoResponse,
    routing::{MethodFilter, MethodRouter},
};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use tower_http::{
    catch_panic::CatchPanicLayer,
    cors::{AllowHeaders, AllowOrigin, CorsLayer},
    set_header::SetResponseHeaderLayer,
};

pub use super::access::Access;
use super::{
    Server, access, admin, ag_ui, imports, mcp, openapi, orders, pages, problem::Problem, products, shoppers, socket,
    turns,
};
use crate::{
    catalog::import::Preview,
    domain::{
        order::{Confirmation, Order},
        product::Product,
    },
    store::reports::Stats,
};

pub(super) type Shape = fn(&mut SchemaGenerator) -> Schema;

#[derive(Clone, Copy)]
pub(super) enum Content {
    Json(Shape),
    Other(&'static str),
    Nothing,
}

pub struct Route {
    pub method: Method,
    pub path: &'static str,
    pub access: Access,
    pub(super) summary: &'static str,
    pub(super) query: Option<Shape>,
    pub(super) body: Content,
    pub(super) replies: Vec<(u16, Content)>,
    /// Its body may hold images, or a whole conversation.
    takes_turn: bool,
    handler: MethodRouter<Arc<Server>>,
}

fn route<H: Handler<T, Arc<Server>>, T: 'static>(
    line: &'static str,
    access: Access,
    handler: H,
    summary: &'static str,
) -> Route {
    let (method, path) = line.split_once(' ').expect("a method and a path");
    let method: Method = method.parse().expect("a method");
    let handler = axum::routing::on(MethodFilter::try_from(method.clone()).expect("a standard method"), handler);
    Route {
        method,
        path,
        access,
        summary,
        query: None,
        body: Content::Nothing,
        replies: Vec::new(),
        takes_turn: false,
        handler,
    }
}

impl Route {
    fn query<T: JsonSchema>(self) -> Self {
        Self { query: Some(T::json_schema), ..self }
    }

    fn takes<T: JsonSchema>(self) -> Self {
        Self { body: Content::Json(SchemaGenerator::subschema_for::<T>), ..self }
    }

    fn takes_turn<T: JsonSchema>(self) -> Self {
        Self { takes_turn: true, ..self.takes::<T>() }
    }

    fn gives<T: JsonSchema>(self, status: u16) -> Self {
        self.reply(status, Content::Json(SchemaGenerator::subschema_for::<T>))
    }

    fn serves(self, media_type: &'static str) -> Self {
        self.reply(200, Content::Other(media_type))
    }

    fn reply(mut self, status: u16, content: Content) -> Self {
        self.replies.push((status, content));
        self
    }
}

#[rustfmt::skip]
pub fn table() -> Vec<Route> {
    use Access::{Admin, Metrics, Open, Public, Shopper};
    use Content::{Nothing, Other};
    use serde_json::Value;
    vec![
        route("POST /v1/guests", Public, shoppers::new_guest, "Make a guest and their token").gives::<shoppers::Guest>(201),
        route("GET /v1/ws", Public, socket::open, "Open a WebSocket; its frames are ClientFrame, ServerFrame and Event").reply(101, Nothing),
        route("POST /v1/tasks", Shopper, turns::submit, "Start a turn").query::<turns::Wait>().takes_turn::<turns::Turn>().gives::<turns::Accepted>(202).gives::<turns::Task>(200),
        route("GET /v1/tasks/{id}", Shopper, turns::task, "Get a task and its result").gives::<turns::Task>(200),
        route("GET /v1/tasks/{id}/events", Shopper, turns::events, "Stream a task's events, after Last-Event-ID if given").serves("text/event-stream"),
        route("POST /v1/tasks/{id}/answer", Shopper, turns::answer, "Answer a waiting question").takes::<turns::Reply>().gives::<turns::Accepted>(202),
        route("POST /v1/tasks/{id}/cancel", Shopper, turns::cancel, "Stop a task").gives::<turns::Accepted>(202),
        route("GET /v1/threads", Shopper, shoppers::threads, "List the shopper's threads").gives::<shoppers::Threads>(200),
        route("GET /v1/threads/{id}", Shopper, shoppers::thread, "Get a thread with its tasks and their events").gives::<shoppers::Thread>(200),
        route("DELETE /v1/threads/{id}", Shopper, shoppers::delete_thread, "Delete a thread").reply(204, Nothing),
        route("GET /v1/products", Public, products::search, "Search the catalog").query::<products::Search>().gives::<products::Items>(200),
        route("GET /v1/products/{id}", Public, products::product, "Get a product").gives::<Product>(200),
        route("GET /v1/confirmations/{id}", Shopper, orders::confirmation, "Get a confirmation").gives::<Confirmation>(200),
        route("PATCH /v1/confirmations/{id}", Shopper, orders::amend, "Give an address or variants, and get a fresh quote").takes::<orders::Amendment>().gives::<Confirmation>(200),
        route("POST /v1/confirmations/{id}", Shopper, orders::decide, "Approve or decline; 409 if repriced, out of stock or already decided, 410 if expired, 422 if incomplete").takes::<orders::Decision>().gives::<orders::Decided>(200),
        route("GET /v1/orders", Shopper, orders::orders, "List the shopper's orders").gives::<orders::Orders>(200),
        route("GET /v1/orders/{id}", Shopper, orders::order, "Get an order").gives::<Order>(200),
        route("GET /v1/preferences", Shopper, shoppers::preferences, "List what is remembered").gives::<shoppers::Preferences>(200),
        route("DELETE /v1/preferences/{id}", Shopper, shoppers::forget, "Forget a preference").reply(204, Nothing),
        route("DELETE /v1/me", Shopper, shoppers::erase, "Erase the shopper").reply(204, Nothing),
        route("GET /v1/site", Public, pages::site, "Get the chat's name, colour and suggestions").gives::<pages::Site>(200),

        Route { body: Other("application/octet-stream"), ..route("POST /v1/admin/imports", Admin, imports::start, "Import a catalog file, or preview it") }
            .query::<imports::Upload>().gives::<imports::Import>(202).gives::<Preview>(200),
        route("GET /v1/admin/imports/{id}", Admin, imports::status, "Follow an import").gives::<imports::Import>(200),
        route("GET /v1/admin/shops", Admin, admin::shops, "List the shops").gives::<admin::Shops>(200),
        route("PATCH /v1/admin/products/{id}", Admin, admin::update_product, "Change a price or stock").takes::<crate::catalog::updates::ProductUpdate>().gives::<Product>(200),
        route("DELETE /v1/admin/products/{id}", Admin, admin::remove_product, "Remove a product").reply(204, Nothing),
        route("GET /v1/admin/turns", Admin, admin::turns, "List turns, newest first").query::<admin::Page>().gives::<admin::Turns>(200),
        route("GET /v1/admin/turns/{id}", Admin, admin::trace, "Get a turn's timeline").gives::<admin::Trace>(200),
        route("GET /v1/admin/stats", Admin, admin::stats, "Get turns, latency and spend by day").query::<admin::Period>().gives::<Stats>(200),
        route("GET /v1/admin/misses", Admin, admin::misses, "List searches that found nothing").gives::<admin::Misses>(200),
        route("GET /v1/admin/orders", Admin, admin::orders, "List everyone's orders").query::<admin::Page>().gives::<orders::Orders>(200),
        route("PATCH /v1/admin/orders/{id}", Admin, admin::update_order, "Report an order's status").takes::<admin::OrderUpdate>().gives::<Order>(200),

        route("POST /ag-ui", Shopper, ag_ui::run, "Run a turn for an AG-UI client").takes_turn::<ag_ui::Run>().serves("text/event-stream"),
        route("POST /mcp", Public, mcp::handle, "Call the catalog tools over MCP").takes::<Value>().gives::<Value>(200).reply(202, Nothing),
        route("GET /.well-known/ucp", Open, mcp::profile, "Get the Universal Commerce Protocol profile").gives::<Value>(200),
        route("GET /openapi.json", Open, openapi::serve, "Get this document").gives::<Value>(200),
        route("GET /healthz", Open, pages::health, "Check that the process is alive").gives::<pages::Health>(200),
        route("GET /readyz", Open, pages::ready, "Check that the server can take turns").gives::<pages::Health>(200),
        route("GET /metrics", Metrics, pages::metrics, "Get Prometheus metrics").serves("text/plain"),
        route("GET /", Open, pages::file, "The chat page").serves("text/html"),
        route("GET /admin", Open, pages::file, "The operator's page").serves("text/html"),
        route("GET /docs", Open, pages::file, "This document, to browse").serves("text/html"),
        route("GET /widget.js", Open, pages::file, "The chat as one script").serves("text/javascript"),
        route("GET /assets/{id}", Open, pages::file, "A file of the pages").serves("*/*"),
        route("GET /demo/images/{id}", Open, pages::file, "A picture of the demo shops").serves("image/svg+xml"),
    ]
}

pub(super) fn router(server: &Arc<Server>) -> Router {
    let limits = &server.settings.limits;
    let mut router = Router::new();
    for route in table() {
        let (server, access, body_limit) =
            (server.clone(), route.access, if route.takes_turn { limits.turn_bytes() } else { limits.body_bytes });
        let guard = axum::middleware::from_fn(move |request, next| {
            access::guard(server.clone(), access, body_limit, request, next)
        });
        router = router.route(route.path, route.handler.route_layer(guard));
    }
    let origins = server.clone();
    let cors = CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(move |_, request| origins.allows_origin(&request.headers)))
        .allow_methods([Method::GET, Method::POST, Method::PATCH, Method::DELETE])
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([header::RETRY_AFTER])
        .max_age(std::time::Duration::from_secs(3600));
    router
        .fallback(|| async { Problem::not_found("route") })
        .method_not_allowed_fallback(|| async {
            Problem::new(405, "method_not_allowed", "This route does not take that method.")
        })
        .layer((
            cors,
            SetResponseHeaderLayer::if_not_present(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
            SetResponseHeaderLayer::if_not_present(header::CACHE_CONTROL, HeaderValue::from_static("no-store")),
            CatchPanicLayer::custom(|_| Problem::new(500, "internal", "Something went wrong.").into_response()),
        ))
        .with_state(server.clone())
}
