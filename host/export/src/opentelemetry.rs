//! Recording through an embedder's own tracer and meter, in place of an [`Exporter`](crate::Exporter).

use std::sync::Arc;

use opentelemetry::metrics::Meter;
use opentelemetry::trace::{self, Link, Span, SpanKind, Status, TraceContextExt, TraceFlags, Tracer};
use opentelemetry::{Context, KeyValue};
use spantap_model::{Conventions, Observation, Sink, SpanContext, SpanId, TraceId, Unobserved};

use crate::instruments::Instruments;
use crate::labels::label_value;

/// A sink that makes each observation a span of `T`'s, and records its metrics on a meter.
///
/// The tracer chooses the span's own id, and its sampler decides. Structured content becomes JSON text,
/// since the API has no other form for it, and there are no log records.
pub struct OpenTelemetrySink<T> {
    conventions: Conventions,
    tracer: T,
    instruments: Instruments,
}

impl<T> OpenTelemetrySink<T> {
    /// `service` is the value of the label that `apmplus` has for the service's name.
    pub fn new(conventions: &Conventions, tracer: T, meter: Meter, service: &str) -> Self {
        Self {
            conventions: conventions.clone(),
            tracer,
            instruments: Instruments::new(conventions, meter, service.to_owned().into()),
        }
    }
}

impl<T: Tracer + Send + Sync + 'static> Sink for OpenTelemetrySink<T> {
    fn record(&self, call: &Arc<Observation>) {
        self.instruments.record(call);
        let parent = call.parent.map(|span_id| remote(&SpanContext { span_id, ..call.span.clone() }));
        let context = parent
            .into_iter()
            .fold(Context::new(), |context, parent| context.with_remote_span_context(parent));
        let attributes = self.conventions.attributes(call).into_iter();
        let mut span = (self.tracer.span_builder(call.name()))
            .with_kind(SpanKind::Client)
            .with_links(call.link.iter().map(|caller| Link::with_context(remote(caller))).collect())
            .with_start_time(call.timing.start)
            .with_attributes(
                attributes.map(|(name, value)| KeyValue::new(name.into_owned(), label_value(value))),
            )
            .start_with_context(&self.tracer, &context);
        if call.failure().is_some() {
            span.set_status(Status::error(call.status_message().unwrap_or_default().to_owned()));
        }
        span.end_with_timestamp(call.timing.start + call.timing.duration.unwrap_or_default());
    }

    fn unobserved(&self, why: Unobserved) {
        self.instruments.unobserved(why);
    }
}

fn remote(span: &SpanContext) -> trace::SpanContext {
    let flags = TraceFlags::default().with_sampled(span.sampled);
    let state = span.trace_state.parse().unwrap_or_default();
    trace::SpanContext::new(span.trace_id.0.get().into(), span.span_id.0.get().into(), flags, true, state)
}

/// The span that is active in `context`, to be an exchange's parent.
pub fn active_span(context: &Context) -> Option<SpanContext> {
    let span = context.span();
    let active = span.span_context();
    Some(SpanContext {
        trace_id: TraceId(u128::from_be_bytes(active.trace_id().to_bytes()).try_into().ok()?),
        span_id: SpanId(u64::from_be_bytes(active.span_id().to_bytes()).try_into().ok()?),
        sampled: active.is_sampled(),
        trace_state: active.trace_state().header().into(),
    })
}
