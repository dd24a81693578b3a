//! The `opentelemetry` feature, in a gateway that retries and is tapped on its upstream side.

use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use opentelemetry::Context;
use opentelemetry::metrics::MeterProvider;
use opentelemetry::trace::{Status, TraceContextExt, Tracer, TracerProvider};
use opentelemetry_sdk::metrics::data::{AggregatedMetrics, MetricData};
use opentelemetry_sdk::metrics::{InMemoryMetricExporter, SdkMeterProvider};
use opentelemetry_sdk::trace::{InMemorySpanExporter, SdkTracerProvider};
use spantap::opentelemetry::{OpenTelemetrySink, active_span};
use spantap::{Conventions, TapLayer};
use tower_layer::Layer;
use tower_service::Service;

use crate::support::*;

/// The request's attempt, counted from 1, and its provider.
#[derive(Clone)]
struct Attempt(u32, &'static str);

#[test]
fn each_attempt_is_a_child_of_the_gateways_span_and_the_spend_counts_once() {
    let (spans, metrics) = (InMemorySpanExporter::default(), InMemoryMetricExporter::default());
    let tracers = SdkTracerProvider::builder().with_simple_exporter(spans.clone()).build();
    let meters = SdkMeterProvider::builder().with_periodic_exporter(metrics.clone()).build();
    let sink = OpenTelemetrySink::new(
        &Conventions::default(),
        tracers.tracer("gateway"),
        meters.meter("gateway"),
        "gateway",
    );
    let layer = TapLayer::client(TAP.with_sink(sink)).on_start(|exchange, head| {
        let Attempt(number, provider) = head.extensions.get().cloned().unwrap();
        exchange.set_parent(head.extensions.get::<Context>().and_then(active_span));
        exchange.set_provider(provider);
        exchange.attribution_mut().attempts = Some(number);
        exchange.attribution_mut().fallback = Some(number > 1);
    });
    let mut client = layer.layer(Client::builder(TokioExecutor::new()).build_http());

    let answering = |status: u16| {
        net::serve(move |_| async move { Response::builder().status(status).body(REPLY.into()).unwrap() })
    };
    let context = Context::new().with_span(tracers.tracer("gateway").start("request"));
    for (upstream, attempt) in
        [(answering(503), Attempt(1, "azure.ai.openai")), (answering(200), Attempt(2, "openai"))]
    {
        let request = Request::post(format!("http://{upstream}/v1/chat/completions"))
            .extension(attempt)
            .extension(context.clone());
        let request = request.body(Full::<bytes::Bytes>::from(REQUEST)).unwrap();
        net::RUNTIME.block_on(async { client.call(request).await.unwrap().collect().await.unwrap() });
    }

    let [failed, served] = &spans.get_finished_spans().unwrap()[..] else { panic!("{spans:?}") };
    assert!(
        [failed, served].iter().all(|span| span.parent_span_id == context.span().span_context().span_id())
    );
    assert_eq!((&failed.status, &served.status), (&Status::error(""), &Status::Unset));
    let value = |name: &str| {
        served.attributes.iter().find(|attribute| attribute.key.as_str() == name).unwrap().value.to_string()
    };
    assert_eq!(
        ["gen_ai.provider.name", "spantap.gateway.attempts", "spantap.gateway.fallback"].map(value),
        ["openai", "2", "true"]
    );

    meters.force_flush().unwrap();
    let exported = metrics.get_finished_metrics().unwrap();
    let cost = exported[0]
        .scope_metrics()
        .flat_map(|scope| scope.metrics())
        .find(|metric| metric.name() == "spantap.cost.usd");
    let AggregatedMetrics::F64(MetricData::Sum(cost)) = cost.unwrap().data() else { panic!("{cost:?}") };
    assert_eq!(
        cost.data_points().map(|point| point.value().to_string()).collect::<Vec<_>>(),
        [value("spantap.cost.usd")]
    );
}
