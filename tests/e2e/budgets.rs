//! Hard stops, against a console that lists what it is told to.

use axum::Router;
use axum::body::Body;
use axum::routing::post;
use http::Request;
use http_body_util::BodyExt;
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use serde_json::json;
use spantap::{BudgetLayer, Budgets, End, Observation, Refusal, StopList, Tap, TapLayer, Verdict};
use tower_layer::Layer;
use tower_service::Service;

use crate::support::collector::{Collector, text};
use crate::support::console::*;
use crate::support::net::RUNTIME;
use crate::support::process::Server;
use crate::support::*;

const PATH: &str = "/v1/chat/completions";
const MALLORY: &str = "x-user-id: mallory\r\n";
const EVERYONE: &str = r#"{"stops": [{}]}"#;

fn stopping(tap: &Tap, list: &str) -> Tap {
    tap.with_budgets(serde_json::from_str::<StopList>(list).unwrap().into())
}

/// Shows a request to the budgets a byte at a time, and says how many bytes were sent on before a refusal.
fn refusal(tap: &Tap, url: &str, headers: &[(&str, &str)], body: &str) -> Option<(Refusal, usize)> {
    let mut exchange = tap.start("POST", url, headers).unwrap();
    for seen in 0..=body.len() {
        match exchange.check_budgets() {
            Verdict::Pass => return None,
            Verdict::Undecided => exchange.request_chunk(&body.as_bytes()[seen..=seen]),
            Verdict::Refuse(refusal) => {
                assert_is_refusal(&exchange.finish(End::Complete));
                return Some((refusal, seen.saturating_sub(1)));
            }
        }
    }
    unreachable!("a whole request is decided")
}

#[track_caller]
fn assert_is_refusal(record: &Observation) {
    assert_eq!(record.failure().unwrap().kind, "budget_exceeded");
    assert!(record.cost_usd.is_none() && record.estimate.is_none() && !record.is_unpriced(), "{record:?}");
}

fn serve(feed: &str, upstream: &Upstream, variables: &[(&str, &str)]) -> (Server, tempfile::NamedTempFile) {
    let (config, upstream) = (config_file(feed), format!("http://{}", upstream.address));
    let arguments = ["--upstream", &upstream, "--config", config.path().to_str().unwrap()];
    (Server::start(&arguments, variables), config)
}

fn ask(server: &Server, headers: &str, body: &str) -> String {
    net::read_all(net::send(server.address, PATH, headers, body))
}

#[test]
fn a_stop_applies_to_the_calls_that_match_all_of_its_fields() {
    let tap = openai_tap("attribution.trusted_workspace_header = 'x-tenant'");
    let key = ("x-api-key", "sk-1");
    let app = call(&tap, CHAT_URL, &[key], REQUEST, REPLY).attribution.app.clone().unwrap();
    let (tenant, user) = (("x-tenant", "research"), ("x-user-id", "mallory"));
    for (stop, headers, whose) in [
        (json!({}), &[tenant][..], Some("workspace")),
        (json!({"workspace": "default"}), &[], Some("workspace")),
        (json!({"workspace": "default"}), &[tenant], None),
        (json!({"workspace": "research"}), &[tenant, key, user], Some("workspace")),
        (json!({"app": app}), &[tenant, key], Some("app")),
        (json!({"app": app}), &[], None),
        (json!({"workspace": "research", "app": app}), &[tenant, key], Some("app")),
        (json!({"workspace": "research", "app": app}), &[key], None),
        (json!({"user": "mallory"}), &[tenant, key, user], Some("end user")),
        (json!({"user": "Mallory"}), &[user], None),
        (json!({"workspace": "research", "user": "mallory"}), &[user], None),
    ] {
        let tap = stopping(&tap, &json!({"stops": [stop]}).to_string());
        let body = refusal(&tap, CHAT_URL, headers, REQUEST).map(|(refusal, _)| refusal.body().clone());
        let said = body.as_ref().map(|body| str::from_utf8(body).unwrap().split_once("of this ").unwrap().1);
        assert_eq!(said.map(|said| said.split_once(" is spent").unwrap().0), whose, "{stop} {headers:?}");
    }
}

