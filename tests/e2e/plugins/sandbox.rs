//! The limits of the sandbox.

use spantap::{End, Fault, Gap, Outcome, Tap};
use wit_component::StringEncoding;

use crate::support::guest::{FIRST_TEXT, reporting, storing, words};
use crate::support::*;

#[test]
fn each_limit_stops_a_guest_and_marks_the_record() {
    for (body, fault) in [
        ("unreachable", Fault::Trap),
        ("(drop (i32.load (i32.const -4)))", Fault::Trap),
        ("(loop br 0)", Fault::Fuel),
        ("(call $recurse)", Fault::Stack),
        ("(loop (drop (memory.grow (i32.const 16))) br 0)", Fault::Memory),
        ("(loop (call $log (i32.const 0) (i32.const 1024) (i32.const 4)) br 0)", Fault::Output),
        (&format!("(drop (memory.grow (i32.const 500))) {}", reporting(400_000)), Fault::Output),
        (&reporting(u32::MAX), Fault::Output),
    ] {
        let record = chat(&guest::tap(body), REPLY);
        assert_eq!((record.fault, record.plugin.as_str()), (Some(fault), "custom"), "{body}");
        assert_eq!(
            (&record.outcome, &*record.gaps),
            (&Outcome::Success, &[Gap::PluginFault, Gap::UsageMissing][..])
        );
    }
}

#[test]
fn a_fact_that_breaks_the_canonical_abi_is_a_fault() {
    let fact = |fields: &[u32]| reporting(1) + &words(4096, fields) + &storing(FIRST_TEXT, b"m\xff");
    assert_eq!(chat(&guest::tap(&fact(&[1, 0, FIRST_TEXT, 1])), REPLY).response_model.as_deref(), Some("m"));
    for (flaw, body) in [
        ("not UTF-8", fact(&[1, 0, FIRST_TEXT, 2])),
        ("a string out of bounds", fact(&[1, 0, u32::MAX, 2])),
        ("no such fact", fact(&[17])),
        ("no such name", fact(&[7, 0, 2])),
        ("no such value", fact(&[6, 0, 0, 0, 0, 0, 5])),
        ("no such placement", fact(&[7, 0, 0, 0, 0, 0, 0, 0, 3])),
        ("no such reason", fact(&[12, 0, 0, 7])),
        ("neither none nor some", fact(&[14, 0, 2])),
        ("a misaligned list", words(64, &[4100, 1])),
        (
            "too much text",
            "(drop (memory.grow (i32.const 64)))".to_owned() + &fact(&[1, 0, 1 << 20, 2 << 20]),
        ),
    ] {
        assert_eq!(chat(&guest::tap(&body), REPLY).fault, Some(Fault::Output), "{flaw}");
    }
}

#[test]
fn a_guest_may_write_its_strings_in_utf_16() {
    let wide = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let manifest = String::from_utf8(wide(guest::MANIFEST)).unwrap();
    let body = reporting(1) + &words(4096, &[1, 0, FIRST_TEXT, 2]) + &storing(FIRST_TEXT, &wide("é語"));
    // A string's length is in code units.
    let [bytes, units] =
        [manifest.len(), manifest.len() / 2].map(|len| format!("(i32.const 36) (i32.const {len})"));
    let module = guest::module(&manifest, &body).replace(&bytes, &units);
    let component = guest::encode_as(&module, &guest::contract(), StringEncoding::UTF16);
    let record = chat(&Tap::new(&guest::config(component)).unwrap(), REPLY);
    assert_eq!(record.response_model.as_deref(), Some("é語"));
}

#[test]
fn a_guest_within_the_limits_is_left_alone() {
    let body = format!("(drop (memory.grow (i32.const 500))) {}", reporting(100));
    let tap = guest::tap(&body);
    // Each call grows by 32 MB, so this works only if grown instances are replaced.
    assert!((0..5).all(|_| chat(&tap, REPLY).fault.is_none()));
}

#[test]
fn a_fault_stays_inside_its_exchange() {
    let tap = guest::tap("(if (i32.eq (local.get $status) (i32.const 500)) (then unreachable))");
    let mut healthy = begin(&tap);
    healthy.response_chunk(DELTA.as_bytes());

    let mut faulty = tap.start("POST", CHAT_URL, NO_HEADERS).unwrap();
    faulty.response_head(500, NO_HEADERS);
    faulty.response_chunk(REPLY.as_bytes());
    assert_eq!(faulty.finish(End::Complete).fault, Some(Fault::Trap));

    healthy.response_chunk(FINISH.as_bytes());
    assert_eq!(healthy.finish(End::Complete).fault, None);
}

#[test]
fn after_a_fault_an_exchange_calls_its_guest_no_more() {
    // One call traps and any other loops, so a later call would change the fault.
    let tap = guest::tap("(if (local.get $has_status) (then (loop br 0))) unreachable");
    let mut exchange = tap.start("POST", CHAT_URL, NO_HEADERS).unwrap();
    exchange.request_chunk(REQUEST.as_bytes());
    assert_eq!(exchange.observation().fault, Some(Fault::Trap));
    exchange.response_head(200, NO_HEADERS);
    exchange.response_chunk(DELTA.repeat(10).as_bytes());
    assert_eq!(exchange.finish(End::Complete).fault, Some(Fault::Trap));
}

#[test]
fn absurd_amounts_are_refused() {
    let record = chat(&TAP, r#"{"usage": {"prompt_tokens": -5, "completion_tokens": 1e300}}"#);
    assert_eq!(record.gaps, [Gap::FactsRefused, Gap::UsageMissing]);
}

#[test]
fn a_bad_manifest_is_refused_with_its_cause() {
    for (from, to, cause) in [
        (r#""request":"#, r#""request_headers": ["X-Api-Key"], "request":"#, "may hold a credential"),
        (
            r#""request":"#,
            r#""requests":"#,
            "apis[0].requests: unknown key `requests`: did you mean `request`?",
        ),
        ("POST /chat", "/chat", "invalid route"),
        (r#"["model"]"#, r#"["choices[0]"]"#, "invalid path"),
        ("custom", "two words", "is not a name"),
    ] {
        let component = guest::component(&guest::MANIFEST.replace(from, to), "");
        let message = Tap::new(&guest::config(component)).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
