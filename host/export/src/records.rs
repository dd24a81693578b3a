//! Observations as OTLP spans and log records.

use std::time::{SystemTime, UNIX_EPOCH};

use opentelemetry_proto::tonic::common::v1::any_value::Value as Any;
use opentelemetry_proto::tonic::common::v1::{AnyValue, ArrayValue, KeyValue, KeyValueList};
use opentelemetry_proto::tonic::logs::v1::LogRecord;
use opentelemetry_proto::tonic::trace::v1::span::{Link, SpanKind};
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use opentelemetry_proto::tonic::trace::v1::{Span, Status};
use spantap_model::convention::{Event, Named};
use spantap_model::{Conventions, Observation, Text, Value};

use crate::settings::SpanLimits;

/// The W3C trace flag for a span that was recorded.
const SAMPLED: u32 = 1;
/// Each level is three messages deep, and protobuf's readers refuse a whole request that nests 100.
const MAX_DEPTH: usize = 24;

pub(crate) fn span(observation: &Observation, conventions: &Conventions, limits: SpanLimits) -> Span {
    let attributes = conventions.attributes_within(observation, limits.attributes);
    let timing = observation.timing;
    Span {
        trace_id: observation.span.trace_id.0.get().to_be_bytes().into(),
        span_id: observation.span.span_id.0.get().to_be_bytes().into(),
        parent_span_id: observation.parent.map(|id| id.0.get().to_be_bytes().into()).unwrap_or_default(),
        trace_state: observation.span.trace_state.to_string(),
        links: Vec::from_iter(observation.link.as_ref().map(|caller| Link {
            trace_id: caller.trace_id.0.get().to_be_bytes().into(),
            span_id: caller.span_id.0.get().to_be_bytes().into(),
            trace_state: caller.trace_state.to_string(),
            flags: caller.sampled.into(),
            ..Link::default()
        })),
        flags: SAMPLED,
        name: observation.name(),
        kind: SpanKind::Client.into(),
        start_time_unix_nano: unix_nanos(timing.start),
        end_time_unix_nano: unix_nanos(timing.start + timing.duration.unwrap_or_default()),
        status: observation.failure().map(|_| Status {
            code: StatusCode::Error.into(),
            message: observation.status_message().unwrap_or_default().to_owned(),
        }),
        dropped_attributes_count: attributes.len().saturating_sub(limits.attributes) as u32,
        attributes: key_values(attributes, limits),
        ..Span::default()
    }
}

pub(crate) fn logs(
    observation: &Observation,
    conventions: &Conventions,
    limits: SpanLimits,
) -> Vec<LogRecord> {
    let time = unix_nanos(observation.timing.start + observation.timing.duration.unwrap_or_default());
    let record = |Event { name, severity, attributes }| LogRecord {
        time_unix_nano: time,
        observed_time_unix_nano: time,
        event_name: name.into(),
        severity_number: severity.0,
        severity_text: severity.1.into(),
        body: Some(any_value(observation.name().into(), limits.value_chars)),
        trace_id: observation.span.trace_id.0.get().to_be_bytes().into(),
        span_id: observation.span.span_id.0.get().to_be_bytes().into(),
        dropped_attributes_count: attributes.len().saturating_sub(limits.attributes) as u32,
        attributes: key_values(attributes, limits),
        ..LogRecord::default()
    };
    conventions.events(observation).into_iter().map(record).collect()
}

fn key_values(attributes: Named<'_>, limits: SpanLimits) -> Vec<KeyValue> {
    let kept = attributes.into_iter().take(limits.attributes);
    kept.map(|(name, value)| key_value(name.into_owned(), any_value(value, limits.value_chars))).collect()
}

fn key_value(key: String, value: AnyValue) -> KeyValue {
    KeyValue { key, value: Some(value), ..KeyValue::default() }
}

fn structured(json: serde_json::Value, most_chars: usize, depth: usize) -> AnyValue {
    use serde_json::Value as Json;
    let nested = |json| structured(json, most_chars, depth + 1);
    let value = match json {
        Json::Null => None,
        Json::Bool(value) => Some(Any::BoolValue(value)),
        Json::Number(number) => number.as_i64().map(Any::IntValue).or(number.as_f64().map(Any::DoubleValue)),
        Json::String(text) => return any_value(text.into(), most_chars),
        _ if depth >= MAX_DEPTH => return any_value(json.to_string().into(), most_chars),
        Json::Array(items) => {
            Some(Any::ArrayValue(ArrayValue { values: items.into_iter().map(nested).collect() }))
        }
        Json::Object(members) => {
            let values = members.into_iter().map(|(key, value)| key_value(key, nested(value))).collect();
            Some(Any::KvlistValue(KeyValueList { values }))
        }
    };
    AnyValue { value }
}

fn any_value(value: Value, most_chars: usize) -> AnyValue {
    let value = match value {
        Value::Bool(value) => Any::BoolValue(value),
        Value::Int(value) => Any::IntValue(value),
        Value::Double(value) => Any::DoubleValue(value),
        Value::Text(text) => Any::StringValue(clip(text, most_chars)),
        Value::Json(json) => return structured(*json, most_chars, 0),
        Value::Texts(texts) => {
            let values = texts.into_iter().map(|text| any_value(text.into(), most_chars)).collect();
            Any::ArrayValue(ArrayValue { values })
        }
    };
    AnyValue { value: Some(value) }
}

fn clip(text: Text, most_chars: usize) -> String {
    if text.len() <= most_chars { text.into() } else { text.chars().take(most_chars).collect() }
}

fn unix_nanos(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as u64)
}
