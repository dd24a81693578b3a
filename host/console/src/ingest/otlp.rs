//! OTLP's protobuf form.

use std::sync::Arc;

use base64::prelude::*;
use bytes::Bytes;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue, any_value};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::{self as trace, status::StatusCode};
use prost::Message;
use serde_json::Value;

use super::{Attributes, Event, Receiver, Span};

// The messages around the spans, which they leave undecoded, so that a bad one spoils no other.
#[derive(Message)]
struct Request {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    resource_spans: Vec<Bytes>,
}

#[derive(Message)]
struct ResourceSpans {
    #[prost(message, tag = "1")]
    resource: Option<Resource>,
    #[prost(message, repeated, tag = "2")]
    scope_spans: Vec<ScopeSpans>,
}

#[derive(Message)]
struct ScopeSpans {
    #[prost(bytes = "bytes", repeated, tag = "2")]
    spans: Vec<Bytes>,
}

pub(crate) fn read(body: Bytes, receiver: &mut impl Receiver) -> Result<(), prost::DecodeError> {
    for of_resource in Request::decode(body)?.resource_spans {
        let ResourceSpans { resource, scope_spans } = ResourceSpans::decode(of_resource)?;
        let resource: Arc<Attributes> = Arc::new(attributes(resource.unwrap_or_default().attributes));
        receiver.resource(&resource);
        for encoded in scope_spans.into_iter().flat_map(|scope| scope.spans) {
            let decoded = trace::Span::decode(&*encoded).map_err(|error| error.to_string());
            receiver.span(decoded.and_then(|decoded| span(decoded, &resource)));
        }
    }
    Ok(())
}

/// An id of this many bytes, in hexadecimal.
pub(super) fn id(bytes: &[u8], length: usize, of: &str) -> Result<String, String> {
    let is_valid = bytes.len() == length && bytes.iter().any(|byte| *byte != 0);
    is_valid
        .then(|| const_hex::encode(bytes))
        .ok_or_else(|| format!("its {of} id is not {length} bytes, or is zero"))
}

/// A span with only its ids. A parent of zeros is none.
pub(super) fn identified(trace: &[u8], span: &[u8], parent: &[u8]) -> Result<Span, String> {
    let has_parent = parent.iter().any(|byte| *byte != 0);
    Ok(Span {
        trace_id: id(trace, 16, "trace")?,
        span_id: id(span, 8, "span")?,
        parent_id: has_parent.then(|| id(parent, 8, "parent")).transpose()?.unwrap_or_default(),
        ..Span::default()
    })
}

fn span(span: trace::Span, resource: &Arc<Attributes>) -> Result<Span, String> {
    let status = span.status.unwrap_or_default();
    let event =
        |event: trace::span::Event| Event { name: event.name, attributes: attributes(event.attributes) };
    let read = Span {
        name: span.name,
        is_error: status.code == StatusCode::Error as i32,
        status_message: status.message,
        attributes: attributes(span.attributes),
        events: span.events.into_iter().map(event).collect(),
        resource: Arc::clone(resource),
        ..identified(&span.trace_id, &span.span_id, &span.parent_span_id)?
    };
    read.between(span.start_time_unix_nano, span.end_time_unix_nano)
}

fn attributes<T: FromIterator<(String, Value)>>(pairs: Vec<KeyValue>) -> T {
    pairs.into_iter().map(|pair| (pair.key, pair.value.map_or(Value::Null, value))).collect()
}

fn value(any: AnyValue) -> Value {
    match any.value {
        Some(any_value::Value::StringValue(text)) => text.into(),
        Some(any_value::Value::BoolValue(flag)) => flag.into(),
        Some(any_value::Value::IntValue(number)) => number.into(),
        Some(any_value::Value::DoubleValue(number)) => number.into(),
        Some(any_value::Value::ArrayValue(array)) => array.values.into_iter().map(value).collect(),
        Some(any_value::Value::KvlistValue(list)) => attributes(list.values),
        Some(any_value::Value::BytesValue(bytes)) => BASE64_STANDARD.encode(bytes).into(),
        _ => Value::Null,
    }
}
