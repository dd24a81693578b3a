//! However a call ends, it has one record that says how.

use std::time::Duration;

use http::Request;
use http_body_util::BodyExt;
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use serde_json::{Value, json};

use super::process::Envoy;
use super::provider::Provider;
use super::setup::{HTTP1, NEWEST, OLDEST, ONLY_OPENAI, Setup};
use super::{CHAT_PATH, assert_has, span_of};
use crate::support::{DELTA, FINISH, REPLY, REQUEST, net, wait_for};

const HASTY_PATH: &str = "/hasty/v1/chat/completions";

fn setup(file: &str, provider: &Provider) -> Setup {
    let direct = |prefix, response| format!("{{match: {{prefix: {prefix}}}, direct_response: {response}}}");
    Setup::of(file)
        .openai(provider.address)
        .route("{match: {prefix: /hasty/}, route: {cluster: openai, host_rewrite_literal: api.openai.com, timeout: 2s}}")
        .route(&direct("/refused/", "{status: 403}".into()))
        .route(&direct("/canned/", format!("{{status: 200, body: {{inline_string: '{REPLY}'}}}}")))
}

/// The module on the listener, and on the cluster too.
fn on_both(provider: &Provider) -> Setup {
    setup("module.yaml", provider).toml(ONLY_OPENAI).on_cluster_too()
}

/// Ends calls in every way, and gives each one's id and what its span must have.
fn end_calls(envoy: &Envoy, provider: &Provider) -> Vec<(&'static str, Value)> {
    // The client has each event before the provider sends the next, so nothing is held back.
    let begin = |path, id| {
        let mut client = envoy.send(path, id);
        let call = provider.accept().stream().event(DELTA);
        net::read_until(&mut client, DELTA);
        (client, call)
    };
    let status = |client| net::read_all(client)[9..12].to_owned();

    let (client, call) = begin(CHAT_PATH, "trailers");
    call.event(FINISH).end("x-checksum: 1\r\n");
    assert!(net::read_all(client).contains(FINISH));

    let (client, call) = begin(CHAT_PATH, "reset");
    drop(call);
    net::read_all(client);

    let client = envoy.send(CHAT_PATH, "closed");
    drop(provider.accept());
    assert_eq!(status(client), "503");

    let (slow_client, _slow) = begin(HASTY_PATH, "slow");
    let (silent_client, _silent) = (envoy.send(HASTY_PATH, "silent"), provider.accept());
    net::read_all(slow_client);
    assert_eq!(status(silent_client), "504");

    let (client, call) = begin(CHAT_PATH, "left");
    drop(client);
    call.wait_for_close();

    let (client, call) = (envoy.send(CHAT_PATH, "impatient"), provider.accept());
    drop(client);
    call.wait_for_close();

    let client = Client::builder(TokioExecutor::new()).http2_only(true).build_http();
    let request =
        Request::post(format!("http://{}{CHAT_PATH}", envoy.address)).header("x-request-id", "left-h2");
    let response = net::RUNTIME.spawn(client.request(request.body(REQUEST.to_owned()).unwrap()));
    let call = provider.accept().stream().event(DELTA);
    net::RUNTIME.block_on(async { response.await.unwrap().unwrap().frame().await.unwrap().unwrap() });
    call.wait_for_close();

    assert_eq!(status(envoy.send("/refused/v1/chat/completions", "refused")), "403");
    assert_eq!(status(envoy.send("/canned/v1/chat/completions", "canned")), "200");

    let ended = |outcome: &str, error: Option<&str>, status: Option<u16>| {
        json!({"spantap.outcome": outcome, "error.type": error, "http.response.status_code": status,
            "gen_ai.request.model": "gpt-5"})
    };
    vec![
        (
            "trailers",
            json!({"spantap.outcome": "success", "spantap.incomplete": null, "gen_ai.usage.output_tokens": 4}),
        ),
        ("reset", ended("error", Some("upstream_reset"), Some(200))),
        ("closed", ended("error", Some("no_response"), None)),
        ("slow", ended("error", Some("timeout"), Some(200))),
        ("silent", ended("error", Some("timeout"), None)),
        ("left", ended("cancelled", None, Some(200))),
        ("impatient", ended("cancelled", None, None)),
        ("left-h2", ended("cancelled", None, Some(200))),
        (
            "refused",
            json!({"error.type": "403", "server.address": null, "spantap.estimated.input_tokens": null}),
        ),
        ("canned", json!({"spantap.outcome": "success", "server.address": null, "spantap.cost.usd": null})),
    ]
}

/// What is recorded of a response that broke off, where Envoy does not say why.
fn cut() -> Value {
    json!({"spantap.outcome": "unknown", "error.type": null, "spantap.incomplete": ["response_cut", "usage_missing"],
        "spantap.estimated.output_tokens": 1})
}

/// What is recorded of a call that ended with no response, where Envoy does not say why.
fn unseen() -> Value {
    json!({"spantap.outcome": "unknown", "error.type": null, "spantap.incomplete": ["response_cut"],
        "server.address": "api.openai.com", "spantap.estimated.input_tokens": null})
}

