//! The processes that are measured, and the client, provider and collector around them.

mod call;
mod client;
mod collector;
mod envoy;
mod process;
mod provider;
mod samples;
mod spantap;
mod tally;
mod tensorzero;

use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Result, anyhow, ensure};

pub(crate) use call::{Call, PATH, Reply, STREAM_HEAD};
pub(crate) use client::{Client, in_parallel};
pub(crate) use collector::Health;
pub(crate) use envoy::{Envoy, Filter};
pub(crate) use process::{Process, childrens_cpu_ms};
pub(crate) use provider::provider;
pub(crate) use samples::Samples;
pub(crate) use spantap::{NO_PLUGINS, Setup, Spantap, command, fill_cache};
pub(crate) use tally::{FAILURE, PROOFS, Tally};
pub(crate) use tensorzero::TensorZero;

use crate::http::Connection;

pub(crate) const LOOPBACK: &str = "127.0.0.1:0";
const PATIENCE: Duration = Duration::from_secs(120);

/// A path for a file of the benchmark's own, in the build's directory.
pub(crate) fn scratch(name: &str) -> Result<PathBuf> {
    let dir = env::current_exe()?.with_file_name("bench-serve-files");
    fs::create_dir_all(&dir)?;
    Ok(dir.join(name))
}

/// A path from the root of the repository.
pub(crate) fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

pub(crate) fn free_address() -> Result<SocketAddr> {
    Ok(TcpListener::bind(LOOPBACK)?.local_addr()?)
}

/// Runs `work`, and all that it starts, on one core. Waking one core from another costs more than a tap does,
/// and varies from run to run.
pub(crate) fn on_one_core(work: fn() -> Result<()>) -> Result<()> {
    let pinned = move || {
        let thread = fs::read_link("/proc/thread-self")?;
        let pin = Command::new("taskset").args(["-p", "-c", "0"]).args(thread.file_name()).output()?;
        ensure!(pin.status.success(), "{}", pin.stderr.escape_ascii());
        work()
    };
    thread::spawn(pinned).join().map_err(|_| anyhow!("it panicked"))?
}

pub(crate) fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) -> Result<()> {
    let start = Instant::now();
    while !is_so() {
        ensure!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(2));
    }
    Ok(())
}

/// Has `answer` take each request's head and body, with a thread for each connection.
fn serve(
    listener: TcpListener,
    answer: impl Fn(&mut Connection, &str, &[u8]) -> Result<()> + Clone + Send + 'static,
) {
    thread::spawn(move || {
        for stream in listener.incoming() {
            let answer = answer.clone();
            thread::spawn(move || -> Result<()> {
                let mut connection = Connection::new(stream?)?;
                loop {
                    let head = connection.read_head()?;
                    let body = connection.read_body(&head)?;
                    answer(&mut connection, &head, &body)?;
                }
            });
        }
    });
}
