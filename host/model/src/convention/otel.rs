//! OpenTelemetry's GenAI semantic conventions, v0.1.0.

use super::Instrument::{Counter, Histogram};
use super::{Attribute, Labels, Metric, Record, Table, buckets, mcp, once, seconds, some};
use crate::content::{Message, PartKind};
use crate::{Content, Observation, Text, Value};

pub(super) const OPERATION: Attribute = Attribute("gen_ai.operation.name", |call| {
    some(Some(&call.operation).filter(|operation| *operation != "mcp"))
});
pub(super) const PROVIDER: Attribute =
    Attribute("gen_ai.provider.name", |call| some((!call.is_mcp()).then_some(&call.provider)));
pub(super) const REQUEST_MODEL: Attribute =
    Attribute("gen_ai.request.model", |call| some(call.request_model.as_ref()));
pub(super) const RESPONSE_MODEL: Attribute =
    Attribute("gen_ai.response.model", |call| some(call.response_model.as_ref()));
pub(super) const INPUT_TOKENS: Attribute =
    Attribute("gen_ai.usage.input_tokens", |call| some(call.usage.input_tokens()));
pub(super) const OUTPUT_TOKENS: Attribute =
    Attribute("gen_ai.usage.output_tokens", |call| some(call.usage.output_tokens()));
pub(super) const ERROR_TYPE: Attribute = Attribute("error.type", |call| Some((&call.failure()?.kind).into()));
pub(super) const ADDRESS: Attribute =
    Attribute("server.address", |call| Some((&call.server.as_ref()?.address).into()));
pub(super) const PORT: Attribute = Attribute("server.port", |call| Some(call.server.as_ref()?.port.into()));
const SERVICE_TIER: Attribute =
    Attribute("openai.response.service_tier", |call| of_openai(call, "spantap.pricing.service_tier"));
const FINGERPRINT: &str = "openai.response.system_fingerprint";

/// A part of the usage, which is left out when it is zero.
macro_rules! usage {
    ($name:literal, $bucket:literal) => {
        Attribute(concat!("gen_ai.usage.", $name), |call| some(positive(call, $bucket)))
    };
}

pub(super) static TABLE: Table =
    Table { attributes: &[CORE, SHARED, OWN], metrics: &[METRICS, mcp::METRICS], content, indexed: None };

/// What every convention that is built on `gen_ai` has.
pub(super) const CORE: &[Attribute] = &[
    OPERATION,
    PROVIDER,
    REQUEST_MODEL,
    RESPONSE_MODEL,
    ADDRESS,
    PORT,
    ERROR_TYPE,
    INPUT_TOKENS,
    OUTPUT_TOKENS,
];

/// What has not changed since version 1.41.
pub(super) const SHARED: &[Attribute] = &[
    usage!("cache_read.input_tokens", "cache_read_tokens"),
    usage!("reasoning.output_tokens", "output_reasoning_tokens"),
    Attribute("gen_ai.request.stream", |call| call.streaming.then_some(true.into())),
    Attribute("gen_ai.response.id", |call| some(call.response_id.as_ref())),
    Attribute("gen_ai.response.finish_reasons", |call| {
        words(call.choices.iter().map(|choice| choice.finish_word()))
    }),
    Attribute("gen_ai.response.time_to_first_chunk", |call| some(seconds(call.timing.first_output))),
    SERVICE_TIER,
];

const OWN: &[Attribute] = &[
    usage!("cache_write.input_tokens", "cache_write_tokens"),
    usage!("text.input_tokens", "input_text_tokens"),
    usage!("image.input_tokens", "input_image_tokens"),
    usage!("audio.input_tokens", "input_audio_tokens"),
    usage!("text.output_tokens", "output_text_tokens"),
    usage!("image.output_tokens", "output_image_tokens"),
    usage!("audio.output_tokens", "output_audio_tokens"),
    usage!("text.cache_read.input_tokens", "cache_text_read_tokens"),
    usage!("image.cache_read.input_tokens", "cache_image_read_tokens"),
    usage!("audio.cache_read.input_tokens", "cache_audio_read_tokens"),
];

