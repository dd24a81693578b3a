//! `spantap ext-proc`.

use std::net::SocketAddr;

use anyhow::Result;
use spantap_proxy::Processor;
use tokio::net::TcpListener;

use crate::ConfigOptions;
use crate::service::{Server, Service};

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    config: ConfigOptions,
    /// Where to listen for Envoy, in cleartext gRPC
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:4748")]
    listen: SocketAddr,
    /// Where to offer /metrics for Prometheus, and /health
    #[arg(long, value_name = "ADDR")]
    admin: Option<SocketAddr>,
    /// Print no line for each call, and no total
    #[arg(long, short)]
    quiet: bool,
}

pub(crate) fn run(&Options { config: ref options, listen, admin, quiet }: &Options) -> Result<()> {
    let config = options.load()?;
    let mut feed = config.feed.clone();
    if feed.as_mut().is_some_and(|feed| std::mem::take(&mut feed.enforce_budgets)) {
        tracing::warn!("`feed.enforce_budgets` has no effect: ext-proc only watches, and refuses no call");
    }
    Service { options, listen, admin, feed: feed.as_ref(), quiet }
        .run(&config, |tap| Ok((Processor::new(tap, &config), |_, _: &_| {})))
}

impl Server for Processor {
    fn introduce(&self, _: &str) -> Result<()> {
        eprintln!("  for Envoy's ext_proc filter, over gRPC");
        Ok(())
    }

    async fn run(self, listener: TcpListener, stop: impl Future<Output = ()> + Send + 'static) {
        self.serve(listener, stop).await;
    }
}
