//! Usage: sums, series and rankings.

use std::collections::BTreeSet;

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use serde::Serialize;
use serde::de::IgnoredAny;
use spantap_model::feed::DEFAULT_WORKSPACE;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::csv::{Page, with_next};
use super::input::Input;
use super::query::{Query, STATUSES};
use super::traces::SpanInfo;
use super::{Answer, ApiError};
use crate::access::{Caller, Operator, Scope};
use crate::store::{Calls, Dimension, Durations, Key, Number};
use crate::time::{DAY, HOUR, MINUTE, SECOND, Time};
use crate::usage::{self, Point, Share, Totals};
use crate::{App, ingest};

const STEPS: [i64; 9] = [MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, DAY, 7 * DAY, 30 * DAY, 365 * DAY];
const USUAL_POINTS: i64 = 200;
const MAX_POINTS: i64 = 10_000;
const CATALOG_VALUES: usize = 1000;
const SHARE_COLUMNS: &[&str] =
    &["key", "requests", "cost_usd", "estimated_cost_usd", "input_tokens", "output_tokens"];

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(configured))
        .routes(routes!(summary))
        .routes(routes!(timeseries))
        .routes(routes!(top_models))
        .routes(routes!(recent))
        .routes(routes!(attribution))
        .routes(routes!(catalog))
        .routes(routes!(chargeback))
}

#[derive(Serialize, ToSchema)]
struct Configured {
    /// Always true: there is a store even with no set-up.
    configured: bool,
    /// `sqlite` or `clickhouse`.
    store: &'static str,
    /// The table that usage is read from.
    source: String,
    retention_days: Option<u32>,
}

/// Says which store is in use.
#[utoipa::path(method(get, post), path = "/v1/telemetry/configured", tag = "telemetry",
    responses((status = 200, body = Configured)))]
async fn configured(_: Scope, State(app): State<App>, _: Input<IgnoredAny>) -> Json<Configured> {
    let settings = &app.settings.console;
    let collectors = settings.clickhouse.as_ref().and_then(|clickhouse| clickhouse.otel_traces.clone());
    Json(Configured {
        configured: true,
        store: app.store.name(),
        source: collectors.unwrap_or_else(|| crate::store::OBSERVATIONS.into()),
        retention_days: settings.retention_days.map(Into::into),
    })
}

#[derive(Serialize, ToSchema)]
struct Summary {
    #[serde(flatten)]
    totals: Totals,
    #[serde(flatten)]
    durations: Durations,
    traces: u64,
    users: u64,
    sessions: u64,
    /// Of all scores in the time range, whatever the filters.
    scores: Vec<ScoreSummary>,
}

#[derive(Serialize, ToSchema)]
struct ScoreSummary {
    name: String,
    average: f64,
    count: i64,
}

/// Totals, percentiles and distinct counts.
#[utoipa::path(method(get, post), path = "/v1/telemetry/summary", tag = "telemetry",
    params(Query), request_body = Option<Query>,
    responses((status = 200, body = Summary)))]
async fn summary(scope: Scope, State(app): State<App>, Input(query): Input<Query>) -> Answer<Summary> {
    let (store, calls) = (&app.store, &query.calls(&scope)?);
    let counted = [Key::Number(Number::Trace), Key::Text(Dimension::Session), Key::Text(Dimension::User)];
    let ([traces, sessions, users], totals, durations, scores) = tokio::try_join!(
        store.distinct(calls, counted),
        usage::totals(store, calls),
        store.durations(calls),
        store.score_averages(&scope, calls.during()),
    )?;
    let scores = scores
        .into_iter()
        .map(|it| ScoreSummary { name: it.name, average: it.average, count: it.count })
        .collect();
    Ok(Json(Summary { totals, durations, traces, users, sessions, scores }))
}

/// Totals for each step of time, which is a multiple of its length since 1970.
#[utoipa::path(method(get, post), path = "/v1/telemetry/timeseries", tag = "telemetry",
    params(Query), request_body = Option<Query>,
    responses((status = 200, content((Page<Point> = "application/json"), (String = "text/csv")))))]
async fn timeseries(
    scope: Scope,
    State(app): State<App>,
    Input(query): Input<Query>,
) -> Result<Response, ApiError> {
    let calls = query.calls(&scope)?;
    let shown = match query.from {
        Some(from) => Some(from..query.to.unwrap_or_else(|| Time::now().max(from))),
        None => usage::extent(&app.store, &calls).await?,
    };
    let mut rows = Vec::new();
    if let Some(shown) = shown {
        let length = shown.end.0 - shown.start.0;
        let usual = STEPS.into_iter().find(|step| length / step < USUAL_POINTS).unwrap_or(365 * DAY);
        let step = query.step_seconds.map_or(usual, |seconds| i64::from(seconds.get()) * SECOND);
        if length / step > MAX_POINTS {
            return Err(ApiError::invalid(format!("that step gives over {MAX_POINTS} points")));
        }
        rows = usage::series(&app.store, &calls, shown, step).await?;
    }
    Page { rows, has_more: false }.answer(query.format, &["time"])
}

