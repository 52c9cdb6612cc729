//! The MCP endpoint, on the official SDK, through which outside agents search the shop.
//! It keeps no sessions and can change nothing.

use std::sync::Arc;

use axum::{
    Json,
    extract::Request,
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
    },
    service::RequestContext,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};
use serde_json::{Value, json};

use super::{
    State, extract,
    problem::Problem,
    ucp::{self, Arguments},
};
use crate::catalog::{Catalog, search::BrowseError};

struct CatalogTools(Arc<Catalog>);

pub(super) async fn handle(server: State, request: Request) -> Result<Response, Problem> {
    if !server.allows_origin(request.headers()) {
        return Err(Problem::new(403, "origin_not_allowed", "This page's origin is not in allowed_origins."));
    }
    let (parts, body) = extract::read_body(request).await?;
    extract::check_depth(&body, server.settings.limits.json_depth)?;
    let catalog = server.catalog.clone();
    // The catalog is public and the origin is checked above, so any host name may serve it.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .disable_allowed_hosts();
    let service = StreamableHttpService::new(
        move || Ok(CatalogTools(catalog.clone())),
        Arc::new(NeverSessionManager::default()),
        config,
    );
    let response = service.handle(Request::from_parts(parts, axum::body::Body::from(body))).await.into_response();
    let is_rpc = response
        .headers()
        .get(header::CONTENT_TYPE)
        .is_some_and(|kind| kind.as_bytes().starts_with(b"application/json"));
    if response.status().is_success() || is_rpc {
        return Ok(response);
    }
    let status = response.status().as_u16();
    let detail = axum::body::to_bytes(response.into_body(), 4096).await.unwrap_or_default();
    Err(Problem::new(if status >= 500 { 400 } else { status }, "bad_request", String::from_utf8_lossy(&detail)))
}

pub(super) async fn profile(server: State, headers: HeaderMap) -> Json<Value> {
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or("localhost");
    let base = server.settings.public_url.clone().unwrap_or(format!("http://{host}"));
    let service = json!({"version": ucp::VERSION, "spec": "https://ucp.dev/specification/overview", "transport": "mcp", "endpoint": format!("{}/mcp", base.trim_end_matches('/'))});
    Json(
        json!({"ucp": {"version": ucp::VERSION, "services": {"dev.ucp.shopping": [service]}, "capabilities": ucp::capabilities(), "payment_handlers": {}}}),
    )
}

fn tool<T: schemars::JsonSchema>(name: &'static str, description: &'static str) -> Tool {
    let generator = schemars::generate::SchemaSettings::draft2020_12()
        .with(|settings| settings.inline_subschemas = true)
        .into_generator();
    let schema = generator.into_root_schema_for::<Arguments<T>>().as_object().cloned().unwrap_or_default();
    Tool::new(name, description, schema).annotate(ToolAnnotations::new().read_only(true))
}

fn read<T: serde::de::DeserializeOwned>(arguments: Value) -> Result<T, ErrorData> {
    let arguments: Arguments<T> = serde_path_to_error::deserialize(arguments)
        .map_err(|error| ErrorData::invalid_params(error.to_string(), None))?;
    arguments.checked().map_err(|detail| ErrorData::invalid_params(detail, None))
}

impl ServerHandler for CatalogTools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("cartwright", env!("CARGO_PKG_VERSION")))
            .with_instructions("The shop's catalog, read-only. Prices are in minor units.")
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(vec![
            tool::<ucp::Search>("search_catalog", "Search the shop's products."),
            tool::<ucp::Lookup>("lookup_catalog", "Look up products by product or variant id."),
            tool::<ucp::Get>("get_product", "Get one product, with the variants that match the selected options."),
        ]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let reply = match &*request.name {
            "search_catalog" => ucp::search(&self.0, read(arguments)?).await,
            "lookup_catalog" => ucp::lookup(&self.0, read(arguments)?).await,
            "get_product" => ucp::get(&self.0, read(arguments)?).await,
            _ => return Err(ErrorData::invalid_params("There is no such tool.", None)),
        };
        reply.map(|reply| CallToolResult::structured(reply).into()).map_err(|error| match error {
            BrowseError::Invalid(detail) => ErrorData::invalid_params(detail, None),
            BrowseError::Down(fault) => ErrorData::internal_error(Problem::from(fault).detail, None),
        })
    }
}
