//! The routes that take spans.

use axum::Json;
use axum::extract::{Request, State};
use axum::http::header::{ACCEPT, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTracePartialSuccess, ExportTraceServiceResponse,
};
use prost::Message;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::input;
use super::{Answer, ApiError};
use crate::App;
use crate::access::{Caller, Project};
use crate::ingest::dakora::{self, DakoraSpan, DirectExecution};
use crate::ingest::{Attributes, Receiver, Span, otlp, otlp_json};
use crate::record::Record;
use crate::taps::Tap;

const PROTOBUF: &str = "application/x-protobuf";
const JSON: &str = "application/json";
const MAX_SPANS: usize = 100_000;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(otlp_traces))
        .routes(routes!(dakora_traces))
        .routes(routes!(log_execution))
}

/// OTLP's JSON, or Dakora's.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Spans<'a> {
    #[serde(borrow, alias = "resource_spans")]
    #[schema(value_type = Option<Vec<Object>>)]
    resource_spans: Option<Vec<otlp_json::ResourceSpans<'a>>>,
    #[serde(borrow)]
    #[schema(value_type = Option<Vec<DakoraSpan>>)]
    spans: Option<Vec<&'a RawValue>>,
}

/// The answer to Dakora's JSON.
#[derive(Serialize)]
struct Ingested {
    success: bool,
    spans_ingested: usize,
    spans_rejected: usize,
    executions_created: usize,
    message: String,
}

/// `google.rpc.Status`, which is how OTLP says no.
#[derive(Message)]
struct Status {
    #[prost(string, tag = "2")]
    message: String,
}

/// What one request holds.
struct Batch {
    app: App,
    caller: Caller,
    records: Vec<Record>,
    rejected: usize,
    /// Why the first of those was.
    reason: String,
    tap: Option<Tap>,
    is_dakoras: bool,
}

impl Receiver for Batch {
    fn resource(&mut self, resource: &Attributes) {
        self.tap = Tap::of(resource).or(self.tap.take());
    }

    fn span(&mut self, span: Result<Span, String>) {
        if self.records.len() > MAX_SPANS {
            return;
        }
        let record = span.and_then(|span| {
            let workspace = self.caller.workspace_of(|| span.workspace());
            span.to_record(&workspace, self.app.settings.prices.as_ref())
        });
        match record {
            Ok(record) => self.records.push(record),
            Err(reason) if self.rejected == 0 => {
                (self.rejected, self.reason) =
                    (1, format!("span {} was rejected: {reason:.300}", self.records.len()));
            }
            Err(_) => self.rejected += 1,
        }
    }
}

impl Batch {
    fn read(app: App, caller: Caller, body: Bytes, is_protobuf: bool) -> Result<Self, ApiError> {
        let (records, rejected, reason, tap) = Default::default();
        let mut batch = Self { app, caller, records, rejected, reason, tap, is_dakoras: false };
        if is_protobuf {
            otlp::read(body, &mut batch).map_err(ApiError::malformed)?;
        } else {
            match serde_json::from_slice(input::without_bom(&body)).map_err(ApiError::malformed)? {
                Spans { resource_spans, spans: None } => {
                    otlp_json::read(resource_spans.unwrap_or_default(), &mut batch)
                }
                Spans { resource_spans: None, spans: Some(spans) } => {
                    batch.is_dakoras = true;
                    dakora::read(spans, &mut batch);
                }
                Spans { .. } => return Err(ApiError::malformed("send `resourceSpans` or `spans`, not both")),
            }
        }
        match batch.records.len() {
            0 if batch.is_dakoras && batch.rejected == 0 => Err(ApiError::malformed("there are no spans")),
            0 if batch.is_dakoras => Err(ApiError::malformed(batch.reason)),
            0..=MAX_SPANS => Ok(batch),
            _ => {
                Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, format!("there are over {MAX_SPANS} spans")))
            }
        }
    }
}

/// Stores spans. A 200 means that they are on disk, but for any that it says were rejected.
#[utoipa::path(post, path = "/v1/traces", tag = "ingest",
    request_body(content((Spans = "application/json"), ("application/x-protobuf"))),
    responses((status = 200, description = "OTLP's answer, or to Dakora's JSON its own", body = Object)))]