/// The models with the most spend, 10 by default.
#[utoipa::path(method(get, post), path = "/v1/telemetry/top-models", tag = "telemetry",
    params(Query), request_body = Option<Query>,
    responses((status = 200, content((Page<Share> = "application/json"), (String = "text/csv")))))]
async fn top_models(
    scope: Scope,
    State(app): State<App>,
    Input(query): Input<Query>,
) -> Result<Response, ApiError> {
    shares(&app, &scope, &query, Dimension::Model, 10).await
}

/// Totals by `group_by`, or else by model; 100 groups by default.
#[utoipa::path(method(get, post), path = "/v1/telemetry/attribution", tag = "telemetry",
    params(Query), request_body = Option<Query>,
    responses((status = 200, content((Page<Share> = "application/json"), (String = "text/csv")))))]
async fn attribution(
    scope: Scope,
    State(app): State<App>,
    Input(query): Input<Query>,
) -> Result<Response, ApiError> {
    shares(&app, &scope, &query, query.group_by.map_or(Dimension::Model, Into::into), 100).await
}

/// Totals by workspace, across all of them.
#[utoipa::path(get, path = "/v1/admin/chargeback", tag = "admin", params(Query),
    responses((status = 200, content((Page<Share> = "application/json"), (String = "text/csv")))))]
async fn chargeback(
    operator: Operator,
    State(app): State<App>,
    Input(query): Input<Query>,
) -> Result<Response, ApiError> {
    shares(&app, &Scope::everything(operator), &query, Dimension::Workspace, 10_000).await
}

async fn shares(
    app: &App,
    scope: &Scope,
    query: &Query,
    of: Dimension,
    limit: u32,
) -> Result<Response, ApiError> {
    let page = query.page(limit)?;
    let rows = usage::shares(&app.store, &query.calls(scope)?, of, query.order(), with_next(&page)).await?;
    Page::of(rows, &page).answer(query.format, SHARE_COLUMNS)
}

/// Calls, the newest first; 50 by default.
#[utoipa::path(method(get, post), path = "/v1/telemetry/recent", tag = "telemetry",
    params(Query), request_body = Option<Query>,
    responses((status = 200, content((Page<SpanInfo> = "application/json"), (String = "text/csv")))))]
async fn recent(
    scope: Scope,
    State(app): State<App>,
    Input(query): Input<Query>,
) -> Result<Response, ApiError> {
    let page = query.page(50)?;
    let calls = app.store.newest(query.calls(&scope)?, with_next(&page)).await?;
    Page::of(calls.iter().map(SpanInfo::from), &page)
        .answer(query.format, &["start_time", "request_id", "provider", "model"])
}

/// What the filters can be set to. Those with traffic come first.
#[derive(Serialize, ToSchema)]
struct Catalog {
    models: Vec<String>,
    providers: Vec<String>,
    apps: Vec<String>,
    statuses: Vec<&'static str>,
}

/// The choices for the filters: what has been seen, the price list, and the config's models and apps.
#[utoipa::path(get, path = "/v1/telemetry/catalog", tag = "telemetry", responses((status = 200, body = Catalog)))]
async fn catalog(caller: Caller, State(app): State<App>) -> Answer<Catalog> {
    let (scope, settings) = (caller.scope()?, &app.settings);
    let calls = Calls::new(&scope, Time::FIRST..Time::LAST);
    let choices = async |of, mut listed: BTreeSet<String>| {
        let seen = usage::values(&app.store, &calls, of, CATALOG_VALUES).await?;
        for value in &seen {
            listed.remove(value);
        }
        Ok::<_, ApiError>(seen.into_iter().chain(listed).collect())
    };
    let priced = Vec::from_iter(settings.prices.iter().flat_map(|prices| prices.catalog()));
    let may_see_apps = caller.is_admin()
        || scope.workspace() == settings.apps_workspace.as_deref().or(Some(DEFAULT_WORKSPACE));
    let models = priced.iter().map(|(_, model)| (*model).to_owned()).collect();
    let providers =
        priced.iter().filter_map(|(vendor, _)| vendor.map(|name| ingest::provider(name).into())).collect();
    let apps = settings.apps.iter().filter(|_| may_see_apps).cloned().collect();
    Ok(Json(Catalog {
        models: choices(Dimension::Model, models).await?,
        providers: choices(Dimension::Provider, providers).await?,
        apps: choices(Dimension::App, apps).await?,
        statuses: STATUSES.into(),
    }))
}
