//! Forwarding one request.

use std::error::Error;

use http::header::{CONTENT_TYPE, EXPECT, HOST};
use http::{HeaderValue, Request, Response, StatusCode, Version};
use hyper::body::Incoming;
use spantap::{Refusal, Unobserved};
use tower_service::Service;

use crate::body::Body;
use crate::clients::Client;
use crate::tape::{Tape, Taped};
use crate::{Proxy, hop, tunnel};

impl Proxy {
    pub(crate) async fn forward(&self, mut request: Request<Incoming>) -> Response<Body> {
        let Some(uri) = self.upstreams.resolve(request.uri()) else {
            let prefixes: Vec<_> = self.upstreams.list().into_iter().map(|(prefix, _)| prefix).collect();
            let message = format!("no upstream for this path; start it with one of {}", prefixes.join(" "));
            return own_error(StatusCode::NOT_FOUND, &message);
        };
        let protocol = tunnel::protocol(request.headers());
        if protocol.is_some() && self.tap.refuses_upgrade(uri.path()) {
            self.tap.count_unobserved(Unobserved::Upgrade);
            return own_error(
                StatusCode::UPGRADE_REQUIRED,
                "this path is served only over HTTP, so that its calls can be observed",
            );
        }
        let upgraded = protocol.is_some().then(|| hyper::upgrade::on(&mut request));
        let authority = uri.authority().cloned();
        *request.uri_mut() = uri;
        // Each side negotiates its own version, and hyper has already answered any `Expect`.
        *request.version_mut() = Version::default();
        let headers = request.headers_mut();
        hop::strip(headers);
        headers.remove(HOST);
        headers.remove(EXPECT);
        protocol.into_iter().for_each(|protocol| tunnel::ask(headers, protocol));

        let tape = self
            .recorder
            .clone()
            .filter(|_| upgraded.is_none())
            .map(|recorder| Tape::new(&request, recorder));
        let request = request.map(|inner| Taped { inner, tape: tape.clone(), is_response: false });
        let lease = self.clients.lease();
        let mut client = Client::clone(if upgraded.is_some() { &self.clients.for_upgrades } else { &lease });
        match client.call(request).await {
            Ok(mut response) => {
                *response.version_mut() = Version::default();
                let agreed = tunnel::protocol(response.headers())
                    .filter(|_| response.status() == StatusCode::SWITCHING_PROTOCOLS);
                hop::strip(response.headers_mut());
                if let Some((protocol, upgraded)) = agreed.zip(upgraded) {
                    tunnel::ask(response.headers_mut(), protocol);
                    tokio::spawn(tunnel::join(upgraded, hyper::upgrade::on(&mut response)));
                }
                // A refusal is not the provider's, and so makes no fixture.
                let tape = tape.filter(|_| response.extensions().get::<Refusal>().is_none());
                tape.iter().for_each(|tape| tape.add_response(&response));
                response.map(|inner| Body::of_upstream(Taped { inner, tape, is_response: true }, lease))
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
    let mut response = Response::new(Body::own(error.to_string()));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
