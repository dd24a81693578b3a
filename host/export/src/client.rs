//! Sending OTLP requests, with the retries that the protocol asks for.

use std::time::Duration;

use bytes::Bytes;
use http::header::USER_AGENT;
use http::response::Parts;
use http::{HeaderMap, HeaderValue, Method, Request, Uri};
use http_body_util::{BodyExt, Full, Limited};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use prost::Message;
use serde::Serialize;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use crate::protocol::{Protocol, Refusal};
use crate::settings::Endpoint;
use crate::{Versions, console};

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(15);
/// Long enough for a collector to restart.
const RETRY_FOR: Duration = Duration::from_secs(120);
/// How long an attempt may take once shutdown has begun, so that a hung collector cannot hold it up.
const LAST_ATTEMPT: Duration = Duration::from_secs(4);
const MAX_RESPONSE_BYTES: usize = 4 << 20;
const TOO_SLOW: &str = "it did not answer in time";

pub(crate) struct Client {
    http: hyper_util::client::legacy::Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
    pub(crate) signal: &'static str,
    protocol: Protocol,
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

impl Client {
    pub(crate) fn new(
        signal: &'static str,
        endpoint: Endpoint,
        is_stopping: watch::Receiver<bool>,
    ) -> Result<Self, rustls::Error> {
        let Endpoint { protocol, uri, mut headers, gzip, timeout, tls } = endpoint;
        for (name, value) in protocol.headers(gzip) {
            headers.insert(name, HeaderValue::from_static(value));
        }
        headers
            .entry(USER_AGENT)
            .or_insert(HeaderValue::from_static(concat!("spantap/", env!("CARGO_PKG_VERSION"))));
        let mut builder = hyper_util::client::legacy::Client::builder(TokioExecutor::new());
        let http = builder
            .pool_timer(TokioTimer::new())
            .http2_only(protocol == Protocol::Grpc)
            .build(tls.connector(Versions::Http1And2)?);
        Ok(Self {
            http,
            signal,
            protocol,
            uri,
            headers,
            gzip,
            timeout,
            is_stopping,
            is_failing: false,
            has_given_up: false,
        })
    }

    /// Sends an `M`, and returns how many records the collector rejected, or why all were dropped.
    pub(crate) async fn export<M: Message + Default + Serialize>(
        &mut self,
        protobuf: Vec<u8>,
    ) -> Result<usize, &'static str> {
        if self.has_given_up {
            return Err("shut_down");
        }
        let body = self.protocol.encode::<M>(protobuf, self.gzip).map_err(|_| "unencodable")?;
        let (deadline, mut backoff) = (Instant::now() + RETRY_FOR, FIRST_BACKOFF);
        loop {
            let (began, mut is_stopping) = (Instant::now(), self.is_stopping.clone());
            let was_stopping = *is_stopping.borrow();
            let out_of_time = async {
                if timeout(self.timeout, is_stopping.wait_for(|is_stopping| *is_stopping)).await.is_ok() {
                    sleep(LAST_ATTEMPT.min(self.timeout.saturating_sub(began.elapsed()))).await;
                }
            };
            let (refusal, is_last) = tokio::select! {
                result = self.attempt(body.clone()) => match result {
                    Ok(rejected) => return Ok(self.succeeded(rejected)),
                    Err(refusal) => (refusal, was_stopping),
                },
                () = out_of_time => (Refusal::unreachable(TOO_SLOW.into()), *self.is_stopping.borrow()),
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

    async fn attempt(&self, body: Bytes) -> Result<usize, Refusal> {
        let (head, body) = self.send(Method::POST, body, MAX_RESPONSE_BYTES).await?;
        self.protocol.read_answer(head.status, &head.headers, &body)
    }

    /// Makes one attempt to fetch the endpoint. The error says why that failed.
    pub(crate) async fn get(&self, most_bytes: usize) -> Result<Bytes, String> {
        let sent = timeout(self.timeout, self.send(Method::GET, Bytes::new(), most_bytes)).await;
        let (head, body) = sent.map_err(|_| TOO_SLOW)?.map_err(|refusal| refusal.cause)?;
        if head.status.is_success() { Ok(body) } else { Err(format!("it answered {}", head.status)) }
    }

    /// The response's head has any trailers too. A body that is too long, or broken, comes as empty.
    async fn send(&self, method: Method, body: Bytes, most_bytes: usize) -> Result<(Parts, Bytes), Refusal> {
        let mut request = Request::new(Full::new(body));
        *request.method_mut() = method;
        *request.uri_mut() = self.uri.clone();
        *request.headers_mut() = self.headers.clone();
        let response = self.http.request(request).await.map_err(|error| {
            let causes =
                std::iter::successors(Some::<&dyn std::error::Error>(&error), |error| (*error).source());
            Refusal::unreachable(causes.last().unwrap_or(&error).to_string())
        })?;
        let (mut head, body) = response.into_parts();
        let body = Limited::new(body, most_bytes).collect().await.unwrap_or_default();
        head.headers.extend(body.trailers().cloned().unwrap_or_default());
        Ok((head, body.to_bytes()))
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
        if std::mem::replace(&mut self.is_failing, true) {
            return;
        }
        let (address, cause) = (self.address(), &refusal.cause);
        if self.signal == console::SIGNAL {
            tracing::warn!(
                "cannot feed the console at {address}: {cause}. Traffic is not affected. Check that it runs, \
                 and `feed.url` and `feed.key`"
            );
        } else {
            tracing::warn!(
                "cannot export to {address}: {cause}. Traffic is not affected. OTEL_EXPORTER_OTLP_ENDPOINT \
                 sets the collector, and OTEL_{}_EXPORTER=none turns this signal off",
                self.signal.to_ascii_uppercase(),
            );
        }
    }

    /// The URL without its user and query, which may be secrets.
    pub(crate) fn address(&self) -> String {
        let port = self.uri.port().map(|port| format!(":{port}")).unwrap_or_default();
        format!("{}{port}{}", self.uri.host().unwrap_or_default(), self.uri.path())
    }
}

impl Refusal {
    fn unreachable(cause: String) -> Self {
        Self { reason: "unreachable", cause, is_retryable: true, retry_after: None }
    }
}
