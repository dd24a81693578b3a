//! The prompt templates that a call used.

use std::ops::Range;

use serde::Deserialize;
use serde_json::Value;

use super::Details;
use super::messages::Conversation;
use crate::ingest::dakora::TemplateUsage;
use crate::ingest::{Attributes, Event, first, names};

/// Dakora's client starts a rendered prompt with `<!--dakora:prompt_id=ID,version=V-->`.
const MARKER: &str = "<!--dakora:prompt_id=";
const MAX_MARKER_BYTES: usize = 1024;

pub(super) struct Marker<'a> {
    pub(super) place: Range<usize>,
    prompt_id: &'a str,
    version: Option<&'a str>,
}

pub(super) fn markers(text: &str) -> impl Iterator<Item = Marker<'_>> {
    let mut last_end = 0;
    text.match_indices(MARKER).filter_map(move |(start, _)| {
        let rest = text.get(start + MARKER.len()..).filter(|_| start >= last_end)?;
        let (inside, _) = rest[..rest.floor_char_boundary(MAX_MARKER_BYTES)].split_once("-->")?;
        let (prompt_id, version) =
            inside.split_once(",version=").map_or((inside, None), |(id, it)| (id, Some(it)));
        last_end = start + MARKER.len() + inside.len() + "-->".len();
        Some(Marker { place: start..last_end, prompt_id, version })
    })
}

/// The names alone. Messages are read only if there is a marker somewhere, since this runs for every span.
pub(crate) fn names_in(attributes: &Attributes, events: &[Event]) -> impl Iterator<Item = String> {
    let mut values = attributes.values().chain(events.iter().flat_map(|event| event.attributes.values()));
    let conversation = values.any(has_marker).then(|| Conversation::read(attributes, events));
    used(attributes, &conversation.unwrap_or_default()).into_iter().map(|usage| usage.prompt_id)
}

fn has_marker(value: &Value) -> bool {
    match value {
        // Some writers of JSON escape the marker's `<`.
        Value::String(text) => text.contains(&MARKER[1..]),
        Value::Array(items) => items.iter().any(has_marker),
        Value::Object(members) => members.values().any(has_marker),
        _ => false,
    }
}

impl Details {
    pub(crate) fn templates(&self) -> Vec<TemplateUsage> {
        used(&self.attributes, &Conversation::read(&self.attributes, &self.events))
    }
}

/// Those that were logged, or else those that markers and attributes name.
fn used(attributes: &Attributes, conversation: &Conversation) -> Vec<TemplateUsage> {
    let logged = attributes.get(names::TEMPLATE_USAGES).and_then(|usages| Vec::deserialize(usages).ok());
    let mut usages: Vec<TemplateUsage> = logged.unwrap_or_default();
    let mut seen = foldhash::HashSet::from_iter(usages.iter().map(|usage| usage.prompt_id.clone()));
    let marked = (0..).zip(&conversation.input).flat_map(|(index, message)| {
        message.texts().flat_map(markers).map(move |marker| TemplateUsage {
            prompt_id: marker.prompt_id.to_owned(),
            version: marker.version.into(),
            role: Some(message.role.clone()),
            source: Some("marker".into()),
            message_index: Some(index),
            ..TemplateUsage::default()
        })
    });
    let named = first(attributes, names::PROMPT).and_then(Value::as_str).map(|name| TemplateUsage {
        prompt_id: name.to_owned(),
        version: first(attributes, names::PROMPT_VERSION).cloned().unwrap_or_default(),
        source: Some("attribute".into()),
        ..TemplateUsage::default()
    });
    usages.extend(named.into_iter().chain(marked).filter(|usage| seen.insert(usage.prompt_id.clone())));
    (0..).zip(&mut usages).for_each(|(position, usage)| usage.position = position);
    usages
}
