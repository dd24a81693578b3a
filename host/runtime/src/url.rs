//! The parts of a URL. Its user and password are dropped here.

use memchr::{memchr, memchr2, memrchr};
use spantap_model::Server;

/// The longest name that DNS allows.
const MAX_HOST_BYTES: usize = 253;

/// Where a request goes.
#[derive(Debug, PartialEq)]
pub(crate) struct Target<'a> {
    pub(crate) server: Option<Server>,
    pub(crate) path: &'a str,
    /// Read only for an API key, to take its fingerprint.
    pub(crate) query: &'a str,
}

/// Splits an absolute URL, or a bare path.
pub(crate) fn split(url: &str) -> Target<'_> {
    let (url, query) = url.split_at(memchr2(b'?', b'#', url.as_bytes()).unwrap_or(url.len()));
    let query = query.strip_prefix('?').unwrap_or_default();
    let (scheme, rest) = url.split_at(url.bytes().take_while(u8::is_ascii_alphabetic).count());
    let Some(rest) = rest.strip_prefix("://") else { return Target { server: None, path: url, query } };
    let (authority, path) = rest.split_at(memchr(b'/', rest.as_bytes()).unwrap_or(rest.len()));
    Target { server: server(scheme, authority), path, query }
}

pub(crate) fn server(scheme: &str, authority: &str) -> Option<Server> {
    let host = &authority[memrchr(b'@', authority.as_bytes()).map_or(0, |at| at + 1)..];
    let (host, port) = match memrchr(b':', host.as_bytes()).filter(|_| !host.ends_with(']')) {
        Some(colon) => (&host[..colon], host[colon + 1..].parse().ok()?),
        None => (host, if scheme.eq_ignore_ascii_case("http") { 80 } else { 443 }),
    };
    let host =
        Some(host.trim_matches(['[', ']', '.'])).filter(|host| (1..=MAX_HOST_BYTES).contains(&host.len()))?;
    let has_capitals = host.bytes().any(|byte| byte.is_ascii_uppercase());
    Some(Server { address: if has_capitals { host.to_ascii_lowercase().into() } else { host.into() }, port })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_are_split_without_their_secrets() {
        for (url, server, path) in [
            ("https://API.openai.com/v1/a?key=k#f", Some(("api.openai.com", 443)), "/v1/a"),
            ("http://user:pass@host", Some(("host", 80)), ""),
            ("http://[::1]:8080//a", Some(("::1", 8080)), "//a"),
            ("https://[::1]/a", Some(("::1", 443)), "/a"),
            ("/proxy/https://host/a?b=http://c", None, "/proxy/https://host/a"),
        ] {
            let server = server.map(|(address, port)| Server { address: address.into(), port });
            let target = split(url);
            assert_eq!((target.server, target.path), (server, path), "{url}");
        }
    }
}
