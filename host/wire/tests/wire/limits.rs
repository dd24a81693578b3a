use serde_json::{Value, json};

use super::*;

fn captured(paths: &Paths, text_bytes: usize, body: &Value) -> (Value, Vec<Problem>) {
    let found =
        read(&plan(paths, Limits { document_bytes: 100, text_bytes: Some(text_bytes) }), body.to_string());
    (serde_json::from_str(&found.documents[0]).unwrap(), found.problems)
}

fn messages_and_model() -> Paths {
    Paths { content: strings(&["messages"]), ..fields(&["model"]) }
}

#[test]
fn a_field_that_is_too_large_is_given_up_alone() {
    let plan = plan(&fields(&["stop", "model"]), Limits { document_bytes: 100, text_bytes: None });
    let found = read(&plan, format!(r#"{{"stop":[["{}"],2],"model":"m"}}"#, "x".repeat(500)));
    assert_eq!(found.documents, [r#"{"stop":null,"model":"m"}"#]);
    assert_eq!(found.problems, [Problem::TooLarge]);
}

#[test]
fn nested_keys_count_against_the_limit_although_no_value_ends() {
    let plan = plan(&fields(&["a"]), Limits { document_bytes: 100, text_bytes: None });
    let found = read(&plan, r#"{"a":"#.to_owned() + &format!(r#"{{"{}":"#, "x".repeat(1000)).repeat(20));
    assert_eq!(found.documents, [r#"{"a":null}"#]);
    assert!(found.problems.contains(&Problem::TooLarge));
}

#[test]
fn endless_small_items_close_the_document() {
    let plan = plan(&fields(&["c[].i"]), Limits { document_bytes: 100, text_bytes: None });
    let found = read(&plan, json!({"c": vec![json!({"i": 1}); 1000]}).to_string());
    assert!(found.documents[0].len() < 120);
    assert!(serde_json::from_str::<Value>(&found.documents[0]).is_ok());
    assert_eq!(found.problems, [Problem::TooLarge]);
}

#[test]
fn deep_nesting_is_skipped_or_cut_off() {
    let body = format!(r#"{{"a":{}{},"model":"m"}}"#, "[".repeat(100_000), "]".repeat(100_000));
    assert_eq!(read(&plan(&fields(&["model"]), CAPTURE_OFF), &body).documents, [r#"{"model":"m"}"#]);

    let found = read(&plan(&fields(&[""]), CAPTURE_OFF), &body);
    assert_eq!(serde_json::from_str::<Value>(&found.documents[0]).unwrap()["model"], "m");
    assert_eq!(found.problems, [Problem::TooLarge]);
}

#[test]
fn captured_text_is_clipped_between_characters_and_escapes() {
    for (text, clipped) in [
        ("123456789", "12345678…[+1 bytes]"),
        ("1234567語", "1234567…[+3 bytes]"),
        ("1234567\n", "1234567…[+2 bytes]"),
        ("123456\\\\", "123456\\…[+2 bytes]"),
        ("1234\u{1}", "1234…[+6 bytes]"),
    ] {
        let found = captured(&messages_and_model(), 8, &json!({"messages": text}));
        assert_eq!(found, (json!({"messages": clipped}), vec![Problem::Clipped]));
    }
    assert_eq!(captured(&messages_and_model(), 8, &json!({"messages": "12345678"})).1, []);
}

#[test]
fn a_captured_array_keeps_its_last_items() {
    let body = json!({"messages": (1000..2000).collect::<Vec<_>>(), "model": "m"});
    let expected = json!({"messages": [1996, 1997, 1998, 1999], "model": "m"});
    assert_eq!(captured(&messages_and_model(), 5, &body), (expected, vec![Problem::Clipped]));
}

#[test]
fn content_never_crowds_out_fields() {
    let wide: Value = (0..1000).map(|n| (n.to_string(), n)).collect();
    let found = captured(&messages_and_model(), 8, &json!({"messages": wide, "model": "m"}));
    assert_eq!(found, (json!({"messages": null, "model": "m"}), vec![Problem::Clipped]));
}

#[test]
fn media_keeps_only_a_short_prefix() {
    let paths = Paths { media: strings(&["messages[].image"]), ..messages_and_model() };
    let (found, _) = captured(&paths, 1 << 16, &json!({"messages": [{"image": "A".repeat(5000)}]}));
    assert_eq!(found["messages"][0]["image"], "A".repeat(1024) + "…[+3976 bytes]");
}
