//! Reads a request's body, query and path within the limits.
//! Whatever is wrong with them comes back as a problem that names it.

use std::{sync::Arc, time::Duration};

use axum::{
    extract::{FromRequest, FromRequestParts, Path, Query, Request},
    http::request::Parts,
};
use serde::de::DeserializeOwned;

use super::{Server, problem::Problem};
use crate::domain::text;

/// How large this route's body may be.
#[derive(Clone, Copy)]
pub(super) struct BodyLimit(pub usize);

pub(super) struct Body<T>(pub T);
pub(super) struct Params<T>(pub T);
pub(super) struct Id(pub String);

pub(super) async fn read_body(request: Request) -> Result<(Parts, bytes::Bytes), Problem> {
    let (parts, body) = request.into_parts();
    let limit = parts.extensions.get::<BodyLimit>().map_or(0, |limit| limit.0);
    let too_large = || Problem::too_large(format!("The body is larger than {limit} bytes."));
    // Reading a little past the limit lets a client that is still sending hear the refusal.
    if hyper::body::Body::size_hint(&body).lower() > (limit + (32 << 20)) as u64 {
        return Err(too_large());
    }
    let reading = async {
        let (mut chunks, mut bytes, mut length) = (body.into_data_stream(), Vec::new(), 0);
        while let Some(chunk) =
            futures_util::StreamExt::next(&mut chunks).await.filter(|_| length <= limit + (32 << 20))
        {
            let chunk = chunk.map_err(|_| Problem::bad_request("The body was cut off."))?;
            length += chunk.len();
            bytes.extend_from_slice(if length <= limit { &chunk } else { &[] });
        }
        if length > limit { Err(too_large()) } else { Ok(bytes.into()) }
    };
    let late = || Problem::new(408, "timeout", "The body did not arrive within a minute.");
    Ok((parts, tokio::time::timeout(Duration::from_secs(60), reading).await.map_err(|_| late())??))
}

pub(super) fn check_depth(json: &[u8], most: usize) -> Result<(), Problem> {
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    for byte in json {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = in_string,
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => depth += 1,
            b'}' | b']' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > most {
            return Err(Problem::new(400, "too_deep", format!("The JSON is nested more than {most} levels deep.")));
        }
    }
    Ok(())
}

pub(super) fn parse<T: DeserializeOwned>(json: &[u8], server: &Server) -> Result<T, Problem> {
    check_depth(json, server.settings.limits.json_depth)?;
    let mut parser = serde_json::Deserializer::from_slice(json);
    let not_json =
        |error: &serde_json::Error| Problem::new(400, "bad_json", format!("This is not valid JSON: {error}."));
    let value = serde_path_to_error::deserialize(&mut parser).map_err(|error| match error.inner().is_data() {
        true => Problem::bad_request(format!("The JSON does not fit: {}.", text::clip(&error.to_string(), 300))),
        false => not_json(error.inner()),
    })?;
    parser.end().map(|()| value).map_err(|error| not_json(&error))
}

impl<T: DeserializeOwned> FromRequest<Arc<Server>> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, server: &Arc<Server>) -> Result<Self, Problem> {
        parse(&read_body(request).await?.1, server).map(Self)
    }
}

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Params<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        Query::try_from_uri(&parts.uri)
            .map(|query| Self(query.0))
            .map_err(|error| Problem::bad_request(error.body_text()))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        Path::from_request_parts(parts, state).await.map(|path| Self(path.0)).map_err(|_| Problem::not_found("thing"))
    }
}
