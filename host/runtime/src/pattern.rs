//! The patterns by which a manifest matches requests and hosts.

use std::fmt;

use serde::Deserialize;
use spantap_model::Server;

/// A method and the end of a path, such as `POST /models/{model}:generate`.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Route {
    method: String,
    /// As it was written, with no slash at its end.
    path: String,
    /// Last first, as they are matched.
    segments: Vec<Segment>,
    has_parameters: bool,
    /// The text at the very end, which rules out most paths at once.
    ending: String,
    /// No shorter path can match.
    least_bytes: usize,
}

#[derive(Debug, Clone)]
enum Segment {
    Literal(String),
    Parameter { before: String, name: String, after: String },
}

impl TryFrom<String> for Route {
    type Error = String;

    fn try_from(route: String) -> Result<Self, String> {
        let parse = || {
            let (method, path) = route.trim().split_once(" /")?;
            let path = format!("/{path}").trim_end_matches('/').to_owned();
            let segments: Vec<_> = from_the_end(&path).map(Segment::parse).collect::<Option<_>>()?;
            Some(Self {
                method: method.trim().to_ascii_uppercase(),
                least_bytes: segments.iter().map(Segment::least_bytes).sum(),
                segments,
                has_parameters: path.contains('{'),
                ending: path.rsplit(['/', '}']).next()?.to_owned(),
                path,
            })
        };
        parse().ok_or_else(|| {
            format!("invalid route {route:?}: write one like \"POST /models/{{model}}:generate\"")
        })
    }
}

impl fmt::Display for Route {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.method, if self.path.is_empty() { "/" } else { &self.path })
    }
}

impl Route {
    /// Whether this route matches the requests that `other` is for.
    pub fn covers(&self, other: &Self) -> bool {
        self.matches(&other.method, &other.path)
    }

    /// `path` has no slash at its end.
    #[inline]
    pub(crate) fn matches(&self, method: &str, path: &str) -> bool {
        // One byte is compared without a call.
        self.ending.as_bytes().last().is_none_or(|last| path.as_bytes().last() == Some(last))
            && path.len() >= self.least_bytes
            && path.ends_with(&self.ending)
            && self.method.eq_ignore_ascii_case(method)
            && (path.ends_with(&self.path) || self.matches_segments(path))
    }

    fn matches_segments(&self, path: &str) -> bool {
        let mut actual = from_the_end(path);
        self.segments.iter().all(|segment| actual.next().and_then(|text| segment.capture(text)).is_some())
    }

    /// Gives `each` the parameters in a path that matches, still percent-encoded.
    pub(crate) fn parameters(&self, path: &str, mut each: impl FnMut(&str, &str)) {
        if !self.has_parameters {
            return;
        }
        for (segment, text) in self.segments.iter().zip(from_the_end(path)) {
            if let (Segment::Parameter { name, .. }, Some(value)) = (segment, segment.capture(text)) {
                each(name, value);
            }
        }
    }
}

/// Clients that join URLs carelessly leave empty segments, which servers ignore.
fn from_the_end(path: &str) -> impl Iterator<Item = &str> {
    let mut end = path.len();
    let segments = memchr::memrchr_iter(b'/', path.as_bytes()).map(|slash| slash + 1).chain([0]);
    segments
        .map(move |start| &path[start..std::mem::replace(&mut end, start.saturating_sub(1))])
        .filter(|text| !text.is_empty())
}

impl Segment {
    fn parse(text: &str) -> Option<Self> {
        match text.split(['{', '}']).collect::<Vec<_>>()[..] {
            [literal] => Some(Self::Literal(literal.into())),
            [before, name, after] if text.contains(&format!("{{{name}}}")) && !name.is_empty() => {
                Some(Self::Parameter { before: before.into(), name: name.into(), after: after.into() })
            }
            _ => None,
        }
    }

    fn least_bytes(&self) -> usize {
        match self {
            Self::Literal(literal) => literal.len(),
            Self::Parameter { before, after, .. } => before.len() + 1 + after.len(),
        }
    }