const METRICS: &[Metric] = &[
    Metric {
        name: "gen_ai.client.inference.time_per_output_chunk",
        description: "Time between the events of a stream that hold output",
        unit: "s",
        instrument: Histogram(buckets::DURATION),
        labels: &BASE,
        measure: chunk_gaps,
    },
    Metric {
        name: "gen_ai.client.inference.duration",
        description: "Duration of inference calls",
        unit: "s",
        instrument: Histogram(buckets::DURATION),
        labels: &WITH_ERROR,
        measure: |call, record| once(record, seconds(call.timing.duration).filter(|_| call.is_inference())),
    },
    Metric {
        name: "gen_ai.client.inference.time_to_first_chunk",
        description: "Time from the request to a stream's first output",
        unit: "s",
        instrument: Histogram(buckets::DURATION),
        labels: &BASE,
        measure: |call, record| {
            once(record, seconds(call.timing.first_output).filter(|_| call.is_inference()))
        },
    },
    Metric {
        name: "gen_ai.client.inference.operation.input_tokens",
        description: "Input tokens of each inference call",
        unit: "{token}",
        instrument: Histogram(buckets::TOKENS),
        labels: &WITH_ERROR,
        measure: |call, record| once(record, call.is_inference().then(|| or_zero(call, "input_tokens"))),
    },
    Metric {
        name: "gen_ai.client.inference.operation.output_tokens",
        description: "Output tokens of each inference call",
        unit: "{token}",
        instrument: Histogram(buckets::TOKENS),
        labels: &WITH_ERROR,
        measure: |call, record| once(record, call.is_inference().then(|| or_zero(call, "output_tokens"))),
    },
    token_counter(
        "gen_ai.client.inference.usage.input_tokens",
        "Input tokens, cached ones included",
        |call, record| {
            by_modality(
                call,
                record,
                "input_tokens",
                ["input_text_tokens", "input_image_tokens", "input_audio_tokens"],
            );
        },
    ),
    token_counter(
        "gen_ai.client.inference.usage.output_tokens",
        "Output tokens, reasoning included",
        |call, record| {
            by_modality(
                call,
                record,
                "output_tokens",
                ["output_text_tokens", "output_image_tokens", "output_audio_tokens"],
            );
        },
    ),
    token_counter(
        "gen_ai.client.inference.usage.cache_read.input_tokens",
        "Input tokens read from a cache",
        |call, record| {
            let parts = ["cache_text_read_tokens", "cache_image_read_tokens", "cache_audio_read_tokens"];
            by_modality(call, record, "cache_read_tokens", parts);
        },
    ),
    token_counter(
        "gen_ai.client.inference.usage.cache_write.input_tokens",
        "Input tokens written to a cache",
        |call, record| {
            let parts = ["cache_text_write_tokens", "cache_image_write_tokens", "cache_audio_write_tokens"];
            by_modality(call, record, "cache_write_tokens", parts);
        },
    ),
    token_counter(
        "gen_ai.client.inference.usage.reasoning.output_tokens",
        "Output tokens spent on reasoning",
        |call, record| {
            let tokens = positive(call, "output_reasoning_tokens").filter(|_| call.is_inference());
            once(record, tokens.map(|tokens| tokens as f64));
        },
    ),
    Metric {
        name: "gen_ai.client.embeddings.duration",
        description: "Duration of embeddings calls",
        unit: "s",
        instrument: Histogram(buckets::DURATION),
        labels: &WITH_ERROR,
        measure: |call, record| once(record, seconds(call.timing.duration).filter(|_| call.is_embeddings())),
    },
    Metric {
        name: "gen_ai.client.embeddings.operation.input_tokens",
        description: "Input tokens of each embeddings call",
        unit: "{token}",
        instrument: Histogram(buckets::TOKENS),
        labels: &WITH_ERROR,
        measure: |call, record| once(record, call.is_embeddings().then(|| or_zero(call, "input_tokens"))),
    },
    Metric {
        name: "gen_ai.client.operation.duration",
        description: "Duration of calls that are neither inference nor embeddings",
        unit: "s",
        instrument: Histogram(buckets::DURATION),
        labels: &WITH_ERROR,
        measure: |call, record| {
            once(
                record,
                seconds(call.timing.duration)
                    .filter(|_| !call.is_inference() && !call.is_embeddings() && !call.is_mcp()),
            );
        },
    },
];

const BASE_LABELS: &[Attribute] = &[OPERATION, PROVIDER, REQUEST_MODEL, RESPONSE_MODEL, ADDRESS, PORT];
pub(super) const OPENAI_LABELS: &[Attribute] =
    &[SERVICE_TIER, Attribute(FINGERPRINT, |call| of_openai(call, FINGERPRINT))];

