//! A running `spantap`, which exports to a collector of its own.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use super::collector::Collector;
use super::{Client, Health, LOOPBACK, Process, Tally, scratch};

pub(crate) const NO_PLUGINS: &str = "builtins = false";

pub(crate) fn command() -> Result<Command> {
    let beside = env::current_exe()?.with_file_name("spantap");
    isolated(env::var_os("SPANTAP").map_or(beside, PathBuf::from))
}

/// A program that has none of the user's variables, and the benchmark's own compile cache.
pub(super) fn isolated(program: PathBuf) -> Result<Command> {
    let mut command = Command::new(program);
    command.env_clear().env("XDG_CACHE_HOME", scratch("cache")?);
    Ok(command)
}

/// Compiling the plugins takes time and memory of its own, which only one part is to measure.
pub(crate) fn fill_cache() -> Result<()> {
    let output = command()?.arg("check").output().context("cannot run spantap: build it, or set SPANTAP")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

#[derive(Default)]
pub(crate) struct Setup<'a> {
    pub(crate) config: &'a str,
    pub(crate) collector: Health,
    /// The size of an export's batch. A round of as many calls pays for all of its records.
    pub(crate) batch: Option<usize>,
}

pub(crate) struct Spantap {
    pub(crate) address: SocketAddr,
    pub(crate) config: PathBuf,
    pub(crate) process: Process,
    collector: Collector,
}

impl Setup<'_> {
    pub(crate) fn serve(&self, provider: SocketAddr) -> Result<Spantap> {
        self.serve_as("openai", provider)
    }

    /// The provider has a name, so that calls are priced as they would be there.
    pub(crate) fn serve_as(&self, name: &str, provider: SocketAddr) -> Result<Spantap> {
        let host = format!("[[hosts]]\nhost = '{provider}'\nprovider = '{name}'");
        self.start(&["serve", "--upstream", &format!("http://{provider}")], &host)
    }

    pub(crate) fn start(&self, arguments: &[&str], more_config: &str) -> Result<Spantap> {
        let collector = Collector::start(self.collector)?;
        let config = scratch(&format!("{}.toml", collector.for_metrics.port()))?;
        fs::write(&config, format!("{}\n{more_config}\n", self.config))?;
        let mut command = command()?;
        command.args(arguments).args(["--quiet", "--listen", LOOPBACK, "--config"]).arg(&config);
        collector.attach(&mut command, self.batch);
        let process = Process::start(&mut command)?;
        let address = process.logged("listening on http://")?.parse()?;
        Ok(Spantap { address, config, process, collector })
    }
}

impl Spantap {
    pub(crate) fn client(&self) -> Result<Client> {
        Client::connect(self.address, "")
    }

    pub(crate) fn wait_for_records(&self, calls: usize) -> Result<()> {
        self.collector.wait_for_records(calls)
    }

    /// Stops it, which leaves nothing in its queues and exports its last counts.
    pub(crate) fn stop(self) -> Result<Tally> {
        self.process.stop()?;
        fs::remove_file(self.config)?;
        Ok(std::mem::take(&mut self.collector.tally()))
    }
}
