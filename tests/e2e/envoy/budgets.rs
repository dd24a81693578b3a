//! The module's feed, and its hard stops.

use serde_json::json;

use super::process::Envoy;
use super::setup::{NEWEST, OLDEST, ONLY_OPENAI, Setup};
use super::{CHAT_PATH, assert_has, span_of};
use crate::support::collector::Collector;
use crate::support::console::*;
use crate::support::process::{Server, run, spantap};
use crate::support::{REQUEST, config_file, net, wait_for};

fn setup(upstream: &Upstream, toml: &str) -> Setup {
    Setup::of("module.yaml").openai(upstream.address).toml(&format!("{ONLY_OPENAI}\n{toml}"))
}

fn ask(envoy: &Envoy, id: &str, headers: &str, body: &str) -> String {
    net::read_all(net::send(envoy.address, CHAT_PATH, &format!("x-request-id: {id}\r\n{headers}"), body))
}

fn refused() -> serde_json::Value {
    json!({"error.type": "budget_exceeded", "http.response.status_code": 402, "spantap.cost.usd": null,
        "spantap.estimated.input_tokens": null})
}

#[test]
#[ignore = "needs Envoy: run tests/run"]
fn the_console_is_fed_beside_the_collector() {
    let (console, upstream) = (Collector::start(), Upstream::start());
    let mut envoy =
        setup(&upstream, &format!("feed = {{ url = '{}', key = 'a-key' }}", console.url())).start();
    assert_served(&ask(&envoy, "fed", "", REQUEST));
    assert_eq!(envoy.spans(1)[0].span_id, span_of(&console.spans(), "fed").span_id);
}

#[test]
#[ignore = "needs Envoy: run tests/run"]
fn one_user_is_stopped_while_another_goes_on() {
    for (version, is_on_cluster_too) in [(NEWEST, false), (NEWEST, true), (OLDEST, true)] {
        let (console, upstream) = (Console::listing(ONE_USER), Upstream::start());
        let setup = setup(&upstream, &console.feed(true)).on(version);
        let mut envoy = if is_on_cluster_too { setup.on_cluster_too() } else { setup }.start();
        console.wait_until_read(1);

        assert_refused(&ask(&envoy, "header", "x-user-id: mallory\r\n", REQUEST), "end user");
        assert_refused(&ask(&envoy, "short", "", &request_of("mallory", false)), "end user");
        assert_refused(&ask(&envoy, "long", "", &request_of("mallory", true)), "end user");
        assert_served(&ask(&envoy, "other", "", &request_of("alice", false)));
        upstream.wait_for_broken_body();
        assert!(upstream.whole_bodies() == [request_of("alice", false)]);

        let spans = envoy.spans(4);
        ["header", "short", "long"].into_iter().for_each(|id| assert_has(span_of(&spans, id), &refused()));
        assert_has(span_of(&spans, "header"), &json!({"spantap.incomplete": ["request_cut"]}));
        assert_has(span_of(&spans, "other"), &json!({"error.type": null, "user.id": "alice"}));
    }
}

#[test]
#[ignore = "needs Envoy: run tests/run"]
fn a_real_console_stops_the_user_who_has_spent_a_budget() {
    let (folder, config) = (tempfile::tempdir().unwrap(), config_file("console.budget_interval_seconds = 1"));
    let data = folder.path().to_str().unwrap();
    let key = |role| run(&mut spantap(&["key", "create", role, "--data", data]), "").stdout.trim().to_owned();
    let (admin, gateway) = (key("--admin"), key("--gateway"));
    let console =
        Server::start_as("console", &["--data", data, "--config", config.path().to_str().unwrap()], &[]);
    let set_budget = |user: &str, limit_usd: f64| {
        let budget = json!({"subject": "user", "name": user, "period": "month", "limit_usd": limit_usd, "hard_stop": true});
        let headers = format!("x-api-key: {admin}\r\nx-workspace-id: default\r\n");
        let answer =
            net::read_all(net::send_as("PUT", console.address, "/v1/budgets", &headers, &budget.to_string()));
        assert!(answer.starts_with("HTTP/1.1 200"), "{answer}");
    };
    // One call costs more than the first.
    set_budget("user-1", 0.000_001);
    set_budget("user-2", 100.0);

    let upstream = Upstream::start();
    let url = format!("http://{}", console.address);
    let feed =
        format!("feed = {{ url = '{url}', key = '{gateway}', enforce_budgets = true, refresh_seconds = 1 }}");
    let envoy = setup(&upstream, &feed).start();
    let call = |user: &str| ask(&envoy, user, &format!("x-user-id: {user}\r\n"), REQUEST);
    let is_served = |user| call(user).starts_with("HTTP/1.1 200");
    ["user-2", "user-1"].into_iter().for_each(|user| assert_served(&call(user)));

    wait_for(|| (!is_served("user-1")).then_some(()));
    let forwarded = upstream.whole_bodies().len();
    assert_refused(&call("user-1"), "end user");
    assert_refused(&ask(&envoy, "in-body", "", &request_of("user-1", false)), "end user");
    assert_served(&call("user-2"));
    assert_eq!(upstream.whole_bodies().len(), forwarded + 1);

    set_budget("user-1", 100.0);
    wait_for(|| is_served("user-1").then_some(()));
}

#[test]
#[ignore = "needs Envoy: run tests/run"]
fn a_caller_in_dynamic_metadata_is_waited_for() {
    // Where the filter that names the caller is, and what it does first. To wait for the body is to be late.
    for (before, wait, version) in [
        ("- name: spantap", "", NEWEST),
        ("- name: router", "", NEWEST),
        ("- name: router", "it:body()", NEWEST),
        ("- name: router", "it:body()", OLDEST),
    ] {
        let authorizer = format!(
            "- {{name: auth, typed_config: {{'@type': type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua,
            default_source_code: {{inline_string: 'function envoy_on_request(it) {wait}
            local tenant = it:headers():get(\"x-tenant\")
            if tenant then it:streamInfo():dynamicMetadata():set(\"auth\", \"tenant\", tenant) end end'}}}}}}"
        );
        let console = Console::listing(r#"{"stops": [{"workspace": "default"}, {"workspace": "spent"}]}"#);
        let upstream = Upstream::start();
        let setup = setup(&upstream, &format!("envoy.workspace = 'auth:tenant'\n{}", console.feed(true)));
        let setup = if wait.is_empty() { setup } else { setup.on_cluster_too() };
        let mut envoy = setup.before(before, &authorizer).on(version).start();
        console.wait_until_read(1);

        assert_refused(&ask(&envoy, "spent", "x-tenant: spent\r\n", REQUEST), "workspace");
        assert_refused(&ask(&envoy, "unnamed", "", REQUEST), "workspace");
        assert_served(&ask(&envoy, "other", "x-tenant: research\r\n", REQUEST));
        assert_eq!(upstream.whole_bodies(), [REQUEST]);
        let spans = envoy.spans(3);
        ["spent", "unnamed"].into_iter().for_each(|id| assert_has(span_of(&spans, id), &refused()));
    }
}
