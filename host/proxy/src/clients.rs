//! Pooled connections to upstreams.

use std::sync::{Arc, Mutex, PoisonError};

use hyper::body::Incoming;
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use spantap::layer::{BudgetService, GuardedBody, OrRefusal, RequestBody, ResponseBody, TapService};
use spantap::{BudgetLayer, ExportError, Tap, TapLayer};
use spantap_export::{Versions, http_connector};
use tower_layer::Layer;

use crate::tape::Taped;

/// hyper's client opens one HTTP/2 connection to a host, and servers allow as few as 100 streams on
/// it. Further calls would wait for a stream to end, which can take minutes, so they get another client.
const CALLS_PER_CLIENT: usize = 96;

type Connector = HttpsConnector<HttpConnector>;
type Layers = (TapLayer, BudgetLayer);
type Sent = GuardedBody<RequestBody<Taped<Incoming>>>;
pub(crate) type Received = ResponseBody<OrRefusal<Incoming>>;
pub(crate) type Client = TapService<BudgetService<hyper_util::client::legacy::Client<Connector, Sent>>>;

pub(crate) struct Clients {
    layer: Layers,
    connector: Connector,
    /// HTTP/2 has no upgrades.
    pub(crate) for_upgrades: Client,
    all: Mutex<Vec<Arc<Client>>>,
}

impl Clients {
    pub(crate) fn new(tap: &Tap) -> Result<Self, ExportError> {
        let layer = (TapLayer::client(tap.clone()), BudgetLayer::new(tap));
        let for_upgrades = client(&layer, http_connector(Versions::Http1)?);
        Ok(Self {
            layer,
            connector: http_connector(Versions::Http1And2)?,
            for_upgrades,
            all: Mutex::default(),
        })
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.all
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .all(|client| Arc::strong_count(client) == 1)
    }

    /// A client with room for a call. The call counts for as long as this is held.
    pub(crate) fn lease(&self) -> Arc<Client> {
        let mut all = self.all.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = all.iter().find(|client| Arc::strong_count(client) <= CALLS_PER_CLIENT) {
            return Arc::clone(client);
        }
        let client = Arc::new(client(&self.layer, self.connector.clone()));
        all.push(Arc::clone(&client));
        client
    }
}

fn client(layer: &Layers, connector: Connector) -> Client {
    let mut builder = hyper_util::client::legacy::Client::builder(TokioExecutor::new());
    layer.layer(builder.pool_timer(TokioTimer::new()).build(connector))
}
