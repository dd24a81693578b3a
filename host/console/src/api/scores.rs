//! Scores: numbers that people or evaluators give to a trace or a span.

use axum::Json;
use axum::extract::{Request, State};
use axum::response::Response;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::csv::{Format, Page, with_next};
use super::input::{self, Input, sought};
use super::{Answer, ApiError};
use crate::App;
use crate::access::Scope;
use crate::record::{MAX_NAME_BYTES, ScoreRecord, is_name, known, trace_key};
use crate::time::Time;

const MAX_SCORES: usize = 10_000;
const MAX_COMMENT_BYTES: usize = 16 << 10;
/// It keeps an average finite.
const MAX_VALUE: f64 = 1e15;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(add_scores, list_scores))
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Score {
    /// It replaces any score with the same id. By default that is made of the trace, span, name and source.
    id: Option<String>,
    trace_id: String,
    span_id: Option<String>,
    name: String,
    value: f64,
    /// Who or what gave it.
    source: Option<String>,
    comment: Option<String>,
    /// Now, by default.
    time: Option<Time>,
}

impl From<ScoreRecord> for Score {
    fn from(
        ScoreRecord { id, trace_id, span_id, name, value, source, comment, start_us, .. }: ScoreRecord,
    ) -> Self {
        let (span_id, source, comment) = (known(&span_id), known(&source), known(&comment));
        Self { id: Some(id), trace_id, span_id, name, value, source, comment, time: Some(Time(start_us)) }
    }
}

impl Score {
    fn into_record(self, workspace: &str) -> Result<ScoreRecord, ApiError> {
        let Self { id, trace_id, span_id, name, value, source, comment, time } = self;
        if ![&trace_id, &name].into_iter().chain(&id).chain(&span_id).chain(&source).all(|text| is_name(text))
        {
            return Err(ApiError::invalid(format!(
                "a score's ids, name and source are 1 to {MAX_NAME_BYTES} bytes of plain text"
            )));
        }
        let [span_id, source, comment] = [span_id, source, comment].map(Option::unwrap_or_default);
        if value.abs() > MAX_VALUE || comment.len() > MAX_COMMENT_BYTES {
            return Err(ApiError::invalid(format!(
                "a value is within ±{MAX_VALUE:e}, and a comment {MAX_COMMENT_BYTES} bytes"
            )));
        }
        let of_fields = || {
            const_hex::encode(&crate::keys::hash(&[&*trace_id, &span_id, &name, &source].join("\n"))[..16])
        };
        Ok(ScoreRecord {
            workspace: workspace.to_owned(),
            id: id.unwrap_or_else(of_fields),
            trace_key: trace_key(workspace, &trace_id),
            trace_id,
            span_id,
            name,
            value,
            source,
            comment,
            start_us: time.unwrap_or_else(Time::now).0,
        })
    }
}

#[derive(Serialize, ToSchema)]
struct Scored {
    ids: Vec<String>,
}

/// Stores a list of scores, or one alone: all of them or none. Their traces may come later.
#[utoipa::path(post, path = "/v1/scores", tag = "ingest", request_body = Vec<Score>, responses((status = 200, body = Scored)))]
async fn add_scores(scope: Scope, State(app): State<App>, request: Request) -> Answer<Scored> {
    let workspace = scope.chosen()?;
    let read = |body: Bytes| {
        let is_list = input::without_bom(&body).trim_ascii_start().starts_with(b"[");
        if is_list { input::json(&body) } else { Ok(vec![input::json(&body)?]) }
    };
    let (scores, _room): (Vec<Score>, _) = app.admission.read(request, read).await?;
    if scores.len() > MAX_SCORES {
        return Err(ApiError::invalid(format!("there are over {MAX_SCORES} scores")));
    }
    let records: Vec<_> =
        scores.into_iter().map(|score| score.into_record(&workspace)).collect::<Result<_, _>>()?;
    let ids = records.iter().map(|record| record.id.clone()).collect();
    app.store.write_scores(records).await?;
    Ok(Json(Scored { ids }))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Which {
    trace_id: Option<String>,
    /// 100 by default.
    limit: Option<u32>,
    offset: Option<u32>,
    #[param(inline)]
    format: Option<Format>,
}

/// Scores, the newest first.
#[utoipa::path(get, path = "/v1/scores", tag = "telemetry", params(Which),
    responses((status = 200, content((Page<Score> = "application/json"), (String = "text/csv")))))]
async fn list_scores(
    scope: Scope,
    State(app): State<App>,
    Input(which): Input<Which>,
) -> Result<Response, ApiError> {
    let page = input::page(which.limit.unwrap_or(100), which.offset.unwrap_or_default())?;
    let scores =
        app.store.scores(&scope, sought(which.trace_id.as_ref()).as_deref(), with_next(&page)).await?;
    Page::of(scores.into_iter().map(Score::from), &page)
        .answer(which.format, &["time", "trace_id", "name", "value"])
}
