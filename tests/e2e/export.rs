//! OTLP export, to a collector that answers as it is told.

use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTracePartialSuccess, ExportTraceServiceResponse,
};
use prost::Message;
use spantap::{Conventions, End, ExportSettings, Exporter, Tap};

use crate::support::collector::{Collector, text};
use crate::support::*;

const CALLS: (&str, (&str, &str)) = ("gen_ai.chat.count", ("gen_ai_system", "openai"));

fn start(collector: &Collector, variables: &[(&str, &str)]) -> (Exporter, Tap) {
    let settings = ExportSettings::from_variables(|name| {
        let given = variables.iter().find(|(known, _)| name.strip_prefix("OTEL_") == Some(known));
        given
            .map(|(_, value)| value.to_string())
            .or((name == "OTEL_EXPORTER_OTLP_ENDPOINT").then(|| collector.url() + "/base"))
    });
    let exporter = Exporter::start(&Conventions::default(), settings.unwrap()).unwrap();
    let tap = TAP.with_sink(exporter.sink());
    (exporter, tap)
}

fn dropped(collector: &Collector, reason: &str) -> i64 {
    collector.counter("spantap.export.dropped", ("reason", reason))
}

#[test]
fn shutdown_flushes_spans_and_metrics() {
    let collector = Collector::start();
    let variables =
        [("EXPORTER_OTLP_HEADERS", "authorization=Basic%20eA=="), ("EXPORTER_OTLP_COMPRESSION", "gzip")];
    let (exporter, tap) = start(&collector, &variables);
    let record = chat(&tap, REPLY);
    tap.start("POST", CHAT_URL, &[("traceparent", UNSAMPLED)]).unwrap().finish(End::Timeout);
    exporter.shutdown();

    let [success, failure] = &collector.spans()[..] else { panic!("{:?}", collector.spans()) };
    assert_eq!((success.name.as_str(), success.kind, &success.status), ("chat gpt-5", 3, &None));
    assert_eq!(success.span_id, record.span.span_id.0.get().to_be_bytes());
    assert_eq!(
        u128::from(success.end_time_unix_nano - success.start_time_unix_nano),
        record.timing.duration.unwrap().as_nanos()
    );
    assert_eq!(text(&success.attributes, "gen_ai.usage.input_tokens"), "12");
    assert_eq!(
        (failure.status.as_ref().unwrap().code, &*failure.parent_span_id),
        (2, &0xb7ad6b7169203331_u64.to_be_bytes()[..])
    );

    let request = &collector.received("traces")[0];
    assert_eq!(request.path, "/base/v1/traces");
    assert_eq!(
        [&request.headers["authorization"], &request.headers["content-encoding"]],
        ["Basic eA==", "gzip"]
    );
    assert_eq!(
        (collector.counter(CALLS.0, CALLS.1), collector.counter("spantap.export.sent", ("signal", "traces"))),
        (2, 2)
    );
}

#[test]
fn both_signals_are_sent_on_their_schedules() {
    let collector = Collector::start();
    let (_exporter, tap) =
        start(&collector, &[("BSP_SCHEDULE_DELAY", "10"), ("METRIC_EXPORT_INTERVAL", "10")]);
    chat(&tap, REPLY);
    wait_for(|| collector.spans().pop().zip(collector.received("metrics").pop()));
    assert_eq!(collector.spans().len(), 1);
}

#[test]
fn metrics_stay_exact_when_spans_are_sampled_out() {
    let collector = Collector::start();
    let (exporter, tap) =
        start(&collector, &[("TRACES_SAMPLER", "parentbased_traceidratio"), ("TRACES_SAMPLER_ARG", "0.5")]);
    (0..400).for_each(|_| drop(chat(&tap, REPLY)));
    (0..100).for_each(|_| drop(tap.start("POST", CHAT_URL, &[("traceparent", UNSAMPLED)])));
    exporter.shutdown();

    let spans = collector.spans();
    assert!((100..300).contains(&spans.len()) && spans.iter().all(|span| span.parent_span_id.is_empty()));
    assert_eq!(
        (collector.counter(CALLS.0, CALLS.1), dropped(&collector, "sampled_out")),
        (500, 500 - spans.len() as i64)
    );
}

#[test]
fn with_the_collector_for_spans_down_every_span_is_a_counted_drop() {
    let (collector, (_socket, dead)) = (Collector::start(), net::dead_address());
    let (exporter, tap) = start(
        &collector,
        &[("EXPORTER_OTLP_TRACES_ENDPOINT", &format!("http://{dead}")), ("BSP_MAX_QUEUE_SIZE", "8")],
    );
    (0..100).for_each(|_| drop(chat(&tap, REPLY)));
    exporter.shutdown();
    assert!(dropped(&collector, "queue_full") >= 84 && dropped(&collector, "unreachable") > 0);
    assert_eq!(
        (
            collector.counter(CALLS.0, CALLS.1),
            collector.counter("spantap.export.dropped", ("signal", "traces"))
        ),
        (100, 100)
    );
}

#[test]
fn only_the_statuses_that_the_protocol_names_are_retried() {
    let partial = ExportTracePartialSuccess { rejected_spans: 1, error_message: "no".into() };
    let partial = ExportTraceServiceResponse { partial_success: Some(partial) }.encode_to_vec();
    for (answer, attempts, lost) in [
        ((429, vec![]), 2, None),
        ((503, vec![]), 2, None),
        ((500, vec![]), 1, Some("refused")),
        ((401, vec![]), 1, Some("refused")),
        ((200, partial), 1, Some("rejected")),
    ] {
        let collector = Collector::answering([answer]);
        let (exporter, tap) = start(&collector, &[("BSP_MAX_EXPORT_BATCH_SIZE", "1")]);
        chat(&tap, REPLY);
        wait_for(|| collector.spans().pop());
        exporter.shutdown();

        let spans = collector.spans();
        assert!(spans.len() == attempts && spans.iter().all(|span| *span == spans[0]), "{spans:?}");
        assert_eq!(collector.counter("spantap.export.sent", ("signal", "traces")), i64::from(lost.is_none()));
        assert!(lost.is_none_or(|reason| dropped(&collector, reason) == 1));
    }
}

#[test]
fn the_caller_can_be_a_link_in_place_of_a_parent() {
    let collector = Collector::start();
    let (exporter, _) = start(&collector, &[]);
    let tap = openai_tap("link_to_caller = true").with_sink(exporter.sink());
    call(&tap, CHAT_URL, &[("traceparent", UNSAMPLED)], REQUEST, REPLY);
    exporter.shutdown();

    let span = &collector.spans()[0];
    assert_eq!(span.links[0].span_id, 0xb7ad6b7169203331_u64.to_be_bytes());
    assert!(span.parent_span_id.is_empty() && span.trace_id != span.links[0].trace_id);
}
