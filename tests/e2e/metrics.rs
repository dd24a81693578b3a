//! The metrics of both default conventions.

use std::time::{Duration, SystemTime};

use spantap::{Conventions, End, Metrics, Point};

use crate::support::*;

/// A stream of 5 s with its first output at 1 s, a whole call of 2 s, a refusal of 1 s, and embeddings of 3 s.
fn points() -> Vec<Point> {
    let metrics = Metrics::new(&Conventions::default(), "svc");
    let tap = TAP.with_sink(metrics.clone());
    let cached =
        REPLY.replace(":12,", r#":300,"prompt_tokens_details":{"cached_tokens":200,"audio_tokens":100},"#);
    let calls: [(_, _, &[(u64, &str)]); 4] = [
        (CHAT_URL, 200, &[(1, DELTA), (5, FINISH)]),
        (CHAT_URL, 200, &[(2, &cached)]),
        (CHAT_URL, 429, &[(1, "{}")]),
        ("https://api.openai.com/v1/embeddings", 200, &[(3, r#"{"usage":{"prompt_tokens":7}}"#)]),
    ];
    for (url, status, chunks) in calls {
        let mut exchange = tap.start("POST", url, NO_HEADERS).unwrap();
        exchange.set_start(SystemTime::now());
        exchange.request_chunk(REQUEST.as_bytes());
        exchange.response_head(status, NO_HEADERS);
        for (seconds, chunk) in chunks {
            exchange.set_elapsed(Duration::from_secs(*seconds));
            exchange.response_chunk(chunk.as_bytes());
        }
        exchange.finish(End::Complete);
    }
    metrics.points()
}

#[test]
fn each_metric_has_the_right_samples() {
    let points = points();
    for (name, label, sum, count) in [
        ("client.inference.duration", "", 8.0, Some(3)),
        ("client.inference.duration", "error.type=429", 1.0, Some(1)),
        ("client.inference.time_to_first_chunk", "", 1.0, Some(1)),
        ("client.inference.operation.input_tokens", "", 312.0, Some(3)),
        ("client.inference.operation.output_tokens", "", 7.0, Some(3)),
        ("client.inference.usage.input_tokens", "gen_ai.token.modality=audio", 100.0, None),
        ("client.inference.usage.input_tokens", "gen_ai.token.modality=unknown", 212.0, None),
        ("client.inference.usage.output_tokens", "", 7.0, None),
        ("client.inference.usage.cache_read.input_tokens", "", 200.0, None),
        ("client.embeddings.duration", "", 3.0, Some(1)),
        ("client.embeddings.operation.input_tokens", "", 7.0, Some(1)),
        ("chat.count", "", 4.0, None),
        ("client.generation.choices", "", 2.0, None),
        ("client.generation.choices", "gen_ai_response_finish_reason=stop", 2.0, None),
        ("client.token.usage", "gen_ai_token_type=input", 319.0, Some(3)),
        ("client.token.usage", "gen_ai_token_type=output", 7.0, Some(2)),
        ("client.operation.duration", "", 11.0, Some(4)),
        ("chat_completions.streaming_time_to_first_token", "stream=true", 1.0, Some(1)),
        ("chat_completions.streaming_time_to_generate", "", 4.0, Some(1)),
        ("chat_completions.streaming_time_per_output_token", "", 1.0, Some(1)),
        ("chat_completions.exceptions", "", 1.0, None),
    ] {
        let has_label = |point: &Point| {
            point.labels.iter().any(|(name, value)| label.is_empty() || label == format!("{name}={value}"))
        };
        let series =
            || points.iter().filter(|point| point.name == format!("gen_ai.{name}") && has_label(point));
        let found: (f64, Option<u64>) =
            (series().map(|point| point.sum).sum(), series().map(|point| point.count).sum());
        assert_eq!(found, (sum, count), "{name} {label}");
    }
}

#[test]
fn every_apmplus_series_has_the_six_labels() {
    let points = points();
    let of_apmplus: Vec<_> = points
        .iter()
        .filter(|point| {
            !point.name.contains("inference")
                && !point.name.contains("embeddings")
                && point.name.starts_with("gen_ai.")
        })
        .collect();
    assert!(of_apmplus.len() >= 8);
    for point in of_apmplus {
        for label in [
            "service",
            "gen_ai_system",
            "stream",
            "server_address",
            "gen_ai_response_model",
            "gen_ai_operation_name",
        ] {
            assert!(point.labels.iter().any(|(name, _)| name == label), "{point:?} lacks {label}");
        }
    }
}

#[test]
fn labels_are_capped_in_length_and_number_and_totals_stay_exact() {
    let metrics = Metrics::new(&Conventions::default(), "svc");
    let tap = TAP.with_sink(metrics.clone());
    for number in 0..2500 {
        chat(&tap, &REPLY.replace("gpt-5-1", &format!("{number}{}", "x".repeat(300))));
    }
    let counts: Vec<_> =
        metrics.points().into_iter().filter(|point| point.name == "gen_ai.chat.count").collect();
    assert!(
        counts.len() == 201
            && counts.iter().flat_map(|point| &point.labels).all(|(_, value)| value.len() <= 128)
    );
    assert_eq!(counts.iter().map(|point| point.sum).sum::<f64>(), 2500.0);
}
