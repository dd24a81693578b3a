use fastrand::Rng;
use serde_json::{Value, json};

use super::*;

const KEYS: &[&str] = &["a", "b", "c", "model", "é", "q\"\\"];

fn random_text(rng: &mut Rng) -> String {
    let pieces =
        ["x", "\\", "\\\\", "\"", "{", "}", "[", "]", ",", ":", "\n", "\u{1}", "é", "語", "😀", "null"];
    let len = [0, 1, 3, 20, 150][rng.usize(..5)];
    (0..len).map(|_| pieces[rng.usize(..pieces.len())]).collect()
}

fn random_value(rng: &mut Rng, depth: u32) -> Value {
    match rng.u8(..if depth == 0 { 5 } else { 10 }) {
        0 => [json!(null), json!(true), json!(false)][rng.usize(..3)].clone(),
        1 => json!(rng.i64(..) >> rng.u32(..64)),
        2 => json!(f64::from(rng.i16(..)) / 8.0),
        3 | 4 => json!(random_text(rng)),
        5 | 6 => (0..rng.usize(..4)).map(|_| random_value(rng, depth - 1)).collect(),
        _ => random_object(rng, depth - 1),
    }
}

fn random_object(rng: &mut Rng, depth: u32) -> Value {
    (0..rng.usize(..6)).map(|_| (KEYS[rng.usize(..KEYS.len())], random_value(rng, depth))).collect()
}

fn random_paths(rng: &mut Rng) -> Vec<String> {
    let step =
        |rng: &mut Rng| KEYS[rng.usize(..KEYS.len())].to_owned() + if rng.u8(..4) == 0 { "[]" } else { "" };
    (0..rng.usize(..4))
        .map(|_| (0..rng.usize(..4)).map(|_| step(rng)).collect::<Vec<_>>().join("."))
        .collect()
}

fn random_spelling(rng: &mut Rng, value: &Value) -> String {
    let text = if rng.bool() { value.to_string() } else { format!("{value:#}").replace('\n', "\r\n") };
    if rng.bool() { text.replace('é', r"\u00e9").replace('😀', r"\ud83d\ude00") } else { text }
}

/// The projection of `value` at `path`, worked out the slow and obvious way.
fn reference(value: &Value, path: &str, paths: &Paths, capture: bool, inherited: &str) -> Option<Value> {
    let has = |list: &[String]| list.iter().any(|declared| declared == path);
    let rule = match (has(&paths.masked), has(&paths.content), has(&paths.fields)) {
        (true, _, _) if !capture => "mask",
        (_, true, _) if !capture => "drop",
        (false, false, false) => inherited,
        _ => "keep",
    };
    let is_below = |declared: &String| {
        declared
            .strip_prefix(path)
            .is_some_and(|rest| rest.starts_with(['.', '[']) || (path.is_empty() && !rest.is_empty()))
    };
    let shown_fields = paths.fields.iter().filter(|field| capture || !paths.content.contains(field));
    let mut shown = shown_fields.chain(&paths.masked).chain(paths.content.iter().filter(|_| capture));
    if rule == "drop" && !shown.any(is_below) {
        return None;
    }
    let child = |value, path: String| {
        reference(value, &path, paths, capture, if rule == "keep" { rule } else { "drop" })
    };
    let member_path = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
    Some(match value {
        Value::Object(members) => {
            members.iter().filter_map(|(key, value)| Some((key, child(value, member_path(key))?))).collect()
        }
        Value::Array(items) => items.iter().filter_map(|item| child(item, format!("{path}[]"))).collect(),
        Value::String(text) if rule != "keep" && !text.is_empty() => json!(PLACEHOLDER),
        Value::Number(_) if rule != "keep" => json!(0),
        other => other.clone(),
    })
}

