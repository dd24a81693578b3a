//! The `[serve]` table.

use std::collections::BTreeMap;
use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::str::FromStr;

use http::Uri;
use serde::Deserialize;

use crate::names::is_word;

/// The settings of `spantap serve`.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Serve {
    /// Where to listen. `127.0.0.1:4747` by default.
    pub listen: SocketAddr,
    /// Where to offer `/metrics` and `/health`. Nowhere, by default.
    pub admin: Option<SocketAddr>,
    /// Where to send every request that is under none of `upstreams`. Setting it turns off the
    /// prefixes that plugins bring.
    pub upstream: Option<Upstream>,
    /// Where to send the requests under each first path segment.
    pub upstreams: BTreeMap<Prefix, Upstream>,
}

impl Default for Serve {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 4747).into(),
            admin: None,
            upstream: None,
            upstreams: BTreeMap::new(),
        }
    }
}

/// The first segment of a path, in lower case.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Prefix(String);

impl Prefix {
    /// The segment, with no slashes.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Prefix {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let segment =
            Some(text.trim_matches('/')).filter(|segment| is_word(segment) && !segment.contains('/'));
        segment
            .map(|segment| Self(segment.to_ascii_lowercase()))
            .ok_or("expected one segment of a path, such as `azure`")
    }
}

/// The base URL of an upstream: `http` or `https`, a host, and perhaps a path.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Upstream(Uri);

impl Upstream {
    /// The URL.
    pub fn uri(&self) -> &Uri {
        &self.0
    }
}

impl FromStr for Upstream {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let uri =
            text.trim().parse::<Uri>().ok().filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let uri = uri.ok_or("expected a URL that starts with http:// or https://")?;
        if uri.query().is_some() || uri.authority().is_some_and(|authority| authority.as_str().contains('@'))
        {
            return Err("expected a URL with no user, password or query: credentials are sent in headers");
        }
        if uri.port_u16().is_none()
            && uri.authority().is_some_and(|authority| Some(authority.as_str()) != uri.host())
        {
            return Err("expected a port from 0 to 65535");
        }
        Ok(Self(uri))
    }
}

impl TryFrom<String> for Upstream {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for Upstream {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.0.to_string().trim_end_matches('/'))
    }
}
