//! The answer to a call that is over budget, in the format that its plugin declares.

use std::sync::Arc;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue, Response, StatusCode};
use serde::Deserialize;

use super::Spender;

const MAX_BYTES: usize = 4 << 10;

/// The answer to a call that is over budget, in its provider's own format for errors.
///
/// [`BudgetLayer`](crate::BudgetLayer) also puts it in the extensions of the response that it makes.
#[derive(Debug, Clone)]
pub struct Refusal {
    head: Arc<(StatusCode, HeaderMap)>,
    body: Bytes,
}

impl Refusal {
    /// The `error.type` of a refused call.
    pub const ERROR_TYPE: &str = "budget_exceeded";

    /// A status from 400 to 499.
    pub fn status(&self) -> StatusCode {
        self.head.0
    }

    /// The content type, and any headers of the provider's own.
    pub fn headers(&self) -> &HeaderMap {
        &self.head.1
    }

    /// The body, which holds nothing from the request.
    pub fn body(&self) -> &Bytes {
        &self.body
    }

    /// The whole response.
    pub fn to_response(&self) -> Response<Bytes> {
        let mut response = Response::new(self.body.clone());
        (*response.status_mut(), *response.headers_mut()) = (self.status(), self.headers().clone());
        response.extensions_mut().insert(self.clone());
        response
    }
}

/// A plugin's refusal for each [`Spender`].
pub(crate) struct Refusals([Refusal; 3]);

impl Refusals {
    pub(crate) fn of(&self, spender: Spender) -> &Refusal {
        &self.0[spender as usize]
    }
}

/// A manifest's `refusal`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct DeclaredRefusal {
    status: u16,
    #[serde(default)]
    headers: Vec<(String, String)>,
    body: String,
}

/// What most SDKs show to their users, and do not retry.
impl Default for DeclaredRefusal {
    fn default() -> Self {
        Self {
            status: 402,
            headers: vec![("x-should-retry".into(), "false".into())],
            body: r#"{"type":"error","error":{"type":"budget_exceeded","message":"{message}"}}"#.into(),
        }
    }
}

impl DeclaredRefusal {
    pub(crate) fn compile(self) -> Result<Refusals, String> {
        let status = StatusCode::from_u16(self.status).ok().filter(StatusCode::is_client_error);
        let status = status.ok_or("refusal.status: expected 400 to 499")?;
        let header_bytes: usize = self.headers.iter().map(|(name, value)| name.len() + value.len()).sum();
        if header_bytes + self.body.len() > MAX_BYTES {
            return Err(format!("refusal: expected at most {MAX_BYTES} bytes"));
        }
        let mut headers = self.headers.iter().map(header).collect::<Result<HeaderMap, _>>()?;
        headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));

        let head = Arc::new((status, headers));
        // No name from the traffic is in a message, so it needs no escaping in any format.
        Ok(Refusals([Spender::Workspace, Spender::App, Spender::User].map(|spender| {
            let whose = match spender {
                Spender::Workspace => "workspace",
                Spender::App => "app",
                Spender::User => "end user",
            };
            let message = format!("spantap: the budget of this {whose} is spent");
            Refusal { head: Arc::clone(&head), body: self.body.replace("{message}", &message).into() }
        })))
    }
}

/// Any other header could change how the response is framed, or set a cookie.
fn header((name, value): &(String, String)) -> Result<(HeaderName, HeaderValue), String> {
    let is_allowed = |name: &HeaderName| name == CONTENT_TYPE || name.as_str().starts_with("x-");
    let pair = name.parse().ok().filter(is_allowed).zip(value.parse().ok());
    pair.ok_or_else(|| format!("refusal.headers: {name:.80?} is not a valid `content-type` or `x-` header"))
}
