//! `spantap demo`: sample traffic through the real proxy and plugins, and a console full of it. It is all
//! on loopback, and reads no `OTEL_*` variable.

mod provider;
mod report;
mod samples;
mod week;

use std::future::pending;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use anyhow::{Context, Result};
use bytes::Bytes;
use http::Request;
use http_body_util::{BodyExt, Full};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use spantap::{Config, Convention, Conventions, Metrics, Observation, Tap};
use spantap_console::Role;
use spantap_proxy::Proxy;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::mpsc;

use crate::console::Running;
use crate::signals::Signals;

const ANY_PORT: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Exit after the report, and start no console
    #[arg(long)]
    no_console: bool,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let runtime = Runtime::new()?;
    let tap = runtime.block_on(through_proxy())?;
    if options.no_console {
        return Ok(());
    }
    // Before there is a folder, so that no signal leaves one behind.
    let mut signals = runtime.block_on(async { Signals::new() })?;
    let folder = tempfile::Builder::new().prefix("spantap-demo-").tempdir();
    let folder = folder.context("cannot make a temporary folder")?;
    let config = Config::parse(week::CONFIG, "demo.toml")?;
    tap.reload(&config)?;
    let console = Running::start(&folder.path().join("data"), Some(ANY_PORT), &config)?;
    let key = console.keys.create(&Role::Admin, "demo")?;

    let out = &mut io::stdout();
    report::filling(out)?;
    let calls = runtime.block_on(week::fill(&tap, &console, &key))?;
    report::link(out, calls, &format!("{}/#key={key}&workspace={}", console.base, week::WORKSPACE))?;
    runtime.block_on(signals.next());
    Ok(())
}

/// Reports on each sample, and gives a tap with no sinks, whose plugins need not be compiled again.
async fn through_proxy() -> Result<Tap> {
    let conventions = Conventions::from(Convention::Otel);
    let metrics = Metrics::new(&conventions, "spantap-demo");
    let (sender, mut calls) = mpsc::unbounded_channel();

    let (listener, provider) = listen().await?;
    tokio::spawn(provider::serve(listener));
    // The sample provider plays each vendor under a path of its own, so that their prices apply.
    let host = |name| format!("{{ host = '{provider}/{name}', provider = '{name}' }}");
    let hosts = ["openai", "anthropic", "gcp.gemini"].map(host).join(", ");
    let config =
        Config::parse(&format!("hosts = [{hosts}]\nserve.upstream = 'http://{provider}'"), "demo.toml")?;
    let bare = Tap::new(&config)?;
    let tap = bare.with_sink(metrics.clone()).with_sink(move |call: &Arc<Observation>| {
        let _ = sender.send(Arc::clone(call));
    });

    let (listener, proxy) = listen().await?;
    tokio::spawn(Proxy::new(tap, &config.serve)?.serve(listener, pending()));

    let out = &mut io::stdout();
    report::introduction(out, proxy, provider)?;
    let client = Client::builder(TokioExecutor::new()).build_http();
    for (number, sample) in samples::all().into_iter().enumerate() {
        let request =
            Request::post(format!("http://{proxy}{}", sample.path)).header(provider::SAMPLE_HEADER, number);
        let response = client.request(request.body(Full::<Bytes>::from(sample.request.to_string()))?).await?;
        response.into_body().collect().await?;
        report::span(
            out,
            sample.title,
            &*calls.recv().await.context("the proxy has stopped")?,
            &conventions,
        )?;
    }
    report::metrics(out, &metrics.points())?;
    report::next_steps(out)?;
    Ok(bare)
}

async fn listen() -> io::Result<(TcpListener, SocketAddr)> {
    let listener = TcpListener::bind(ANY_PORT).await?;
    let address = listener.local_addr()?;
    Ok((listener, address))
}
