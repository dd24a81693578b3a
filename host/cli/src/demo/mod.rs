//! `spantap demo`: sample traffic through the real proxy and plugins, all on loopback.

mod provider;
mod report;
mod samples;

use std::future::pending;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use anyhow::{Context, Result};
use bytes::Bytes;
use http::Request;
use http_body_util::{BodyExt, Full};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use spantap::{Config, Convention, Conventions, Metrics, Observation, Tap};
use spantap_proxy::Proxy;
use tokio::net::TcpListener;
use tokio::sync::mpsc;

pub(crate) fn run() -> Result<()> {
    tokio::runtime::Runtime::new()?.block_on(demo())
}

async fn demo() -> Result<()> {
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
    let tap = Tap::new(&config)?.with_sink(metrics.clone()).with_sink(move |call: &Arc<Observation>| {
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
    Ok(report::next_steps(out)?)
}

async fn listen() -> io::Result<(TcpListener, SocketAddr)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?;
    Ok((listener, address))
}
