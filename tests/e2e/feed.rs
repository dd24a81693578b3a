//! The feed to a console, for which a collector stands in.

use axum::body::Body;
use http::Response;
use spantap::config::Feed;
use spantap::{Conventions, ExportSettings, Exporter, Tap};

use crate::support::collector::{Collector, text};
use crate::support::process::Server;
use crate::support::*;

const DROPPED: &str = "spantap.feed.dropped";

fn start(console: &Collector) -> (Exporter, Tap) {
    let feed = Feed::new(&console.url(), "a-key".to_owned()).unwrap();
    let settings =
        ExportSettings::from_variables(|name| (name == "OTEL_SDK_DISABLED").then(|| "true".into()));
    let settings = settings.unwrap().with_feed(Some(feed.console().unwrap()));
    let exporter = Exporter::start(&Conventions::default(), settings).unwrap();
    let tap = TAP.with_sink(exporter.sink());
    (exporter, tap)
}

fn serve(config: &tempfile::NamedTempFile, variables: &[(&str, &str)]) -> Server {
    let upstream = net::serve(|_| async { Response::new(Body::from(REPLY)) });
    let (upstream, config) = (format!("http://{upstream}"), config.path().to_str().unwrap());
    Server::start(&["--upstream", &upstream, "--config", config], variables)
}

#[test]
fn the_console_gets_whole_what_a_collector_beside_it_samples_out_and_cuts_short() {
    let (console, collector) = (Collector::start(), Collector::start());
    let config = config_file(&format!(
        "conventions = ['openinference']\nfeed = {{ url = '{}/base/', key = {{ env = 'KEY' }} }}",
        console.url()
    ));
    let variables = [
        ("KEY", "a-key"),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url()),
        ("OTEL_EXPORTER_OTLP_HEADERS", "x-backend=secret"),
        ("OTEL_TRACES_SAMPLER", "parentbased_always_on"),
        ("OTEL_ATTRIBUTE_COUNT_LIMIT", "1"),
        ("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", "2"),
        ("OTEL_BSP_SCHEDULE_DELAY", "600000"),
    ];
    let server = serve(&config, &variables);
    for headers in [&format!("traceparent: {UNSAMPLED}\r\n"), ""] {
        net::read_all(net::send(server.address, "/v1/chat/completions", headers, REQUEST));
    }
    wait_for(|| (console.spans().len() == 2).then_some(()));
    server.stop();

    for span in console.spans() {
        let names = ["gen_ai.response.model", "spantap.outcome", "openinference.span.kind"];
        assert_eq!(names.map(|name| text(&span.attributes, name)), ["gpt-5-1", "success", ""]);
    }
    let (request, resource) = (&console.received("traces")[0], console.resource().unwrap());
    assert_eq!(request.path, "/base/v1/traces");
    assert!(request.headers["authorization"] == "Bearer a-key" && !request.headers.contains_key("x-backend"));
    assert_eq!(["service.name", DROPPED].map(|name| text(&resource, name)), ["spantap", "0"]);
    assert!(!text(&resource, "service.instance.id").is_empty() && console.received("metrics").is_empty());

    assert_eq!(collector.spans().len(), 1);
    assert!(!collector.received("traces")[0].headers.contains_key("authorization"));
    assert_eq!(text(&collector.resource().unwrap(), DROPPED), "");
    assert_eq!(collector.counter("spantap.export.sent", ("signal", "console")), 2);
}

#[test]
fn a_drop_is_reported_once_although_nothing_is_queued() {
    let console = Collector::answering([(500, vec![]), (500, vec![])]);
    let (exporter, tap) = start(&console);
    chat(&tap, REPLY);
    wait_for(|| (console.received("traces").len() == 3).then_some(()));
    exporter.shutdown();
    assert_eq!((console.received("traces").len(), console.spans().len()), (3, 1));
    assert_eq!(text(&console.resource().unwrap(), DROPPED), "1");
}

#[test]
fn what_a_full_queue_turns_away_is_reported() {
    let console = Collector::answering([(503, vec![]), (503, vec![])]);
    let (exporter, _) = start(&console);
    let (sink, record) = (exporter.sink(), chat(&TAP, REPLY));
    (0..20_000).for_each(|_| spantap::Sink::record(&sink, &record));
    wait_for(|| (console.received("traces").len() > 2).then_some(()));
    exporter.shutdown();

    let dropped: usize = text(&console.resource().unwrap(), DROPPED).parse().unwrap();
    let sent_again = 2 * 512;
    assert!(dropped > 0 && console.spans().len() - sent_again + dropped == 20_000, "{dropped}");
}

#[test]
fn warnings_name_the_settings_of_the_feed_and_never_its_key() {
    let (console, collector) = (Collector::answering([(401, vec![])]), Collector::start());
    let feed = |key: &str| format!("feed = {{ url = '{}', key = {key} }}", console.url());
    let config = config_file(&feed("'a-key'"));
    let mut server = serve(&config, &[("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url())]);
    net::read_all(net::send(server.address, "/v1/chat/completions", "", REQUEST));
    let line = server.line_with("cannot feed the console");
    assert!(line.contains("401") && line.contains("`feed.key`"), "{line}");
    assert!(!line.contains("OTEL") && !line.contains("a-key"), "{line}");

    std::fs::write(&config, feed("{ env = 'UNSET' }")).unwrap();
    assert!(server.line_with("needs a restart").contains("`feed`"));
    server.stop();
    assert_eq!(collector.counter("spantap.export.dropped", ("signal", "console")), 1);

    let ran = process::run(process::spantap(&["check", "--config"]).arg(config.path()), "");
    assert_eq!(ran.stderr, "error: feed.key: the environment variable UNSET is not set\n");
}
