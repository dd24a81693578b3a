//! The sans-I/O API.

use spantap::{End, Exchange, Gap, Outcome, SpanContext};

use crate::support::*;

const TRACEPARENT: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-00";

#[test]
fn an_exchange_can_move_between_threads() {
    let mut exchange: Exchange = begin(&TAP);
    let finished = std::thread::spawn(move || {
        exchange.response_chunk(REPLY.as_bytes());
        exchange.finish(End::Complete)
    });
    assert_eq!(finished.join().unwrap().usage.output_tokens(), Some(3));
}

#[test]
fn each_way_of_ending_gives_one_record_that_says_how() {
    for (response, end, outcome, error) in [
        (None, End::Cancelled, "cancelled", None),
        (None, End::Reset, "error", Some("no_response")),
        (None, End::Timeout, "error", Some("timeout")),
        (Some(""), End::Complete, "error", Some("incomplete_response")),
        (Some(DELTA), End::Cancelled, "cancelled", None),
        (Some(DELTA), End::Reset, "error", Some("upstream_reset")),
        (Some(DELTA), End::Timeout, "error", Some("timeout")),
        (Some(DELTA), End::Complete, "error", Some("incomplete_response")),
        // Clients may hang up as soon as they have all that they need.
        (Some(FINISH), End::Cancelled, "success", None),
        (Some(REPLY), End::Cancelled, "success", None),
        (Some("data: [DONE]\n\n"), End::Reset, "success", None),
    ] {
        let (tap, records) = Records::of(&TAP);
        let mut exchange = tap.start("POST", CHAT_URL, NO_HEADERS).unwrap();
        exchange.request_chunk(REQUEST.as_bytes());
        if let Some(body) = response {
            exchange.response_head(200, NO_HEADERS);
            exchange.response_chunk(body.as_bytes());
        }
        exchange.finish(end);
        let record = records.only();
        let found = (record.outcome.as_str(), record.failure().map(|failure| failure.kind.as_str()));
        assert_eq!(found, (outcome, error), "{response:?}, {end:?}");
        assert_eq!(record.request_model.as_deref(), Some("gpt-5"));
    }
}

#[test]
fn a_dropped_exchange_is_recorded_as_cancelled() {
    let (tap, records) = Records::of(&TAP);
    begin(&tap).response_chunk(DELTA.as_bytes());
    let record = records.only();
    assert_eq!((&record.outcome, &*record.gaps), (&Outcome::Cancelled, &[Gap::UsageMissing][..]));
    assert_eq!(record.choices[0].finish_word(), "error");
}

#[test]
fn the_observation_can_be_read_before_the_end() {
    let mut exchange = tap_with_request();
    assert_eq!(exchange.observation().request_model.as_deref(), Some("gpt-5"));
    exchange.response_head(200, NO_HEADERS);
    exchange.response_chunk([DELTA, FINISH].concat().as_bytes());
    let so_far = exchange.observation();
    assert_eq!((so_far.usage.output_tokens(), &so_far.outcome), (Some(4), &Outcome::Open));
    assert!(so_far.timing.first_output.is_some());
}

fn tap_with_request() -> Exchange {
    let mut exchange = TAP.start("POST", CHAT_URL, NO_HEADERS).unwrap();
    exchange.request_chunk(REQUEST.as_bytes());
    exchange
}

#[test]
fn the_request_and_the_response_may_overlap() {
    let mut exchange = TAP.start("POST", CHAT_URL, NO_HEADERS).unwrap();
    exchange.request_chunk(&REQUEST.as_bytes()[..5]);
    exchange.response_head(100, NO_HEADERS);
    exchange.response_head(200, NO_HEADERS);
    exchange.response_chunk(DELTA.as_bytes());
    exchange.request_chunk(&REQUEST.as_bytes()[5..]);
    exchange.response_chunk(FINISH.as_bytes());
    let record = exchange.finish(End::Complete);
    assert_eq!((record.name().as_str(), record.status, &*record.gaps), ("chat gpt-5", Some(200), &[][..]));
}

#[test]
fn a_traceparent_header_is_the_parent_unless_the_embedder_says_otherwise() {
    let parent = SpanContext::from_traceparent(TRACEPARENT).unwrap();
    let start =
        || TAP.start("POST", CHAT_URL, &[("Traceparent", TRACEPARENT), ("tracestate", "a=1")]).unwrap();

    let exchange = start();
    let span = exchange.span().clone();
    let record = exchange.finish(End::Cancelled);
    assert_eq!((&record.span, record.parent), (&span, Some(parent.span_id)));
    assert_eq!((span.trace_id, span.trace_state.as_str()), (parent.trace_id, "a=1"));
    assert_ne!(span.span_id, parent.span_id);

    let mut exchange = start();
    exchange.set_parent(None);
    let record = exchange.finish(End::Cancelled);
    assert!(record.parent.is_none() && record.span.trace_id != parent.trace_id);
}

#[test]
fn the_embedder_names_the_upstream_the_provider_and_attributes() {
    let mut exchange = TAP.start("POST", "/v1/chat/completions", NO_HEADERS).unwrap();
    assert_eq!(exchange.observation().server, None);
    exchange.set_upstream("https://api.groq.com");
    assert_eq!(exchange.observation().provider, "groq");
    exchange.set_provider("mine");
    exchange.set_upstream("http://api.mistral.ai:81/v1");
    exchange.set_attribute("user.id", "verified");
    exchange.request_chunk(br#"{"user": "claimed"}"#);

    let span = attributes(&exchange.finish(End::Cancelled));
    assert_eq!(
        [&span["gen_ai.provider.name"], &span["server.address"], &span["user.id"]],
        ["mine", "api.mistral.ai", "verified"]
    );
}

#[test]
fn an_unknown_content_coding_leaves_usage_unknown_and_is_no_failure() {
    let mut exchange = tap_with_request();
    exchange.response_head(200, &[("content-encoding", "compress")]);
    exchange.response_chunk(REPLY.as_bytes());
    let record = exchange.finish(End::Complete);
    assert_eq!(
        (&record.outcome, &*record.gaps),
        (&Outcome::Success, &[Gap::ResponseUndecodable, Gap::UsageMissing][..])
    );
}

#[test]
fn a_response_that_decompresses_past_the_limit_has_an_unknown_outcome() {
    let bomb = zstd::encode_all(format!(r#"{{"id":"{}"#, " ".repeat(40 << 20)).as_bytes(), 1).unwrap();
    let mut exchange = tap_with_request();
    exchange.response_head(200, &[("content-encoding", "zstd")]);
    exchange.response_chunk(&bomb);
    let record = exchange.finish(End::Complete);
    assert_eq!((&record.outcome, record.has(Gap::ResponseTooLarge)), (&Outcome::Unknown, true));
    assert_eq!(record.choices, []);
}