static BASE: Labels = Labels { of_call: &[BASE_LABELS], service: None };
static OF_TOKENS: Labels = Labels { of_call: &[BASE_LABELS, OPENAI_LABELS], service: None };
static WITH_ERROR: Labels = Labels { of_call: &[BASE_LABELS, OPENAI_LABELS, &[ERROR_TYPE]], service: None };

/// The labels of a plugin's own metrics, before those that it adds.
pub static SAMPLE_LABELS: Labels =
    Labels { of_call: &[&[OPERATION, PROVIDER, REQUEST_MODEL]], service: None };

const fn token_counter(
    name: &'static str,
    description: &'static str,
    measure: fn(&Observation, &mut Record<'_>),
) -> Metric {
    Metric { name, description, unit: "{token}", instrument: Counter, labels: &OF_TOKENS, measure }
}

/// A provider's own attributes belong only on its spans, whoever else copies its API.
pub(super) fn suits_provider(name: &str, call: &Observation) -> bool {
    !name.starts_with("openai.") || is_openai(call)
}

fn is_openai(call: &Observation) -> bool {
    matches!(call.provider.as_str(), "openai" | "azure.ai.openai")
}

fn of_openai(call: &Observation, name: &str) -> Option<Value> {
    call.attributes.get(name).filter(|_| is_openai(call)).cloned()
}

/// A list of words, unless it is empty.
pub(super) fn words<'a>(words: impl Iterator<Item = &'a str>) -> Option<Value> {
    some(Some(words.map(Text::from).collect::<Vec<_>>()).filter(|words| !words.is_empty()))
}

pub(super) fn positive(call: &Observation, bucket: &str) -> Option<u64> {
    call.usage.tokens(bucket).filter(|tokens| *tokens > 0)
}

/// The conventions ask for a sample from every call, so that the histogram's count is that of calls.
fn or_zero(call: &Observation, bucket: &str) -> f64 {
    call.usage.get(bucket).unwrap_or_default()
}

/// Splits a total into text, image, audio and the rest, which always add up to it.
fn by_modality(call: &Observation, record: &mut Record<'_>, total: &str, parts: [&str; 3]) {
    let Some(total) = positive(call, total).filter(|_| call.is_inference()) else { return };
    let mut known = parts.map(|part| call.usage.tokens(part).unwrap_or_default());
    // Some servers count a token in two modalities, and then their split says nothing.
    if known.iter().sum::<u64>() > total {
        known = [0; 3];
    }
    let rest = total - known.iter().sum::<u64>();
    for (modality, tokens) in
        ["text", "image", "audio", "unknown"].into_iter().zip(known.into_iter().chain([rest]))
    {
        if tokens > 0 {
            record(tokens as f64, Some(("gen_ai.token.modality", modality.into())));
        }
    }
}

pub(super) fn chunk_gaps(call: &Observation, record: &mut Record<'_>) {
    call.chunk_gaps.iter().for_each(|gap| record((*gap).into(), None));
}

pub(super) fn content(
    call: &Observation,
    content: &Content,
    is_structured: bool,
) -> Vec<(&'static str, Value)> {
    let lists = if call.is_mcp() {
        let json = |message: &Message| match &message.parts[..] {
            [only] if !matches!(only.kind, PartKind::Media { .. }) => only.body_json(),
            with_media => content.parts_json(with_media),
        };
        let arguments = content.input.first().map(|message| ("gen_ai.tool.call.arguments", json(message)));
        let result = content.output.first().map(|(_, message)| ("gen_ai.tool.call.result", json(message)));
        arguments.into_iter().chain(result).filter(|_| call.operation == "execute_tool").collect()
    } else {
        vec![
            ("gen_ai.system_instructions", content.parts_json(&content.instructions)),
            ("gen_ai.tool.definitions", content.parts_json(&content.tools)),
            ("gen_ai.input.messages", content.input_json()),
            ("gen_ai.output.messages", content.output_json(call)),
        ]
    };
    let value = |json| match json {
        serde_json::Value::String(text) => text.into(),
        json if is_structured => Value::Json(Box::new(json)),
        json => json.to_string().into(),
    };
    let present = lists.into_iter().filter(|(_, json)| json.as_array().is_none_or(|items| !items.is_empty()));
    present.map(|(name, json)| (name, value(json))).collect()
}
