use super::*;

fn read(variables: &[(&str, &str)]) -> Result<ExportSettings> {
    ExportSettings::from_variables(|name| {
        variables
            .iter()
            .find(|(known, _)| name.strip_prefix("OTEL_") == Some(known))
            .map(|(_, value)| value.to_string())
    })
}

fn uris(variables: &[(&str, &str)]) -> [Option<String>; 2] {
    let settings = read(variables).unwrap();
    [settings.traces, settings.metrics].map(|endpoint| Some(endpoint?.uri.to_string()))
}

#[test]
fn the_shared_endpoint_is_a_base_and_a_signals_own_is_used_unchanged() {
    let variables =
        [("EXPORTER_OTLP_ENDPOINT", "https://a/otel/"), ("EXPORTER_OTLP_TRACES_ENDPOINT", "http://b:1")];
    assert_eq!(uris(&variables), [Some("http://b:1/".into()), Some("https://a/otel/v1/metrics".into())]);
    assert_eq!(
        uris(&[("EXPORTER_OTLP_ENDPOINT", "")])[0].as_deref(),
        Some("http://localhost:4318/v1/traces")
    );
}

#[test]
fn signals_can_be_turned_off() {
    assert_eq!(uris(&[("SDK_DISABLED", "TRUE")]), [None, None]);
    assert!(matches!(uris(&[("METRICS_EXPORTER", "none")]), [Some(_), None]));
}

#[test]
fn headers_are_decoded_and_never_shown() {
    let settings =
        read(&[("EXPORTER_OTLP_HEADERS", "Authorization=Basic%20c2VjcmV0==, x-team = a,")]).unwrap();
    assert!(!format!("{settings:?}").contains("c2VjcmV0"));
    let headers = settings.traces.unwrap().headers;
    assert_eq!([&headers["authorization"], &headers["x-team"]], ["Basic c2VjcmV0==", "a"]);
}

#[test]
fn the_service_name_beats_the_resource_attributes() {
    let get = |variables, name: &'static str| {
        read(variables).unwrap().resource.get(&name.into()).unwrap().to_string()
    };
    assert_eq!(get(&[("RESOURCE_ATTRIBUTES", "service.name=a%20b")], "service.name"), "a b");
    assert_eq!(get(&[("RESOURCE_ATTRIBUTES", "service.name=a"), ("SERVICE_NAME", "c")], "service.name"), "c");
    assert_ne!(get(&[], "service.instance.id"), get(&[], "service.instance.id"));
}

#[test]
fn a_bad_value_names_its_variable_and_is_not_repeated() {
    let names =
        ["EXPORTER_OTLP_ENDPOINT", "EXPORTER_OTLP_HEADERS", "EXPORTER_OTLP_TIMEOUT", "TRACES_SAMPLER"];
    for name in names {
        let message = read(&[(name, "secret")]).unwrap_err().to_string();
        assert!(
            message.starts_with(&format!("OTEL_{name}: expected")) && !message.contains("secret"),
            "{message}"
        );
    }
}

#[test]
fn the_queues_have_room_for_ten_thousand_streams_that_end_together() {
    let settings = read(&[]).unwrap();
    assert!(settings.span_batching.queue_size.min(settings.log_batching.queue_size) >= 10_000);
}

#[test]
fn a_feed_replaces_only_the_collector_that_nothing_asks_for() {
    let has_collector = |variables| {
        let console = Console::new("http://console", &"secret".to_owned().into()).unwrap();
        let settings = read(variables).unwrap().with_feed(Some(console));
        assert!(!format!("{settings:?}").contains("secret"));
        settings.traces.or(settings.metrics).or(settings.logs).is_some()
    };
    assert!(!has_collector(&[]) && !has_collector(&[("LOGS_EXPORTER", "none"), ("SERVICE_NAME", "a")]));
    assert!(has_collector(&[("EXPORTER_OTLP_ENDPOINT", "http://a")]));
    assert!(has_collector(&[("EXPORTER_OTLP_LOGS_ENDPOINT", "http://a")]));
    assert!(has_collector(&[("METRICS_EXPORTER", "OTLP")]));
}
