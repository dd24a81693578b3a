//! OTLP's JSON form. The serde of `opentelemetry-proto` refuses some that is valid, such as a null member.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Attributes, Event, Receiver, Span, otlp};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ResourceSpans<'a> {
    #[serde(borrow)]
    resource: Option<&'a RawValue>,
    #[serde(borrow, alias = "scope_spans")]
    scope_spans: Option<Vec<ScopeSpans<'a>>>,
}

#[derive(Deserialize)]
struct ScopeSpans<'a> {
    #[serde(borrow)]
    spans: Option<Vec<&'a RawValue>>,
}

pub(crate) fn read(all: Vec<ResourceSpans<'_>>, receiver: &mut impl Receiver) {
    for ResourceSpans { resource, scope_spans } in all {
        let resource = resource.map_or(Ok(Value::Null), super::parse);
        let resource = resource.map(|mut resource| Arc::new(attributes(take(&mut resource, "attributes"))));
        resource.iter().for_each(|resource| receiver.resource(resource));
        for raw in scope_spans.into_iter().flatten().flat_map(|scope| scope.spans).flatten() {
            receiver.span(super::parse(raw).and_then(|parsed| span(parsed, &resource.clone()?)));
        }
    }
}

fn span<'a>(mut span: Value, resource: &Arc<Attributes<'a>>) -> Result<Span<'a>, String> {
    let id = |key| {
        const_hex::decode(span[key].as_str().unwrap_or_default())
            .map_err(|_| format!("`{key}` is not hexadecimal"))
    };
    let ids = otlp::identified(&id("traceId")?, &id("spanId")?, &id("parentSpanId")?)?;
    let time = |key| nanos(&span[key]).ok_or_else(|| format!("`{key}` is not a whole number"));
    let (start, end) = (time("startTimeUnixNano")?, time("endTimeUnixNano")?);
    let event = |mut event: Value| Event {
        name: text(&event["name"]),
        attributes: attributes(take(&mut event, "attributes")),
    };
    let read = Span {
        name: text(&span["name"]),
        is_error: span["status"]["code"] == 2 || span["status"]["code"] == "STATUS_CODE_ERROR",
        status_message: text(&span["status"]["message"]),
        attributes: attributes(take(&mut span, "attributes")),
        events: items(take(&mut span, "events")).map(event).collect(),
        resource: Arc::clone(resource),
        ..ids
    };
    read.between(start, end)
}

/// A time that is left out is zero.
pub(super) fn nanos(time: &Value) -> Option<u64> {
    match time {
        Value::Null => Some(0),
        Value::String(digits) => digits.parse().ok(),
        // A writer whose numbers are all floats.
        number => number.as_u64().or_else(|| number.as_f64().filter(|it| *it >= 0.0).map(|it| it as u64)),
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn take(object: &mut Value, key: &str) -> Value {
    object.get_mut(key).map(Value::take).unwrap_or_default()
}

fn items(array: Value) -> impl Iterator<Item = Value> {
    if let Value::Array(items) = array { items } else { Vec::new() }.into_iter()
}

fn attributes<K: From<String>, T: FromIterator<(K, Value)>>(pairs: Value) -> T {
    items(pairs).map(|mut pair| (text(&pair["key"]).into(), value(take(&mut pair, "value")))).collect()
}

fn value(any: Value) -> Value {
    let Value::Object(any) = any else { return Value::Null };
    let Some((kind, mut inner)) =
        any.into_iter().find(|(kind, inner)| kind.ends_with("Value") && !inner.is_null())
    else {
        return Value::Null;
    };
    match (kind.as_str(), inner.as_str()) {
        ("intValue", Some(digits)) => digits.parse::<i64>().map_or(inner, Value::from),
        ("doubleValue", Some(digits)) => digits.parse::<f64>().map_or(inner, Value::from),
        ("arrayValue", _) => items(take(&mut inner, "values")).map(value).collect(),
        ("kvlistValue", _) => Value::Object(attributes(take(&mut inner, "values"))),
        _ => inner,
    }
}
