//! The OpenAPI document, derived from the table of routes and the types that they use.
//! It cannot fall behind the code.

use std::sync::LazyLock;

use axum::{http::header, response::IntoResponse};
use schemars::{SchemaGenerator, generate::SchemaSettings};
use serde_json::{Value, json};

use super::{
    problem::Problem,
    routes::{Access, Content, Route, table},
    socket::{ClientFrame, ServerFrame},
};
use crate::domain::event::Envelope;

pub(super) async fn serve() -> impl IntoResponse {
    static DOCUMENT: LazyLock<String> = LazyLock::new(|| document().to_string());
    ([(header::CONTENT_TYPE, "application/json")], DOCUMENT.as_str())
}

fn document() -> Value {
    let mut schemas = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into())
        .into_generator();
    let mut paths = json!({});
    for route in table() {
        paths[route.path][route.method.as_str().to_lowercase()] = operation(&route, &mut schemas);
    }
    let _ = (
        schemas.subschema_for::<Envelope>(),
        schemas.subschema_for::<ClientFrame>(),
        schemas.subschema_for::<ServerFrame>(),
    );
    let bearer = |description: &str| json!({"type": "http", "scheme": "bearer", "description": description});
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Cartwright", "version": env!("CARGO_PKG_VERSION"), "description": env!("CARGO_PKG_DESCRIPTION")},
        "paths": paths,
        "components": {
            "schemas": schemas.take_definitions(true),
            "securitySchemes": {"shopper": bearer("A guest's token, or one that the shop signed"), "admin": bearer("The admin key")},
        },
    })
}

fn operation(route: &Route, schemas: &mut SchemaGenerator) -> Value {
    let mut parameters = Vec::new();
    if route.path.contains("{id}") {
        parameters.push(json!({"name": "id", "in": "path", "required": true, "schema": {"type": "string"}}));
    }
    let query = route.query.map(|shape| shape(schemas).to_value()).unwrap_or_default();
    for (name, schema) in query["properties"].as_object().into_iter().flatten() {
        parameters.push(json!({"name": name, "in": "query", "description": schema["description"].as_str().unwrap_or(""), "schema": without_null(schema.clone())}));
    }
    let problem = json!({"description": "A problem", "content": {"application/problem+json": {"schema": schemas.subschema_for::<Problem>()}}});
    let mut content = |content: &Content| match content {
        Content::Json(shape) => json!({"application/json": {"schema": shape(schemas)}}),
        Content::Other("text/event-stream") => {
            json!({"text/event-stream": {"schema": {"type": "object", "description": "Each event's data is JSON: an Event, or on /ag-ui an AG-UI event."}}})
        }
        Content::Other(media_type) => json!({*media_type: {"schema": {"type": "string"}}}),
        Content::Nothing => json!({}),
    };
    let mut operation = json!({
        "summary": route.summary,
        "tags": [route.path.strip_prefix("/v1/").and_then(|rest| rest.split('/').next()).unwrap_or("server")],
        "parameters": parameters,
        "responses": {"4XX": problem, "5XX": problem},
        "security": match route.access {
            Access::Shopper => json!([{"shopper": []}]),
            Access::Admin | Access::Metrics => json!([{"admin": []}]),
            Access::Open | Access::Public => json!([]),
        },
    });
    for (status, reply) in &route.replies {
        let description = axum::http::StatusCode::from_u16(*status).ok().and_then(|status| status.canonical_reason());
        operation["responses"][status.to_string()] = json!({"description": description, "content": content(reply)});
    }
    if route.path == "/mcp" {
        operation["responses"]["4XX"]["content"]["application/json"] =
            json!({"schema": {"type": "object", "description": "A JSON-RPC error"}});
    }
    if !matches!(route.body, Content::Nothing) {
        operation["requestBody"] = json!({"required": true, "content": content(&route.body)});
    }
    operation
}

/// A query string leaves a parameter out; it cannot say null.
fn without_null(mut schema: Value) -> Value {
    if let Some(inner) = schema.pointer_mut("/anyOf/0") {
        return inner.take();
    }
    if let Some(kind) = schema.pointer("/type/0").cloned() {
        schema["type"] = kind;
    }
    schema
}
