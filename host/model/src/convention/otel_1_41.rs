//! OpenTelemetry's GenAI conventions as of its semantic conventions 1.41, which many backends still read.

use super::Instrument::Histogram;
use super::otel::{self, ADDRESS, ERROR_TYPE, OPENAI_LABELS, OPERATION, PORT, REQUEST_MODEL, RESPONSE_MODEL};
use super::{Attribute, Labels, Metric, Table, buckets, by_direction, mcp, once, seconds, some};

const PROVIDER: Attribute = Attribute("gen_ai.provider.name", |call| {
    if call.provider == "mistral" { Some("mistral_ai".into()) } else { otel::PROVIDER.1(call) }
});

pub(super) static TABLE: Table = Table {
    attributes: &[
        &[
            PROVIDER,
            Attribute("gen_ai.usage.cache_creation.input_tokens", |call| {
                some(otel::positive(call, "cache_write_tokens"))
            }),
            Attribute("gen_ai.request.top_k", |call| {
                Some((call.attributes.get("gen_ai.request.top_k")?.as_int()? as f64).into())
            }),
        ],
        otel::CORE,
        otel::SHARED,
    ],
    metrics: &[METRICS, mcp::METRICS],
    content: otel::content,
    indexed: None,
};

const METRICS: &[Metric] = &[
    Metric {
        name: "gen_ai.client.operation.duration",
        description: "Duration of calls",
        unit: "s",
        instrument: Histogram(buckets::DURATION),
        labels: &WITH_ERROR,
        measure: |call, record| once(record, seconds(call.timing.duration).filter(|_| !call.is_mcp())),
    },
    Metric {
        name: "gen_ai.client.token.usage",
        description: "Input and output tokens of each call",
        unit: "{token}",
        instrument: Histogram(buckets::TOKENS),
        labels: &LABELS,
        measure: |call, record| by_direction(call, record, "gen_ai.token.type"),
    },
    Metric {
        name: "gen_ai.client.operation.time_to_first_chunk",
        description: "Time from the request to a stream's first output",
        unit: "s",
        instrument: Histogram(buckets::DURATION),
        labels: &LABELS,
        measure: |call, record| once(record, seconds(call.timing.first_output)),
    },
    Metric {
        name: "gen_ai.client.operation.time_per_output_chunk",
        description: "Time between the events of a stream that hold output",
        unit: "s",
        instrument: Histogram(buckets::DURATION),
        labels: &LABELS,
        measure: otel::chunk_gaps,
    },
];

const BASE: &[Attribute] = &[OPERATION, PROVIDER, REQUEST_MODEL, RESPONSE_MODEL, ADDRESS, PORT];
static LABELS: Labels = Labels { of_call: &[BASE, OPENAI_LABELS], service: None };
static WITH_ERROR: Labels = Labels { of_call: &[BASE, OPENAI_LABELS, &[ERROR_TYPE]], service: None };
