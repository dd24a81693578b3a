//! What is particular to the external processor.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use http::{Request, Response};
use http_body_util::BodyExt;
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use serde_json::json;
use tokio::sync::Barrier;
use tokio::task::JoinSet;

use super::provider::Provider;
use super::setup::{ONLY_OPENAI, Setup};
use super::{CHAT_PATH, assert_has, span_of};
use crate::support::{DELTA, FINISH, REQUEST, net, wait_for};

/// With Envoy's shorter default, so that the record of a call that broke off comes soon.
fn setup(provider: &Provider) -> Setup {
    Setup::of("ext-proc.yaml")
        .without("deferred_close_timeout")
        .openai(provider.address)
        .redirect("127.0.0.1:8000", provider.address)
}

#[test]
#[ignore = "needs Envoy: run tests/run"]
fn killing_it_does_not_affect_traffic() {
    let provider = Provider::start();
    let mut envoy = setup(&provider).start_with_processor(ONLY_OPENAI);
    let mut client = envoy.send(CHAT_PATH, "during");
    let call = provider.accept().stream().event(DELTA);
    net::read_until(&mut client, DELTA);

    drop(envoy.processor.take());
    call.event(FINISH).end("");
    assert!(net::read_all(client).ends_with(&format!("{FINISH}\r\n0\r\n\r\n")));
    for _ in 0..4 {
        provider.serve(envoy.send(CHAT_PATH, "after"));
    }
}

#[test]
#[ignore = "needs Envoy: run tests/run"]
fn envoy_does_not_wait_for_it_and_gives_up_on_one_that_hangs() {
    let provider = Provider::start();
    let envoy = setup(&provider).start_with_processor(ONLY_OPENAI);
    let mut client = envoy.send(CHAT_PATH, "large");
    let call = provider.accept().stream().event(DELTA);
    net::read_until(&mut client, DELTA);

    envoy.processor.as_ref().unwrap().send_signal("STOP");
    provider.serve(envoy.send(CHAT_PATH, "small"));
    // More than the buffers between Envoy and the processor hold.
    std::thread::spawn(|| call.event(&DELTA.repeat(1 << 20)).event(FINISH).end(""));
    assert!(net::read_all(client).ends_with("\r\n0\r\n\r\n"));
}

#[test]
#[ignore = "needs Envoy: run tests/run"]
fn more_calls_at_once_than_envoys_default_limit_each_have_a_record() {
    const CALLS: usize = 1100;
    let all_open = Arc::new(Barrier::new(CALLS));
    let provider = net::serve(move |request| {
        let all_open = Arc::clone(&all_open);
        async move {
            request.into_body().collect().await.unwrap();
            all_open.wait().await;
            Response::new(Body::from("{}"))
        }
    });
    let mut envoy = Setup::of("ext-proc.yaml")
        .openai(provider)
        .openai_options("explicit_http_config: {http2_protocol_options: {max_concurrent_streams: 100}}")
        .before(
            "type: LOGICAL_DNS",
            "circuit_breakers: {thresholds: [{max_requests: 2000, max_pending_requests: 2000}]}",
        )
        .start_with_processor(ONLY_OPENAI);

    // Envoy limits the streams of one connection too.
    let clients = [(); 2].map(|()| Client::builder(TokioExecutor::new()).http2_only(true).build_http());
    let mut calls = JoinSet::new();
    for client in clients.iter().cycle().take(CALLS) {
        let request = Request::post(format!("http://{}{CHAT_PATH}", envoy.address)).body(Body::from(REQUEST));
        let response = client.request(request.unwrap());
        let call = async {
            let response = tokio::time::timeout(Duration::from_secs(60), response).await.unwrap().unwrap();
            assert_eq!(response.status(), 200);
            response.into_body().collect().await.unwrap();
        };
        calls.spawn_on(call, net::RUNTIME.handle());
    }
    net::RUNTIME.block_on(calls.join_all());
    envoy.spans(CALLS);
}

#[test]
#[ignore = "needs Envoy: run tests/run"]
fn a_stall_longer_than_envoys_default_wait_loses_no_record() {
    let provider = Provider::start();
    let mut envoy = Setup::of("ext-proc.yaml").openai(provider.address).start_with_processor(ONLY_OPENAI);
    envoy.processor.as_ref().unwrap().send_signal("STOP");
    let client = envoy.send(CHAT_PATH, "stalled");
    // More than HTTP/2's first window, so that the end stays in Envoy.
    provider.accept().stream().event(&DELTA.repeat(100_000 / DELTA.len())).event(FINISH).end("");
    assert!(net::read_all(client).ends_with("\r\n0\r\n\r\n"));
    std::thread::sleep(Duration::from_secs(6));
    envoy.processor.as_ref().unwrap().send_signal("CONT");
    assert_has(&envoy.spans(1)[0], &json!({"gen_ai.usage.output_tokens": 4}));
}

