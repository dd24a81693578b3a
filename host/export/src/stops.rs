//! Asking a console who is stopped.

use std::thread;
use std::time::Duration;

use spantap_model::feed::{STOPS_PATH, StopList};
use tokio::sync::watch;

use crate::client::Client;
use crate::{Console, ExportError, console};

/// Room for about a million stops.
const MAX_LIST_BYTES: usize = 64 << 20;

/// Fetches a console's list of stops again and again, on a thread of its own, until it is dropped.
#[derive(Debug)]
#[must_use = "fetching stops when the poller is dropped"]
pub struct StopPoller {
    _stop: watch::Sender<bool>,
}

impl StopPoller {
    /// Gives `apply` the list now and after each `interval`. A failure gives it nothing, and is logged.
    pub fn start(
        console: &Console,
        interval: Duration,
        apply: impl FnMut(StopList) + Send + 'static,
    ) -> Result<Self, ExportError> {
        let (stop, mut is_stopping) = watch::channel(false);
        let client = Client::new(console::SIGNAL, console.endpoint(STOPS_PATH)?, is_stopping.clone())?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        thread::Builder::new().name("spantap-stops".into()).spawn(move || {
            runtime.block_on(async {
                tokio::select! {
                    () = poll(&client, interval, apply) => {}
                    _ = is_stopping.changed() => {}
                }
            });
        })?;
        Ok(Self { _stop: stop })
    }
}

async fn poll(client: &Client, interval: Duration, mut apply: impl FnMut(StopList)) {
    let mut was_failing = false;
    loop {
        let fetched = fetch(client).await.map(&mut apply);
        match (&fetched, was_failing) {
            (Ok(()), true) => tracing::info!("the console at {} lists its stops again", client.address()),
            (Err(cause), false) => tracing::warn!(
                "cannot ask the console at {} who is over budget: {cause}. The last list stands, if there \
                 was one. Check that it runs, and `feed.url` and `feed.key`",
                client.address()
            ),
            _ => {}
        }
        was_failing = fetched.is_err();
        tokio::time::sleep(interval).await;
    }
}

async fn fetch(client: &Client) -> Result<StopList, String> {
    // The parser's own message could quote an end user's name.
    serde_json::from_slice(&client.get(MAX_LIST_BYTES).await?)
        .map_err(|_| "its answer is not a whole list of stops".into())
}