#[test]
fn a_body_is_waited_for_only_if_a_stop_of_an_end_user_could_apply() {
    let verdict = |tap: &Tap| tap.start("POST", CHAT_URL, NO_HEADERS).unwrap().check_budgets();
    assert!(matches!(verdict(&stopping(&TAP, ONE_USER)), Verdict::Undecided));
    assert!(matches!(verdict(&stopping(&TAP, &ONE_USER.replace("default", "other"))), Verdict::Pass));
    assert!(matches!(verdict(&TAP), Verdict::Pass));
}

#[test]
fn an_end_user_in_a_body_is_refused_at_its_last_byte() {
    let mapped = openai_tap("map = [{ attribute = 'user.id', request_path = 'who' }]");
    let list = r#"{"stops": [{"user": "mallory"}, {"user": "7"}]}"#;
    for (tap, url, body) in [
        (&*TAP, CHAT_URL, r#"{"user":"mallory","model":"gpt-5"}"#),
        (&*TAP, "/v1/messages", r#"{"metadata":{"user_id":"mallory"}}"#),
        (&mapped, CHAT_URL, r#"{"who":"mallory","user":"alice"}"#),
        (&mapped, CHAT_URL, r#"{"who":7}"#),
    ] {
        let tap = stopping(tap, list);
        assert_eq!(refusal(&tap, url, &[], body).unwrap().1, body.len() - 1);
        assert!(refusal(&tap, url, &[], &body.replace("mallory", "bob").replace('7', "8")).is_none());
    }
}

#[test]
fn only_calls_that_may_cost_money_are_refused() {
    let tap = stopping(&TAP, EVERYONE);
    for (method, url, is_refused) in
        [("POST", "/mcp", false), ("GET", "/v1/responses/resp_1", false), ("POST", "/v1/audio/speech", true)]
    {
        let verdict = tap.start(method, url, NO_HEADERS).unwrap().check_budgets();
        assert_eq!(matches!(verdict, Verdict::Refuse(_)), is_refused, "{url}");
    }
}

#[test]
fn each_refusal_is_in_the_format_that_its_plugin_reads_errors_in() {
    for (url, status, code) in [
        (CHAT_URL, 402, "budget_exceeded"),
        ("/v1/messages", 402, "billing_error"),
        ("/v1beta/models/m:generateContent", 403, "PERMISSION_DENIED"),
        ("/model/m/converse", 400, "ServiceQuotaExceededException"),
        ("/v2/chat", 402, "402"),
        ("/api/chat", 402, "402"),
    ] {
        let (refusal, _) = refusal(&stopping(&TAP, EVERYONE), url, &[], "{}").unwrap();
        let mut exchange = CAPTURING.start("POST", url, NO_HEADERS).unwrap();
        exchange.response_head(refusal.status().as_u16(), refusal.headers());
        exchange.response_chunk(refusal.body());
        let record = exchange.finish(End::Complete);
        let failure = record.failure().unwrap();
        assert_eq!((record.status, &*failure.kind), (Some(status), code));
        assert_eq!(
            failure.message.as_deref(),
            Some("spantap: the budget of this workspace is spent"),
            "{url}"
        );
    }
}

#[test]
fn a_plugin_may_declare_no_refusal_but_not_a_bad_one() {
    let load = |refusal: serde_json::Value| {
        let manifest = guest::MANIFEST.replacen('{', &format!(r#"{{"refusal": {refusal},"#), 1);
        Tap::new(&guest::config(guest::component(&manifest, ""))).map_err(|error| error.to_string())
    };
    let answer =
        |declared| refusal(&stopping(&load(declared).unwrap(), EVERYONE), CHAT_URL, &[], "").unwrap().0;
    let usual = answer(json!(null));
    assert_eq!(usual.status(), 402);
    assert_eq!(
        serde_json::from_slice::<serde_json::Value>(usual.body()).unwrap()["error"]["type"],
        "budget_exceeded"
    );
    let own =
        answer(json!({"status": 403, "headers": [["Content-Type", "text/plain"]], "body": "{message}!"}));
    assert_eq!(Vec::from_iter(own.headers().values()), ["text/plain"]);
    assert_eq!(own.body(), "spantap: the budget of this workspace is spent!");

    for (declared, problem) in [
        (json!({"status": 200, "body": ""}), "refusal.status"),
        (json!({"status": 402, "body": "", "headers": [["content-length", "1"]]}), "refusal.headers"),
        (json!({"status": 402, "body": "", "headers": [["x-a", "1\r\nb: 2"]]}), "refusal.headers"),
    ] {
        assert!(load(declared).unwrap_err().contains(problem));
    }
}

#[test]
fn serve_stops_one_user_while_another_goes_on() {
    let (console, upstream, collector) = (Console::listing(ONE_USER), Upstream::start(), Collector::start());
    let (server, _config) =
        serve(&console.feed(true), &upstream, &[("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url())]);
    console.wait_until_read(1);

    let upgrading = format!("{MALLORY}connection: upgrade\r\nupgrade: websocket\r\n");
    for is_long in [false, true] {
        assert_refused(&ask(&server, MALLORY, &request_of("", is_long)), "end user");
        assert_refused(&ask(&server, "", &request_of("mallory", is_long)), "end user");
        assert_served(&ask(&server, "", &request_of("alice", is_long)));
    }
    assert_refused(&ask(&server, &upgrading, REQUEST), "end user");
    upstream.wait_for_broken_body();
    assert!(upstream.whole_bodies() == [request_of("alice", false), request_of("alice", true)]);
    server.stop();

    let names = [
        "user.id",
        "error.type",
        "gen_ai.request.model",
        "spantap.incomplete",
        "spantap.estimated.input_tokens",
    ];
    let mut records =
        Vec::from_iter(collector.spans().iter().map(|span| names.map(|name| text(&span.attributes, name))));
    records.sort();
    assert_eq!(records[..2], [["alice", "", "gpt-5", "", ""]; 2]);
    assert_eq!(records[2..], [["mallory", "budget_exceeded", "gpt-5", "", ""]; 5]);
}

#[test]
fn the_last_list_stands_until_the_console_gives_another() {
    let (console, upstream) = (Console::listing(ONE_USER), Upstream::start());
    let (server, _config) = serve(&console.feed(true), &upstream, &[]);
    console.wait_until_read(1);
    for (status, body) in [(503, r#"{"stops": []}"#), (200, "{}"), (200, "<html>")] {
        console.answer(status, body);
        assert_refused(&ask(&server, MALLORY, REQUEST), "end user");
    }
    console.answer(200, r#"{"stops": []}"#);
    assert_served(&ask(&server, MALLORY, REQUEST));

    let log = server.stop().stderr;
    assert_eq!(log.matches("The last list stands").count(), 1, "{log}");
    assert!(log.contains("lists its stops again") && !log.contains("a-key"), "{log}");
}

#[test]
fn nothing_is_asked_or_refused_unless_the_config_says_so() {
    let (console, upstream) = (Console::listing(EVERYONE), Upstream::start());
    let (server, _config) = serve(&console.feed(false), &upstream, &[]);
    assert_served(&ask(&server, MALLORY, REQUEST));
    server.stop();
    assert_eq!(console.fetches(), 0);
}

#[test]
fn the_layer_stops_one_user_while_another_goes_on() {
    let (console, upstream) = (Console::listing(ONE_USER), Upstream::start());
    let budgets = Budgets::start(parse(&console.feed(true)).feed.as_ref()).unwrap();
    console.wait_until_read(1);

    for (is_server, user, status) in
        [(true, "alice", 200), (true, "mallory", 402), (false, "alice", 200), (false, "mallory", 402)]
    {
        let (tap, records) = Records::of(&TAP.with_budgets(budgets.clone()));
        let request = Request::post(format!("http://{}{PATH}", upstream.address));
        let request = request.body(Body::from(request_of(user, false))).unwrap();
        let guard = BudgetLayer::new(&tap);
        let response = RUNTIME.block_on(async {
            let response = if is_server {
                let router = Router::new().route(PATH, post(|_: String| async { REPLY }));
                router.layer((TapLayer::server(tap), guard)).call(request).await.unwrap()
            } else {
                let client = Client::builder(TokioExecutor::new()).http2_only(true).build_http();
                (TapLayer::client(tap), guard).layer(client).call(request).await.unwrap().map(Body::new)
            };
            let (head, body) = response.into_parts();
            body.collect().await.map(|_| head).unwrap()
        });
        assert_eq!(response.status, status);
        assert_eq!(response.extensions.get::<Refusal>().is_some(), status == 402);
        if status == 402 {
            assert_is_refusal(&records.only())
        } else {
            assert!(records.only().failure().is_none())
        }
    }
    assert_eq!(upstream.whole_bodies(), [request_of("alice", false)]);
}
