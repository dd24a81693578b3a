//! One trace, whole.

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::input::{InPath, sought};
use super::scores::Score;
use super::{Answer, ApiError};
use crate::App;
use crate::access::Scope;
use crate::ingest::{Attributes, Event};
use crate::record::{Record, known, to_millis, to_usd};
use crate::store::{Calls, Detail, Dimension, Test};
use crate::time::Time;
use crate::trace::timeline::{self, TimelineEvent};
use crate::trace::{Details, Tree, settle};

const MAX_SCORES: usize = 1000;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(trace)).routes(routes!(trace_of_request))
}

/// A span. What is unknown is null.
#[derive(Default, Serialize, ToSchema)]
pub(super) struct SpanInfo {
    trace_id: String,
    span_id: String,
    parent_span_id: Option<String>,
    name: String,
    /// `generation`, `embedding`, `agent`, `tool`, `retrieval`, `workflow` or `span`.
    kind: String,
    operation: Option<String>,
    service: Option<String>,
    start_time: Option<Time>,
    latency_ms: Option<f64>,
    first_token_ms: Option<f64>,
    status: String,
    error_type: Option<String>,
    provider: Option<String>,
    model: Option<String>,
    app: Option<String>,
    user: Option<String>,
    session: Option<String>,
    agent: Option<String>,
    prompt: Option<String>,
    environment: Option<String>,
    request_id: Option<String>,
    provider_request_id: Option<String>,
    input_tokens: Option<i64>,
    output_tokens: Option<i64>,
    cache_read_tokens: Option<i64>,
    cache_write_tokens: Option<i64>,
    reasoning_tokens: Option<i64>,
    cost_usd: Option<f64>,
    estimated_cost_usd: Option<f64>,
    /// Why the cost is not known: `estimated`, `missing` or `unpriced`.
    gap: Option<String>,
    fault: Option<String>,
    cache_hit: Option<bool>,
    attempts: Option<i64>,
    fallback: Option<bool>,
    /// Whether its usage is in totals. It is not if spans below it report the same usage.
    counted: bool,
}

impl From<&Record> for SpanInfo {
    fn from(span: &Record) -> Self {
        Self {
            trace_id: span.trace_id.to_string(),
            span_id: span.span_id.to_string(),
            parent_span_id: known(&span.parent_id),
            name: span.name.to_string(),
            kind: span.kind.to_string(),
            operation: known(&span.operation),
            service: known(&span.service),
            start_time: Some(Time(span.start_us)),
            latency_ms: span.duration_us.map(to_millis),
            first_token_ms: span.first_token_us.map(to_millis),
            status: span.status.to_string(),
            error_type: known(&span.error_type),
            provider: known(&span.provider),
            model: known(&span.model),
            app: known(&span.app),
            user: known(&span.end_user),
            session: known(&span.session),
            agent: known(&span.agent),
            prompt: known(&span.prompt),
            environment: known(&span.environment),
            request_id: known(&span.request_id),
            provider_request_id: known(&span.provider_request_id),
            input_tokens: span.input_tokens,
            output_tokens: span.output_tokens,
            cache_read_tokens: span.cache_read_tokens,
            cache_write_tokens: span.cache_write_tokens,
            reasoning_tokens: span.reasoning_tokens,
            cost_usd: span.cost_nanos.map(to_usd),
            estimated_cost_usd: span.estimated_nanos.map(to_usd),
            gap: known(&span.gap),
            fault: known(&span.fault),
            cache_hit: span.cache_hit,
            attempts: span.attempts,
            fallback: span.fallback,
            counted: span.counted,
        }
    }
}

#[derive(Serialize, ToSchema)]
struct TraceSpan {
    #[serde(flatten)]
    info: SpanInfo,
    depth: usize,
    status_message: Option<String>,
    #[schema(value_type = Object)]
    attributes: Attributes<'static>,
    events: Vec<Event>,
}

#[derive(Serialize, ToSchema)]
struct Trace {
    trace_id: String,
    /// Each after its parent.
    spans: Vec<TraceSpan>,
    timeline: Vec<TimelineEvent>,
    scores: Vec<Score>,
}

/// A trace's spans, its conversation and its scores.
#[utoipa::path(get, path = "/v1/telemetry/traces/{trace_id}", tag = "telemetry", responses((status = 200, body = Trace)))]
async fn trace(scope: Scope, State(app): State<App>, InPath(trace_id): InPath<String>) -> Answer<Trace> {
    let (mut spans, collected, scores) = tokio::try_join!(
        app.store.trace(&scope, &trace_id, Detail::Whole),
        app.store.collected(&scope, &trace_id),
        app.store.scores(&scope, Some(&trace_id), 0..MAX_SCORES),
    )?;
    if !collected.is_empty() {
        // As in the sums over a collector's table, only a cost that came with a span is shown.
        let workspace = scope.chosen()?;
        spans = collected.into_iter().filter_map(|span| span.to_record(&workspace, None).ok()).collect();
        settle(&mut spans);
    }
    if spans.is_empty() {
        return Err(ApiError::unknown("trace"));
    }
    let tree = Tree::of(&spans);
    let placed = |position: &usize| {
        let (span, depth) = (&spans[*position], tree.depths[*position]);
        let Details { attributes, events } = Details::of(span);
        TraceSpan {
            info: span.into(),
            depth,
            status_message: known(&span.status_message),
            attributes,
            events,
        }
    };
    Ok(Json(Trace {
        spans: tree.order.iter().map(placed).collect(),
        timeline: timeline::of(&spans, true),
        scores: scores.into_iter().map(Score::from).collect(),
        trace_id,
    }))
}

/// The trace of the latest call with this request id, the caller's or the provider's.
#[utoipa::path(get, path = "/v1/telemetry/requests/{request_id}", tag = "telemetry", responses((status = 200, body = Trace)))]
async fn trace_of_request(scope: Scope, State(app): State<App>, InPath(id): InPath<String>) -> Answer<Trace> {
    let id = sought(Some(&id)).ok_or_else(|| ApiError::unknown("request"))?;
    for whose in [Dimension::RequestId, Dimension::ProviderRequestId] {
        let calls = Calls::new(&scope, Time::FIRST..Time::LAST).whose(whose, Test::Is(id.clone()));
        if let Some(call) = app.store.newest(calls, 0..1).await?.pop() {
            return trace(scope, State(app), InPath(call.trace_id.into())).await;
        }
    }
    Err(ApiError::unknown("request"))
}
