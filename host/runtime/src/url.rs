//! The two parts of a URL that telemetry may hold. Its user, password and query are dropped here.

use spantap_model::{Server, Text};

/// The longest name that DNS allows.
const MAX_HOST_BYTES: usize = 253;

/// Splits an absolute URL, or a bare path, into its server and its path.
pub(crate) fn split(url: &str) -> (Option<Server>, &str) {
    let url = &url[..url.bytes().position(|byte| matches!(byte, b'?' | b'#')).unwrap_or(url.len())];
    let Some((scheme, rest)) =
        url.split_once(':').and_then(|(scheme, rest)| Some((scheme, rest.strip_prefix("//")?)))
    else {
        return (None, url);
    };
    if scheme.starts_with('/') {
        return (None, url);
    }
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    (server(scheme, authority), path)
}

pub(crate) fn server(scheme: &str, authority: &str) -> Option<Server> {
    let host_and_port = authority.rsplit('@').next()?;
    let (host, port) = match host_and_port.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
        Some((host, port)) => (host, port.parse().ok()?),
        None => (host_and_port, if scheme.eq_ignore_ascii_case("http") { 80 } else { 443 }),
    };
    let mut address = Text::from(host.trim_matches(['[', ']', '.']));
    address.make_ascii_lowercase();
    (1..=MAX_HOST_BYTES).contains(&address.len()).then_some(Server { address, port })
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
            assert_eq!(split(url), (server, path), "{url}");
        }
    }
}
