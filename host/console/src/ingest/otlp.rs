//! OTLP's protobuf form.

use std::error::Error;
use std::sync::Arc;

use base64::prelude::*;
use bytes::Bytes;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue, any_value};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::{self as trace, status::StatusCode};
use prost::Message;
use prost::encoding::{DecodeContext, WireType, decode_key};
use serde_json::Value;
use spantap_model::Text;

use super::{Attributes, Event, Receiver, Span};

// The numbers of two fields.
const SPAN_ATTRIBUTES: u32 = 9;
const PAIR_KEY: u32 = 1;

const USUAL_ATTRIBUTES: usize = 28;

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
            receiver.span(span(&encoded, &resource).map_err(|error| error.to_string()));
        }
    }
    Ok(())
}

/// An id of so many bytes, in hexadecimal.
fn id<const LENGTH: usize>(bytes: &[u8], of: &str) -> Result<Text, String> {
    let id = bytes.as_array().filter(|id| **id != [0; LENGTH]);
    id.map(|id| Text::new(const_hex::Buffer::<LENGTH>::new().format(id)))
        .ok_or_else(|| format!("its {of} id is not {LENGTH} bytes, or is zero"))
}

/// A span with only its ids. A parent of zeros is none.
pub(super) fn identified(trace: &[u8], span: &[u8], parent: &[u8]) -> Result<Span<'static>, String> {
    let has_parent = parent.iter().any(|byte| *byte != 0);
    Ok(Span {
        trace_id: id::<16>(trace, "trace")?,
        span_id: id::<8>(span, "span")?,
        parent_id: has_parent.then(|| id::<8>(parent, "parent")).transpose()?.unwrap_or_default(),
        ..Span::default()
    })
}

fn span<'a>(encoded: &'a [u8], resource: &Arc<Attributes<'a>>) -> Result<Span<'a>, Box<dyn Error>> {
    // The attributes' names stay in the request, which spares an allocation for each.
    let mut own = Attributes::with_capacity_and_hasher(USUAL_ATTRIBUTES, Default::default());
    let span: trace::Span = decode_except(encoded, SPAN_ATTRIBUTES, |encoded| {
        let mut name = "";
        let pair: KeyValue = decode_except(encoded, PAIR_KEY, |key| {
            name = str::from_utf8(key)?;
            Ok(())
        })?;
        own.insert(name.into(), pair.value.map_or(Value::Null, value));
        Ok(())
    })?;
    let status = span.status.unwrap_or_default();
    let event =
        |event: trace::span::Event| Event { name: event.name, attributes: attributes(event.attributes) };
    let read = Span {
        name: span.name,
        is_error: status.code == StatusCode::Error as i32,
        status_message: status.message,
        attributes: own,
        events: span.events.into_iter().map(event).collect(),
        resource: Arc::clone(resource),
        ..identified(&span.trace_id, &span.span_id, &span.parent_span_id)?
    };
    Ok(read.between(span.start_time_unix_nano, span.end_time_unix_nano)?)
}

/// A message without one field, each of whose values is lent to `read` as it is. prost cannot borrow, so
/// this calls what its derived code does, which its docs hide.
fn decode_except<'a, M: Message + Default>(
    mut rest: &'a [u8],
    field: u32,
    mut read: impl FnMut(&'a [u8]) -> Result<(), Box<dyn Error>>,
) -> Result<M, Box<dyn Error>> {
    let mut message = M::default();
    while !rest.is_empty() {
        match decode_key(&mut rest)? {
            (tag, WireType::LengthDelimited) if tag == field => {
                let length = prost::decode_length_delimiter(&mut rest)?;
                read(rest.split_off(..length).ok_or("it is cut short")?)?;
            }
            (tag, wire_type) => message.merge_field(tag, wire_type, &mut rest, DecodeContext::default())?,
        }
    }
    Ok(message)
}

fn attributes<K: From<String>, T: FromIterator<(K, Value)>>(pairs: Vec<KeyValue>) -> T {
    pairs.into_iter().map(|pair| (pair.key.into(), pair.value.map_or(Value::Null, value))).collect()
}

fn value(any: AnyValue) -> Value {
    match any.value {
        Some(any_value::Value::StringValue(text)) => text.into(),
        Some(any_value::Value::BoolValue(flag)) => flag.into(),
        Some(any_value::Value::IntValue(number)) => number.into(),
        Some(any_value::Value::DoubleValue(number)) => number.into(),
        Some(any_value::Value::ArrayValue(array)) => array.values.into_iter().map(value).collect(),
        Some(any_value::Value::KvlistValue(list)) => Value::Object(attributes(list.values)),
        Some(any_value::Value::BytesValue(bytes)) => BASE64_STANDARD.encode(bytes).into(),
        _ => Value::Null,
    }
}
