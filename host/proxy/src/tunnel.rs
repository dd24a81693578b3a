//! Upgrades to another protocol, such as WebSocket, whose bytes are then copied unread.

use http::header::{CONNECTION, UPGRADE};
use http::{HeaderMap, HeaderValue};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;

/// The protocol that a message asks for, or agrees to. An offer of HTTP/2 is about one connection only,
/// and may be ignored.
pub(crate) fn protocol(headers: &HeaderMap) -> Option<HeaderValue> {
    headers.get(UPGRADE).filter(|protocol| !protocol.as_bytes().eq_ignore_ascii_case(b"h2c")).cloned()
}

/// Puts back the two headers of an upgrade, which are hop-by-hop.
pub(crate) fn ask(headers: &mut HeaderMap, protocol: HeaderValue) {
    headers.insert(CONNECTION, HeaderValue::from_static("upgrade"));
    headers.insert(UPGRADE, protocol);
}

pub(crate) async fn join(client: OnUpgrade, upstream: OnUpgrade) {
    // However a tunnel ends, its two sides can see that for themselves.
    if let Ok((client, upstream)) = tokio::try_join!(client, upstream) {
        let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut TokioIo::new(upstream)).await;
    }
}
