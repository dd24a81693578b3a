//! Metric labels, and the bounds on those that come from traffic by the config's rules.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, PoisonError};

use opentelemetry::{Array, KeyValue, StringValue};
use spantap_model::{Attributes, Text, Value};

const MAX_VALUES: usize = 100;
const MAX_VALUE_BYTES: usize = 128;
const OVERFLOW: &str = "_OTHER";

/// Keeps one label with endless values from using up the series of every metric.
#[derive(Default)]
pub(crate) struct LabelGuard(Mutex<HashMap<Text, HashSet<Text>>>);

impl LabelGuard {
    pub(crate) fn admit(&self, labels: &Attributes) -> Vec<KeyValue> {
        let admit = |(name, value): (&str, &Value)| {
            let text = label_value(value.clone()).to_string();
            let text = &text[..text.floor_char_boundary(MAX_VALUE_BYTES)];
            let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            let seen = all.entry(name.into()).or_default();
            if seen.len() < MAX_VALUES {
                seen.insert(text.into());
            }
            KeyValue::new(name.to_owned(), if seen.contains(text) { text } else { OVERFLOW }.to_owned())
        };
        labels.iter().map(admit).collect()
    }
}

pub(crate) fn label_value(value: Value) -> opentelemetry::Value {
    match value {
        Value::Bool(value) => value.into(),
        Value::Int(value) => value.into(),
        Value::Double(value) => value.into(),
        Value::Text(text) => String::from(text).into(),
        Value::Json(json) => json.to_string().into(),
        Value::Texts(texts) => {
            let texts = texts.into_iter().map(|text| StringValue::from(String::from(text)));
            opentelemetry::Value::Array(Array::String(texts.collect()))
        }
    }
}
