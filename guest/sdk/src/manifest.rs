//! What a plugin declares about itself.

use serde::Serialize;

use crate::Refusal;
use crate::names::LISTED;

/// Which requests a plugin handles, and what it reads of them.
#[derive(Debug, Clone, Serialize)]
#[must_use]
pub struct Manifest {
    name: &'static str,
    version: &'static str,
    provider: &'static str,
    hosts: Vec<(&'static str, &'static str)>,
    upstreams: Vec<(&'static str, &'static str)>,
    ignore: Vec<String>,
    refuse_upgrades: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    refusal: Option<Refusal>,
    names: &'static [&'static str],
    apis: Vec<Api>,
}

impl Manifest {
    /// A manifest with no APIs yet.
    pub fn new(name: &'static str, version: &'static str) -> Self {
        let (hosts, upstreams, ignore, refuse_upgrades, refusal, apis) = Default::default();
        Self {
            name,
            version,
            provider: name,
            hosts,
            upstreams,
            ignore,
            refuse_upgrades,
            refusal,
            names: LISTED,
            apis,
        }
    }

    /// Names the provider of calls to hosts that no plugin knows. The default is the plugin's name.
    pub fn provider(self, provider: &'static str) -> Self {
        Self { provider, ..self }
    }

    /// Names the provider behind each host, as in `("*.openai.azure.com", "azure.ai.openai")`.
    pub fn hosts(mut self, hosts: impl IntoIterator<Item = (&'static str, &'static str)>) -> Self {
        self.hosts.extend(hosts);
        self
    }

    /// Makes `spantap serve` lead from `/{prefix}/` to `url`.
    pub fn upstream(mut self, prefix: &'static str, url: &'static str) -> Self {
        self.upstreams.push((prefix, url));
        self
    }

    /// Gives no span to a `POST` whose path ends in `path`, even if an API's route matches it.
    pub fn ignore(mut self, path: &str) -> Self {
        self.ignore.push(["POST", path].join(" "));
        self
    }

    /// Has `spantap serve` refuse a WebSocket upgrade on `path`, so that the client falls back to HTTP.
    pub fn refuse_upgrade(mut self, path: &str) -> Self {
        self.refuse_upgrades.push(["GET", path].join(" "));
        self
    }

    /// Says how a call that is over budget is answered, in the provider's own format for errors.
    pub fn refusal(self, refusal: Refusal) -> Self {
        Self { refusal: Some(refusal), ..self }
    }

    /// Adds an API. Where the routes of two match, the earlier wins.
    pub fn api(mut self, api: Api) -> Self {
        self.apis.push(api);
        self
    }

    pub(crate) fn api_name(&self, position: u32) -> &'static str {
        self.apis.get(position as usize).map_or("", |api| api.name)
    }

    pub(crate) fn to_json(&self) -> String {
        // Strings and lists of them always serialize.
        serde_json::to_string(self).unwrap_or_default()
    }
}

/// One wire format: its routes, and what is read of its requests and responses.
#[derive(Debug, Clone, Default, Serialize)]
#[must_use]
pub struct Api {
    name: &'static str,
    operation: &'static str,
    routes: Vec<String>,
    attributes: Vec<(&'static str, &'static str)>,
    request: Paths,
    response: Paths,
    event: Option<Paths>,
    #[serde(skip_serializing_if = "Option::is_none")]
    quiet_event: Option<Paths>,
    request_headers: Vec<&'static str>,
    response_headers: Vec<&'static str>,
    sentinels: Vec<&'static str>,
    wake: Wake,
    base64_member: Option<&'static str>,
    opaque_responses: bool,
    tokens_per_event: Option<f64>,
    reports_usage: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    free: bool,
}

#[derive(Debug, Clone, Default, Serialize)]
struct Wake {
    keys: Vec<&'static str>,
    skip_events: Vec<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    latest: Vec<&'static str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    from_start: bool,
}

impl Api {
    /// An API that [`Call::api`](crate::Call::api) knows as `name`, and whose calls have this
    /// `gen_ai.operation.name`: `chat`, `text_completion`, `embeddings`, `generate_content`, or your own.
    pub fn new(name: &'static str, operation: &'static str) -> Self {
        Self { name, operation, reports_usage: true, ..Self::default() }
    }

    /// Handles requests with this method whose path ends in `path`. `{name}` matches text within one
    /// segment, and `{model}` is the request model unless the plugin reports one.
    pub fn route(mut self, method: &str, path: &str) -> Self {
        self.routes.push([method, path].join(" "));
        self
    }

    /// A [`route`](Self::route) for `POST`.
    pub fn post(self, path: &str) -> Self {
        self.route("POST", path)
    }

    /// Sets an attribute on every span of this API.
    pub fn attribute(mut self, name: &'static str, value: &'static str) -> Self {
        self.attributes.push((name, value));
        self
    }

    /// Declares what is read of the request body.
    pub fn request(self, request: Paths) -> Self {
        Self { request, ..self }
    }

    /// Declares what is read of a response body, and of events unless [`event`](Self::event) is given.
    pub fn response(self, response: Paths) -> Self {
        Self { response, ..self }
    }

