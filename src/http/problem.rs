//! The one error boundary: every failure leaves as an RFC 9457 problem with a stable code.
//! An unexpected cause is logged, and never shown.

use axum::{
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    catalog::updates::UpdateError,
    domain::{
        message::Fault,
        order::{Confirmation, Need},
        to_json,
    },
    orders::OrderError,
    store,
    tasks::TaskError,
};

#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct Problem {
    r#type: &'static str,
    title: &'static str,
    status: u16,
    pub code: &'static str,
    pub detail: String,
    /// With `repriced`: the fresh quote.
    #[serde(skip_serializing_if = "Option::is_none")]
    confirmation: Option<Box<Confirmation>>,
    #[serde(skip)]
    pub retry_after: Option<u64>,
}

impl Problem {
    pub fn new(status: u16, code: &'static str, detail: impl ToString) -> Self {
        let title = StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason()).unwrap_or("Error");
        let retry_after = (status == 503).then_some(2);
        Self { r#type: "about:blank", title, status, code, detail: detail.to_string(), confirmation: None, retry_after }
    }

    pub fn bad_request(detail: impl ToString) -> Self {
        Self::new(400, "bad_request", detail)
    }

    pub fn not_found(thing: &str) -> Self {
        Self::new(404, "not_found", format!("There is no such {thing}."))
    }

    pub fn too_large(detail: impl ToString) -> Self {
        Self::new(413, "too_large", detail)
    }

    pub fn rate_limited(detail: &str, seconds: u64) -> Self {
        Self { retry_after: Some(seconds.max(1)), ..Self::new(429, "rate_limited", detail) }
    }

    pub fn unavailable(part: &str, cause: impl std::fmt::Display) -> Self {
        tracing::error!("{part} is unavailable: {cause}");
        Self::new(503, "unavailable", format!("{part} is unavailable just now. Try again shortly."))
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let retry = self.retry_after.map(|seconds| [(header::RETRY_AFTER, seconds.to_string())]);
        let challenge = (self.status == 401).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (status, [(header::CONTENT_TYPE, "application/problem+json")], retry, challenge, to_json(&self)).into_response()
    }
}

impl From<store::Error> for Problem {
    fn from(error: store::Error) -> Self {
        Self::unavailable("Storage", error)
    }
}

impl From<Fault> for Problem {
    fn from(fault: Fault) -> Self {
        Self::unavailable("Search", fault)
    }
}

impl From<TaskError> for Problem {
    fn from(error: TaskError) -> Self {
        match error {
            TaskError::NoSuchThread | TaskError::NoSuchTask => Self::new(404, "not_found", error),
            TaskError::NotWaiting => Self::new(409, "not_waiting", error),
            TaskError::Overloaded => Self::new(503, "overloaded", error),
            TaskError::Draining => Self::new(503, "unavailable", error),
            TaskError::Store(error) => error.into(),
        }
    }
}

impl From<OrderError> for Problem {
    fn from(error: OrderError) -> Self {
        let detail = error.to_string();
        let (status, code) = match error {
            OrderError::Store(error) => return error.into(),
            OrderError::Repriced(fresh) => {
                return Self { confirmation: Some(fresh), ..Self::new(409, "repriced", detail) };
            }
            OrderError::NotFound => (404, "not_found"),
            OrderError::Expired => (410, "expired"),
            OrderError::AlreadyDecided => (409, "already_decided"),
            OrderError::Incomplete(Need::Address) => (422, "address_required"),
            OrderError::Incomplete(Need::Variant) => (422, "variant_required"),
            OrderError::Invalid(_) => (422, "invalid"),
            OrderError::Unavailable(_) => (409, "out_of_stock"),
            OrderError::NotCancellable(_) => (409, "not_cancellable"),
        };
        Self::new(status, code, detail)
    }
}

impl From<UpdateError> for Problem {
    fn from(error: UpdateError) -> Self {
        match error {
            UpdateError::NotFound => Self::new(404, "not_found", error),
            UpdateError::BadPrice(_) => Self::new(422, "invalid", error),
            UpdateError::Store(error) => error.into(),
        }
    }
}
