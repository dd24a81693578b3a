//! Forwarding one request.

use std::error::Error;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, EXPECT, HOST};
use http::{HeaderValue, Request, Response, StatusCode, Version};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use tower_service::Service;

use crate::clients::Client;
use crate::{Proxy, hop};

type Body = UnsyncBoxBody<Bytes, hyper::Error>;

impl Proxy {
    pub(crate) async fn forward(&self, mut request: Request<Incoming>) -> Response<Body> {
        let Some(uri) = self.upstreams.resolve(request.uri()) else {
            let prefixes: Vec<_> = self.upstreams.iter().map(|(prefix, _)| prefix).collect();
            let message = format!("no upstream for this path; start it with one of {}", prefixes.join(" "));
            return own_error(StatusCode::NOT_FOUND, &message);
        };
        let authority = uri.authority().cloned();
        *request.uri_mut() = uri;
        // Each side negotiates its own version, and hyper has already answered any `Expect`.
        *request.version_mut() = Version::default();
        let headers = request.headers_mut();
        hop::strip(headers);
        headers.remove(HOST);
        headers.remove(EXPECT);

        let lease = self.clients.lease();
        match Client::clone(&lease).call(request).await {
            Ok(mut response) => {
                *response.version_mut() = Version::default();
                hop::strip(response.headers_mut());
                let holding_lease = move |error| {
                    let _ = &lease;
                    error
                };
                response.map(|body| body.map_err(holding_lease).boxed_unsync())
            }
            Err(error) => {
                let cause =
                    std::iter::successors(Some::<&dyn Error>(&error), |error| (*error).source()).last();
                let upstream = authority.as_ref().map_or("", |authority| authority.as_str());
                own_error(
                    StatusCode::BAD_GATEWAY,
                    &format!("no answer from {upstream}: {}", cause.unwrap_or(&error)),
                )
            }
        }
    }
}

/// An error in the shape that the SDKs of OpenAI and Anthropic both show to their users.
fn own_error(status: StatusCode, message: &str) -> Response<Body> {
    let error = serde_json::json!({"type": "error", "error": {"type": "proxy_error", "message": format!("spantap: {message}")}});
    let mut response =
        Response::new(Full::from(error.to_string()).map_err(|never| match never {}).boxed_unsync());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