    fn capture<'a>(&self, text: &'a str) -> Option<&'a str> {
        match self {
            Self::Literal(literal) => (literal == text).then_some(text),
            Self::Parameter { before, after, .. } => {
                text.strip_prefix(before)?.strip_suffix(after).filter(|value| !value.is_empty())
            }
        }
    }
}

/// A host name in which `*` stands for any text, perhaps with `:port` or `/first-segment` after it.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct HostPattern {
    /// The text between the stars.
    parts: Vec<String>,
    port: Option<u16>,
    segment: Option<String>,
    written: String,
}

impl fmt::Display for HostPattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.written)
    }
}

impl TryFrom<String> for HostPattern {
    type Error = &'static str;

    fn try_from(pattern: String) -> Result<Self, Self::Error> {
        const EXPECTED: &str = "expected a host such as `llm.internal`, `*.example.com` or `localhost:8000`";
        let (host, segment) = pattern
            .trim()
            .split_once('/')
            .map_or((pattern.trim(), None), |(host, segment)| (host, Some(segment)));
        let (host, port) = match host.rsplit_once(':').filter(|_| !host.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().map_err(|_| EXPECTED)?)),
            None => (host, None),
        };
        if host.is_empty() || segment.is_some_and(|segment| segment.is_empty() || segment.contains('/')) {
            return Err(EXPECTED);
        }
        let parts = host.trim_matches(['[', ']']).split('*').map(str::to_ascii_lowercase).collect();
        Ok(Self { parts, port, segment: segment.map(String::from), written: pattern.trim().to_owned() })
    }
}

impl HostPattern {
    pub(crate) fn matches(&self, server: &Server, path: &str) -> bool {
        self.matches_host(&server.address)
            && self.port.is_none_or(|port| port == server.port)
            && self
                .segment
                .as_deref()
                .is_none_or(|segment| path.split('/').find(|text| !text.is_empty()) == Some(segment))
    }

    fn matches_host(&self, host: &str) -> bool {
        let [first, middle @ .., last] = &self.parts[..] else {
            return self.parts.iter().any(|exact| exact == host);
        };
        let between = host.strip_suffix(last).and_then(|rest| rest.strip_prefix(first));
        between
            .and_then(|text| middle.iter().try_fold(text, |rest, part| Some(rest.split_once(part)?.1)))
            .is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_route_matches_whole_segments_at_the_end_of_a_path() {
        let route = Route::try_from("POST /models/{model}:run".to_owned()).unwrap();
        assert!(route.matches("post", "//prefix/v1/models/a:b:run"));
        let mut found = Vec::new();
        route.parameters("/models/a:b:run", |name, value| found.push(format!("{name}={value}")));
        assert_eq!(found, ["model=a:b"]);
        for path in ["/mymodels/a:run", "/models/:run", "/models/a:run/more", "/a:run", ""] {
            assert!(!route.matches("POST", path), "{path}");
        }
        assert!(!route.matches("GET", "/models/a:run"));
    }

    #[test]
    fn invalid_routes_are_refused() {
        for route in ["/a", "POST a", "POST /{a", "POST /{}", "POST /}a{", "POST /{a}{b}"] {
            assert!(Route::try_from(route.to_owned()).is_err(), "{route}");
        }
    }

    #[test]
    fn a_host_pattern_is_anchored_at_both_ends() {
        let matches = |pattern: &str, host: &str| {
            HostPattern::try_from(pattern.to_owned())
                .unwrap()
                .matches(&Server { address: host.into(), port: 80 }, "/v/w")
        };
        assert!(matches("API.example", "api.example") && matches("a.*.b.*.c", "a.x.b.y.z.c"));
        assert!(!matches("api.example", "api.example.org") && !matches("*.example", "a.example.org"));
        assert!(!matches("a*a", "a"));
        assert!(matches("a:80/v", "a") && !matches("a:81", "a") && !matches("a/w", "a"));
    }
}
