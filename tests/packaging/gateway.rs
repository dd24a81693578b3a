//! A new crate around the README's snippet. It makes one call, to a provider of its own.

use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tower_layer::Layer;
use tower_service::Service;

const REPLY: &str = r#"{"usage": {"prompt_tokens": 12, "completion_tokens": 3}}"#;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/v1/chat/completions", listener.local_addr()?);
    tokio::spawn(async move {
        let (stream, _) = listener.accept().await.unwrap();
        let answer = service_fn(async |_| Response::builder().body(REPLY.to_owned()));
        http1::Builder::new().serve_connection(TokioIo::new(stream), answer).await
    });

    let client = Client::builder(TokioExecutor::new()).build_http();
    // README
    let request = Request::post(url).body(Full::<Bytes>::from(r#"{"model": "gpt-5"}"#))?;
    let response = { client }.call(request).await?;
    assert_eq!(response.into_body().collect().await?.to_bytes(), REPLY);
    Ok(())
}
