//! What the commands that listen share: export, the admin port, the printer, reloading and signals.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use spantap::config::Feed;
use spantap::{Budgets, Config, ExportSettings, Exporter, Metrics, Tap, Watcher};
use spantap_proxy::serve_admin;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::oneshot;

use crate::ConfigOptions;
use crate::call_line::Printer;
use crate::signals::{Signals, reload_on_hangup};

/// How long calls in progress may take to end, after a signal. The SDKs wait this long for an answer.
const DRAIN: Duration = Duration::from_secs(600);
/// Room for a burst of connections; the default of 128 would make some wait a second to try again.
const BACKLOG: u32 = 4096;

/// What takes the connections.
pub(crate) trait Server {
    /// Tells the user how to use it at this URL.
    fn introduce(&self, base: &str) -> Result<()>;

    /// Serves until `stop` completes, and then until the calls in progress have ended.
    fn run(
        self,
        listener: TcpListener,
        stop: impl Future<Output = ()> + Send + 'static,
    ) -> impl Future<Output = ()> + Send + 'static;
}

pub(crate) struct Service<'a> {
    pub(crate) options: &'a ConfigOptions,
    pub(crate) listen: SocketAddr,
    pub(crate) admin: Option<SocketAddr>,
    pub(crate) feed: Option<&'a Feed>,
    pub(crate) quiet: bool,
}

impl Service<'_> {
    /// Runs the server that `make` puts around the config's tap, until a signal stops it. `make` also
    /// gives what to do with each config that the tap is reloaded with.
    pub(crate) fn run<S: Server, F: Fn(Config, &Tap) + Send + 'static>(
        &self,
        config: &Config,
        make: impl FnOnce(Tap) -> Result<(S, F)>,
    ) -> Result<()> {
        let bare = Tap::new(config)?;
        let export = ExportSettings::from_env()?.with_feed(self.feed.map(Feed::console).transpose()?);
        let exporter = Exporter::start(
            &config.conventions,
            if self.admin.is_some() { export.with_prometheus() } else { export },
        )?;
        let printer = (!self.quiet).then(Printer::start).transpose()?;
        let mut tap = bare.with_sink(exporter.sink()).with_budgets(Budgets::start(self.feed)?);
        if let Some(printer) = &printer {
            tap = tap.with_sink(printer.sink());
        }
        let (server, reloaded) = make(tap)?;
        let watcher = self.options.config.as_ref().map(|_| self.watch(config, bare, reloaded)).transpose()?;

        // Dropping the runtime cancels any call that is left, whose record the exporter must still get.
        let served =
            tokio::runtime::Runtime::new()?.block_on(self.serve(server, exporter.metrics(), watcher));
        exporter.shutdown();
        served
    }

    fn watch(
        &self,
        first: &Config,
        tap: Tap,
        reloaded: impl Fn(Config, &Tap) + Send + 'static,
    ) -> io::Result<Watcher> {
        let fixed = |Config { conventions, feed, console, serve, envoy, .. }: &Config| {
            (conventions.clone(), feed.clone(), console.clone(), serve.listen, serve.admin, envoy.clone())
        };
        let (options, at_start) = (self.options.clone(), fixed(first));
        Watcher::start(first, move |config| {
            let config = options.adjust(config)?;
            tap.reload(&config)?;
            if fixed(&config) != at_start {
                tracing::warn!(
                    "a change to `conventions`, `feed`, `console`, `serve.listen`, `serve.admin` or `envoy` needs a restart"
                );
            }
            reloaded(config, &tap);
            anyhow::Ok(())
        })
    }

    async fn serve(
        &self,
        server: impl Server,
        metrics: Option<&Metrics>,
        watcher: Option<Watcher>,
    ) -> Result<()> {
        let mut signals = Signals::new()?;
        reload_on_hangup(watcher)?;
        let listen = |address| listen(address).with_context(|| format!("cannot listen on {address}"));
        let (listener, admin) = (listen(self.listen)?, self.admin.map(listen).transpose()?);
        let base = format!("http://{}", listener.local_addr()?);
        eprintln!("spantap is listening on {base}");
        if let Some(admin) = admin {
            eprintln!("  metrics are at http://{}/metrics", admin.local_addr()?);
            tokio::spawn(serve_admin(admin, metrics.cloned()));
        }
        server.introduce(&base)?;

        let (stop, stopped) = oneshot::channel();
        let patience = async {
            signals.next().await;
            eprintln!("stopping once the calls in progress have ended; signal again to stop now");
            let _ = stop.send(());
            let _ = tokio::time::timeout(DRAIN, signals.next()).await;
        };
        tokio::select! {
            _ = tokio::spawn(server.run(listener, async { stopped.await.unwrap_or_default() })) => {}
            () = patience => {}
        }
        Ok(())
    }
}

pub(crate) fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}
