//! The routes that look across executions.

use std::collections::BTreeMap;
use std::ops::Range;

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::spans_of;
use super::summary::Execution;
use crate::access::{Project, Scope};
use crate::api::input::{self, InPath, Input, sought};
use crate::api::query::during;
use crate::api::{Answer, ApiError};
use crate::record::{listed, to_nanos};
use crate::store::{Calls, Detail, Dimension, Grouping, Key, Measure, Number, Order, Test};
use crate::time::Time;
use crate::{App, ingest, usage};

const TRACE: Key = Key::Number(Number::Trace);
const MAX_LIMIT: u32 = 1000;
const MAX_RELATED: usize = 100;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_executions))
        .routes(routes!(related))
        .routes(routes!(prompt_analytics))
}

/// An execution is listed if some of its calls pass all of these.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Filters {
    /// In any letter case.
    provider: Option<String>,
    /// Any part of the name, in any letter case.
    model: Option<String>,
    /// On the call, or on a span above it.
    agent_id: Option<String>,
    prompt_id: Option<String>,
    has_templates: Option<bool>,
    /// What those calls cost together.
    min_cost: Option<f64>,
    start: Option<Time>,
    /// Inclusive.
    end: Option<Time>,
    /// 25 by default.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<u32>,
    offset: Option<u32>,
    /// From 1, in place of `offset`.
    #[param(minimum = 1)]
    page: Option<u32>,
    /// In place of `limit`.
    #[param(minimum = 1, maximum = 1000)]
    page_size: Option<u32>,
}

impl Filters {
    fn page(&self) -> Result<Range<usize>, ApiError> {
        let limit = self.page_size.or(self.limit).unwrap_or(25);
        if !(1..=MAX_LIMIT).contains(&limit) || self.page == Some(0) {
            return Err(ApiError::invalid(format!(
                "`limit` and `page_size` are from 1 to {MAX_LIMIT}, and `page` from 1"
            )));
        }
        input::page(
            limit,
            self.page.map(|page| (page - 1).saturating_mul(limit)).or(self.offset).unwrap_or_default(),
        )
    }

    fn grouping(&self, scope: &Scope) -> Result<Grouping, ApiError> {
        let Range { start, end } = during(self.start, self.end)?;
        let calls = Calls::new(scope, start..Time(end.0 + 1).min(Time::LAST))
            .ingested_here()
            .whose(
                Dimension::Provider,
                sought(self.provider.as_ref()).map(|name| Test::Is(ingest::provider(&name).into())),
            )
            .whose(Dimension::Model, sought(self.model.as_ref()).map(Test::HoldsLike))
            .whose(Dimension::Agent, sought(self.agent_id.as_ref()).map(Test::Is))
            .whose(
                Dimension::Templates,
                sought(self.prompt_id.as_ref()).map(|name| Test::Holds(listed(&name))),
            );
        if self.min_cost.is_some_and(|usd| !usd.is_finite()) {
            return Err(ApiError::invalid("`min_cost` is not a number"));
        }
        let templated =
            self.has_templates.map(|has| (Measure::Templated, if has { 1..=i64::MAX } else { 0..=0 }));
        let costly = self.min_cost.map(|usd| (Measure::Cost, to_nanos(usd)..=i64::MAX));
        let having = Vec::from_iter(templated.into_iter().chain(costly));
        let measures = Vec::from_iter(having.iter().map(|(measure, _)| *measure));
        Ok(Grouping { having, ..Grouping::new(&calls, TRACE, &measures).ranked(Order::Newest, self.page()?) })
    }
}

#[derive(Serialize, ToSchema)]
struct Executions {
    executions: Vec<Execution>,
    total: u64,
    limit: usize,
    offset: usize,
}

/// One row for each trace, the one with the newest call first.
#[utoipa::path(get, path = "/api/projects/{project_id}/executions", tag = "executions", params(Filters),
    responses((status = 200, body = Executions)))]
