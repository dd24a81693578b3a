//! A streaming reverse proxy with spantap in it.
//!
//! It speaks HTTP/1.1 and HTTP/2 on both sides, and TLS to upstreams. It sets no time-out of its own,
//! since a model may think for many minutes.

mod clients;
mod forward;
mod hop;
mod upstreams;

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use hyper_util::server::graceful::GracefulShutdown;
use spantap::config::Serve;
use spantap::{ExportError, Tap, TapLayer};
use tokio::net::TcpListener;

use clients::Clients;
pub use upstreams::Upstreams;

/// How long to wait when no connection can be accepted, as when file descriptors have run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Forwards requests to their upstreams, through a tap.
pub struct Proxy {
    upstreams: Upstreams,
    clients: Clients,
}

impl Proxy {
    /// A proxy to the upstreams of `settings` and of the tap's plugins.
    pub fn new(tap: Tap, settings: &Serve) -> Result<Self, ExportError> {
        let upstreams = Upstreams::new(settings, &tap);
        Ok(Self {
            upstreams,
            clients: Clients::new(TapLayer::client(tap), spantap_export::http_connector()?),
        })
    }

    /// Where requests go.
    pub fn upstreams(&self) -> &Upstreams {
        &self.upstreams
    }

    /// Serves until `stop` completes, and then until the calls in progress have ended.
    pub async fn serve(self, listener: TcpListener, stop: impl Future<Output = ()>) {
        let (proxy, mut stop) = (Arc::new(self), pin!(stop));
        let (builder, graceful) = (auto::Builder::new(TokioExecutor::new()), GracefulShutdown::new());
        loop {
            let accepted = tokio::select! {
                accepted = listener.accept() => accepted,
                () = &mut stop => break,
            };
            let stream = match accepted.and_then(|(stream, _)| stream.set_nodelay(true).map(|()| stream)) {
                Ok(stream) => stream,
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                    continue;
                }
            };
            let proxy = Arc::clone(&proxy);
            let service = service_fn(move |request| {
                let proxy = Arc::clone(&proxy);
                async move { Ok::<_, Infallible>(proxy.forward(request).await) }
            });
            // A connection's error is its client's business, and any call on it has its record.
            tokio::spawn(
                graceful.watch(builder.serve_connection(TokioIo::new(stream), service).into_owned()),
            );
        }
        drop(listener);
        graceful.shutdown().await;
    }
}
