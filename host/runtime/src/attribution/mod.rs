//! Who a call is from, and the attributes that the config copies from its headers and bodies.

mod app;
mod paths;

use std::collections::HashMap;

use smallvec::SmallVec;
use spantap_model::{Text, Value};

use crate::Headers;
use crate::config::{Config, Origin};
use crate::exchange::{Record, Side, clip};
use crate::headers::is_same_name;
use crate::names::intern;
use crate::redact::Redactor;
pub(crate) use paths::{PathReader, PathRules};

const MAX_VALUE_BYTES: usize = 256;

/// Each attribute's usual headers, the most specific first.
const USUAL: [(&str, &[&str]); 5] = [
    ("user.id", &["x-relay-user-id", "x-user-id"]),
    (
        "session.id",
        &["x-relay-session-id", "x-session-id", "x-claude-code-session-id", "session-id", "session_id"],
    ),
    ("gen_ai.agent.name", &["x-relay-agent", "x-agent-name"]),
    ("gen_ai.prompt.name", &["x-relay-prompt", "x-prompt-name"]),
    ("deployment.environment.name", &["x-relay-environment", "x-environment"]),
];
const CONVERSATION: &str = "gen_ai.conversation.id";
const KEY_HEADERS: [&str; 4] = ["x-api-key", "api-key", "x-goog-api-key", "authorization"];
const PROVIDER_ID_HEADERS: [&str; 4] = ["x-request-id", "request-id", "x-amzn-requestid", "apim-request-id"];

pub(crate) struct Attributor {
    request: HeaderTable,
    response: HeaderTable,
    pub(crate) paths: [Option<PathRules>; 2],
    workspace: Option<Text>,
    apps: HashMap<Text, Text>,
    /// A client may send a secret in any header or field, by mistake.
    redactor: Redactor,
}

/// What a header is for.
enum Role {
    Attribute(Target),
    Workspace,
    ApiKey,
    RequestId,
    ProviderRequestId,
}

/// The attribute that a rule sets.
pub(crate) struct Target {
    name: Text,
    is_label: bool,
    /// Of two rules for one attribute, the one with the lower rank wins.
    rank: u32,
}

/// Roles by header name, so that one pass over the headers finds them all. They are indexed by the
/// name's length, which rules out most headers at once.
#[derive(Default)]
struct HeaderTable {
    by_length: Vec<Vec<(String, usize)>>,
    roles: Vec<Role>,
}

impl HeaderTable {
    fn add(&mut self, name: &str, role: Role) {
        self.by_length.resize_with(self.by_length.len().max(name.len() + 1), Vec::new);
        self.by_length[name.len()].push((name.to_owned(), self.roles.len()));
        self.roles.push(role);
    }

    /// The positions of the roles that are present, in order, and their values.
    fn find<'a>(&self, headers: &'a (impl Headers + ?Sized), found: &mut SmallVec<(usize, &'a str), 4>) {
        for (name, value) in headers.each() {
            for (known, role) in self.by_length.get(name.len()).map_or(&[][..], Vec::as_slice) {
                if is_same_name(known, name)
                    && let Ok(value) = str::from_utf8(value.trim_ascii())
                    && !value.is_empty()
                {
                    found.push((*role, value));
                }
            }
        }
        found.sort_unstable();
    }
}

impl Attributor {
    pub(crate) fn new(config: &Config) -> Self {
        let (mut request, mut response) = (HeaderTable::default(), HeaderTable::default());
        let mut paths = [Vec::new(), Vec::new()];
        for (rank, rule) in (1..).zip(&config.map) {
            let target = Target { name: intern(&rule.attribute), is_label: rule.label, rank };
            match &rule.from {
                Origin::RequestHeader(name) => request.add(&name.0, Role::Attribute(target)),
                Origin::ResponseHeader(name) => response.add(&name.0, Role::Attribute(target)),
                Origin::RequestPath(path) => paths[0].push((path.clone(), target)),
                Origin::ResponsePath(path) => paths[1].push((path.clone(), target)),
            }
        }
        for (attribute, names) in USUAL {
            for (rank, name) in (config.map.len() as u32 + 1..).zip(names) {
                request.add(name, Role::Attribute(Target { name: intern(attribute), is_label: false, rank }));
            }
        }
        let settings = &config.attribution;
        settings.trusted_workspace_header.iter().for_each(|name| request.add(&name.0, Role::Workspace));
        KEY_HEADERS.into_iter().for_each(|name| request.add(name, Role::ApiKey));
        request.add("x-request-id", Role::RequestId);
        PROVIDER_ID_HEADERS.into_iter().for_each(|name| response.add(name, Role::ProviderRequestId));

        let [of_request, of_response] = paths;
        Self {
            request,
            response,
            paths: [PathRules::new(of_request, Side::Request), PathRules::new(of_response, Side::Response)],
            workspace: settings.workspace.as_ref().map(Text::from),
            apps: settings
                .apps
                .iter()
                .map(|(fingerprint, name)| (fingerprint.0.as_str().into(), name.into()))
                .collect(),
            redactor: Redactor::new(true, &config.content.mask),
        }
    }

    pub(crate) fn read_request(&self, headers: &(impl Headers + ?Sized), query: &str, record: &mut Record) {
        record.observation.attribution.workspace = self.workspace.clone();
        self.read(&self.request, headers, record);
        self.identify_app(app::key_in_query(query), record);
    }

    /// The first key that is found stands.
    fn identify_app(&self, key: Option<&str>, record: &mut Record) {
        if let (Some(key), app @ None) = (key, &mut record.observation.attribution.app) {
            let fingerprint = app::fingerprint(key);
            *app = Some(self.apps.get(&fingerprint).cloned().unwrap_or(fingerprint));
            record.content.iter_mut().for_each(|content| content.set_caller_key(key));
        }
    }

    /// Masks an identity that a plugin found in a body, as those from headers are.
    pub(crate) fn clean_reported(&self, name: &str, text: &mut Text) {
        let is_identity = name == CONVERSATION || USUAL.iter().any(|(usual, _)| *usual == name);
        if let Some(masked) = is_identity.then(|| self.redactor.masked(text)).flatten() {
            *text = masked.into();
        }
    }

    pub(crate) fn read_response(&self, headers: &(impl Headers + ?Sized), record: &mut Record) {
        self.read(&self.response, headers, record);
    }

    fn read(&self, table: &HeaderTable, headers: &(impl Headers + ?Sized), record: &mut Record) {
        let mut found = SmallVec::new();
        table.find(headers, &mut found);
        for &(role, value) in &found {
            let known = &mut record.observation.attribution;
            match &table.roles[role] {
                Role::Attribute(target) => target.set(self.clean(value).into(), record),
                Role::Workspace => known.workspace = Some(self.clean(value)),
                Role::ApiKey => self.identify_app(app::key_in_header(value), record),
                Role::RequestId => known.request_id = Some(self.clean(value)),
                Role::ProviderRequestId if known.provider_request_id.is_none() => {
                    known.provider_request_id = Some(clip(value, MAX_VALUE_BYTES))
                }
                Role::ProviderRequestId => {}
            }
        }
    }

    fn clean(&self, text: &str) -> Text {
        clip(&self.redactor.mask(text), MAX_VALUE_BYTES)
    }
}

impl Target {
    fn set(&self, value: Value, record: &mut Record) {
        let label = self.is_label.then(|| value.clone());
        if record.pin_attribute(self.name.clone(), value, self.rank) {
            label.into_iter().for_each(|label| record.observation.labels.set(self.name.clone(), label));
        }
    }
}
