//! A streaming reverse proxy with spantap in it.
//!
//! It speaks HTTP/1.1 and HTTP/2 on both sides, and TLS to upstreams. It sets no time-out of its own,
//! since a model may think for many minutes.

mod admin;
mod body;
mod clients;
mod ext_proc;
mod forward;
mod gather;
mod hop;
mod tape;
mod tunnel;
mod upstreams;

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::sync::mpsc::SyncSender;
use std::time::Duration;

use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use hyper_util::server::graceful::GracefulShutdown;
use spantap::config::Serve;
use spantap::{ExportError, Tap};
use tokio::net::{TcpListener, TcpStream};

pub use admin::serve_admin;
use clients::Clients;
pub use ext_proc::Processor;
pub use tape::{Recorded, RecordedMessage};
pub use upstreams::Upstreams;

/// How long to wait before looking again, as when file descriptors have run out.
const PAUSE: Duration = Duration::from_millis(100);
/// How long slow clients get to take the ends of their responses, at shutdown.
const LAST_WRITES: Duration = Duration::from_secs(5);

/// Forwards requests to their upstreams, through a tap.
pub struct Proxy {
    tap: Tap,
    upstreams: Upstreams,
    clients: Clients,
    recorder: Option<SyncSender<Recorded>>,
}

impl Proxy {
    /// A proxy to the upstreams of `settings` and of the tap's plugins.
    pub fn new(tap: Tap, settings: &Serve) -> Result<Self, ExportError> {
        let upstreams = Upstreams::new(settings, &tap);
        Ok(Self { upstreams, clients: Clients::new(&tap)?, tap, recorder: None })
    }

    /// Sends a copy of each exchange to `recorder` when it ends, whether or not a plugin knows it.
    #[must_use]
    pub fn with_recorder(self, recorder: Option<SyncSender<Recorded>>) -> Self {
        Self { recorder, ..self }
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
            let stream = tokio::select! {
                stream = accept(&listener) => stream,
                () = &mut stop => break,
            };
            let proxy = Arc::clone(&proxy);
            let service = service_fn(move |request| {
                let proxy = Arc::clone(&proxy);
                async move { Ok::<_, Infallible>(proxy.forward(request).await) }
            });
            // A connection's error is its client's business, and any call on it has its record.
            tokio::spawn(
                graceful.watch(
                    builder.serve_connection_with_upgrades(TokioIo::new(stream), service).into_owned(),
                ),
            );
        }
        drop(listener);
        // A connection that is stuck before its request's head is no call in progress.
        let no_calls = async {
            while !proxy.clients.is_idle() {
                tokio::time::sleep(PAUSE).await;
            }
            tokio::time::sleep(LAST_WRITES).await;
        };
        tokio::select! {
            () = graceful.shutdown() => {}
            () = no_calls => {}
        }
    }
}

async fn accept(listener: &TcpListener) -> TcpStream {
    loop {
        match listener.accept().await.and_then(|(stream, _)| stream.set_nodelay(true).map(|()| stream)) {
            Ok(stream) => return stream,
            Err(error) => tracing::warn!("cannot accept a connection: {error}"),
        }
        tokio::time::sleep(PAUSE).await;
    }
}