async fn list_executions(
    Project(scope): Project,
    State(app): State<App>,
    Input(filters): Input<Filters>,
) -> Answer<Executions> {
    let grouping = filters.grouping(&scope)?;
    let (limit, offset) = (grouping.page.len(), grouping.page.start);
    let (total, groups) = tokio::try_join!(app.store.count(grouping.clone()), app.store.ranked(grouping))?;
    Ok(Json(Executions { executions: Execution::all(&app, &scope, &groups).await?, total, limit, offset }))
}

#[derive(Serialize, ToSchema)]
struct Related {
    trace_id: String,
    parent: Option<Execution>,
    children: Vec<Execution>,
    /// The others of its session.
    siblings: Vec<Execution>,
    session_agents: Vec<SessionAgent>,
}

#[derive(Serialize, ToSchema)]
struct SessionAgent {
    agent_id: String,
    trace_count: usize,
}

/// The executions that this one names as its parent, that name it, and that share its session; up to 100 of each.
#[utoipa::path(get, path = "/api/projects/{project_id}/executions/{trace_id}/related", tag = "executions",
    responses((status = 200, body = Related)))]
async fn related(
    Project(scope): Project,
    State(app): State<App>,
    InPath((_, trace_id)): InPath<(String, String)>,
) -> Answer<Related> {
    let spans = spans_of(&app, &scope, &trace_id, Detail::Brief).await?;
    let own = Execution::of(spans.iter().collect()).ok_or_else(|| ApiError::unknown("trace"))?;
    let others = async |dimension, value: Option<&String>| {
        let Some(value) = value else { return Ok::<_, ApiError>(Vec::new()) };
        let calls = all_calls(&scope).whose(dimension, Test::Is(value.clone()));
        let newest = Grouping::new(&calls, TRACE, &[]).ranked(Order::Newest, 0..MAX_RELATED);
        let mut found = Execution::all(&app, &scope, &app.store.groups(newest).await?).await?;
        found.retain(|execution| execution.trace_id != trace_id);
        Ok(found)
    };
    let children = others(Dimension::ParentTrace, Some(&trace_id)).await?;
    let siblings = others(Dimension::Session, own.session_id.as_ref()).await?;
    let parent = match &own.parent_trace_id {
        Some(id) => Execution::of(app.store.trace(&scope, id, Detail::Whole).await?.iter().collect()),
        None => None,
    };
    let mut counts = BTreeMap::new();
    for agent in siblings.iter().chain([&own]).flat_map(|execution| &execution.unique_agents) {
        *counts.entry(agent.clone()).or_default() += 1;
    }
    let session_agents =
        counts.into_iter().map(|(agent_id, trace_count)| SessionAgent { agent_id, trace_count }).collect();
    Ok(Json(Related { trace_id, parent, children, siblings, session_agents }))
}

#[derive(Serialize, ToSchema)]
struct PromptAnalytics {
    prompt_id: String,
    total_executions: u64,
    total_cost_usd: Option<f64>,
    avg_latency_ms: Option<f64>,
    total_tokens_in: Option<i64>,
    total_tokens_out: Option<i64>,
}

/// Totals over the calls that used a template.
#[utoipa::path(get, path = "/api/projects/{project_id}/prompts/{prompt_id}/analytics", tag = "executions",
    responses((status = 200, body = PromptAnalytics)))]
async fn prompt_analytics(
    Project(scope): Project,
    State(app): State<App>,
    InPath((_, prompt_id)): InPath<(String, String)>,
) -> Answer<PromptAnalytics> {
    let name = sought(Some(&prompt_id)).ok_or_else(|| ApiError::invalid("`prompt_id` is blank"))?;
    let calls = all_calls(&scope).whose(Dimension::Templates, Test::Holds(listed(&name)));
    let ([total_executions], totals) =
        tokio::try_join!(app.store.distinct(&calls, [TRACE]), usage::totals(&app.store, &calls))?;
    Ok(Json(PromptAnalytics {
        prompt_id,
        total_executions,
        total_cost_usd: totals.cost_usd,
        avg_latency_ms: totals.mean_latency_ms.or((total_executions == 0).then_some(0.0)),
        total_tokens_in: totals.input_tokens,
        total_tokens_out: totals.output_tokens,
    }))
}

fn all_calls(scope: &Scope) -> Calls {
    Calls::new(scope, Time::FIRST..Time::LAST).ingested_here()
}
