//! Budgets, what has been spent of each, and the list of those who are to be stopped.

use std::collections::BTreeMap;
use std::time::Duration;

use rusqlite::{OptionalExtension, params};
use serde::{Deserialize, Serialize};
use spantap_model::feed::Stop;
use utoipa::ToSchema;

use crate::App;
use crate::access::{Operator, Scope};
use crate::control::words;
use crate::error::Result;
use crate::record::{known, to_nanos, to_usd};
use crate::store::{Calls, Dimension, Grouping, Key, Measure, NAMES_PER_STATEMENT, Test};
use crate::time::{DAY, Time};

pub(crate) const MOST_PER_WORKSPACE: i64 = 10_000;
/// How soon spend is tried again after the store has failed.
const RETRY: Duration = Duration::from_secs(5);

words! {
    /// Whose spend a budget limits.
    Subject {
        Workspace = "workspace",
        App = "app",
        User = "user",
    }
}

words! {
    /// A calendar day or month, in UTC.
    Period {
        Day = "day",
        Month = "month",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Limit {
    pub(crate) subject: Subject,
    /// The app or the end user.
    pub(crate) name: Option<String>,
    pub(crate) period: Period,
    pub(crate) limit_usd: f64,
    /// Whether taps that enforce budgets refuse calls once it is spent.
    #[serde(default)]
    pub(crate) hard_stop: bool,
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Budget {
    pub(crate) id: i64,
    #[serde(skip)]
    workspace: String,
    #[serde(flatten)]
    pub(crate) limit: Limit,
    /// Whether an admin set it, so that only an admin may change it.
    by_admin: bool,
    /// In this period, with estimates.
    pub(crate) spent_usd: f64,
    /// The calls in this period whose cost is unknown, and so not in `spent_usd`.
    unknown: i64,
    pub(crate) exceeded: bool,
}

/// Why a budget was not changed.
pub(crate) enum Denial {
    Unknown,
    SetByAdmin,
    TooMany,
}

impl Period {
    pub(crate) fn calls_so_far(self, scope: &Scope) -> Calls {
        let today = Time::now().floor(DAY);
        Calls::new(scope, if self == Self::Day { today } else { today.start_of_month() }..Time(today.0 + DAY))
    }
}

/// Sets a budget, in place of any for the same subject and period, and gives its id.
pub(crate) async fn set(
    app: &App,
    workspace: String,
    limit: Limit,
    is_admin: bool,
) -> Result<Result<i64, Denial>> {
    let write = move |transaction: &rusqlite::Transaction<'_>| {
        let Limit { subject, name, period, limit_usd, hard_stop } = limit;
        let name = name.unwrap_or_default();
        let others =
            "SELECT count(*) FROM budget WHERE workspace = ? AND (subject, name, period) != (?, ?, ?)";
        let others: i64 =
            transaction.query_one(others, params![workspace, subject, name, period], |row| row.get(0))?;
        if others >= MOST_PER_WORKSPACE {
            return Ok(Err(Denial::TooMany));
        }
        let upsert = "INSERT INTO budget VALUES (NULL, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE \
                      SET limit_nanos = excluded.limit_nanos, hard_stop = excluded.hard_stop, by_admin = excluded.by_admin \
                      WHERE excluded.by_admin >= by_admin RETURNING id";
        let row = params![workspace, subject, name, period, to_nanos(limit_usd), hard_stop, is_admin];
        Ok(transaction.query_one(upsert, row, |row| row.get(0)).optional()?.ok_or(Denial::SetByAdmin))
    };
    app.control.write(write).await.inspect(|_| app.budgets_changed.notify_one())
}

pub(crate) async fn remove(
    app: &App,
    workspace: String,
    id: i64,
    is_admin: bool,
) -> Result<Result<(), Denial>> {
    let write = move |transaction: &rusqlite::Transaction<'_>| {
        let select = "SELECT by_admin FROM budget WHERE workspace = ? AND id = ?";
        Ok(match transaction.query_one(select, params![workspace, id], |row| row.get(0)).optional()? {
            None => Err(Denial::Unknown),
            Some(true) if !is_admin => Err(Denial::SetByAdmin),
            Some(_) => Ok(transaction.execute("DELETE FROM budget WHERE id = ?", [id]).map(drop)?),
        })
    };
    app.control.write(write).await.inspect(|_| app.budgets_changed.notify_one())
}

/// Forgets an end user who has been erased.
pub(crate) async fn forget(app: &App, workspace: String, user: String) -> Result<()> {
    let delete = "DELETE FROM budget WHERE workspace = ? AND subject = ? AND name = ?";
    app.control.write(move |it| Ok(it.execute(delete, params![workspace, Subject::User, user])?)).await?;
    app.budgets_changed.notify_one();
    app.control.empty_log().await
}

/// A workspace's budgets, or those of one subject, with what has been spent of each up to now.
pub(crate) async fn of_workspace(app: &App, scope: &Scope, only: Option<Subject>) -> Result<Vec<Budget>> {
    let mut budgets = stored(app, scope).await?;
    budgets.retain(|budget| only.is_none_or(|subject| budget.limit.subject == subject));
    add_spend(app, scope, &mut budgets).await?;
    Ok(budgets)
}

/// With nothing spent, and in order, so that those which one query can answer are together.
async fn stored(app: &App, scope: &Scope) -> Result<Vec<Budget>> {
    let select = "SELECT id, workspace, subject, name, period, limit_nanos, hard_stop, by_admin FROM budget \
                  WHERE ?1 IS NULL OR workspace = ?1 ORDER BY workspace, subject = 'user', subject DESC, period, name";
    let budget = |row: &rusqlite::Row<'_>| {
        let (name, limit_usd) = (known(row.get_ref(3)?.as_str()?), to_usd(row.get(5)?));
        let limit =
            Limit { subject: row.get(2)?, name, period: row.get(4)?, limit_usd, hard_stop: row.get(6)? };
        Ok(Budget {
            id: row.get(0)?,
            workspace: row.get(1)?,
            limit,
            by_admin: row.get(7)?,
            spent_usd: 0.0,
            unknown: 0,
            exceeded: false,
        })
    };
    let workspace = scope.workspace().map(str::to_owned);
    app.control
        .read(move |it| Ok(it.prepare(select)?.query_map([workspace], budget)?.collect::<Result<_, _>>()?))
        .await
}

