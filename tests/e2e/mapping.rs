//! The built-in guests, on the fixtures.

use std::time::Duration;

use fastrand::Rng;
use spantap::{Config, Tap};

use crate::support::{TAP, attributes, chat, fixture};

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
fn no_content_or_credential_reaches_an_observation() {
    for fixture in fixture::all() {
        let observation = format!("{:?}", fixture.replay(&TAP));
        assert!(!observation.contains("MARKER"), "{}: {observation}", fixture.name);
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
    let mut config = Config::default();
    config.checks.every_event = true;
    config.checks.whole_documents = true;
    let unoptimised = Tap::new(&config).unwrap();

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
        }
    }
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
    ] {
        assert!(TAP.start(method, path, crate::support::NO_HEADERS).is_none(), "{path}");
    }
}
