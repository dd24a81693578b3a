//! spantap's own names, for what no convention covers. They are always on.

use super::otel::{PROVIDER, words};
use super::{Attribute, Instrument, Labels, Metric, Table, some};
use crate::{Observation, Value};

const PLUGIN: Attribute = Attribute("spantap.plugin.name", |call| Some((&call.plugin).into()));
const FAULT: Attribute = Attribute("spantap.plugin.fault", |call| Some(call.fault?.as_str().into()));

pub(super) static TABLE: Table = Table {
    attributes: &[
        Attribute("http.response.status_code", |call| some(call.status)),
        Attribute("spantap.outcome", |call| Some(call.outcome.as_str().into())),
        Attribute("spantap.incomplete", |call| words(call.gaps.iter().map(|gap| gap.as_str()))),
        Attribute("spantap.response.raw_finish_reasons", |call| {
            words(call.choices.iter().filter_map(|choice| choice.raw_finish_reason.as_deref()))
        }),
        Attribute("spantap.cost.billed_usd", |call| some(call.billed_usd)),
        PLUGIN,
        FAULT,
    ],
    metrics: &[Metric {
        name: "spantap.calls.incomplete",
        description: "Calls whose record lacks something, once for each reason",
        unit: "{call}",
        instrument: Instrument::Counter,
        labels: &Labels { of_call: &[&[PROVIDER, PLUGIN, FAULT]], service: None },
        measure: |call, record| {
            call.gaps.iter().for_each(|gap| record(1.0, Some(("reason", gap.as_str().into()))))
        },
    }],
};

/// The usage that no convention has a name for, such as web searches. It stays out of `gen_ai.usage`,
/// where some backends would add it to the tokens.
pub(super) fn unnamed_usage(call: &Observation) -> impl Iterator<Item = (String, Value)> {
    call.usage.iter().filter(|(bucket, _)| !is_named(bucket)).map(|(bucket, amount)| {
        let value = if amount.fract() == 0.0 { Value::Int(amount as i64) } else { Value::Double(amount) };
        (format!("spantap.usage.{bucket}"), value)
    })
}

fn is_named(bucket: &str) -> bool {
    let words: Vec<_> = bucket.split('_').collect();
    matches!(
        words[..],
        ["input" | "output", "tokens"]
            | ["cache", "read" | "write", "tokens"]
            | ["output", "reasoning", "tokens"]
            | ["input" | "output", "text" | "image" | "audio", "tokens"]
            | ["cache", "text" | "image" | "audio", "read", "tokens"]
    )
}
