//! `spantap map` and `spantap demo`.

use base64::prelude::*;
use serde_json::{Value, json};

use crate::support::process::{run, spantap};
use crate::support::*;

fn line(id: &str, url: &str) -> String {
    let response = json!({"status": 200, "headers": {"Content-Type": "application/json"}, "body_base64": BASE64_STANDARD.encode(REPLY)});
    json!({"id": id, "request": {"method": "POST", "url": url, "body": REQUEST}, "response": response})
        .to_string()
}

fn records(stdout: &str) -> Vec<Value> {
    stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn map_gives_a_line_for_each_exchange_and_reports_bad_lines() {
    let input = format!(
        "\u{feff}{}\r\n\r\n{{\"id\": \r\n{}\r\n{{\"request\": {{}}}}",
        line("a", CHAT_URL),
        line("b", "/v1/files")
    );
    let ran = run(&mut spantap(&["map", "--chunk", "1", "-"]), input);
    assert_eq!(ran.status, Some(1));
    assert!(
        ran.stderr.starts_with("error: stdin:3: ")
            && ran.stderr.contains("stdin:5: missing field `response`"),
        "{}",
        ran.stderr
    );

    let [mapped, unmatched] = &records(&ran.stdout)[..] else { panic!("{}", ran.stdout) };
    assert_eq!([&mapped["id"], &mapped["name"], &mapped["status"]], ["a", "chat gpt-5", "unset"]);
    assert_eq!(mapped["attributes"], json!(attributes(&chat(&TAP, REPLY))));
    assert_eq!(*unmatched, json!({"id": "b", "name": null, "status": "unset", "attributes": {}}));
}

#[test]
fn map_reads_a_har_file_whose_bodies_are_already_decompressed() {
    let request = json!({"method": "POST", "url": CHAT_URL, "headers": [], "postData": {"text": REQUEST}});
    let content = json!({"encoding": "base64", "text": BASE64_STANDARD.encode([DELTA, FINISH].concat())});
    let response =
        json!({"status": 200, "headers": [{"name": "Content-Encoding", "value": "br"}], "content": content});
    let entries = [
        json!({"time": 1500, "request": request, "response": response}),
        json!({"time": -1, "request": request, "response": {"status": 0}}),
    ];
    let ran = run(&mut spantap(&["map", "-"]), format!("{:#}", json!({"log": {"entries": entries}})));

    let [answered, unanswered] = &records(&ran.stdout)[..] else { panic!("{}", ran.stderr) };
    assert_eq!(
        (&answered["duration"], &answered["attributes"]["gen_ai.usage.output_tokens"]),
        (&json!(1.5), &json!(4))
    );
    assert_eq!(answered["attributes"].get("gen_ai.response.time_to_first_chunk"), None);
    assert_eq!((&unanswered["attributes"]["error.type"], ran.status), (&json!("no_response"), Some(0)));
}

#[test]
fn input_that_cannot_be_used_is_refused_with_its_cause() {
    for (arguments, input, cause) in [
        (&["map", "-"][..], &b"\x1f\x8b\x08"[..], "gzip -dc"),
        (&["map", "-"], b"\xff\xfe{\0", "UTF-16"),
        (&["map", "gone.jsonl"], b"", "cannot read gone.jsonl"),
        (&["serve", "--config", "gone.toml"], b"", "cannot read gone.toml"),
    ] {
        let ran = run(&mut spantap(arguments), input);
        assert!(ran.status == Some(1) && ran.stderr.contains(cause), "{}", ran.stderr);
    }
}

#[test]
fn the_demo_shows_spans_and_metrics() {
    let ran = run(&mut spantap(&["demo", "--no-console"]), "");
    for expected in [
        "18221 in (18200 cached), 38 out",
        "span \"embeddings ",
        "failed: rate_limit_error",
        "inference.duration",
    ] {
        assert!(ran.stdout.contains(expected), "{}{}", ran.stdout, ran.stderr);
    }
}

#[test]
fn map_quotes_no_value_in_its_errors_and_takes_a_missing_body_for_unknown() {
    let ran =
        run(&mut spantap(&["map", "-"]), r#"{"request": {"headers": "Bearer SECRET"}, "response": null}"#);
    assert!(
        ran.stderr.starts_with("error: stdin:1: request.headers: expected a map")
            && !ran.stderr.contains("SECRET"),
        "{}",
        ran.stderr
    );

    let entry = json!({"request": {"method": "POST", "url": CHAT_URL}, "response": {"status": 200, "content": {"size": 9}}});
    let record =
        &records(&run(&mut spantap(&["map", "-"]), json!({"log": {"entries": [entry]}}).to_string()).stdout)
            [0];
    assert_eq!(
        (&record["status"], &record["attributes"]["spantap.incomplete"][1]),
        (&json!("unset"), &json!("response_cut"))
    );
}

#[test]
fn content_is_captured_by_the_flag_or_the_variable() {
    const VARIABLE: &str = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT";
    let has_content =
        |command: &mut _| run(command, line("a", CHAT_URL)).stdout.contains("gen_ai.output.messages");
    assert!(has_content(&mut spantap(&["map", "--capture-content", "-"])));
    assert!(has_content(spantap(&["map", "-"]).env(VARIABLE, "SPAN_ONLY")));
    assert!(run(spantap(&["map", "-"]).env(VARIABLE, "maybe"), "").stderr.contains(VARIABLE));
}
