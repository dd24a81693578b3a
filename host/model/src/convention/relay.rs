//! Relay's record of each request that a gateway serves.

use super::Instrument::{Counter, Mean, Sum};
use super::{Attribute, Labels, Metric, Table, by_direction, once, otel, seconds, some, total_tokens};
use crate::Observation;

const WORKSPACE: Attribute = Attribute("relay.workspace", |call| some(call.attribution.workspace.as_ref()));
const APP: Attribute = Attribute("relay.app", |call| some(call.attribution.app.as_ref()));
const KIND: Attribute = Attribute("relay.type", |call| Some(kind(call).into()));

pub(super) static TABLE: Table = Table {
    attributes: &[
        otel::CORE,
        &[
            KIND,
            WORKSPACE,
            APP,
            reported!("relay.user", "user.id"),
            reported!("relay.session", "session.id"),
            reported!("relay.environment", "deployment.environment.name"),
            reported!("relay.prompt", "gen_ai.prompt.name"),
            reported!("relay.agent", "gen_ai.agent.name"),
            Attribute("relay.request_id", |call| Some(call.request_id().into())),
            Attribute("relay.provider_request_id", |call| {
                some(call.attribution.provider_request_id.as_ref())
            }),
            Attribute("relay.status", |call| Some(call.outcome.as_str().into())),
            Attribute("relay.latency_ms", |call| some(milliseconds(call))),
            Attribute("relay.cost.usd", |call| some(call.cost_usd)),
            Attribute("relay.tokens.total", |call| some(total_tokens(call))),
            Attribute("relay.tokens.cached", |call| some(call.usage.cache_read_tokens())),
            Attribute("relay.tokens.reasoning", |call| some(call.usage.reasoning_tokens())),
            Attribute("relay.prompt_cache.share", |call| {
                Some(
                    (call.usage.get("cache_read_tokens")?
                        / call.usage.get("input_tokens").filter(|input| *input > 0.0)?)
                    .into(),
                )
            }),
            Attribute("relay.cache_hit", |call| some(call.attribution.cache_hit)),
            Attribute("relay.attempts", |call| some(call.attribution.attempts)),
            Attribute("relay.fallback", |call| some(call.attribution.fallback)),
        ],
    ],
    metrics: &[&[
        Metric {
            name: "relay.requests",
            description: "Generations and embeddings",
            unit: "{request}",
            instrument: Counter,
            labels: &LABELS,
            measure: |call, record| once(record, call.is_model_call().then_some(1.0)),
        },
        Metric {
            name: "relay.tokens",
            description: "Input and output tokens",
            unit: "{token}",
            instrument: Counter,
            labels: &LABELS,
            measure: |call, record| by_direction(call, record, "gen_ai.token.type"),
        },
        Metric {
            name: "relay.errors",
            description: "Generations and embeddings that failed",
            unit: "{request}",
            instrument: Counter,
            labels: &LABELS,
            measure: |call, record| {
                once(record, (call.is_model_call() && call.failure().is_some()).then_some(1.0))
            },
        },
        Metric {
            name: "relay.cost.usd",
            description: "Cost in US dollars",
            unit: "{USD}",
            instrument: Sum,
            labels: &LABELS,
            measure: |call, record| once(record, call.cost_usd),
        },
        Metric {
            name: "relay.latency",
            description: "Mean duration of generations and embeddings so far",
            unit: "s",
            instrument: Mean,
            labels: &LABELS,
            measure: |call, record| {
                once(record, seconds(call.timing.duration).filter(|_| call.is_model_call()))
            },
        },
    ]],
    content: otel::content,
    indexed: None,
};

static LABELS: Labels =
    Labels { of_call: &[&[KIND, WORKSPACE, APP, otel::PROVIDER, otel::REQUEST_MODEL]], service: None };

fn kind(call: &Observation) -> &'static str {
    match call.operation.as_str() {
        "embeddings" => "embedding",
        "execute_tool" => "tool",
        _ if call.is_model_call() => "generation",
        _ => "span",
    }
}

fn milliseconds(call: &Observation) -> Option<f64> {
    Some(call.timing.duration?.as_secs_f64() * 1000.0)
}