async fn add_spend(app: &App, scope: &Scope, budgets: &mut [Budget]) -> Result<()> {
    let alike =
        budgets.chunk_by_mut(|a, b| (a.limit.subject, a.limit.period) == (b.limit.subject, b.limit.period));
    for budgets in Vec::from_iter(alike.flat_map(|alike| alike.chunks_mut(NAMES_PER_STATEMENT))) {
        let Limit { subject, period, .. } = budgets[0].limit;
        let dimension = match subject {
            Subject::Workspace => Dimension::Workspace,
            Subject::App => Dimension::App,
            Subject::User => Dimension::User,
        };
        let names =
            Vec::from_iter(budgets.iter().map(|it| it.limit.name.as_ref().unwrap_or(&it.workspace).clone()));
        let calls = period.calls_so_far(scope).whose(dimension, Test::IsOneOf(names.clone()));
        let measures = [Measure::Spend, Measure::Unpriced, Measure::Missing];
        let groups = app.store.groups(Grouping::new(&calls, Key::Text(dimension), &measures)).await?;
        let sums = BTreeMap::from_iter(groups.iter().map(|group| (&group.text, &group.sums[..])));
        for (budget, name) in budgets.iter_mut().zip(&names) {
            if let Some([spend, unpriced, missing]) = sums.get(name) {
                (budget.spent_usd, budget.unknown) = (to_usd(*spend), unpriced + missing);
            }
            budget.exceeded = budget.spent_usd >= budget.limit.limit_usd;
        }
    }
    Ok(())
}

async fn stops(app: &App, operator: Operator) -> Result<Vec<Stop>> {
    let mut budgets = stored(app, &Scope::everything(operator)).await?;
    budgets.retain(|budget| budget.limit.hard_stop);
    for of_workspace in Vec::from_iter(budgets.chunk_by_mut(|a, b| a.workspace == b.workspace)) {
        add_spend(app, &Scope::of(operator, of_workspace[0].workspace.clone()), of_workspace).await?;
    }
    let stop = |Budget { workspace, limit: Limit { subject, name, .. }, .. }| Stop {
        workspace: Some(workspace),
        app: name.clone().filter(|_| subject == Subject::App),
        user: name.filter(|_| subject == Subject::User),
    };
    Ok(budgets.into_iter().filter(|budget| budget.exceeded).map(stop).collect())
}

/// Recomputes the stops at each interval, at midnight, and whenever a budget changes.
pub(crate) async fn keep_stops(app: App, operator: Operator) {
    let interval = Duration::from_secs(app.settings.console.budget_interval_seconds.get().into());
    loop {
        // Taken first, since midnight may pass while spend is summed.
        let midnight = Time::now().floor(DAY).0 + DAY;
        let wait = match stops(&app, operator).await {
            Ok(stops) => {
                app.stops.send_replace(Some(stops));
                interval.min(Duration::from_micros((midnight - Time::now().0).try_into().unwrap_or(0)))
            }
            Err(error) => {
                tracing::warn!("cannot recompute spend, so the last stops stand: {error}");
                interval.min(RETRY)
            }
        };
        let _ = tokio::time::timeout(wait, app.budgets_changed.notified()).await;
    }
}
