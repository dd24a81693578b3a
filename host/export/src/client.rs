//! Sending OTLP requests over HTTP, with the retries that the protocol asks for.

use std::io::Write;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE, RETRY_AFTER, USER_AGENT};
use http::{HeaderMap, HeaderValue, Method, Request, Uri};
use http_body_util::{BodyExt, Full, Limited};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use prost::Message;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use crate::settings::Endpoint;

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(15);
/// Long enough for a collector to restart.
const RETRY_FOR: Duration = Duration::from_secs(120);
const MAX_RESPONSE_BYTES: usize = 4 << 20;

pub(crate) struct Client {
    http: hyper_util::client::legacy::Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
    uri: Uri,
    headers: HeaderMap,
    gzip: bool,
    timeout: Duration,
    is_stopping: watch::Receiver<bool>,
    /// The last attempt failed, and the operator has been told.
    is_failing: bool,
    /// An attempt failed during shutdown, so no more are made.
    has_given_up: bool,
}

/// Why an attempt failed.
struct Refusal {
    /// A label for the count of dropped records.
    reason: &'static str,
    cause: String,
    is_retryable: bool,
    retry_after: Option<Duration>,
}

/// The response to an export of any signal: they differ only in their names.
#[derive(Message)]
struct Response {
    #[prost(message, tag = "1")]
    partial_success: Option<PartialSuccess>,
}

#[derive(Message)]
struct PartialSuccess {
    #[prost(uint64, tag = "1")]
    rejected: u64,
}

impl Client {
    pub(crate) fn new(endpoint: Endpoint, is_stopping: watch::Receiver<bool>) -> Result<Self, rustls::Error> {
        let Endpoint { uri, mut headers, gzip, timeout, tls } = endpoint;
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/x-protobuf"));
        headers
            .entry(USER_AGENT)
            .or_insert(HeaderValue::from_static(concat!("spantap/", env!("CARGO_PKG_VERSION"))));
        if gzip {
            headers.insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
        }
        let mut builder = hyper_util::client::legacy::Client::builder(TokioExecutor::new());
        let http = builder.pool_timer(TokioTimer::new()).build(tls.connector()?);
        Ok(Self { http, uri, headers, gzip, timeout, is_stopping, is_failing: false, has_given_up: false })
    }

    /// Returns how many records the collector rejected, or why all were dropped.
    pub(crate) async fn export(&mut self, request: &impl Message) -> Result<usize, &'static str> {
        if self.has_given_up {
            return Err("shut_down");
        }
        let body = self.encode(request).map_err(|_| "unencodable")?;
        let (deadline, mut backoff) = (Instant::now() + RETRY_FOR, FIRST_BACKOFF);
        loop {
            let is_last = *self.is_stopping.borrow();
            let refusal = match timeout(self.timeout, self.attempt(body.clone())).await {
                Ok(Ok(rejected)) => return Ok(self.succeeded(rejected)),
                Ok(Err(refusal)) => refusal,
                Err(elapsed) => Refusal::unreachable(&elapsed),
            };
            self.failed(&refusal);
            let wait =
                refusal.retry_after.unwrap_or_default().max(backoff.mul_f64(rand::random_range(0.5..1.0)));
            if is_last || !refusal.is_retryable || wait > deadline.saturating_duration_since(Instant::now()) {
                self.has_given_up = is_last && refusal.is_retryable;
                return Err(refusal.reason);
            }
            // Shutdown cuts the wait short, for one last attempt.
            let _ = timeout(wait, self.is_stopping.wait_for(|is_stopping| *is_stopping)).await;
            backoff = MAX_BACKOFF.min(2 * backoff);
        }
    }

    fn encode(&self, request: &impl Message) -> std::io::Result<Bytes> {
        let plain = request.encode_to_vec();
        if !self.gzip {
            return Ok(plain.into());
        }
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&plain)?;
        Ok(encoder.finish()?.into())
    }

    async fn attempt(&self, body: Bytes) -> Result<usize, Refusal> {
        let mut request = Request::new(Full::new(body));
        *request.method_mut() = Method::POST;
        *request.uri_mut() = self.uri.clone();
        *request.headers_mut() = self.headers.clone();
        let (head, body) =
            self.http.request(request).await.map_err(|error| Refusal::unreachable(&error))?.into_parts();
        let body = Limited::new(body, MAX_RESPONSE_BYTES).collect().await.unwrap_or_default().to_bytes();
        if head.status.is_success() {
            let partial = Response::decode(body).unwrap_or_default().partial_success;
            return Ok(partial.map_or(0, |partial| partial.rejected as usize));
        }
        Err(Refusal {
            reason: "refused",
            cause: format!("it answered {}", head.status),
            is_retryable: matches!(head.status.as_u16(), 429 | 502 | 503 | 504),
            retry_after: head.headers.get(RETRY_AFTER).and_then(retry_after),
        })
    }

    fn succeeded(&mut self, rejected: usize) -> usize {
        if std::mem::take(&mut self.is_failing) {
            tracing::info!("export to {} works again", self.address());
        }
        if rejected > 0 {
            tracing::warn!("{} rejected {rejected} records", self.address());
        }
        rejected
    }

    fn failed(&mut self, refusal: &Refusal) {
        if !std::mem::replace(&mut self.is_failing, true) {
            tracing::warn!(
                "cannot export to {}: {}. Traffic is not affected. OTEL_EXPORTER_OTLP_ENDPOINT sets the \
                 collector, and OTEL_SDK_DISABLED=true turns export off",
                self.address(),
                refusal.cause,
            );
        }
    }

    /// The URL without its user and query, which may be secrets.
    fn address(&self) -> String {
        let port = self.uri.port().map(|port| format!(":{port}")).unwrap_or_default();
        format!("{}{port}{}", self.uri.host().unwrap_or_default(), self.uri.path())
    }
}

impl Refusal {
    fn unreachable(error: &(dyn std::error::Error + 'static)) -> Self {
        let root = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
        Self { reason: "unreachable", cause: root.to_string(), is_retryable: true, retry_after: None }
    }
}

/// Seconds, or an HTTP date.
fn retry_after(value: &HeaderValue) -> Option<Duration> {
    let text = value.to_str().ok()?;
    let until = || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    text.parse().ok().map(Duration::from_secs).or_else(until)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let read = |text: String| retry_after(&text.try_into().unwrap()).map(|wait| wait.as_secs() / 100);
        assert_eq!(read("250".into()), Some(2));
        assert_eq!(read(httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(990))), Some(9));
        assert_eq!(read("soon".into()), None);
    }
}
