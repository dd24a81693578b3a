//! A plugin's manifest, checked and compiled. `wit/plugin.wit` describes its keys.

use std::collections::BTreeMap;

use serde::Deserialize;
use spantap_model::Text;
use spantap_wire::{EventPlan, Limits, Paths, Plan, Projection, Wake, WakeList};

use super::ApiInfo;
use super::logging::printable;
use crate::budget::{DeclaredRefusal, Refusals};
use crate::config::{self, Config, Prefix, Upstream};
use crate::headers::is_credential;
use crate::hint;
use crate::names::{intern, is_reserved, is_word};
use crate::pattern::{HostPattern, Route};

pub(crate) struct Manifest {
    pub(crate) name: Text,
    pub(crate) provider: Text,
    pub(crate) hosts: Vec<(HostPattern, Text)>,
    pub(crate) upstreams: Vec<(Prefix, Upstream)>,
    pub(crate) ignore: Vec<Route>,
    pub(crate) refuse_upgrades: Vec<Route>,
    pub(crate) refusals: Refusals,
    pub(crate) names: Vec<Text>,
    pub(crate) apis: Vec<Api>,
}

pub(crate) struct Api {
    pub(crate) operation: Text,
    pub(crate) routes: Vec<Route>,
    pub(crate) attributes: Vec<(Text, Text)>,
    pub(crate) reads_request: bool,
    pub(crate) request: Plan,
    pub(crate) response: Plan,
    pub(crate) request_headers: Vec<String>,
    pub(crate) response_headers: Vec<String>,
    pub(crate) tokens_per_event: f64,
    pub(crate) reports_usage: bool,
    pub(crate) is_free: bool,
    pub(crate) wakes_from_start: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Declared {
    pub(super) name: String,
    #[serde(default)]
    pub(super) version: String,
    provider: Option<String>,
    #[serde(default)]
    pub(super) hosts: Vec<(HostPattern, String)>,
    #[serde(default)]
    upstreams: Vec<(Prefix, Upstream)>,
    #[serde(default)]
    pub(super) ignore: Vec<Route>,
    #[serde(default)]
    refuse_upgrades: Vec<Route>,
    refusal: Option<DeclaredRefusal>,
    #[serde(default)]
    names: Vec<String>,
    apis: Vec<DeclaredApi>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DeclaredApi {
    name: Option<String>,
    operation: String,
    routes: Vec<Route>,
    #[serde(default)]
    attributes: Vec<(String, String)>,
    #[serde(default)]
    request: Paths,
    #[serde(default)]
    response: Paths,
    event: Option<Paths>,
    quiet_event: Option<Paths>,
    #[serde(default)]
    request_headers: Vec<String>,
    #[serde(default)]
    response_headers: Vec<String>,
    #[serde(default)]
    sentinels: Vec<String>,
    #[serde(default)]
    wake: WakeList,
    base64_member: Option<String>,
    #[serde(default)]
    opaque_responses: bool,
    tokens_per_event: Option<f64>,
    reports_usage: Option<bool>,
    #[serde(default)]
    free: bool,
}

/// What a plugin makes of a request.
pub(crate) enum Routing<'a> {
    Ignored,
    /// The position of an API, and its route that matched.
    Api(usize, &'a Route),
}

impl Manifest {
    pub(crate) fn route(&self, method: &str, path: &str) -> Option<Routing<'_>> {
        let matches = |route: &&Route| route.matches(method, path);
        let mut apis = self.apis.iter().enumerate();
        let of_api = || {
            apis.find_map(|(position, api)| Some(Routing::Api(position, api.routes.iter().find(matches)?)))
        };
        self.ignore.iter().find(matches).map(|_| Routing::Ignored).or_else(of_api)
    }
}

impl Declared {
    pub(super) fn parse(json: &str) -> Result<Self, String> {
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json))
            .map_err(|error| hint::with_nearest(&printable(&error.to_string())))
    }

    /// The error is about a name that no API has.
    pub(super) fn replace_routes(&mut self, routes: &BTreeMap<String, Vec<Route>>) -> Result<(), String> {
        for (name, routes) in routes {
            match self.apis.iter_mut().find(|api| api.name().eq_ignore_ascii_case(name)) {
                Some(api) => api.routes.clone_from(routes),
                None => {
                    return Err(printable(&hint::unknown(
                        "API",
                        name,
                        self.apis.iter().map(DeclaredApi::name),
                    )));
                }
            }
        }
        Ok(())
    }

    pub(super) fn describe_apis(&self) -> Vec<ApiInfo> {
        let describe = |api: &DeclaredApi| ApiInfo {
            name: api.name().to_owned(),
            operation: api.operation.clone(),
            routes: api.routes.clone(),
            request: api.request.clone(),
            response: api.response.clone(),
            event: api.event.clone(),
            quiet_event: api.quiet_event.clone(),
            request_headers: api.request_headers.clone(),
            response_headers: api.response_headers.clone(),
            wake: api.wake.clone(),
        };
        self.apis.iter().map(describe).collect()
    }

    pub(super) fn compile(self, entry: &config::Plugin, config: &Config) -> Result<Manifest, String> {
        // A companion reports no content, so it is shown none.
        let captures = config.content.style().is_some() && !entry.companion;
        let limits = Limits {
            document_bytes: entry.limits.or(config.limits).document_bytes as usize,
            text_bytes: captures.then_some(config.content.text_bytes.get() as usize),
        };
        let host = |(pattern, provider): (HostPattern, String)| Ok((pattern, word(&provider)?));
        let apis = self.apis.into_iter().map(|api| api.compile(limits, config.checks.whole_documents));
        Ok(Manifest {
            name: word(&self.name)?,
            provider: word(self.provider.as_ref().unwrap_or(&self.name))?,
            hosts: self.hosts.into_iter().map(host).collect::<Result<_, String>>()?,
            upstreams: self.upstreams,
            ignore: self.ignore,
            refuse_upgrades: self.refuse_upgrades,
            refusals: self.refusal.unwrap_or_default().compile()?,
            names: self.names.iter().map(|name| listed(name)).collect::<Result<_, _>>()?,
            apis: apis.collect::<Result<_, _>>()?,
        })
    }
}

