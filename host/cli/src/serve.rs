//! `spantap serve`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::thread::JoinHandle;

use anyhow::Result;
use spantap::config::{Serve, Upstream};
use spantap::{Config, Tap};
use spantap_proxy::Proxy;
use tokio::net::TcpListener;

use crate::console::Running;
use crate::service::{Server, Service};
use crate::{ConfigOptions, record};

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
    /// Save each exchange in DIR as a fixture, with its prompts and outputs but no credentials
    #[arg(long, value_name = "DIR")]
    record: Option<PathBuf>,
    /// Also run the console, and feed it every call
    #[arg(long, requires = "data")]
    console: bool,
    /// The folder for the console's data
    #[arg(long, value_name = "DIR", requires = "console")]
    data: Option<PathBuf>,
    /// Where the console is to listen [default: 127.0.0.1:4749]
    #[arg(long, value_name = "ADDR", requires = "console")]
    console_listen: Option<SocketAddr>,
    /// Print no line for each call, and no total
    #[arg(long, short)]
    quiet: bool,
}

pub(crate) fn run(options: Options) -> Result<()> {
    let config = options.config.load()?;
    let with_flag = move |mut settings: Serve| {
        settings.upstream = options.upstream.clone().or(settings.upstream);
        settings
    };
    let (recorder, saving) = options
        .record
        .clone()
        .map(|dir| record::start(dir, config.content.mask.clone()))
        .transpose()?
        .unzip();
    let console =
        options.data.map(|data| Running::start(&data, options.console_listen, &config)).transpose()?;
    let own_feed = console.as_ref().map(Running::feed).transpose()?;
    if own_feed.is_some() && config.feed.is_some() {
        tracing::warn!("with --console, calls go to that console, and not to the one in `[feed]`");
    }
    let service = Service {
        options: &options.config,
        listen: options.listen.unwrap_or(config.serve.listen),
        admin: options.admin.or(config.serve.admin),
        feed: own_feed.as_ref().or(config.feed.as_ref()),
        quiet: options.quiet,
    };
    let served = service.run(&config, |tap| {
        let proxy = Proxy::new(tap, &with_flag(config.serve.clone()))?.with_recorder(recorder);
        let upstreams = proxy.upstreams().clone();
        let server = ProxyServer { proxy, record: options.record, console: console.as_ref() };
        Ok((server, move |config: Config, tap: &Tap| upstreams.reload(&with_flag(config.serve), tap)))
    });
    // The last exchanges are saved before the process ends.
    saving.map(JoinHandle::join);
    served
}

struct ProxyServer<'a> {
    console: Option<&'a Running>,
    proxy: Proxy,
    record: Option<PathBuf>,
}

impl Server for ProxyServer<'_> {
    fn introduce(&self, base: &str) -> Result<()> {
        for (prefix, upstream) in self.proxy.upstreams().list() {
            eprintln!("  {base}{prefix:<13} -> {upstream}/");
        }
        if let Some(dir) = &self.record {
            eprintln!(
                "  recording to {}: the files hold prompts and outputs, so only you can read them",
                dir.display()
            );
        }
        self.console.map_or(Ok(()), Running::introduce)
    }

    fn run(
        self,
        listener: TcpListener,
        stop: impl Future<Output = ()> + Send + 'static,
    ) -> impl Future<Output = ()> + Send + 'static {
        self.proxy.serve(listener, stop)
    }
}
