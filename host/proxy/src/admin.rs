//! The admin port: `/metrics` for Prometheus, and `/health`.

use http::header::CONTENT_TYPE;
use http::{Response, StatusCode};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use spantap::Metrics;
use tokio::net::TcpListener;

/// Serves for as long as it is polled.
pub async fn serve_admin(listener: TcpListener, metrics: Option<Metrics>) {
    loop {
        let (stream, metrics) = (crate::accept(&listener).await, metrics.clone());
        let service = service_fn(move |request| answer(request.uri().path().to_owned(), metrics.clone()));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

async fn answer(path: String, metrics: Option<Metrics>) -> http::Result<Response<String>> {
    let body = match path.as_str() {
        "/health" | "/healthz" => Some("ok\n".to_owned()),
        // Many series take a while to write, and this thread also carries traffic.
        "/metrics" => tokio::task::spawn_blocking(move || metrics?.prometheus()).await.ok().flatten(),
        _ => None,
    };
    Response::builder()
        .status(if body.is_some() { StatusCode::OK } else { StatusCode::NOT_FOUND })
        .header(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")
        .body(body.unwrap_or_else(|| "try /metrics or /health\n".to_owned()))
}
