//! Setting budgets, and asking who has spent theirs.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Serialize;
use spantap_model::feed::{MASK, Stop, StopList};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::input::{InPath, Input, sought};
use super::{Answer, ApiError};
use crate::access::{Caller, Project, Scope};
use crate::budgets::{self, Budget, Denial, Limit, MOST_PER_WORKSPACE, Period, Subject};
use crate::{App, usage};

const MAX_LIMIT_USD: f64 = 1e9;
/// The share of a budget from which Dakora's route warns.
const WARNING_PERCENT: u8 = 80;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_budgets, set_budget))
        .routes(routes!(remove_budget))
        .routes(routes!(stops))
        .routes(routes!(project_budget))
}

impl From<Denial> for ApiError {
    fn from(denial: Denial) -> Self {
        match denial {
            Denial::Unknown => Self::unknown("budget"),
            Denial::SetByAdmin => {
                Self::new(StatusCode::FORBIDDEN, "an admin set that budget, and only an admin can change it")
            }
            Denial::TooMany => Self::invalid(format!("a workspace has at most {MOST_PER_WORKSPACE} budgets")),
        }
    }
}

#[derive(Serialize, ToSchema)]
struct Budgets {
    budgets: Vec<Budget>,
}

/// The workspace's budgets, with what has been spent of each.
#[utoipa::path(get, path = "/v1/budgets", tag = "budgets", responses((status = 200, body = Budgets)))]
async fn list_budgets(scope: Scope, State(app): State<App>) -> Answer<Budgets> {
    Ok(Json(Budgets { budgets: budgets::of_workspace(&app, &scope, None).await? }))
}

#[derive(Serialize, ToSchema)]
struct BudgetId {
    id: i64,
}

/// Sets a budget, in place of any for the same subject and period.
#[utoipa::path(put, path = "/v1/budgets", tag = "budgets", request_body = Limit, responses((status = 200, body = BudgetId)))]
async fn set_budget(
    caller: Caller,
    scope: Scope,
    State(app): State<App>,
    Input(limit): Input<Limit>,
) -> Answer<BudgetId> {
    let limit = Limit { name: sought(limit.name.as_ref()), ..limit };
    if limit.name.is_some() == (limit.subject == Subject::Workspace) {
        return Err(ApiError::invalid(
            "a budget for an app or a user needs a `name`, and one for the workspace takes none",
        ));
    }
    if limit.name.as_ref().is_some_and(|name| name.contains(MASK)) {
        return Err(ApiError::invalid("a masked name stands for many callers, and can have no budget"));
    }
    if !(0.0..=MAX_LIMIT_USD).contains(&limit.limit_usd) {
        return Err(ApiError::invalid(format!("`limit_usd` is from 0 to {MAX_LIMIT_USD}")));
    }
    Ok(Json(BudgetId { id: budgets::set(&app, scope.chosen()?, limit, caller.is_admin()).await?? }))
}

/// Removes a budget.
#[utoipa::path(delete, path = "/v1/budgets/{id}", tag = "budgets", responses((status = 204)))]
async fn remove_budget(
    caller: Caller,
    State(app): State<App>,
    InPath(id): InPath<i64>,
) -> Result<StatusCode, ApiError> {
    budgets::remove(&app, caller.scope()?.chosen()?, id, caller.is_admin()).await??;
    Ok(StatusCode::NO_CONTENT)
}

/// Whom a tap is to refuse: in the key's workspace or, for a gateway key, in all.
#[utoipa::path(get, path = "/v1/budgets/stops", tag = "budgets", responses((status = 200, body = Object)))]
async fn stops(caller: Caller, State(app): State<App>) -> Answer<StopList> {
    // An empty list would lift the stops that taps have from before a restart.
    let mut computed = app.stops.subscribe();
    let computed =
        tokio::time::timeout(std::time::Duration::from_secs(5), computed.wait_for(Option::is_some)).await;
    let all = computed.ok().and_then(|stops| stops.ok()?.clone());
    let mut stops =
        all.ok_or_else(|| ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "spend has not been computed yet"))?;
    if let Some(own) = caller.fixed_workspace() {
        stops.retain_mut(|Stop { workspace, .. }| workspace.take().as_deref() == Some(own));
    }
    Ok(Json(StopList { stops }))
}

#[derive(Serialize, ToSchema)]
struct ProjectBudget {
    exceeded: bool,
    /// `unlimited`, `ok`, `warning` or `exceeded`.
    status: &'static str,
    budget_usd: Option<f64>,
    current_spend_usd: f64,
    percentage_used: Option<f64>,
    alert_threshold_pct: u8,
    /// `strict` for a hard stop, or else `alert`.
    enforcement_mode: &'static str,
}

/// The budget of the whole workspace that stops it, or else that is nearest to its limit.
#[utoipa::path(get, path = "/api/projects/{project_id}/budget", tag = "executions", responses((status = 200, body = ProjectBudget)))]
async fn project_budget(Project(scope): Project, State(app): State<App>) -> Answer<ProjectBudget> {
    let percent = |it: &Budget| {
        if it.limit.limit_usd > 0.0 { 100.0 * it.spent_usd / it.limit.limit_usd } else { 100.0 }
    };
    let stops = |budget: &Budget| budget.exceeded && budget.limit.hard_stop;
    let all = budgets::of_workspace(&app, &scope, Some(Subject::Workspace)).await?.into_iter();
    let budget = all.max_by(|a, b| stops(a).cmp(&stops(b)).then(percent(a).total_cmp(&percent(b))));
    let (status, current_spend_usd) = match &budget {
        None => {
            ("unlimited", usage::totals(&app.store, &Period::Month.calls_so_far(&scope)).await?.spend_usd())
        }
        Some(budget) if budget.exceeded => ("exceeded", budget.spent_usd),
        Some(budget) if percent(budget) >= WARNING_PERCENT.into() => ("warning", budget.spent_usd),
        Some(budget) => ("ok", budget.spent_usd),
    };
    Ok(Json(ProjectBudget {
        exceeded: status == "exceeded",
        status,
        budget_usd: budget.as_ref().map(|budget| budget.limit.limit_usd),
        current_spend_usd,
        percentage_used: budget.as_ref().map(percent),
        alert_threshold_pct: WARNING_PERCENT,
        enforcement_mode: if budget.is_some_and(|budget| budget.limit.hard_stop) {
            "strict"
        } else {
            "alert"
        },
    }))
}
