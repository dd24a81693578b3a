//! The routes that look into one execution.

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{span_type, spans_of};
use crate::App;
use crate::access::Project;
use crate::api::input::{InPath, Input};
use crate::api::{Answer, ApiError};
use crate::ingest::Attributes;
use crate::ingest::dakora::TemplateUsage;
use crate::record::{Record, kind, known, to_millis, to_usd};
use crate::store::Detail;
use crate::time::Time;
use crate::trace::messages::Message;
use crate::trace::timeline::{self, TimelineEvent};
use crate::trace::{Details, Tree};

type Ids = InPath<(String, String)>;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(execution)).routes(routes!(hierarchy)).routes(routes!(timeline_of))
}

#[derive(Serialize, ToSchema)]
struct ExecutionSpan {
    span_id: String,
    parent_span_id: Option<String>,
    /// `chat`, `embedding`, `agent`, `tool`, `retrieval`, `workflow` or `span`.
    r#type: String,
    agent_name: Option<String>,
    start_time: Time,
    latency_ms: Option<f64>,
    tokens_in: Option<i64>,
    tokens_out: Option<i64>,
    /// `OK` or `ERROR`.
    status: &'static str,
    depth: usize,
}

/// The trace's spans, each after its parent.
fn in_order(spans: &[Record]) -> Vec<(&Record, ExecutionSpan)> {
    let tree = Tree::of(spans);
    let describe = |span: &Record, depth| ExecutionSpan {
        span_id: span.span_id.to_string(),
        parent_span_id: known(&span.parent_id),
        r#type: span_type(span),
        agent_name: known(&span.agent),
        start_time: Time(span.start_us),
        latency_ms: span.duration_us.map(to_millis),
        tokens_in: span.input_tokens,
        tokens_out: span.output_tokens,
        status: if span.is_error() { "ERROR" } else { "OK" },
        depth,
    };
    tree.order.iter().map(|at| (&spans[*at], describe(&spans[*at], tree.depths[*at]))).collect()
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Which {
    /// The span to describe. By default, the first chat span.
    span_id: Option<String>,
    include_messages: Option<bool>,
}

#[derive(Serialize, ToSchema)]
struct ExecutionDetail {
    trace_id: String,
    #[serde(flatten)]
    span: ExecutionSpan,
    provider: Option<String>,
    model: Option<String>,
    created_at: Time,
    total_cost_usd: Option<f64>,
    status_message: Option<String>,
    #[schema(value_type = Object)]
    attributes: Attributes<'static>,
    input_messages: Vec<ExecutionMessage>,
    output_messages: Vec<ExecutionMessage>,
    /// Every other span of the trace.
    child_spans: Vec<ExecutionSpan>,
    template_usages: Vec<TemplateUsage>,
}

#[derive(Serialize, ToSchema)]
struct ExecutionMessage {
    role: String,
    #[schema(value_type = Vec<Object>)]
    parts: Vec<Value>,
    msg_index: usize,
    finish_reason: Option<String>,
    span_id: String,
    span_type: String,
    agent_name: Option<String>,
}

/// One span of a trace in full, and the others in brief.
#[utoipa::path(get, path = "/api/projects/{project_id}/executions/{trace_id}", tag = "executions", params(Which),
    responses((status = 200, body = ExecutionDetail)))]
async fn execution(
    Project(scope): Project,
    State(app): State<App>,
    InPath((_, trace_id)): Ids,
    Input(which): Input<Which>,
) -> Answer<ExecutionDetail> {
    let spans = spans_of(&app, &scope, &trace_id, Detail::Whole).await?;
    let mut others = in_order(&spans);
    let position = match &which.span_id {
        Some(id) => others
            .iter()
            .position(|(span, _)| span.span_id == *id)
            .ok_or_else(|| ApiError::unknown("span"))?,
        None => others.iter().position(|(span, _)| span.kind == kind::GENERATION).unwrap_or_default(),
    };
    let (record, span) = others.remove(position);
    let details = Details::of(record);
    let conversation =
        if which.include_messages == Some(true) { details.conversation() } else { Default::default() };
    let message = |(msg_index, Message { role, parts, finish_reason })| {
        let (span_id, span_type, agent_name) =
            (span.span_id.clone(), span.r#type.clone(), span.agent_name.clone());
        ExecutionMessage { role, parts, msg_index, finish_reason, span_id, span_type, agent_name }
    };
    Ok(Json(ExecutionDetail {
        trace_id,
        provider: known(&record.provider),
        model: known(&record.model),
        created_at: span.start_time,
        total_cost_usd: record.cost_nanos.map(to_usd),
        status_message: known(&record.status_message),
        input_messages: conversation.input.into_iter().enumerate().map(message).collect(),
        output_messages: conversation.output.into_iter().enumerate().map(message).collect(),
        child_spans: others.into_iter().map(|(_, span)| span).collect(),
        template_usages: details.templates(),
        attributes: details.attributes,
        span,
    }))
}

#[derive(Serialize, ToSchema)]
struct Hierarchy {
    trace_id: String,
    spans: Vec<ExecutionSpan>,
}

/// The trace's spans in a flat list, each after its parent.
#[utoipa::path(get, path = "/api/projects/{project_id}/executions/{trace_id}/hierarchy", tag = "executions",
    responses((status = 200, body = Hierarchy)))]
async fn hierarchy(
    Project(scope): Project,
    State(app): State<App>,
    InPath((_, trace_id)): Ids,
) -> Answer<Hierarchy> {
    let spans = spans_of(&app, &scope, &trace_id, Detail::Brief).await?;
    Ok(Json(Hierarchy { trace_id, spans: in_order(&spans).into_iter().map(|(_, span)| span).collect() }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Form {
    /// Whether to join each tool call with its result.
    compact_tools: Option<bool>,
}

#[derive(Serialize, ToSchema)]
struct Timeline {
    events: Vec<TimelineEvent>,
}

/// The chat and tool events, in order.
#[utoipa::path(get, path = "/api/projects/{project_id}/executions/{trace_id}/timeline", tag = "executions", params(Form),
    responses((status = 200, body = Timeline)))]
async fn timeline_of(
    Project(scope): Project,
    State(app): State<App>,
    InPath((_, trace_id)): Ids,
    Input(form): Input<Form>,
) -> Answer<Timeline> {
    let spans = spans_of(&app, &scope, &trace_id, Detail::Whole).await?;
    Ok(Json(Timeline { events: timeline::of(&spans, form.compact_tools == Some(true)) }))
}