impl DeclaredApi {
    fn name(&self) -> &str {
        self.name.as_ref().unwrap_or(&self.operation)
    }

    fn compile(self, limits: Limits, widens: bool) -> Result<Api, String> {
        let whole = Paths { fields: vec![String::new()], ..Paths::default() };
        let declared = |paths: &Paths| Projection::new(paths, limits).map_err(|error| error.to_string());
        let project =
            |paths: &Paths| declared(paths).and_then(|own| if widens { declared(&whole) } else { Ok(own) });
        let events = EventPlan {
            projection: project(self.event.as_ref().unwrap_or(&self.response))?,
            quiet: self.quiet_event.as_ref().map(project).transpose()?,
            wake: Wake::new(&self.wake),
            splits_arrays: !self.response.has_root_array(),
            base64_member: self.base64_member,
            sentinels: self.sentinels,
        };
        Ok(Api {
            operation: word(&self.operation)?,
            routes: self.routes,
            attributes: self
                .attributes
                .iter()
                .map(|(name, value)| Ok((listed(name)?, word(value)?)))
                .collect::<Result<_, String>>()?,
            reads_request: !declared(&self.request)?.is_empty(),
            request: Plan { body: project(&self.request)?, events: None, may_be_opaque: false },
            response: Plan {
                body: project(&self.response)?,
                events: Some(events),
                may_be_opaque: self.opaque_responses,
            },
            request_headers: readable_headers(&self.request_headers)?,
            response_headers: readable_headers(&self.response_headers)?,
            tokens_per_event: self.tokens_per_event.unwrap_or(1.0).clamp(0.0, 1000.0),
            reports_usage: self.reports_usage.unwrap_or(true),
            is_free: self.free,
            wakes_from_start: self.wake.from_start,
        })
    }
}

fn word(text: &str) -> Result<Text, String> {
    let problem = || format!("{text:.80?} is not a name: use 1 to 64 letters, digits and `_.:/-`");
    is_word(text).then(|| text.into()).ok_or_else(problem)
}

/// The name of an attribute or a bucket, checked once so that no call need do it.
fn listed(name: &str) -> Result<Text, String> {
    if is_reserved(name) {
        return Err(format!("only the host may set {name:.80?}"));
    }
    word(name).map(|name| intern(&name))
}

fn readable_headers(names: &[String]) -> Result<Vec<String>, String> {
    let names: Vec<_> = names.iter().map(|name| name.to_ascii_lowercase()).collect();
    match names.iter().find(|name| is_credential(name)) {
        Some(name) => Err(format!("the header {name:?} may hold a credential, which no plugin may read")),
        None => Ok(names),
    }
}