#[test]
#[ignore = "needs Envoy: run tests/run"]
fn it_reads_routes_and_dynamic_metadata() {
    let provider = Provider::start();
    let authorizer = "- {name: authorizer, typed_config: {
        '@type': type.googleapis.com/envoy.extensions.filters.http.set_metadata.v3.Config,
        metadata: [{metadata_namespace: auth, value: {tenant: research, client: support-bot, sub: user-1}}]}}";
    let names = "envoy = { workspace = 'auth:tenant', app = 'auth:client', user = 'auth:sub' }";
    let mut envoy = setup(&provider)
        .before("- name: spantap", authorizer)
        .before("processing_mode:", "metadata_options: {forwarding_namespaces: {untyped: [auth]}}")
        .start_with_processor(&format!("{ONLY_OPENAI}\n{names}"));
    provider.serve(envoy.send(CHAT_PATH, "openai"));
    provider.serve(envoy.send("/local/v1/chat/completions", "local"));

    let spans = envoy.spans(2);
    let caller = json!({"spantap.workspace": "research", "spantap.app": "support-bot", "user.id": "user-1"});
    assert_has(span_of(&spans, "openai"), &caller);
    assert_has(
        span_of(&spans, "openai"),
        &json!({"gen_ai.provider.name": "openai", "server.address": "api.openai.com"}),
    );
    assert_has(
        span_of(&spans, "local"),
        &json!({"gen_ai.provider.name": "vllm", "server.address": "127.0.0.1"}),
    );
}

#[test]
#[ignore = "needs Envoy: run tests/run"]
fn in_streamed_mode_it_writes_metadata_and_lets_other_requests_by() {
    let provider = Provider::start();
    let log = "access_log: [{name: stdout, typed_config: {log_format: {json_format: {llm: '%DYNAMIC_METADATA(spantap)%'}},
        '@type': type.googleapis.com/envoy.extensions.access_loggers.stream.v3.StdoutAccessLog}}]";
    let mut envoy = setup(&provider)
        .replace("observability_mode: true", "message_timeout: 60s")
        .without("failure_mode_allow")
        .before("processing_mode:", "metadata_options: {receiving_namespaces: {untyped: [spantap]}}")
        .before("stat_prefix:", log)
        .start_with_processor(ONLY_OPENAI);
    provider.serve(envoy.send(CHAT_PATH, "chat"));
    assert_eq!(envoy.access_log(1)[0]["llm"]["total_tokens"], 15);
    provider.serve(envoy.send("/openai/v1/files", "unmatched"));
    envoy.spans(1);
}

#[test]
#[ignore = "needs Envoy: run tests/run"]
fn a_response_without_its_headers_has_an_unknown_outcome_and_a_warning() {
    let provider = Provider::start();
    let setup = setup(&provider).before("request_body_mode:", "response_header_mode: SKIP");
    let mut envoy = setup.start_with_processor(ONLY_OPENAI);
    provider.serve(envoy.send(CHAT_PATH, "headless"));
    let spans = wait_for(|| Some(envoy.setup.collector.spans()).filter(|spans| !spans.is_empty()));
    assert_has(&spans[0], &json!({"spantap.outcome": "unknown", "error.type": null}));
    assert!(envoy.processor.take().unwrap().stop().stderr.contains("response_header_mode"));
}

#[test]
#[ignore = "needs Envoy: run tests/run"]
fn a_call_that_is_abandoned_unanswered_adds_no_duration() {
    let provider = Provider::start();
    let mut envoy = setup(&provider).start_with_processor(ONLY_OPENAI);
    let (client, call) = (envoy.send(CHAT_PATH, "impatient"), provider.accept());
    drop(client);
    call.wait_for_close();
    envoy.spans(1);
    let metrics = envoy.setup.collector.received("metrics");
    let has = |name| metrics.iter().any(|request| String::from_utf8_lossy(&request.body).contains(name));
    assert!(has("inference.operation.input_tokens") && !has("inference.duration"));
}
