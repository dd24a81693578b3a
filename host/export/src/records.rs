//! Observations as OTLP spans and log records. The numbers are those of the fields in OTLP's `.proto` files.

use std::time::{SystemTime, UNIX_EPOCH};

use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use serde_json::Value as Json;
use spantap_model::convention::{Event, Named};
use spantap_model::{Observation, SpanContext, Value};

use crate::protobuf::Writer;
use crate::settings::SpanLimits;

/// The W3C trace flag for a span that was recorded.
const SAMPLED: u32 = 1;
/// Each level is three messages deep, and protobuf's readers refuse a whole request that nests 100.
const MAX_DEPTH: usize = 24;

/// Writes the fields of a `Span`.
pub(crate) fn span(out: &mut Writer, call: &Observation, attributes: &Named<'_>, limits: SpanLimits) {
    context(out, &call.span);
    call.parent.into_iter().for_each(|parent| out.bytes(4, parent.0.get().to_be_bytes()));
    out.bytes(5, call.name());
    out.varint(6, SpanKind::Client as u64);
    out.fixed64(7, unix_nanos(call.timing.start));
    out.fixed64(8, end_nanos(call));
    key_values(out, [9, 10], attributes, limits);
    if let Some(caller) = &call.link {
        out.message(13, |link| {
            context(link, caller);
            link.fixed32(6, caller.sampled.into());
        });
    }
    if call.failure().is_some() {
        out.message(15, |status| {
            status.bytes(2, call.status_message().unwrap_or_default());
            status.varint(3, StatusCode::Error as u64);
        });
    }
    out.fixed32(16, SAMPLED);
}

/// Writes the fields of a `LogRecord`.
pub(crate) fn log(out: &mut Writer, call: &Observation, event: &Event<'_>, limits: SpanLimits) {
    out.fixed64(1, end_nanos(call));
    out.varint(2, event.severity.0 as u64);
    out.bytes(3, event.severity.1);
    out.message(5, |body| string(body, &call.name(), limits.value_chars));
    key_values(out, [6, 7], &event.attributes, limits);
    out.bytes(9, call.span.trace_id.0.get().to_be_bytes());
    out.bytes(10, call.span.span_id.0.get().to_be_bytes());
    out.fixed64(11, end_nanos(call));
    out.bytes(12, event.name);
}

/// Writes an attribute of a `Resource`.
pub(crate) fn resource_count(out: &mut Writer, name: &str, count: u64) {
    key_value(out, 1, name, |any| any_value(any, &count.into(), 0));
}

/// What a span and a link both start with.
fn context(out: &mut Writer, span: &SpanContext) {
    out.bytes(1, span.trace_id.0.get().to_be_bytes());
    out.bytes(2, span.span_id.0.get().to_be_bytes());
    if !span.trace_state.is_empty() {
        out.bytes(3, &span.trace_state);
    }
}

fn key_values(out: &mut Writer, [of_kept, of_dropped]: [u32; 2], attributes: &Named<'_>, limits: SpanLimits) {
    for (name, value) in attributes.iter().take(limits.attributes) {
        key_value(out, of_kept, name, |any| any_value(any, value, limits.value_chars));
    }
    if attributes.len() > limits.attributes {
        out.varint(of_dropped, (attributes.len() - limits.attributes) as u64);
    }
}

#[inline(always)]
fn key_value(out: &mut Writer, field: u32, key: &str, value: impl FnOnce(&mut Writer)) {
    out.message(field, |pair| {
        pair.bytes(1, key);
        pair.message(2, value);
    });
}

/// Writes the one field of an `AnyValue`, as do the functions below.
fn any_value(out: &mut Writer, value: &Value, most_chars: usize) {
    match value {
        Value::Text(text) => string(out, text, most_chars),
        Value::Bool(value) => out.varint(2, (*value).into()),
        Value::Int(value) => out.varint(3, *value as u64),
        Value::Double(value) => out.fixed64(4, value.to_bits()),
        Value::Texts(texts) => array(out, texts, |item, text| string(item, text, most_chars)),
        Value::Json(json) => structured(out, json, most_chars, 0),
    }
}

fn structured(out: &mut Writer, json: &Json, most_chars: usize, depth: usize) {
    let nested = |out: &mut Writer, json: &Json| structured(out, json, most_chars, depth + 1);
    match json {
        Json::Null => {}
        Json::Bool(value) => any_value(out, &Value::Bool(*value), most_chars),
        Json::Number(number) => {
            let number =
                number.as_i64().map_or(Value::Double(number.as_f64().unwrap_or_default()), Value::Int);
            any_value(out, &number, most_chars);
        }
        Json::String(text) => string(out, text, most_chars),
        _ if depth >= MAX_DEPTH => string(out, &json.to_string(), most_chars),
        Json::Array(items) => array(out, items, nested),
        Json::Object(members) => out.message(6, |list| {
            members.iter().for_each(|(key, value)| key_value(list, 1, key, |any| nested(any, value)));
        }),
    }
}

fn array<T>(out: &mut Writer, items: &[T], write: impl Fn(&mut Writer, &T)) {
    out.message(5, |array| items.iter().for_each(|item| array.message(1, |any| write(any, item))));
}

#[inline]
fn string(out: &mut Writer, text: &str, most_chars: usize) {
    let cut = (text.len() > most_chars).then(|| text.char_indices().nth(most_chars)).flatten();
    out.bytes(1, &text.as_bytes()[..cut.map_or(text.len(), |(at, _)| at)]);
}

fn end_nanos(call: &Observation) -> u64 {
    unix_nanos(call.timing.start + call.timing.duration.unwrap_or_default())
}

fn unix_nanos(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as u64)
}
