//! The conventions that are off by default.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use spantap::{Convention, Conventions, End, Metrics, Observation, Sink, Tap};

use crate::support::*;

/// A stream with outputs after 1, 2 and 4 seconds, which ends after `seconds`.
fn stream(tap: &Tap, seconds: u64) -> Arc<Observation> {
    let mut exchange = tap.start("POST", CHAT_URL, &[("x-user-id", "u-1")]).unwrap();
    exchange.set_start(SystemTime::now());
    exchange.set_provider("mistral");
    let attribution = exchange.attribution_mut();
    (attribution.workspace, attribution.attempts, attribution.fallback) =
        (Some("acme".into()), Some(2), Some(true));
    exchange.request_chunk(
        br#"{"model":"mistral-small-latest","top_k":5,"messages":[{"role":"user","content":"Hello"}]}"#,
    );
    exchange.response_head(200, NO_HEADERS);
    let last = FINISH
        .replace(":12,", r#":100,"prompt_tokens_details":{"cached_tokens":25,"cache_write_tokens":10},"#);
    for (elapsed, event) in [(1, DELTA), (2, DELTA), (4, DELTA), (seconds, &last)] {
        exchange.set_elapsed(Duration::from_secs(elapsed));
        exchange.response_chunk(event.as_bytes());
    }
    exchange.finish(End::Complete)
}

#[track_caller]
fn assert_has(convention: Convention, call: &Observation, expected: Value) {
    let found: Attributes = Conventions::from(convention)
        .attributes(call)
        .into_iter()
        .map(|(name, value)| (name.into(), json!(value)))
        .collect();
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(found.get(name).unwrap_or(&Value::Null), value, "{name}");
    }
}

/// The sum and the count of each metric.
fn measure(
    convention: Convention,
    calls: &[Arc<Observation>],
) -> impl Fn(&str) -> (f64, Option<u64>) + use<> {
    let metrics = Metrics::new(&convention.into(), "svc");
    calls.iter().for_each(|call| metrics.record(call));
    move |name| {
        let series: Vec<_> = metrics.points().into_iter().filter(|point| point.name == name).collect();
        (series.iter().map(|point| point.sum).sum(), series.iter().map(|point| point.count).sum())
    }
}

#[test]
fn otel_1_41_has_the_older_names_and_chunks_are_timed_only_on_request() {
    let call = stream(&openai_tap("chunk_metrics = true"), 5);
    let expected = json!({
        "gen_ai.provider.name": "mistral_ai", "gen_ai.request.top_k": 5.0, "gen_ai.usage.cache_creation.input_tokens": 10,
        "gen_ai.usage.cache_read.input_tokens": 25, "gen_ai.usage.cache_write.input_tokens": null,
    });
    assert_has(Convention::Otel141, &call, expected);
    assert_eq!(stream(&TAP, 5).chunk_gaps, [0.0; 0]);

    let metric = measure(Convention::Otel141, &[call]);
    assert_eq!(metric("gen_ai.client.token.usage"), (104.0, Some(2)));
    assert_eq!(metric("gen_ai.client.operation.duration"), (5.0, Some(1)));
    assert_eq!(metric("gen_ai.client.operation.time_per_output_chunk"), (3.0, Some(2)));
}

#[test]
fn openinference_has_its_own_form_of_tokens_and_messages() {
    let expected = json!({
        "openinference.span.kind": "LLM", "llm.provider": "mistralai", "llm.model_name": "mistral-small-latest",
        "llm.token_count.total": 104, "llm.token_count.prompt_details.cache_write": 10, "llm.invocation_parameters": r#"{"top_k":5}"#,
        "llm.input_messages.0.message.content": "Hello", "llm.output_messages.0.message.role": "assistant",
        "output.value": "hihihi", "gen_ai.input.messages": null,
    });
    assert_has(Convention::OpenInference, &stream(&CAPTURING, 5), expected);
}

#[test]
fn relay_has_the_gateways_record_a_log_record_and_a_running_mean() {
    let calls = [stream(&TAP, 5), stream(&TAP, 9)];
    let expected = json!({
        "gen_ai.usage.input_tokens": 100, "relay.workspace": "acme", "relay.user": "u-1", "relay.attempts": 2, "relay.fallback": true,
        "relay.cache_hit": null, "relay.prompt_cache.share": 0.25, "relay.request_id": format!("req_{}", calls[0].span.span_id),
        "relay.cost.usd": calls[0].cost_usd.unwrap(),
    });
    assert_has(Convention::Relay, &calls[0], expected);
    assert_eq!(Conventions::from(Convention::Relay).events(&calls[0]).len(), 1);

    let metric = measure(Convention::Relay, &calls);
    assert_eq!(
        ["relay.requests", "relay.tokens", "relay.errors", "relay.latency"].map(|name| metric(name).0),
        [2.0, 208.0, 0.0, 7.0]
    );
    assert_eq!(metric("relay.cost.usd").0, 2.0 * calls[0].cost_usd.unwrap());
}

#[test]
fn an_mcp_call_has_its_own_name_and_metric_and_is_no_model_call() {
    let request = r#"{"id":1,"method":"tools/call","params":{"name":"find"}}"#;
    let calls = [call(&TAP, "https://tools.example/mcp", NO_HEADERS, request, r#"{"result":{}}"#)];
    assert_eq!(calls[0].name(), "tools/call find");
    assert_eq!(measure(Convention::Otel, &calls)("mcp.client.operation.duration").1, Some(1));
    assert_eq!(measure(Convention::Apmplus, &calls)("gen_ai.chat.count").0, 0.0);
}
