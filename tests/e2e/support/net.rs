//! Servers and clients on loopback.

use std::convert::Infallible;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::LazyLock;

use axum::body::Body;
use http::{Request, Response};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;

pub(crate) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

pub(crate) fn serve<F: Future<Output = Response<Body>> + Send + 'static>(
    handler: impl Fn(Request<Incoming>) -> F + Clone + Send + Sync + 'static,
) -> SocketAddr {
    serve_with(None, handler)
}

/// Speaks HTTP/1.1 and HTTP/2, with at most 100 streams on a connection.
pub(crate) fn serve_with<F: Future<Output = Response<Body>> + Send + 'static>(
    tls: Option<TlsAcceptor>,
    handler: impl Fn(Request<Incoming>) -> F + Clone + Send + Sync + 'static,
) -> SocketAddr {
    let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap();
    RUNTIME.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (handler, tls) = (handler.clone(), tls.clone());
            let service = service_fn(move |request| {
                let response = handler(request);
                async { Ok::<_, Infallible>(response.await) }
            });
            tokio::spawn(async move {
                let mut builder = auto::Builder::new(TokioExecutor::new());
                builder.http2().max_concurrent_streams(100);
                match tls {
                    Some(tls) => {
                        builder
                            .serve_connection_with_upgrades(TokioIo::new(tls.accept(stream).await?), service)
                            .await
                    }
                    None => builder.serve_connection_with_upgrades(TokioIo::new(stream), service).await,
                }
            });
        }
    });
    address
}

/// An address that refuses connections for as long as the socket lives.
pub(crate) fn dead_address() -> (tokio::net::TcpSocket, SocketAddr) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}

/// Sends a request over HTTP/1.1, byte for byte. Each of `headers` ends in CRLF.
pub(crate) fn send(to: SocketAddr, path: &str, headers: &str, body: &str) -> TcpStream {
    send_as("POST", to, path, headers, body)
}

pub(crate) fn send_as(method: &str, to: SocketAddr, path: &str, headers: &str, body: &str) -> TcpStream {
    let mut stream = TcpStream::connect(to).unwrap();
    stream.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    let length = body.len();
    let head =
        format!("{method} {path} HTTP/1.1\r\nhost: proxy\r\nconnection: close\r\ncontent-length: {length}");
    // In one write, since a server that answers early resets a connection on which more then comes.
    stream.write_all(format!("{head}\r\n{headers}\r\n{body}").as_bytes()).unwrap();
    stream
}

pub(crate) fn read_all(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

pub(crate) fn read_until(stream: &mut TcpStream, end: &str) -> String {
    let mut bytes = Vec::new();
    while !bytes.ends_with(end.as_bytes()) {
        bytes.push(0);
        stream.read_exact(bytes.last_chunk_mut::<1>().unwrap()).unwrap();
    }
    String::from_utf8(bytes).unwrap()
}
