//! A workspace's alert rules, and the notices that they have given.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::input::{InPath, Input, sought};
use super::{Answer, ApiError};
use crate::App;
use crate::access::{Caller, Scope};
use crate::alerts::Channel;
use crate::alerts::notices::{self, Notice};
use crate::alerts::rules::{self, Condition, MOST_PER_WORKSPACE, Metric, Rule};

const MAX_WINDOW_SECONDS: u32 = 31 * 24 * 60 * 60;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_alerts, add_rule)).routes(routes!(remove_rule))
}

#[derive(Serialize, ToSchema)]
struct Alerts {
    /// For an admin, those of the whole gateway come first.
    rules: Vec<Rule>,
    /// The latest 100.
    notices: Vec<Notice>,
    /// Where the operator has them sent: `log`, and perhaps `webhook` and `email`.
    channels: Vec<&'static str>,
    interval_seconds: u32,
}

/// The rules, and their notices.
#[utoipa::path(get, path = "/v1/alerts", tag = "alerts", responses((status = 200, body = Alerts)))]
async fn list_alerts(caller: Caller, State(app): State<App>) -> Answer<Alerts> {
    let mut rules = if caller.is_admin() { rules::of_gateway(&app).await? } else { Vec::new() };
    rules.extend(rules::list(&app, &caller.scope()?).await?);
    Ok(Json(Alerts {
        rules,
        notices: notices::list(&app, caller.own_and_shared()?).await?,
        channels: ["log"].into_iter().chain(app.channels.iter().map(Channel::name)).collect(),
        interval_seconds: app.settings.console.alerts.interval_seconds.get(),
    }))
}

/// Adds a rule.
#[utoipa::path(post, path = "/v1/alerts", tag = "alerts", request_body = Condition, responses((status = 200, body = Rule)))]
async fn add_rule(scope: Scope, State(app): State<App>, Input(condition): Input<Condition>) -> Answer<Rule> {
    let condition = Condition { score: sought(condition.score.as_ref()), ..condition };
    let Condition { metric, ref score, threshold, window_seconds } = condition;
    let range = match metric {
        Metric::Score => f64::MIN..f64::MAX,
        Metric::ErrorRate => 0.0..1.0,
        _ => 0.0..f64::MAX,
    };
    let problems = [
        (
            score.is_some() != (metric == Metric::Score),
            "a rule names a `score` if, and only if, that is its metric",
        ),
        (
            threshold.is_some() == (metric == Metric::NewErrorType),
            "every metric but `new_error_type` has a `threshold`",
        ),
        (
            threshold.is_some_and(|it| !range.contains(&it)),
            "`threshold` is not negative, and an error rate is below 1",
        ),
        (!(1..=MAX_WINDOW_SECONDS).contains(&window_seconds), "`window_seconds` is from 1 second to 31 days"),
    ];
    if let Some((_, problem)) = problems.into_iter().find(|(is_there, _)| *is_there) {
        return Err(ApiError::invalid(problem));
    }
    let added = rules::add(&app, scope.chosen()?, condition).await?;
    added
        .map(Json)
        .ok_or_else(|| ApiError::invalid(format!("a workspace has at most {MOST_PER_WORKSPACE} rules")))
}

/// Removes a rule.
#[utoipa::path(delete, path = "/v1/alerts/{id}", tag = "alerts", responses((status = 204)))]
async fn remove_rule(
    scope: Scope,
    State(app): State<App>,
    InPath(id): InPath<i64>,
) -> Result<StatusCode, ApiError> {
    let was_there = rules::remove(&app, scope.chosen()?, id).await?;
    was_there.then_some(StatusCode::NO_CONTENT).ok_or_else(|| ApiError::unknown("rule"))
}
