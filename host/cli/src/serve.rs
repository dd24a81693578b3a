//! `spantap serve`.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use spantap::config::{Serve, Upstream};
use spantap::{ExportSettings, Exporter, Metrics, Tap};
use spantap_proxy::{Proxy, serve_admin};
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::oneshot;

use crate::ConfigOptions;
use crate::call_line::Printer;

/// How long calls in progress may take to end, after a signal. The SDKs wait this long for an answer.
const DRAIN: Duration = Duration::from_secs(600);
/// Room for a burst of connections; the default of 128 would make some wait a second to try again.
const BACKLOG: u32 = 4096;

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    config: ConfigOptions,
    /// Where to listen [default: 127.0.0.1:4747]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// Send every request here, in place of /openai/, /anthropic/ and so on leading to the providers
    #[arg(long, value_name = "URL")]
    upstream: Option<Upstream>,
    /// Where to offer /metrics for Prometheus, and /health
    #[arg(long, value_name = "ADDR")]
    admin: Option<SocketAddr>,
    /// Print no line for each call, and no total
    #[arg(long, short)]
    quiet: bool,
}

pub(crate) fn run(options: Options) -> Result<()> {
    let mut config = options.config.load()?;
    config.serve.listen = options.listen.unwrap_or(config.serve.listen);
    config.serve.admin = options.admin.or(config.serve.admin);
    config.serve.upstream = options.upstream.or(config.serve.upstream);

    let mut tap = Tap::new(&config)?;
    let export = ExportSettings::from_env()?;
    let exporter = Exporter::start(
        &config.conventions,
        if config.serve.admin.is_some() { export.with_prometheus() } else { export },
    )?;
    let printer = (!options.quiet).then(Printer::start).transpose()?;
    tap = tap.with_sink(exporter.sink());
    if let Some(printer) = &printer {
        tap = tap.with_sink(printer.sink());
    }
    let proxy = Proxy::new(tap, &config.serve)?;

    // Dropping the runtime cancels any call that is left, whose record the exporter must still get.
    let served = tokio::runtime::Runtime::new()?.block_on(serve(proxy, &config.serve, exporter.metrics()));
    exporter.shutdown();
    served
}

async fn serve(proxy: Proxy, settings: &Serve, metrics: Option<&Metrics>) -> Result<()> {
    let mut signals = Signals::new()?;
    let listen = |address| listen(address).with_context(|| format!("cannot listen on {address}"));
    let (listener, admin) = (listen(settings.listen)?, settings.admin.map(listen).transpose()?);
    let base = format!("http://{}", listener.local_addr()?);
    eprintln!("spantap is listening on {base}");
    if let Some(admin) = admin {
        eprintln!("  metrics are at http://{}/metrics", admin.local_addr()?);
        tokio::spawn(serve_admin(admin, metrics.cloned()));
    }
    for (prefix, upstream) in proxy.upstreams().iter() {
        eprintln!("  {base}{prefix:<13} -> {upstream}/");
    }

    let (stop, stopped) = oneshot::channel();
    let patience = async {
        signals.next().await;
        eprintln!("stopping once the calls in progress have ended; signal again to stop now");
        let _ = stop.send(());
        let _ = tokio::time::timeout(DRAIN, signals.next()).await;
    };
    tokio::select! {
        _ = tokio::spawn(proxy.serve(listener, async { stopped.await.unwrap_or_default() })) => {}
        () = patience => {}
    }
    Ok(())
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Ctrl-C and, where there is one, `SIGTERM`.
struct Signals {
    #[cfg(unix)]
    both: [tokio::signal::unix::Signal; 2],
}

impl Signals {
    #[cfg(unix)]
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self { both: [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?] })
    }

    #[cfg(unix)]
    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.both;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }

    #[cfg(not(unix))]
    fn new() -> io::Result<Self> {
        Ok(Self {})
    }

    #[cfg(not(unix))]
    async fn next(&mut self) {
        tokio::signal::ctrl_c().await.unwrap_or_default();
    }
}
