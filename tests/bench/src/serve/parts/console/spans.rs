//! Made-up spans with the attributes that a tap sends. A third of the traces are an agent's.

use fastrand::Rng;
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;

use super::otlp::{self, Attributes};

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
            let mut shared = Attributes::default();
            shared.text("user.id", format!("user-{user}")).text("session.id", session);
            if has_agent {
                shared.text("gen_ai.agent.name", format!("agent-{}", skewed(&mut rng, 8)));
            }
            let (trace_id, start) =
                (rng.u128(1..).to_be_bytes(), (second - 60) * 1_000_000_000 + rng.u64(..60_000_000_000));
            let root = has_agent.then(|| rng.u64(1..).to_be_bytes());
            let span = |rng: &mut Rng, name: &str, mut own: Attributes, id: Option<[u8; 8]>| {
                let span = Span {
                    trace_id: trace_id.into(),
                    span_id: id.unwrap_or(rng.u64(1..).to_be_bytes()).into(),
                    parent_span_id: root.filter(|_| id.is_none()).map(Vec::from).unwrap_or_default(),
                    name: name.into(),
                    start_time_unix_nano: start,
                    end_time_unix_nano: start + 200_000_000 + skewed(rng, 30_000_000_000),
                    ..Span::default()
                };
                own.text("gen_ai.operation.name", name);
                [&span.encode_to_vec(), own.bytes(), shared.bytes()].concat()
            };
            for _ in 0..if has_agent { rng.u8(2..6) } else { 1 } {
                let attributes = call(&mut rng, user);
                calls += u64::from(spans.len() < BATCH as usize);
                spans.push(span(&mut rng, "chat", attributes, None));
            }
            if has_agent {
                let mut tool = Attributes::default();
                tool.text("gen_ai.tool.name", "search");
                spans.push(span(&mut rng, "execute_tool", tool, None));
                spans.push(span(&mut rng, "invoke_agent", Attributes::default(), root));
            }
        }
        spans.truncate(BATCH as usize);
        Self { body: otlp::request(&spans), calls }
    }
}

fn call(rng: &mut Rng, user: u64) -> Attributes {
    let ((provider, model), input) = (MODELS[skewed(rng, MODELS.len() as u64) as usize], rng.u64(20..20_000));
    let mut attributes = Attributes::default();
    attributes
        .text("gen_ai.provider.name", provider)
        .text("gen_ai.request.model", model)
        .text("gen_ai.response.model", model)
        .text("gen_ai.response.id", format!("chatcmpl-{:024x}", rng.u128(..) >> 32))
        .double("gen_ai.response.time_to_first_chunk", 0.1 + skewed(rng, 3000) as f64 / 1000.0)
        .count("gen_ai.usage.input_tokens", input)
        .count("gen_ai.usage.output_tokens", rng.u64(1..2000))
        .count("gen_ai.usage.cache_read.input_tokens", rng.u64(0..input))
        .text("gen_ai.prompt.name", format!("prompt-{}", skewed(rng, 20)))
        .text("deployment.environment.name", if rng.u8(..10) == 0 { "staging" } else { "production" })
        .text("server.address", "api.example.com")
        .count("server.port", 443)
        .count("http.response.status_code", 200)
        .text("spantap.app", format!("app-{}", user % 10))
        .text("spantap.response.request_id", format!("req_{:032x}", rng.u128(..)));
    // A tenth are left for the console to price.
    if rng.u8(..10) > 0 {
        attributes.double("spantap.cost.usd", input as f64 * 2e-6);
    }
    if rng.u8(..50) == 0 {
        attributes.text("error.type", "rate_limit_exceeded");
    }
    attributes
}

/// Below `limit`, and more often small.
fn skewed(rng: &mut Rng, limit: u64) -> u64 {
    (rng.f64().powi(2) * limit as f64) as u64
}
