//! How the API says no.

use axum::Json;
use axum::http::header::{CONNECTION, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use crate::Error;
use crate::ingest::Refusal;

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct ApiError {
    #[serde(skip)]
    status: StatusCode,
    /// What is wrong.
    pub(super) detail: String,
}

impl ApiError {
    pub(crate) fn new(status: StatusCode, detail: impl ToString) -> Self {
        Self { status, detail: detail.to_string() }
    }

    pub(crate) fn invalid(detail: impl ToString) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
    }

    pub(super) fn malformed(detail: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub(super) fn unknown(what: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("there is no such {what}"))
    }

    /// Its status and headers, with another body.
    pub(super) fn with_body(&self, body: impl IntoResponse) -> Response {
        // The request's body may be unread, and then the connection is closed. A client that is not told
        // would lose its next request.
        let mut response = (self.status, [(CONNECTION, "close")], body).into_response();
        let header = match self.status {
            StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, "Bearer")),
            StatusCode::TOO_MANY_REQUESTS => Some((RETRY_AFTER, "1")),
            StatusCode::SERVICE_UNAVAILABLE => Some((RETRY_AFTER, "2")),
            _ => None,
        };
        response.headers_mut().extend(header.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }

    /// The cause goes only to the log: a database's words may quote another workspace's data.
    fn unavailable(error: &Error) -> Self {
        tracing::warn!("{}", error.to_string().escape_debug());
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the store is not available; the console's log says why")
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        self.with_body(Json(&self))
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        if matches!(error, Error::Name) { Self::invalid(error) } else { Self::unavailable(&error) }
    }
}

impl From<Refusal> for ApiError {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Busy => {
                Self::new(StatusCode::TOO_MANY_REQUESTS, "too many spans are waiting to be stored")
            }
            Refusal::Failed(error) => Self::unavailable(&error),
        }
    }
}