fn check_module(setup: Setup, provider: &Provider) {
    let mut envoy = setup.start();
    let expected = end_calls(&envoy, provider);
    let log = envoy.access_log(expected.len());
    let spans = envoy.spans(expected.len());
    for (id, attributes) in &expected {
        assert_has(span_of(&spans, id), attributes);
        if !["refused", "canned"].contains(id) {
            let server = json!({"server.address": "api.openai.com", "server.port": provider.address.port()});
            assert_has(span_of(&spans, id), &server);
        }
    }
    // A call that may have been billed is charged, even if it broke off.
    let charged = log.iter().filter(|line| line["llm"]["charged_tokens"].is_number()).count();
    assert_eq!(charged, expected.len() - ["closed", "refused"].len(), "{log:#?}");
}

#[test]
#[ignore = "needs Envoy: run tests/run"]
fn on_a_listener() {
    let provider = Provider::start();
    check_module(setup("module.yaml", &provider).toml(ONLY_OPENAI).openai_options(HTTP1), &provider);
}

#[test]
#[ignore = "needs Envoy: run tests/run"]
fn on_a_listener_and_a_cluster() {
    // They destroy their filters in different orders.
    for version in [NEWEST, OLDEST] {
        let provider = Provider::start();
        check_module(on_both(&provider).on(version), &provider);
    }
}

#[test]
#[ignore = "needs Envoy: run tests/run"]
fn on_a_cluster_alone() {
    let provider = Provider::start();
    let mut envoy = on_both(&provider).before("typed_config: &spantap", "disabled: true").start();
    let expected = end_calls(&envoy, &provider);
    let spans = envoy.spans(expected.len() - ["refused", "canned"].len());
    assert_has(span_of(&spans, "trailers"), &expected[0].1);
    for id in ["reset", "slow", "left", "left-h2"] {
        assert_has(span_of(&spans, id), &cut());
    }
    for id in ["closed", "silent", "impatient"] {
        assert_has(span_of(&spans, id), &unseen());
    }
}

#[test]
#[ignore = "needs Envoy: run tests/run"]
fn in_ext_proc() {
    let provider = Provider::start();
    let setup = setup("ext-proc.yaml", &provider).openai_options(HTTP1).without("deferred_close_timeout");
    let mut envoy = setup.start_with_processor(ONLY_OPENAI);
    let expected = end_calls(&envoy, &provider);
    let spans = envoy.spans(expected.len());
    for (id, attributes) in expected {
        let attributes = match id {
            "reset" | "slow" | "left" | "left-h2" => cut(),
            "impatient" => unseen(),
            _ => attributes,
        };
        assert_has(span_of(&spans, id), &attributes);
    }
    // Envoy waits 5 seconds before it closes the stream, and they are not the call's.
    let span = span_of(&spans, "left");
    assert!(
        Duration::from_nanos(span.end_time_unix_nano - span.start_time_unix_nano) < Duration::from_secs(5)
    );
}

#[test]
#[ignore = "needs Envoy: run tests/run"]
fn a_response_that_envoy_replaces_is_aborted() {
    let buffer = "- {name: buffer, typed_config: {'@type': type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua,
        default_source_code: {inline_string: 'function envoy_on_response(it) it:body() end'}}}";
    let provider = Provider::start();
    for setup in [setup("module.yaml", &provider).toml(ONLY_OPENAI), on_both(&provider)] {
        let setup = setup.before("filter_chains:", "per_connection_buffer_limit_bytes: 1000");
        let mut envoy = setup.before("- name: router", buffer).start();
        let client = envoy.send(CHAT_PATH, "large");
        let _call = provider.accept().stream().event(&DELTA.repeat(100));
        assert!(net::read_all(client).starts_with("HTTP/1.1 500"));
        assert!(envoy.access_log(1)[0]["llm"]["charged_tokens"].is_number());
        assert_has(&envoy.spans(1)[0], &json!({"spantap.outcome": "error", "error.type": "aborted"}));
    }
}

#[test]
#[ignore = "needs Envoy: run tests/run"]
fn a_call_that_was_never_sent_is_not_charged() {
    let delay = "- {name: delay, typed_config: {delay: {fixed_delay: 600s, percentage: {numerator: 100}},
        '@type': type.googleapis.com/envoy.extensions.filters.http.fault.v3.HTTPFault}}";
    let setup = setup("module.yaml", &Provider::start()).toml(ONLY_OPENAI).before("- name: router", delay);
    let mut envoy = setup.before("stat_prefix:", "stream_idle_timeout: 2s").start();
    let client = envoy.send(CHAT_PATH, "left");
    wait_for(|| envoy.admin("/stats?filter=delays_injected").filter(|stats| stats.contains("injected: 1")));
    drop(client);
    net::read_all(envoy.send(CHAT_PATH, "stalled"));

    assert!(envoy.access_log(2).iter().all(|line| line["llm"]["charged_tokens"].is_null()));
    let spans = envoy.spans(2);
    for (id, outcome) in [("left", "cancelled"), ("stalled", "error")] {
        assert_has(
            span_of(&spans, id),
            &json!({"spantap.outcome": outcome, "spantap.estimated.input_tokens": null}),
        );
    }
}