#[test]
fn agrees_with_serde_json_on_random_documents() {
    let mut with_members = 0;
    for seed in 0..3000 {
        let rng = &mut Rng::with_seed(seed);
        let value = random_object(rng, 4);
        let [fields, masked, content] = [(); 3].map(|()| random_paths(rng));
        let paths = Paths { fields, masked, content, ..Paths::default() };
        let capture = rng.bool();
        let limits = Limits { text_bytes: capture.then_some(1 << 20), ..CAPTURE_OFF };

        let found = read(&plan(&paths, limits), random_spelling(rng, &value));
        let projected = found.documents.first().map(|json| serde_json::from_str::<Value>(json).unwrap());
        assert_eq!(
            projected,
            reference(&value, "", &paths, capture, "drop"),
            "seed {seed}: {paths:?} of {value}"
        );
        assert_eq!(found.problems, [], "seed {seed}");
        with_members += usize::from(projected.is_some_and(|projected| projected != json!({})));
    }
    assert!(with_members > 1500, "only {with_members} cases kept anything");
}

#[test]
fn any_prefix_is_salvaged_as_valid_json_and_reported_cut() {
    let plan = plan(&fields(&[""]), CAPTURE_OFF);
    for seed in 0..1000 {
        let rng = &mut Rng::with_seed(seed);
        let text = random_object(rng, 3).to_string();
        let found = read(&plan, &text.as_bytes()[..rng.usize(1..text.len())]);
        assert_eq!(found.problems, [Problem::Cut], "seed {seed}");
        assert!(serde_json::from_str::<Value>(&found.documents[0]).is_ok(), "seed {seed}: {found:?}");
    }
}

#[test]
fn damaged_documents_give_one_result_however_they_are_split() {
    for seed in 0..2000 {
        let rng = &mut Rng::with_seed(seed);
        let mut bytes = random_object(rng, 3).to_string().into_bytes();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..bytes.len());
            bytes[at] = b"\\\"{}[],: \xff0nu"[rng.usize(..13)];
        }
        let paths = Paths { fields: random_paths(rng), masked: random_paths(rng), ..Paths::default() };
        let limits =
            Limits { document_bytes: rng.usize(..300), text_bytes: rng.bool().then(|| rng.usize(..20)) };
        assert!(read(&plan(&paths, limits), bytes).documents.len() <= 1, "seed {seed}");
    }
}

#[test]
fn a_cut_number_is_not_passed_off_as_whole() {
    let found = read(&plan(&fields(&["id", "usage"]), CAPTURE_OFF), r#"{"id":"a","usage":{"in":12,"out":34"#);
    assert_eq!(found.documents, [r#"{"id":"a","usage":{"in":12}}"#]);
}

#[test]
fn fields_are_found_by_path_and_not_by_name() {
    let body = r#"{"tools":[{"model":"no"}],"text":"\"model\":\"no\"","mod\u0065l":"yes"}"#;
    assert_eq!(read(&plan(&fields(&["model"]), CAPTURE_OFF), body).documents, [r#"{"mod\u0065l":"yes"}"#]);
}

#[test]
fn a_value_of_an_unexpected_shape_is_masked() {
    let found = read(&plan(&fields(&["error.code"]), CAPTURE_OFF), r#"{"error":"your prompt was: hello"}"#);
    assert_eq!(found.documents, [r#"{"error":"*"}"#]);
}

#[test]
fn what_strict_parsers_refuse_is_mended() {
    let body = b"\xef\xbb\xbf {\"a\":\"\\ud83d \\ud83d\\ude00 \\\\ud83d \xff\",\"b\":NaN}\r\n";
    let found = read(&plan(&fields(&[""]), CAPTURE_OFF), body);
    let parsed: Value = serde_json::from_str(&found.documents[0]).unwrap();
    assert_eq!(parsed, json!({"a": "\u{fffd} 😀 \\ud83d \u{fffd}", "b": null}));
}

#[test]
fn bodies_that_are_not_one_json_document_are_reported() {
    let plan = plan(&fields(&["a"]), CAPTURE_OFF);
    for body in ["<html>", r#"{"a":1} trailing"#, r#"{"a" 1}"#, r#"{"a":1,}"#, r#"{"a":1]"#] {
        assert_eq!(read(&plan, body).problems, [Problem::Malformed], "{body}");
    }
}

#[test]
fn invalid_paths_are_refused() {
    for path in ["a..b", "a[0]", ".a", "a.", "a.[]"] {
        assert!(Projection::new(&fields(&[path]), CAPTURE_OFF).is_err(), "{path}");
    }
}