async fn otlp_traces(caller: Result<Caller, ApiError>, State(app): State<App>, request: Request) -> Response {
    let is_protobuf = has_type(request.headers(), CONTENT_TYPE, PROTOBUF);
    let stored = async { store(app, caller?, request, is_protobuf).await };
    stored.await.unwrap_or_else(|error| match error.detail.clone() {
        message if is_protobuf => {
            error.with_body(([(CONTENT_TYPE, PROTOBUF)], Status { message }.encode_to_vec()))
        }
        message => error.with_body(Json(json!({"detail": message, "message": message}))),
    })
}

/// The same, at Dakora's path.
#[utoipa::path(post, path = "/api/v1/traces", tag = "ingest",
    request_body(content((Spans = "application/json"), ("application/x-protobuf"))),
    responses((status = 200, description = "OTLP's answer, or to Dakora's JSON its own", body = Object)))]
async fn dakora_traces(caller: Result<Caller, ApiError>, app: State<App>, request: Request) -> Response {
    otlp_traces(caller, app, request).await
}

fn has_type(headers: &HeaderMap, name: HeaderName, media_type: &str) -> bool {
    let given = headers.get(name).and_then(|value| value.to_str().ok()?.split(';').next());
    given.is_some_and(|given| given.trim().eq_ignore_ascii_case(media_type))
}

async fn store(app: App, caller: Caller, request: Request, is_protobuf: bool) -> Result<Response, ApiError> {
    if !is_protobuf && !has_type(request.headers(), CONTENT_TYPE, JSON) {
        return Err(ApiError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, format!("send {PROTOBUF} or {JSON}")));
    }
    let wants_json = is_protobuf && has_type(request.headers(), ACCEPT, JSON);
    let reading = app.clone();
    let (batch, room) =
        app.admission.read(request, move |body| Batch::read(reading, caller, body, is_protobuf)).await?;
    let Batch { caller, records, rejected, reason, tap, is_dakoras, .. } = batch;

    let ingested = records.len();
    let created = app.writer.write(records, true, room).await?;
    if let Some(tap) = tap {
        tap.note(&app.control, caller.fixed_workspace().unwrap_or_default().to_owned()).await?;
    }

    let counts = [("x-spans-ingested", ingested.to_string()), ("x-executions-created", created.to_string())];
    let body = if is_dakoras || wants_json {
        let message =
            format!("Ingested {ingested} spans and created {created} executions. {reason}").trim().to_owned();
        let (spans_ingested, spans_rejected, executions_created) = (ingested, rejected, created);
        Json(Ingested { success: true, spans_ingested, spans_rejected, executions_created, message })
            .into_response()
    } else if is_protobuf {
        let partial = ExportTracePartialSuccess { rejected_spans: rejected as i64, error_message: reason };
        let answer = ExportTraceServiceResponse { partial_success: (rejected > 0).then_some(partial) };
        ([(CONTENT_TYPE, PROTOBUF)], answer.encode_to_vec()).into_response()
    } else {
        let partial =
            json!({"partialSuccess": {"rejectedSpans": rejected.to_string(), "errorMessage": reason}});
        Json(if rejected > 0 { partial } else { json!({}) }).into_response()
    };
    Ok((counts, body).into_response())
}

#[derive(Serialize, ToSchema)]
struct Logged {
    trace_id: String,
    /// Always `logged`.
    status: &'static str,
}

/// Logs one model call. Sending it again changes nothing.
#[utoipa::path(post, path = "/api/projects/{project_id}/executions", tag = "executions",
    request_body = DirectExecution, responses((status = 200, body = Logged)))]
async fn log_execution(Project(scope): Project, State(app): State<App>, request: Request) -> Answer<Logged> {
    let reading = app.clone();
    let read = move |body: Bytes| {
        crate::ingest::check_size(&body).map_err(ApiError::invalid)?;
        let span = input::json::<DirectExecution>(&body)?.into_span();
        span.to_record(&scope.chosen()?, reading.settings.prices.as_ref()).map_err(ApiError::invalid)
    };
    let (record, room) = app.admission.read(request, read).await?;
    let trace_id = record.trace_id.to_string();
    app.writer.write(vec![record], false, room).await?;
    Ok(Json(Logged { trace_id, status: "logged" }))
}
