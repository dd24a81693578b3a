//! Made-up spans with the attributes that a tap sends. A third of the traces are an agent's.

use fastrand::Rng;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::any_value::Value::{self, DoubleValue, IntValue, StringValue};
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue};
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, Span};
use prost::Message;

pub(super) const BATCH: u64 = 512;
const USERS: u64 = 10_000;
const MODELS: [(&str, &str); 12] = [
    ("openai", "gpt-4.1"),
    ("anthropic", "claude-sonnet-4-5"),
    ("openai", "gpt-4.1-mini"),
    ("gcp.gemini", "gemini-2.5-flash"),
    ("openai", "gpt-5"),
    ("anthropic", "claude-haiku-4-5"),
    ("openai", "gpt-4o"),
    ("gcp.gemini", "gemini-2.5-pro"),
    ("anthropic", "claude-opus-4-1"),
    ("openai", "o3"),
    ("deepseek", "deepseek-chat"),
    ("ollama", "llama3"),
];

pub(super) struct Batch {
    pub(super) body: Vec<u8>,
    pub(super) calls: u64,
}

impl Batch {
    /// The same number gives the same spans, which start in the minute before `second`.
    pub(super) fn new(number: u64, second: u64) -> Self {
        let (mut rng, mut spans, mut calls) = (Rng::with_seed(number), Vec::new(), 0);
        while spans.len() < BATCH as usize {
            let (user, has_agent) = (skewed(&mut rng, USERS), rng.u8(..3) == 0);
            let session = format!("{:032x}", Rng::with_seed(number << 8 | rng.u64(..40)).u128(..));
            let mut shared = vec![("user.id", text(format!("user-{user}"))), ("session.id", text(session))];
            shared.extend(
                has_agent.then(|| ("gen_ai.agent.name", text(format!("agent-{}", skewed(&mut rng, 8))))),
            );
            let (trace_id, start) =
                (rng.u128(1..).to_be_bytes(), (second - 60) * 1_000_000_000 + rng.u64(..60_000_000_000));
            let root = has_agent.then(|| rng.u64(1..).to_be_bytes());
            let span = |rng: &mut Rng, name: &str, attributes: Vec<_>| Span {
                trace_id: trace_id.into(),
                span_id: rng.u64(1..).to_be_bytes().into(),
                parent_span_id: root.map(Vec::from).unwrap_or_default(),
                name: name.into(),
                start_time_unix_nano: start,
                end_time_unix_nano: start + 200_000_000 + skewed(rng, 30_000_000_000),
                attributes: attributes
                    .into_iter()
                    .chain(shared.clone())
                    .chain([("gen_ai.operation.name", text(name))])
                    .map(pair)
                    .collect(),
                ..Span::default()
            };
            for _ in 0..if has_agent { rng.u8(2..6) } else { 1 } {
                let attributes = call(&mut rng, user);
                calls += u64::from(spans.len() < BATCH as usize);
                spans.push(span(&mut rng, "chat", attributes));
            }
            if let Some(root) = root {
                spans.push(span(&mut rng, "execute_tool", vec![("gen_ai.tool.name", text("search"))]));
                spans.push(Span {
                    span_id: root.into(),
                    parent_span_id: Vec::new(),
                    ..span(&mut rng, "invoke_agent", Vec::new())
                });
            }
        }
        spans.truncate(BATCH as usize);
        let scope_spans = vec![ScopeSpans { spans, ..ScopeSpans::default() }];
        let resource_spans = vec![ResourceSpans { scope_spans, ..ResourceSpans::default() }];
        Self { body: ExportTraceServiceRequest { resource_spans }.encode_to_vec(), calls }
    }
}

fn call(rng: &mut Rng, user: u64) -> Vec<(&'static str, Value)> {
    let ((provider, model), input) = (MODELS[skewed(rng, MODELS.len() as u64) as usize], rng.i64(20..20_000));
    let mut attributes = vec![
        ("gen_ai.provider.name", text(provider)),
        ("gen_ai.request.model", text(model)),
        ("gen_ai.response.model", text(model)),
        ("gen_ai.response.id", text(format!("chatcmpl-{:024x}", rng.u128(..) >> 32))),
        ("gen_ai.response.time_to_first_chunk", DoubleValue(0.1 + skewed(rng, 3000) as f64 / 1000.0)),
        ("gen_ai.usage.input_tokens", IntValue(input)),
        ("gen_ai.usage.output_tokens", IntValue(rng.i64(1..2000))),
        ("gen_ai.usage.cache_read.input_tokens", IntValue(rng.i64(0..input))),
        ("gen_ai.prompt.name", text(format!("prompt-{}", skewed(rng, 20)))),
        ("deployment.environment.name", text(if rng.u8(..10) == 0 { "staging" } else { "production" })),
        ("server.address", text("api.example.com")),
        ("server.port", IntValue(443)),
        ("http.response.status_code", IntValue(200)),
        ("spantap.app", text(format!("app-{}", user % 10))),
        ("spantap.response.request_id", text(format!("req_{:032x}", rng.u128(..)))),
    ];
    // A tenth are left for the console to price.
    attributes.extend((rng.u8(..10) > 0).then_some(("spantap.cost.usd", DoubleValue(input as f64 * 2e-6))));
    attributes.extend((rng.u8(..50) == 0).then(|| ("error.type", text("rate_limit_exceeded"))));
    attributes
}

/// Below `limit`, and more often small.
fn skewed(rng: &mut Rng, limit: u64) -> u64 {
    (rng.f64().powi(2) * limit as f64) as u64
}

fn text(text: impl Into<String>) -> Value {
    StringValue(text.into())
}

fn pair((key, value): (&str, Value)) -> KeyValue {
    KeyValue { key: key.into(), value: Some(AnyValue { value: Some(value) }), ..KeyValue::default() }
}
