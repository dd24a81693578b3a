//! A gateway in axum that sends every request to one upstream, tapped on its client side.
//!
//! ```sh
//! cargo run --example gateway -- 127.0.0.1:8080 http://127.0.0.1:11434
//! ```

use std::sync::Arc;

use anyhow::Context;
use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::Response;
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use spantap::{Config, Observation, Tap, TapLayer};
use tower_layer::Layer;
use tower_service::Service;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let (listen, upstream) =
        arguments.next().zip(arguments.next()).context("usage: gateway ADDR UPSTREAM_URL")?;

    let config = Config::default();
    let exporter = config.exporter()?;
    let tap = Tap::new(&config)?.with_sink(exporter.sink()).with_sink(|call: &Arc<Observation>| {
        println!(
            "{:?}: {:?} in, {:?} out",
            call.name(),
            call.usage.input_tokens(),
            call.usage.output_tokens()
        );
    });
    let layer =
        TapLayer::client(tap).on_start(|exchange, _| exchange.set_attribute("gateway.name", "example"));
    let client = layer.layer(Client::builder(TokioExecutor::new()).build_http());

    let forward = move |mut request: Request| async move {
        let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
        *request.uri_mut() = format!("{upstream}{path}").parse().map_err(|_| StatusCode::BAD_REQUEST)?;
        request.headers_mut().remove(header::HOST);
        let response = client.clone().call(request).await.map_err(|_| StatusCode::BAD_GATEWAY)?;
        Ok::<Response, StatusCode>(response.map(Body::new))
    };

    let listener = tokio::net::TcpListener::bind(listen).await?;
    println!("listening on http://{}", listener.local_addr()?);
    let interrupted = async { tokio::signal::ctrl_c().await.unwrap_or_default() };
    axum::serve(listener, Router::new().fallback(forward)).with_graceful_shutdown(interrupted).await?;
    exporter.shutdown();
    Ok(())
}
