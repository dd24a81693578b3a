//! A tower layer that taps the requests through a service, for hyper, axum and the like.
//!
//! Bodies keep their data and error types, their size hints and their trailers, and each frame goes on
//! in the poll that produced it. An exchange ends once, whichever comes first: the response's last
//! frame, its trailers, an error, or the drop of the future or the body.
//!
//! ```no_run
//! # let tap = spantap::Tap::new(&spantap::Config::default())?;
//! use axum::{Extension, Router, routing::post};
//! use spantap::layer::{ExchangeHandle, TapLayer};
//!
//! async fn chat(Extension(exchange): Extension<ExchangeHandle>) {
//!     exchange.with(|exchange| exchange.set_upstream("https://api.groq.com"));
//!     // ...
//! }
//!
//! let app: Router = Router::new().route("/v1/chat/completions", post(chat)).layer(TapLayer::server(tap));
//! # Ok::<(), spantap::LoadError>(())
//! ```

mod body;
mod budget;
mod future;
mod handle;

use std::fmt;
use std::sync::Arc;
use std::task::{Context, Poll};

use http::request::Parts;
use http::{Request, Response};
use tower_layer::Layer;
use tower_service::Service;

pub use body::{RequestBody, ResponseBody};
pub use budget::{BudgetFuture, BudgetLayer, BudgetService, GuardedBody, OrRefusal};
pub use future::ResponseFuture;
pub use handle::ExchangeHandle;

use crate::{Exchange, Tap, url};

type Hook = dyn Fn(&mut Exchange, &Parts) + Send + Sync;

/// Wraps a service in a [`TapService`].
#[derive(Clone)]
pub struct TapLayer {
    tap: Tap,
    is_client: bool,
    on_start: Option<Arc<Hook>>,
}

impl TapLayer {
    /// For an HTTP client, where a request's URI names the upstream.
    pub fn client(tap: Tap) -> Self {
        Self { tap, is_client: true, on_start: None }
    }

    /// For an HTTP server, where the upstream is unknown until [`Exchange::set_upstream`] names it.
    pub fn server(tap: Tap) -> Self {
        Self { is_client: false, ..Self::client(tap) }
    }

    /// Calls `hook` as each exchange starts, before the inner service sees the request.
    #[must_use]
    pub fn on_start(self, hook: impl Fn(&mut Exchange, &Parts) + Send + Sync + 'static) -> Self {
        Self { on_start: Some(Arc::new(hook)), ..self }
    }

    fn start(&self, head: &Parts) -> Option<ExchangeHandle> {
        let authority = head.uri.authority().filter(|_| self.is_client);
        let server = authority.and_then(|authority| url::server(head.uri.scheme_str()?, authority.as_str()));
        let target =
            url::Target { server, path: head.uri.path(), query: head.uri.query().unwrap_or_default() };
        let mut exchange = self.tap.start_at(head.method.as_str(), target, &head.headers)?;
        if let Some(hook) = &self.on_start {
            hook(&mut exchange, head);
        }
        Some(ExchangeHandle::new(exchange))
    }
}

impl fmt::Debug for TapLayer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("TapLayer").field("tap", &self.tap).finish_non_exhaustive()
    }
}

impl<S> Layer<S> for TapLayer {
    type Service = TapService<S>;

    fn layer(&self, inner: S) -> TapService<S> {
        TapService { inner, layer: self.clone() }
    }
}

/// Taps the requests through the service in it.
#[derive(Debug, Clone)]
pub struct TapService<S> {
    inner: S,
    layer: TapLayer,
}

impl<S, In, Out> Service<Request<In>> for TapService<S>
where
    S: Service<Request<RequestBody<In>>, Response = Response<Out>>,
    Out: http_body::Body,
{
    type Response = Response<ResponseBody<Out>>;
    type Error = S::Error;
    type Future = ResponseFuture<S::Future>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request<In>) -> Self::Future {
        let (mut head, body) = request.into_parts();
        let exchange = self.layer.start(&head);
        if let Some(exchange) = &exchange {
            head.extensions.insert(exchange.clone());
        }
        let request = Request::from_parts(head, RequestBody::new(body, exchange.clone()));
        ResponseFuture::new(self.inner.call(request), exchange)
    }
}
