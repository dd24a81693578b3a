//! Dakora's API, in which a project is a workspace and an execution is a trace with a model call.

mod detail;
mod list;
mod summary;

use utoipa_axum::router::OpenApiRouter;

use super::ApiError;
use crate::App;
use crate::access::Scope;
use crate::record::{Record, kind};
use crate::store::Detail;

pub(super) fn routes() -> OpenApiRouter<App> {
    list::routes().merge(detail::routes())
}

async fn spans_of(app: &App, scope: &Scope, trace_id: &str, detail: Detail) -> Result<Vec<Record>, ApiError> {
    let spans = app.store.trace(scope, trace_id, detail).await?;
    if spans.is_empty() { Err(ApiError::unknown("trace")) } else { Ok(spans) }
}

/// A span's kind, in Dakora's words.
fn span_type(span: &Record) -> String {
    if span.kind == kind::GENERATION { "chat" } else { &span.kind }.to_owned()
}