    /// Declares what is read of each event of a stream.
    pub fn event(self, event: Paths) -> Self {
        Self { event: Some(event), ..self }
    }

    /// Declares what is read of an event that would not wake the plugin, and that it gets only because
    /// content is captured. Such an event then has no name.
    pub fn quiet_event(self, paths: Paths) -> Self {
        Self { quiet_event: Some(paths), ..self }
    }

    /// Declares a request header, in lower case. Credentials are refused.
    pub fn request_header(mut self, name: &'static str) -> Self {
        self.request_headers.push(name);
        self
    }

    /// Declares a response header, in lower case.
    pub fn response_header(mut self, name: &'static str) -> Self {
        self.response_headers.push(name);
        self
    }

    /// Declares event data that is not JSON and not content, such as `[DONE]`.
    pub fn sentinel(mut self, data: &'static str) -> Self {
        self.sentinels.push(data);
        self
    }

    /// After the first output, lets the host leave out events in which none of these keys has a value.
    pub fn wake_on_keys(mut self, keys: impl IntoIterator<Item = &'static str>) -> Self {
        self.wake.keys.extend(keys);
        self
    }

    /// Of the events with this key that the host leaves out in a row, asks for the last: for a running total.
    pub fn wake_on_latest(mut self, key: &'static str) -> Self {
        self.wake.latest.push(key);
        self
    }

    /// After the first output, lets the host leave out events with these names.
    pub fn skip_events(mut self, names: impl IntoIterator<Item = &'static str>) -> Self {
        self.wake.skip_events.extend(names);
        self
    }

    /// Lets the host leave out events before the first output too: for an API that has none.
    pub fn wake_from_start(mut self) -> Self {
        self.wake.from_start = true;
        self
    }

    /// Has the host unwrap each event of an AWS event stream from the base64 in this member.
    pub fn unwrap_base64(self, member: &'static str) -> Self {
        Self { base64_member: Some(member), ..self }
    }

    /// Says that a response may be of any type, such as audio, and is then not read.
    pub fn opaque_responses(self) -> Self {
        Self { opaque_responses: true, ..self }
    }

    /// Says how many tokens a stream's event typically holds, for estimates. The default is one.
    pub fn tokens_per_event(self, tokens: f64) -> Self {
        Self { tokens_per_event: Some(tokens), ..self }
    }

    /// Says that calls may have no usage, so that the host does not mark it as missing.
    pub fn without_usage(self) -> Self {
        Self { reports_usage: false, ..self }
    }

    /// Says that calls cost nothing, so that no budget stops them.
    pub fn free(self) -> Self {
        Self { free: true, ..self }
    }
}

/// The parts of a JSON document that a plugin reads. It gets nothing else.
///
/// `a.b` is a member of an object, `a[]` is each item of an array, and the empty path is the whole
/// document. A path covers all that is below it, except where a longer path says otherwise.
#[derive(Debug, Clone, Default, Serialize)]
#[must_use]
pub struct Paths {
    fields: Vec<String>,
    masked: Vec<String>,
    content: Vec<String>,
    media: Vec<String>,
}

impl Paths {
    /// No paths.
    pub fn new() -> Self {
        Self::default()
    }

    /// The whole document, content and all. Good for a first version.
    pub fn all() -> Self {
        Self::new().fields([""])
    }

    /// Adds paths that are given as they were sent. Nothing that people or models wrote belongs here.
    pub fn fields<'a>(mut self, paths: impl IntoIterator<Item = &'a str>) -> Self {
        self.fields.extend(paths.into_iter().map(String::from));
        self
    }

    /// Adds content whose presence matters. Unless content is captured, a string shows only whether it
    /// was empty, and an object or array is emptied.
    pub fn masked<'a>(mut self, paths: impl IntoIterator<Item = &'a str>) -> Self {
        self.masked.extend(paths.into_iter().map(String::from));
        self
    }

    /// Adds content that is given only while it is captured.
    pub fn content<'a>(mut self, paths: impl IntoIterator<Item = &'a str>) -> Self {
        self.content.extend(paths.into_iter().map(String::from));
        self
    }

    /// Adds content of which the start and the size are enough, such as an image in base64.
    pub fn media<'a>(mut self, paths: impl IntoIterator<Item = &'a str>) -> Self {
        self.media.extend(paths.into_iter().map(String::from));
        self
    }

    /// Adds all of `other`.
    pub fn and(self, other: Self) -> Self {
        self.under("", other)
    }

    /// Adds all of `other`, below `prefix`.
    pub fn under(mut self, prefix: &str, other: Self) -> Self {
        let below = |path: String| match (prefix, path.as_str()) {
            ("", _) | (_, "") => [prefix, &path].concat(),
            _ => [prefix, &path].join("."),
        };
        self.fields.extend(other.fields.into_iter().map(below));
        self.masked.extend(other.masked.into_iter().map(below));
        self.content.extend(other.content.into_iter().map(below));
        self.media.extend(other.media.into_iter().map(below));
        self
    }
}
