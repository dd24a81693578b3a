//! Observations as OTLP spans.

use std::time::{SystemTime, UNIX_EPOCH};

use opentelemetry_proto::tonic::common::v1::any_value::Value as Any;
use opentelemetry_proto::tonic::common::v1::{AnyValue, ArrayValue, KeyValue};
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use opentelemetry_proto::tonic::trace::v1::{Span, Status};
use spantap_model::{Conventions, Observation, Text, Value};

use crate::settings::SpanLimits;

/// The W3C trace flag for a span that was recorded.
const SAMPLED: u32 = 1;

pub(crate) fn render(observation: &Observation, conventions: &Conventions, limits: SpanLimits) -> Span {
    let attributes = conventions.attributes(observation);
    let timing = observation.timing;
    Span {
        trace_id: observation.span.trace_id.0.get().to_be_bytes().into(),
        span_id: observation.span.span_id.0.get().to_be_bytes().into(),
        parent_span_id: observation.parent.map(|id| id.0.get().to_be_bytes().into()).unwrap_or_default(),
        trace_state: observation.span.trace_state.to_string(),
        flags: SAMPLED,
        name: observation.name(),
        kind: SpanKind::Client.into(),
        start_time_unix_nano: unix_nanos(timing.start),
        end_time_unix_nano: unix_nanos(timing.start + timing.duration.unwrap_or_default()),
        status: observation.failure().map(|failure| Status {
            code: StatusCode::Error.into(),
            message: failure.message.as_deref().unwrap_or_default().to_owned(),
        }),
        dropped_attributes_count: attributes.len().saturating_sub(limits.attributes) as u32,
        attributes: (attributes.into_iter().take(limits.attributes))
            .map(|(name, value)| KeyValue {
                key: name.into_owned(),
                value: Some(any_value(value, limits.value_chars)),
                ..KeyValue::default()
            })
            .collect(),
        ..Span::default()
    }
}

fn any_value(value: Value, most_chars: usize) -> AnyValue {
    let value = match value {
        Value::Bool(value) => Any::BoolValue(value),
        Value::Int(value) => Any::IntValue(value),
        Value::Double(value) => Any::DoubleValue(value),
        Value::Text(text) => Any::StringValue(clip(text, most_chars)),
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
