//! The console of spantap: it stores spans, and serves usage, traces, budgets, alerts and a dashboard.
//!
//! ```no_run
//! # async fn run() -> Result<(), Box<dyn std::error::Error>> {
//! use spantap_console::{Console, Settings};
//!
//! let console = Console::open("data".as_ref(), Settings::default()).await?;
//! let listener = tokio::net::TcpListener::bind("127.0.0.1:4749").await?;
//! console.serve(listener, std::future::pending()).await;
//! # Ok(())
//! # }
//! ```

mod access;
mod alerts;
mod api;
mod budgets;
mod control;
mod database;
mod error;
mod ingest;
mod keys;
mod record;
mod store;
mod taps;
mod time;
mod trace;
mod usage;

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use axum::serve::ListenerExt;
use spantap_model::Prices;
use spantap_model::console::ConsoleSettings;
use spantap_model::feed::Stop;
use tokio::net::TcpListener;
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;

use access::Operator;
use alerts::Channel;
use database::Database;
pub use error::Error;
use ingest::{Inbox, Writer};
pub use keys::{KeyInfo, Keys, Role};
use store::Store;
use time::{DAY, Time};

/// How long requests in progress get to end, at shutdown.
const DRAIN: Duration = Duration::from_secs(10);

/// What a console takes from the config file.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    /// The `[console]` table.
    pub console: ConsoleSettings,
    /// What usage costs, for spans that come with no cost. `None` leaves them unpriced.
    pub prices: Option<Prices>,
    /// The apps that have names, which filters offer even before they have traffic.
    pub apps: Vec<String>,
    /// The workspace whose keys may see those names, besides an admin's, if not `default`.
    pub apps_workspace: Option<String>,
}

/// A console with its data open.
pub struct Console {
    app: App,
    inbox: Inbox,
    _lock: File,
}

/// What every request and every task shares.
pub(crate) type App = Arc<State>;

pub(crate) struct State {
    settings: Settings,
    store: Store,
    control: Database,
    keys: Keys,
    own_key: String,
    writer: Writer,
    admission: api::Admission,
    /// `None` until spend has first been computed.
    stops: watch::Sender<Option<Vec<Stop>>>,
    budgets_changed: Notify,
    channels: Vec<Channel>,
    noticed: watch::Sender<()>,
}

impl Console {
    /// Opens the data in `folder`, or makes it, and migrates what an earlier release wrote.
    ///
    /// It fails if a later release wrote the data, if another console has the folder, or if a ClickHouse
    /// that the settings name does not answer.
    pub async fn open(folder: &Path, settings: Settings) -> Result<Self, Error> {
        let channels = Channel::all(&settings.console.alerts)?;
        let control = control::open(folder)?;
        let lock = lock(folder)?;
        let store = Store::open(folder, settings.console.clickhouse.as_ref()).await?;
        settings.prices.iter().for_each(Prices::prepare);
        let (writer, inbox) = Writer::new();
        let state = State {
            settings,
            store,
            keys: Keys(control.clone()),
            control,
            own_key: keys::random(),
            writer,
            admission: api::Admission::default(),
            stops: watch::Sender::new(None),
            budgets_changed: Notify::new(),
            channels,
            noticed: watch::Sender::new(()),
        };
        Ok(Self { app: Arc::new(state), inbox, _lock: lock })
    }

    /// Its keys.
    pub fn keys(&self) -> &Keys {
        &self.app.keys
    }

    /// A gateway key that is stored nowhere and ends with this console, for a tap in the same process.
    pub fn own_key(&self) -> &str {
        &self.app.own_key
    }

    /// Serves until `stop` completes, and then until the requests in progress have ended.
    pub async fn serve(self, listener: TcpListener, stop: impl Future<Output = ()>) {
        let (operator, mut tasks) = (Operator::owning(&self), JoinSet::new());
        let Self { app, inbox, _lock } = self;
        tasks.spawn(inbox.keep_writing(app.store.clone(), operator));
        tasks.spawn(budgets::keep_stops(app.clone(), operator));
        tasks.spawn(alerts::keep_checking(app.clone(), operator));
        tasks.spawn(keep_expiring(app.clone()));
        for channel in &app.channels {
            tasks.spawn(alerts::notices::keep_sending(app.clone(), channel.clone()));
        }

        let (stopping, stopped) = tokio::sync::oneshot::channel();
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        // Served as it is, a router copies all its routes for each connection.
        let server = axum::serve(listener, api::router(app).into_make_service())
            .with_graceful_shutdown(async { drop(stopped.await) });
        let patience = async {
            stop.await;
            let _ = stopping.send(());
            tokio::time::sleep(DRAIN).await;
        };
        tokio::select! {
            _ = server => {}
            () = patience => {}
        }
    }
}

/// Only one console may write spans, since it is its writer that keeps duplicates out.
fn lock(folder: &Path) -> Result<File, Error> {
    let unusable = |cause| Error::Folder { path: folder.into(), cause };
    let file = File::create(folder.join("lock")).map_err(unusable)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Error::InUse(folder.into())),
        Err(TryLockError::Error(cause)) => Err(unusable(cause)),
    }
}

/// Deletes, a whole day at a time, what is past its retention.
async fn keep_expiring(app: App) {
    let Some(days) = app.settings.console.retention_days else { return };
    let mut done = Time::FIRST;
    loop {
        let before =
            Time(Time::now().0.saturating_sub(i64::from(days.get()).saturating_mul(DAY)).max(0)).floor(DAY);
        if before > done {
            match app.store.expire(before).await {
                Ok(()) => done = before,
                Err(error) => tracing::warn!("cannot delete what is past its retention: {error}"),
            }
        }
        tokio::time::sleep(Duration::from_secs(600)).await;
    }
}
