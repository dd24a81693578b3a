//! Pooled connections to upstreams.

use std::sync::{Arc, Mutex, PoisonError};

use hyper::body::Incoming;
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use spantap::TapLayer;
use spantap::layer::{RequestBody, TapService};
use tower_layer::Layer;

/// hyper's client opens one HTTP/2 connection to a host, and servers allow as few as 100 streams on
/// it. Further calls would wait for a stream to end, which can take minutes, so they get another client.
const CALLS_PER_CLIENT: usize = 96;

type Connector = HttpsConnector<HttpConnector>;
pub(crate) type Client = TapService<hyper_util::client::legacy::Client<Connector, RequestBody<Incoming>>>;

pub(crate) struct Clients {
    layer: TapLayer,
    connector: Connector,
    all: Mutex<Vec<Arc<Client>>>,
}

impl Clients {
    pub(crate) fn new(layer: TapLayer, connector: Connector) -> Self {
        Self { layer, connector, all: Mutex::default() }
    }

    /// A client with room for a call. The call counts for as long as this is held.
    pub(crate) fn lease(&self) -> Arc<Client> {
        let mut all = self.all.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = all.iter().find(|client| Arc::strong_count(client) <= CALLS_PER_CLIENT) {
            return Arc::clone(client);
        }
        let mut builder = hyper_util::client::legacy::Client::builder(TokioExecutor::new());
        let client =
            Arc::new(self.layer.layer(builder.pool_timer(TokioTimer::new()).build(self.connector.clone())));
        all.push(Arc::clone(&client));
        client
    }
}
