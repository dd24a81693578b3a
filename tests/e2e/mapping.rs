//! The built-in guests, on the fixtures.

use std::time::Duration;

use fastrand::Rng;
use spantap::Tap;

use crate::support::*;

#[test]
fn each_fixture_gives_its_span() {
    let mut wrong = Vec::new();
    for fixture in fixture::all() {
        let observation = fixture.replay(&TAP);
        let found = attributes(&observation);
        let absent = fixture.absent.iter().map(|name| (name, None));
        for (name, expected) in fixture.expect.iter().map(|(name, value)| (name, Some(value))).chain(absent) {
            if found.get(name) != expected {
                wrong.push(format!("{}: {name} is {:?}, not {expected:?}", fixture.name, found.get(name)));
            }
        }
        if observation.timing.first_output
            != fixture.first_output_event.map(|event| Duration::from_secs(event.into()))
        {
            wrong.push(format!(
                "{}: the first output came at {:?}",
                fixture.name, observation.timing.first_output
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn with_capture_off_no_content_or_credential_reaches_a_guest_or_an_observation() {
    let (mut config, (watcher, documents)) = (parse(""), std::sync::mpsc::channel());
    config.checks.documents = Some(watcher);
    config.checks.every_event = true;
    let tap = Tap::new(&config).unwrap();
    for fixture in fixture::all() {
        let observation = format!("{:?}", fixture.replay(&tap));
        let given: String = documents.try_iter().collect();
        assert!(!given.is_empty() || fixture.request == "model=MARKER", "{}", fixture.name);
        assert!(
            !observation.contains("MARKER") && !given.contains("MARKER"),
            "{}: {observation} {given}",
            fixture.name
        );
    }
}

#[test]
fn each_fixture_gives_its_content_and_the_same_facts_as_without() {
    let mut wrong = Vec::new();
    for fixture in fixture::all() {
        let found = attributes(&fixture.replay(&CAPTURING));
        let parse = |json: &str| serde_json::from_str::<serde_json::Value>(json).unwrap_or(json.into());
        for (name, expected) in &fixture.content {
            let found = found.get(&format!("gen_ai.{name}")).and_then(|json| json.as_str());
            if found.map(parse) != Some(parse(expected)) {
                wrong.push(format!("{}: {name} is {}", fixture.name, found.unwrap_or_default()));
            }
        }
        let differing = attributes(&fixture.replay(&TAP))
            .into_iter()
            .filter(|(name, value)| found.get(name) != Some(value));
        wrong.extend(differing.map(|(name, _)| format!("{}: {name} changes with capture", fixture.name)));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn compressed_requests_streams_and_errors_are_read() {
    let brotli = |plain: &str| {
        let mut encoded = Vec::new();
        brotli::BrotliCompress(&mut plain.as_bytes(), &mut encoded, &Default::default()).unwrap();
        encoded
    };
    let request = format!(r#"{{"input":"{}","model":"gpt-5"}}"#, "word ".repeat(1 << 20));
    for (status, body, expected) in
        [(200, FINISH, (Some(12), None)), (400, r#"{"error":{"code":"bad"}}"#, (None, Some("bad")))]
    {
        let mut exchange = TAP.start("POST", CHAT_URL, &[("Content-Encoding", "zstd")]).unwrap();
        exchange.request_chunk(&zstd::encode_all(request.as_bytes(), 3).unwrap());
        exchange.response_head(status, &[("content-encoding", "br")]);
        brotli(body).chunks(5).for_each(|chunk| exchange.response_chunk(chunk));
        let call = exchange.finish(spantap::End::Complete);
        assert_eq!(
            (call.usage.input_tokens(), call.failure().map(|failure| failure.kind.as_str())),
            expected
        );
        assert_eq!((call.name().as_str(), &*call.gaps), ("chat gpt-5", &[][..]));
    }
}

fn random_split(rng: &mut Rng, mut bytes: &[u8]) -> Vec<Vec<u8>> {
    let most = [1, 3, 40, 500][rng.usize(..4)];
    std::iter::from_fn(|| {
        Some(bytes.split_off(..rng.usize(1..=most).min(bytes.len()))?.to_vec())
            .filter(|chunk| !chunk.is_empty())
    })
    .collect()
}

#[test]
fn splitting_waking_and_projection_change_no_result() {
    let mut config = parse("");
    config.checks.every_event = true;
    config.checks.whole_documents = true;
    let unoptimised = Tap::new(&config).unwrap();
    let mut config = parse("content.capture = 'span_and_event'");
    config.checks.every_event = true;
    let awake = Tap::new(&config).unwrap();

    for fixture in fixture::all() {
        for seed in 0..24 {
            let rng = &mut Rng::with_seed(seed);
            let (request, mut response) = (fixture.request.as_bytes(), fixture.events().concat());
            if seed % 2 == 1 {
                response.truncate(rng.usize(..=response.len()));
            }
            let span = |tap, request: &[_], response: &[_]| {
                attributes(&fixture.replay_chunks(tap, request, response, false))
            };
            let expected = span(&unoptimised, &[request.to_vec()], &[response.clone()]);
            assert_eq!(
                span(&TAP, &[request.to_vec()], &[response.clone()]),
                expected,
                "{}, seed {seed}",
                fixture.name
            );
            let split = span(&TAP, &random_split(rng, request), &random_split(rng, &response));
            assert_eq!(split, expected, "{}, seed {seed}, split", fixture.name);
            let captured = span(&awake, &[request.to_vec()], &[response.clone()]);
            assert_eq!(
                span(&CAPTURING, &random_split(rng, request), &random_split(rng, &response)),
                captured
            );
        }
    }
}

#[test]
fn an_api_with_no_output_is_not_woken_by_notifications() {
    let (mut config, (watcher, documents)) = (parse(""), std::sync::mpsc::channel());
    config.checks.documents = Some(watcher);
    let tap = Tap::new(&config).unwrap();
    let mut exchange = tap.start("POST", "https://tools.example/mcp", &[("accept", "*/*")]).unwrap();
    exchange.request_chunk(br#"{"id":1,"method":"ping"}"#);
    exchange.response_head(200, &[("content-type", "text/event-stream")]);
    exchange.response_chunk("data: {\"method\":\"notifications/progress\"}\n\n".repeat(50).as_bytes());
    exchange.response_chunk(b"data: {\"id\":1,\"error\":{\"code\":-1}}\n\n");
    let call = exchange.finish(spantap::End::Complete);
    assert_eq!(call.failure().map(|failure| failure.kind.as_str()), Some("-1"));
    assert_eq!(documents.try_iter().count(), 2);
}

#[test]
fn usage_is_found_in_an_event_of_any_size() {
    let padding = "x".repeat(5 << 20);
    let stream =
        format!("data: {{\"padding\":\"{padding}\",\"usage\":{{\"prompt_tokens\":7}}}}\n\ndata: [DONE]\n\n");
    let observation = chat(&TAP, &stream);
    assert_eq!((observation.usage.input_tokens(), &*observation.gaps), (Some(7), &[][..]));
}

#[test]
fn a_field_past_the_limit_marks_the_record_and_costs_only_itself() {
    let observation =
        chat(&TAP, &format!(r#"{{"id":"{}","usage":{{"prompt_tokens":7}}}}"#, "x".repeat(2 << 20)));
    assert_eq!((observation.usage.input_tokens(), &observation.response_id), (Some(7), &None));
    assert_eq!(observation.gaps, [spantap::Gap::ResponseTooLarge]);
}

#[test]
fn calls_that_generate_nothing_match_no_route() {
    for (method, path) in [
        ("POST", "/v1/messages/count_tokens"),
        ("POST", "/v1/projects/p/locations/l/publishers/anthropic/models/count-tokens:rawPredict"),
        ("POST", "/v1/responses/input_tokens"),
        ("POST", "/v1/threads/t/messages"),
        ("GET", "/v1/chat/completions"),
        ("GET", "/v1/models"),
        ("POST", "/v1beta/models/gemini-2.5-pro:countTokens"),
        ("POST", "/model/m/count-tokens"),
    ] {
        assert!(TAP.start(method, path, NO_HEADERS).is_none(), "{path}");
    }
}
