//! The module and the external processor, in a real Envoy that loads the configs in `docs/envoy`.

mod budgets;
mod callers;
mod endings;
mod ext_proc;
mod fallback;
mod lifecycle;
mod plugins;
mod process;
mod provider;
mod replay;
mod routing;
mod setup;

use opentelemetry_proto::tonic::common::v1::AnyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::trace::v1::Span;
use serde_json::json;

use crate::support::Attributes;

const CHAT_PATH: &str = "/openai/v1/chat/completions";

fn attributes(span: &Span) -> Attributes {
    fn to_json(value: &AnyValue) -> serde_json::Value {
        match value.value.as_ref().unwrap() {
            Value::StringValue(text) => json!(text),
            Value::BoolValue(truth) => json!(truth),
            Value::IntValue(integer) => json!(integer),
            Value::DoubleValue(number) => json!(number),
            Value::ArrayValue(array) => array.values.iter().map(to_json).collect(),
            other => panic!("{other:?}"),
        }
    }
    span.attributes.iter().map(|pair| (pair.key.clone(), to_json(pair.value.as_ref().unwrap()))).collect()
}

/// Checks the attributes that `expected` has. One that is null there must be absent.
#[track_caller]
fn assert_has(span: &Span, expected: &serde_json::Value) {
    let found = attributes(span);
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(found.get(name).unwrap_or(&json!(null)), value, "{name} in {found:#?}");
    }
}

/// The spans of the request that had this `x-request-id`.
fn spans_of<'a>(spans: &'a [Span], id: &str) -> Vec<&'a Span> {
    spans.iter().filter(|span| attributes(span).get("spantap.request.id") == Some(&json!(id))).collect()
}

#[track_caller]
fn span_of<'a>(spans: &'a [Span], id: &str) -> &'a Span {
    let [span] = spans_of(spans, id)[..] else { panic!("{id} does not have exactly one span") };
    span
}
