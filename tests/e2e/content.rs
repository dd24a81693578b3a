//! Captured content: its limits, its masking, and where it goes.

use serde_json::{Value, json};
use spantap::{Conventions, Gap, Observation};

use crate::support::*;

fn ask(
    tap: &spantap::Tap,
    messages: impl IntoIterator<Item = String>,
    response: &str,
) -> std::sync::Arc<Observation> {
    let messages: Vec<_> =
        messages.into_iter().map(|text| json!({"role": "user", "content": text})).collect();
    call(
        tap,
        CHAT_URL,
        &[("x-user-id", "u-1")],
        &json!({"messages": messages, "model": "gpt-5"}).to_string(),
        response,
    )
}

fn parsed(span: &Attributes, name: &str) -> Value {
    serde_json::from_str(span[name].as_str().unwrap()).unwrap()
}

fn delta(text: &str) -> String {
    DELTA.replace("hi", text)
}

#[test]
fn a_long_conversation_keeps_its_newest_turns_and_crowds_out_nothing() {
    let call = ask(
        &CAPTURING,
        (0..2000).map(|turn| format!("{turn} {}", "語".repeat(300))),
        &(delta("ok") + FINISH),
    );
    let span = attributes(&call);
    assert!(span.len() <= 128 && call.has(Gap::ContentClipped));
    assert_eq!(
        [&span["gen_ai.request.model"], &span["user.id"], &span["gen_ai.completion.0.content"]],
        ["gpt-5", "u-1", "ok"]
    );
    assert_eq!(span["gen_ai.usage.input_tokens"], 12);

    let input = parsed(&span, "gen_ai.input.messages").as_array().unwrap().clone();
    assert!(
        input.len() < 300
            && input.last().unwrap()["parts"][0]["content"].as_str().unwrap().starts_with("1999 ")
    );
    let indexed = (0..).take_while(|index| span.contains_key(&format!("gen_ai.prompt.{index}.role"))).count();
    assert!(span[&format!("gen_ai.prompt.{}.content", indexed - 1)].as_str().unwrap().starts_with("1999 "));
    assert_eq!(span["spantap.content.omitted_messages"], input.len() - indexed);
}

#[test]
fn one_huge_text_and_an_endless_stream_are_capped_on_character_boundaries() {
    let call = ask(&CAPTURING, ["語".repeat(1 << 20)], &(delta(&"語".repeat(100)).repeat(5000) + FINISH));
    let span = attributes(&call);
    for name in ["gen_ai.input.messages", "gen_ai.output.messages"] {
        let text = parsed(&span, name)[0]["parts"][0]["content"].as_str().unwrap().to_owned();
        assert!(
            (65_000..65_600).contains(&text.len()) && !text.contains('\u{fffd}'),
            "{name}: {}",
            text.len()
        );
    }
    assert_eq!((&*call.gaps, call.usage.output_tokens()), (&[Gap::ContentClipped][..], Some(4)));
}

#[test]
fn credentials_are_masked_even_when_a_stream_sends_them_in_pieces() {
    let stream = delta("use sk-proj-0123456789")
        + &delta("abcdefghijklmn now")
        + r#"data: {"error":{"message":"bad AKIAABCDEFGHIJKLMNOP"}}"#;
    let call = ask(&CAPTURING, ["postgres://me:hunter2@db".into()], &stream);
    let span = attributes(&call);
    assert_eq!(
        [&span["gen_ai.prompt.0.content"], &span["gen_ai.completion.0.content"]],
        ["postgres://me:[REDACTED]@db", "use [REDACTED] now"]
    );
    assert_eq!(call.status_message(), Some("bad [REDACTED]"));
}

#[test]
fn config_sets_the_limit_the_patterns_and_the_form() {
    let tap = openai_tap(
        "content = { capture = true, structured = true, text_bytes = 20, mask = ['\\d{4}'], tool_schemas = true }",
    );
    let request = r#"{"messages":[{"role":"user","content":"pin 1234 and so on and on"}],"tools":[{"name":"f","parameters":{"a":1}}]}"#;
    let call = call(&tap, CHAT_URL, NO_HEADERS, request, REPLY);
    let span = attributes(&call);
    assert_eq!(
        span["gen_ai.input.messages"][0]["parts"][0]["content"],
        "pin [REDACTED] and so on a…[+5 bytes]"
    );
    assert_eq!(
        span["gen_ai.tool.definitions"],
        json!([{"type": "function", "name": "f", "parameters": {"a": 1}}])
    );
    assert!(!format!("{:?}", Conventions::default().events(&call)).contains("pin"));
}

#[test]
fn content_for_events_only_is_on_no_span() {
    let call = ask(
        &openai_tap("content.capture = 'EVENT_ONLY'"),
        ["MARKER".into()],
        r#"{"error":{"message":"MARKER"}}"#,
    );
    assert!(!format!("{:?} {:?}", attributes(&call), call.status_message()).contains("MARKER"));

    let events = Conventions::default().events(&call);
    let names: Vec<_> = events.iter().map(|event| (event.name, event.severity.1)).collect();
    assert_eq!(
        names,
        [
            ("gen_ai.client.inference.operation.details", "DEBUG"),
            ("gen_ai.client.inference.exception", "WARN")
        ]
    );
    let (_, input) = events[0].attributes.iter().find(|(name, _)| name == "gen_ai.input.messages").unwrap();
    assert_eq!(json!(input), json!([{"role": "user", "parts": [{"type": "text", "content": "MARKER"}]}]));
}

#[test]
fn the_callers_own_key_is_masked_whatever_it_looks_like() {
    let key = "9f8e7d6c5b4a39281706f5e4d3c2b1a0";
    let request = json!({"messages": [{"role": "user", "content": format!("is {key} right?")}]}).to_string();
    let refusal = json!({"error": {"message": format!("Incorrect key provided - {key}")}}).to_string();
    let call = call(&CAPTURING, CHAT_URL, &[("api-key", key)], &request, &refusal);
    assert_eq!(call.status_message(), Some("Incorrect key provided - [REDACTED]"));
    assert!(!format!("{call:?}").contains(key));
}

#[test]
fn media_in_a_tools_result_becomes_its_size() {
    let data = "QUJD".repeat(50_000);
    for (path, request, response) in [
        (
            "/v1/messages",
            r#"{"messages":[{"role":"user","content":[{"type":"tool_result","content":[{"type":"image","source":{"type":"base64","data":"§"}}]}]}]}"#,
            "{}",
        ),
        (
            "/v1/responses",
            r#"{"input":[{"type":"function_call_output","output":[{"type":"input_image","image_url":"data:image/png;base64,§"}]}]}"#,
            "{}",
        ),
        (
            "/model/m/converse",
            r#"{"messages":[{"role":"user","content":[{"toolResult":{"content":[{"document":{"source":{"bytes":"§"}}}]}}]}]}"#,
            "{}",
        ),
        (
            "/models/m:generateContent",
            r#"{"contents":[{"parts":[{"functionResponse":{"parts":[{"inlineData":{"data":"§"}}]}}]}]}"#,
            "{}",
        ),
        (
            "/mcp",
            r#"{"id":1,"method":"tools/call"}"#,
            r#"{"result":{"content":[{"type":"image","data":"§"}]}}"#,
        ),
    ] {
        let [request, response] = [request, response].map(|body| body.replace('§', &data));
        let content = json!(attributes(&call(&CAPTURING, path, NO_HEADERS, &request, &response))).to_string();
        assert!(content.contains(":150000") && !content.contains("QUJD"), "{path}: {content}");
    }
}
