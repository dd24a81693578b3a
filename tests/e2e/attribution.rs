//! Who a call is from.

use serde_json::json;
use spantap::{Conventions, Metrics};

use crate::support::*;

/// From `printf %s sk-test | sha256sum`.
const FINGERPRINT: &str = "key-f3abf2a6cc4f0098";

fn span(tap: &spantap::Tap, headers: &[(&str, &str)], request: &str) -> Attributes {
    attributes(&call(tap, CHAT_URL, headers, request, REPLY))
}

#[test]
fn the_app_is_the_fingerprint_of_the_key_wherever_that_is() {
    let app = |url: &str, header| call(&TAP, url, &[header], REQUEST, REPLY).attribution.app.clone();
    let signed = "AWS4-HMAC-SHA256 Credential=sk-test/20270101/us-east-1/bedrock/aws4_request, Signature=1";
    for header in [
        ("Authorization", "bearer sk-test"),
        ("x-api-key", "sk-test"),
        ("x-goog-api-key", "sk-test"),
        ("authorization", signed),
    ] {
        assert_eq!(app(CHAT_URL, header).as_deref(), Some(FINGERPRINT), "{header:?}");
    }
    assert_eq!(app(&format!("{CHAT_URL}?alt=sse&key=sk-test"), ("a", "b")).as_deref(), Some(FINGERPRINT));
    assert_eq!(app(CHAT_URL, ("authorization", "Basic dXNlcjpwYXNz")), None);
}

#[test]
fn a_header_beats_the_body_and_a_client_cannot_choose_its_workspace() {
    let body = r#"{"user":"body","metadata":{"agent":"planner","environment":"test","session_id":"body"}}"#;
    let headers = [
        ("x-user-id", "second"),
        ("X-Relay-User-Id", "first"),
        ("session-id", "s-1"),
        ("x-workspace-id", "theirs"),
        ("x-request-id", "r-1"),
    ];
    let found = span(&TAP, &headers, body);
    let names = [
        "user.id",
        "session.id",
        "gen_ai.agent.name",
        "deployment.environment.name",
        "spantap.request.id",
        "spantap.response.request_id",
    ];
    assert_eq!(names.map(|name| &found[name]), ["first", "s-1", "planner", "test", "r-1", "req_provider"]);
    assert_eq!(found.get("spantap.workspace"), None);
}

#[test]
fn claude_codes_session_is_taken_out_of_its_user() {
    let packed = json!({"device_id": "d-1", "account_uuid": "", "session_id": "s-1"}).to_string();
    for (user_id, user) in [(&*packed, "d-1"), ("user_9_account__session_s-1", "user_9_account_")] {
        let request = json!({"metadata": {"user_id": user_id}}).to_string();
        let found = attributes(&call(&TAP, "/v1/messages?beta=true", NO_HEADERS, &request, "{}"));
        assert_eq!([&found["user.id"], &found["session.id"]], [user, "s-1"]);
    }
}

#[test]
fn a_secret_in_a_header_that_is_not_for_secrets_is_masked() {
    assert_eq!(
        span(&TAP, &[("x-user-id", "sk-proj-0123456789abcdefghijklmn")], REQUEST)["user.id"],
        "[REDACTED]"
    );
}

#[test]
fn config_names_apps_and_workspaces_and_maps_headers_and_paths() {
    let metrics = Metrics::new(&Conventions::default(), "svc");
    let tap = openai_tap(&format!(
        "attribution = {{ workspace = 'default', trusted_workspace_header = 'X-Tenant', apps.{FINGERPRINT} = 'search' }}
        map = [
            {{ attribute = 'team', request_header = 'X-Team', label = true }},
            {{ attribute = 'region', response_header = 'x-region' }},
            {{ attribute = 'user.id', request_path = 'extra.who' }},
            {{ attribute = 'first.tool', request_path = 'tools[].name' }},
            {{ attribute = 'prompt.tokens', response_path = 'usage.prompt_tokens' }},
        ]"
    ))
    .with_sink(metrics.clone());
    assert_eq!(span(&tap, NO_HEADERS, REQUEST)["spantap.workspace"], "default");

    let headers =
        [("x-api-key", "sk-test"), ("x-tenant", "acme"), ("x-team", "core"), ("x-user-id", "usual")];
    let request = r#"{"extra":{"who":"mapped"},"tools":[{"name":"a"},{"name":"b"}]}"#;
    let found = attributes(&call(&tap, CHAT_URL, &headers, request, &[DELTA, FINISH].concat()));
    let names = ["spantap.app", "spantap.workspace", "team", "region", "user.id", "first.tool"];
    assert_eq!(names.map(|name| &found[name]), ["search", "acme", "core", "eu", "mapped", "a"]);
    assert_eq!(found["prompt.tokens"], 12);

    (0..300).for_each(|team| drop(span(&tap, &[("x-team", &format!("{team}{}", "x".repeat(200)))], REQUEST)));
    let counts = metrics.points().into_iter().filter(|point| point.name == "gen_ai.chat.count");
    let teams: Vec<_> = counts
        .flat_map(|point| point.labels)
        .filter(|(name, _)| name == "team")
        .map(|(_, team)| team)
        .collect();
    assert!(
        teams.len() == 201 && teams.contains(&"_OTHER".into()) && teams.iter().all(|team| team.len() <= 128)
    );
}

#[test]
fn an_identity_in_the_body_is_masked_like_one_in_a_header() {
    let tap = openai_tap("content.mask = ['\\w+@corp.example']");
    for user in ["someone@corp.example", "sk-proj-0123456789abcdefghijklmn"] {
        assert_eq!(span(&tap, NO_HEADERS, &format!(r#"{{"user":"{user}"}}"#))["user.id"], "[REDACTED]");
    }
}

#[test]
fn endless_keys_cost_no_workspace_its_series() {
    let metrics = Metrics::new(&Conventions::default(), "svc");
    let tap = openai_tap("attribution.trusted_workspace_header = 'x-tenant'").with_sink(metrics.clone());
    for number in 0..2100 {
        call(
            &tap,
            CHAT_URL,
            &[("api-key", &number.to_string())],
            r#"{"model":"gpt-5"}"#,
            &REPLY.replace("gpt-5-1", "gpt-5"),
        );
    }
    call(
        &tap,
        CHAT_URL,
        &[("api-key", "new"), ("x-tenant", "acme")],
        REQUEST,
        &REPLY.replace("gpt-5-1", "gpt-5"),
    );
    let costs: Vec<_> =
        metrics.points().into_iter().filter(|point| point.name == "spantap.cost.usd").collect();
    let with = |wanted: &str| {
        costs.iter().filter(|point| point.labels.iter().any(|(_, value)| value == wanted)).count()
    };
    assert_eq!((costs.len(), with("_OTHER"), with("acme")), (202, 2, 1));
}
