//! What was said in a call, in OpenTelemetry's current form, from whichever form the span has.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Details, templates};
use crate::ingest::{Attributes, Event, names};

#[derive(Debug, Default)]
pub(crate) struct Conversation {
    pub(crate) input: Vec<Message>,
    pub(crate) output: Vec<Message>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Message {
    pub(crate) role: String,
    pub(crate) parts: Vec<Value>,
    pub(crate) finish_reason: Option<String>,
}

impl Details {
    /// The conversation, without the markers of templates.
    pub(crate) fn conversation(&self) -> Conversation {
        let mut conversation = Conversation::read(&self.attributes, &self.events);
        for part in conversation.input.iter_mut().flat_map(|message| &mut message.parts) {
            if let Some(Value::String(text)) = part.get_mut("content") {
                let (mut kept, mut from) = (String::new(), 0);
                for marker in templates::markers(text) {
                    kept.push_str(&text[from..marker.place.start]);
                    from = marker.place.end + usize::from(text[marker.place.end..].starts_with('\n'));
                }
                text.replace_range(..from, &kept);
            }
        }
        conversation
    }
}

impl Conversation {
    pub(super) fn read(attributes: &Attributes, events: &[Event]) -> Self {
        // The newest convention puts content on an event of the span, and the oldest has an event a message.
        let get = |name: &str| {
            let of_events = || events.iter().find_map(|event| event.attributes.get(name));
            attributes.get(name).or_else(of_events).map(structured)
        };
        let side = |name: &str, prefixes: [&str; 2], is_output: bool, role| {
            let forms = [
                get(name).map(list).unwrap_or_default(),
                indexed(attributes, prefixes[0]),
                indexed(attributes, prefixes[1]),
                get(prefixes[0]).map(list).unwrap_or_default(),
                events
                    .iter()
                    .filter(|it| (it.name == "gen_ai.choice") == is_output)
                    .filter_map(of_event)
                    .collect(),
            ];
            let messages = forms.into_iter().find(|messages| !messages.is_empty()).unwrap_or_default();
            Vec::from_iter(messages.iter().map(|message| Message::read(message, role)))
        };
        let mut input = side(names::INPUT_MESSAGES, ["gen_ai.prompt", "llm.input_messages"], false, "user");
        if let Some(instructions) = get(names::INSTRUCTIONS) {
            input.insert(0, Message::read(&json!({"content": instructions}), "system"));
        }
        let output =
            side(names::OUTPUT_MESSAGES, ["gen_ai.completion", "llm.output_messages"], true, "assistant");
        Self { input, output }
    }
}

impl Message {
    /// From OpenTelemetry's form, or from OpenAI's, on which the older conventions are based.
    fn read(outer: &Value, role: &str) -> Self {
        let message = outer.get("message").map(structured);
        let message = message.as_ref().unwrap_or(outer);
        let content = ["parts", "content", "contents"].into_iter().find_map(|key| message.get(key));
        let content = content.or(message.is_string().then_some(message)).cloned().unwrap_or_default();
        let mut parts = match message.get("tool_call_id") {
            Some(id) => vec![json!({"type": "tool_call_response", "id": id, "response": content})],
            None => list(content).into_iter().map(part).collect(),
        };
        for call in list(structured(&message["tool_calls"])) {
            let call = call.get("tool_call").unwrap_or(&call);
            let function = call.get("function").unwrap_or(call);
            let arguments = structured(&function["arguments"]);
            parts.push(json!({"type": "tool_call", "id": call["id"], "name": function["name"], "arguments": arguments}));
        }
        let finish_reason = outer["finish_reason"].as_str().map(str::to_owned);
        Self { role: message["role"].as_str().unwrap_or(role).to_owned(), parts, finish_reason }
    }

    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter(|part| part["type"] == "text").filter_map(|part| part["content"].as_str())
    }
}

fn part(content: Value) -> Value {
    let inner = content.get("message_content").unwrap_or(&content);
    match inner.as_str().or(inner["text"].as_str()) {
        Some(text) => json!({"type": "text", "content": text}),
        None if inner.is_object() => inner.clone(),
        None => json!({"type": "text", "content": inner.to_string()}),
    }
}

fn of_event(event: &Event) -> Option<Value> {
    let name = event.name.strip_prefix("gen_ai.")?;
    let role = name.strip_suffix(".message").or((name == "choice").then_some("assistant"))?;
    let body = event.attributes.get("gen_ai.event.content").map(structured);
    let mut message =
        body.and_then(|body| body.as_object().cloned()).unwrap_or_else(|| event.attributes.clone());
    if let Some(id) = message.remove("id").filter(|_| role == "tool") {
        message.insert("tool_call_id".into(), id);
    }
    message.entry("role").or_insert(role.into());
    Some(message.into())
}

/// The array or object that a string spells, or else the value as it is.
pub(crate) fn structured(value: &Value) -> Value {
    let text = value.as_str().filter(|text| text.trim_start().starts_with(['[', '{']));
    text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_else(|| value.clone())
}

/// The items of an array, or of an object whose keys are positions. Anything else is one item.
fn list(value: Value) -> Vec<Value> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items,
        Value::Object(members) if members.keys().all(|key| key.parse::<u32>().is_ok()) => {
            let by_position = members.into_iter().map(|(key, item)| (key.parse::<u32>().ok(), item));
            BTreeMap::from_iter(by_position).into_values().collect()
        }
        item => vec![item],
    }
}

/// Nests attributes such as `gen_ai.prompt.0.role`, and gives the messages that they spell.
fn indexed(attributes: &Attributes, prefix: &str) -> Vec<Value> {
    const MAX_STEPS: usize = 8;
    let mut root = Value::Null;
    for (name, value) in attributes {
        let Some(path) = name.strip_prefix(prefix).and_then(|path| path.strip_prefix('.')) else { continue };
        if path.split_once('.').is_some_and(|(position, _)| position.parse::<u32>().is_ok()) {
            let place = path.splitn(MAX_STEPS, '.').try_fold(&mut root, |place, step| {
                (place.is_null() || place.is_object()).then(|| &mut place[step])
            });
            place.into_iter().for_each(|place| place.clone_from(value));
        }
    }
    list(root)
}
