//! The naming of Volcengine APMPlus.

use super::Instrument::{Counter, Histogram};
use super::otel::{INPUT_TOKENS, OUTPUT_TOKENS, REQUEST_MODEL, RESPONSE_MODEL};
use super::{Attribute, Labels, Metric, Table, buckets, by_direction, once, seconds, some, total_tokens};
use crate::content::Message;
use crate::{Gap, Observation, Value};

const FIRST_TOKEN: &str = "gen_ai.chat_completions.streaming_time_to_first_token";
const PER_TOKEN: &str = "gen_ai.chat_completions.streaming_time_per_output_token";

pub(super) static TABLE: Table = Table {
    attributes: &[&[
        Attribute("gen_ai.system", |call| Some((&call.provider).into())),
        Attribute("gen_ai.request.type", |call| Some(request_type(call).into())),
        REQUEST_MODEL,
        RESPONSE_MODEL,
        INPUT_TOKENS,
        OUTPUT_TOKENS,
        Attribute("gen_ai.usage.total_tokens", |call| some(total_tokens(call))),
        Attribute("gen_ai.usage.cache_read_input_tokens", |call| some(call.usage.cache_read_tokens())),
        Attribute("gen_ai.usage.cache_creation_input_tokens", |call| some(call.usage.cache_write_tokens())),
        Attribute("gen_ai.response.finish_reason", |call| Some(call.choices.first()?.finish_word().into())),
        Attribute("gen_ai.response.stop_reason", |call| some(call.choices.first()?.stop_sequence.as_ref())),
        Attribute("gen_ai.is_streaming", |call| Some(call.streaming.into())),
        Attribute(FIRST_TOKEN, |call| some(seconds(call.timing.first_output))),
        Attribute(PER_TOKEN, |call| some(time_per_output_token(call))),
        reported!("gen_ai.user.id", "user.id"),
        Attribute("gen_ai.session.id", |call| {
            call.attributes.get("session.id").or(call.attributes.get("gen_ai.conversation.id")).cloned()
        }),
    ]],
    metrics: &[&[
        Metric {
            name: "gen_ai.chat.count",
            description: "Calls to models",
            unit: "time",
            instrument: Counter,
            labels: &LABELS,
            measure: |call, record| once(record, call.is_model_call().then_some(1.0)),
        },
        Metric {
            name: "gen_ai.client.generation.choices",
            description: "Choices that models returned",
            unit: "choice",
            instrument: Counter,
            labels: &LABELS,
            measure: |call, record| {
                for choice in call.choices.iter().filter(|_| call.was_accepted()) {
                    record(1.0, Some(("gen_ai_response_finish_reason", choice.finish_word().into())));
                }
            },
        },
        Metric {
            name: "gen_ai.client.token.usage",
            description: "Input and output tokens of each call",
            unit: "token",
            instrument: Histogram(buckets::TOKENS),
            labels: &LABELS,
            measure: |call, record| by_direction(call, record, "gen_ai_token_type"),
        },
        Metric {
            name: "gen_ai.client.operation.duration",
            description: "Duration of calls",
            unit: "s",
            instrument: Histogram(buckets::DURATION),
            labels: &LABELS,
            measure: |call, record| once(record, seconds(call.timing.duration)),
        },
        Metric {
            name: FIRST_TOKEN,
            description: "Time from the request to a stream's first output",
            unit: "s",
            instrument: Histogram(buckets::FIRST_TOKEN),
            labels: &LABELS,
            measure: |call, record| once(record, seconds(call.timing.first_output)),
        },
        Metric {
            name: "gen_ai.chat_completions.streaming_time_to_generate",
            description: "Time from a stream's first output to its end",
            unit: "s",
            instrument: Histogram(buckets::DURATION),
            labels: &LABELS,
            measure: |call, record| once(record, seconds(call.timing.generation())),
        },
        Metric {
            name: PER_TOKEN,
            description: "Time from a stream's first output to its end, for each output token",
            unit: "s",
            instrument: Histogram(buckets::PER_TOKEN),
            labels: &LABELS,
            measure: |call, record| once(record, time_per_output_token(call)),
        },
        Metric {
            name: "gen_ai.chat_completions.exceptions",
            description: "Calls to models that failed",
            unit: "time",
            instrument: Counter,
            labels: &LABELS,
            measure: |call, record| {
                once(record, call.failure().filter(|_| call.is_model_call()).map(|_| 1.0))
            },
        },
    ]],
    indexed: Some((flatten, ["gen_ai.prompt", "gen_ai.completion"])),
    ..Table::EMPTY
};

static LABELS: Labels = Labels {
    of_call: &[&[
        Attribute("gen_ai_system", |call| Some((&call.provider).into())),
        Attribute("stream", |call| Some(call.streaming.into())),
        Attribute("server_address", |call| Some((&call.server.as_ref()?.address).into())),
        // The only label for a model, so a call that got no answer is counted under the one it asked for.
        Attribute("gen_ai_response_model", |call| some(call.model())),
        Attribute("gen_ai_operation_name", |call| Some((&call.operation).into())),
    ]],
    service: Some("service"),
};

fn request_type(call: &Observation) -> &str {
    if call.operation == "text_completion" { "completion" } else { &call.operation }
}

/// APMPlus divides by all the tokens, where OpenTelemetry leaves out the first.
fn time_per_output_token(call: &Observation) -> Option<f64> {
    let tokens = call.usage.output_tokens().filter(|tokens| *tokens > 1 && !call.has(Gap::UsagePartial))?;
    Some(seconds(call.timing.generation())? / tokens as f64)
}

/// There is no place for a tool call, so one is written as `name(arguments)`.
fn flatten(message: &Message) -> Vec<(String, Value)> {
    let calls = message
        .tool_calls()
        .map(|call| format!("{}({})", call.name.as_deref().unwrap_or_default(), call.body));
    let lines: Vec<_> = [message.text()].into_iter().filter(|text| !text.is_empty()).chain(calls).collect();
    vec![("role".into(), (&message.role).into()), ("content".into(), lines.join("\n").into())]
}
