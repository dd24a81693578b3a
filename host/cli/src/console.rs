//! `spantap console`, and the console that other commands run beside a proxy.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use spantap::Config;
use spantap::config::Feed;
use spantap_console::{Console, Keys, Settings};
use tokio::runtime::Runtime;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use crate::service::listen;
use crate::signals::{Signals, reload_on_hangup};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The folder for its data, which is made if there is none
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// Where to listen [default: 127.0.0.1:4749]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// A TOML config file
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let config = options.config.as_ref().map_or_else(|| Ok(Config::default()), Config::load)?;
    let console = Running::start(&options.data, options.listen, &config)?;
    console.runtime.block_on(async {
        let mut signals = Signals::new()?;
        reload_on_hangup(None)?;
        console.introduce()?;
        signals.next().await;
        Ok(())
    })
}

/// A console on threads of its own, so that no query holds up a proxy. Dropping it stops it.
pub(crate) struct Running {
    runtime: Runtime,
    /// Its URL from this machine.
    pub(crate) base: String,
    pub(crate) keys: Keys,
    own_key: String,
    serving: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Running {
    pub(crate) fn start(data: &Path, address: Option<SocketAddr>, config: &Config) -> Result<Self> {
        let settings = Settings {
            console: config.console.clone(),
            prices: config.prices.clone(),
            apps: config.attribution.apps.values().cloned().collect(),
            apps_workspace: config.attribution.workspace.clone(),
        };
        let (runtime, address) = (Runtime::new()?, address.unwrap_or(config.console.listen));
        let console = runtime.block_on(Console::open(data, settings))?;
        let listener = runtime
            .block_on(async { listen(address) })
            .with_context(|| format!("cannot listen on {address}"))?;
        let mut address = listener.local_addr()?;
        if address.ip().is_unspecified() {
            address.set_ip(if address.is_ipv4() {
                Ipv4Addr::LOCALHOST.into()
            } else {
                Ipv6Addr::LOCALHOST.into()
            });
        }
        let (keys, own_key) = (console.keys().clone(), console.own_key().to_owned());
        let (stop, stopped) = oneshot::channel();
        let serving = runtime.spawn(console.serve(listener, async { drop(stopped.await) }));
        Ok(Self { runtime, base: format!("http://{address}"), keys, own_key, serving: Some((stop, serving)) })
    }

    /// Says where it is and, the first time, gives an admin key.
    pub(crate) fn introduce(&self) -> Result<()> {
        let first_key = self.keys.create_first_admin()?;
        eprintln!("the console is listening on {}", self.base);
        if let Some(key) = first_key {
            eprintln!("  sign in with this admin key, which is not shown again: {key}");
        }
        Ok(())
    }

    /// For a tap in this process. Whoever gives a budget here a hard stop has opted in to its enforcement.
    pub(crate) fn feed(&self) -> Result<Feed> {
        let mut feed = Feed::new(&self.base, self.own_key.clone())?;
        (feed.enforce_budgets, feed.refresh_seconds) = (true, NonZero::<u32>::MIN);
        Ok(feed)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some((stop, serving)) = self.serving.take() {
            drop(stop);
            drop(self.runtime.block_on(serving));
        }
    }
}
