//! What is watched, and whether it is in breach.

use rusqlite::params;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::Scope;
use crate::control::words;
use crate::error::Result;
use crate::store::{Calls, Dimension, Store, Test};
use crate::time::{DAY, MINUTE, SECOND, Time};
use crate::{App, usage};

pub(crate) const MOST_PER_WORKSPACE: i64 = 100;
/// An error type is new if it was not seen for this long before the window.
const MEMORY: i64 = 30 * DAY;

words! {
    /// A score is in breach below its threshold, and the others above theirs. A new error type has none.
    Metric {
        /// In US dollars, with estimates.
        Spend = "spend_usd",
        Requests = "requests",
        /// From 0 to 1.
        ErrorRate = "error_rate",
        Latency = "p95_latency_ms",
        FirstToken = "p95_first_token_ms",
        Score = "score",
        NewErrorType = "new_error_type",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Condition {
    pub(crate) metric: Metric,
    /// The name of the score whose average is watched.
    pub(crate) score: Option<String>,
    pub(crate) threshold: Option<f64>,
    /// How far back each check looks. 900 by default.
    #[serde(default = "quarter_hour")]
    pub(crate) window_seconds: u32,
}

fn quarter_hour() -> u32 {
    900
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Rule {
    /// Negative for a rule of the whole gateway, which only the config file can change.
    pub(super) id: i64,
    #[serde(skip)]
    pub(super) workspace: String,
    #[serde(flatten)]
    condition: Condition,
    breached_since: Option<Time>,
}

pub(super) struct Finding {
    /// What tells each from the rule's other breaches, and its notice.
    pub(super) breaches: Vec<(String, String)>,
    /// The notice for when the last of them has ended.
    pub(super) recovery: String,
}

pub(crate) async fn of_gateway(app: &App) -> Result<Vec<Rule>> {
    let alerts = &app.settings.console.alerts;
    let latency = alerts.p95_latency_ms.map(|millis| (-2, Metric::Latency, millis.get().into()));
    let mut rules = Vec::new();
    for (id, metric, threshold) in [(-1, Metric::ErrorRate, alerts.error_rate)].into_iter().chain(latency) {
        let since = "SELECT min(since_us) FROM breach WHERE rule = ?";
        let since: Option<i64> =
            app.control.read(move |it| Ok(it.query_one(since, [id], |row| row.get(0))?)).await?;
        let condition = Condition {
            metric,
            score: None,
            threshold: Some(threshold),
            window_seconds: alerts.window_seconds.get(),
        };
        rules.extend(alerts.gateway.then(|| Rule {
            id,
            workspace: String::new(),
            condition,
            breached_since: since.map(Time),
        }));
    }
    Ok(rules)
}

pub(crate) async fn list(app: &App, scope: &Scope) -> Result<Vec<Rule>> {
    let select = "SELECT id, workspace, metric, score, threshold, window_seconds, \
                  (SELECT min(since_us) FROM breach WHERE breach.rule = rule.id) \
                  FROM rule WHERE ?1 IS NULL OR workspace = ?1 ORDER BY id";
    let rule = |row: &rusqlite::Row<'_>| {
        let condition = Condition {
            metric: row.get(2)?,
            score: row.get(3)?,
            threshold: row.get(4)?,
            window_seconds: row.get(5)?,
        };
        Ok(Rule {
            id: row.get(0)?,
            workspace: row.get(1)?,
            condition,
            breached_since: row.get::<_, Option<_>>(6)?.map(Time),
        })
    };
    let workspace = scope.workspace().map(str::to_owned);
    app.control
        .read(move |it| Ok(it.prepare(select)?.query_map([workspace], rule)?.collect::<Result<_, _>>()?))
        .await
}

/// Gives the rule, unless the workspace has too many.
pub(crate) async fn add(app: &App, workspace: String, condition: Condition) -> Result<Option<Rule>> {
    let write = move |transaction: &rusqlite::Transaction<'_>| {
        let insert = "INSERT INTO rule SELECT NULL, ?1, ?2, ?3, ?4, ?5 WHERE (SELECT count(*) FROM rule WHERE workspace = ?1) < ?6";
        let Condition { metric, score, threshold, window_seconds } = &condition;
        let added = transaction.execute(
            insert,
            params![workspace, metric, score, threshold, window_seconds, MOST_PER_WORKSPACE],
        )?;
        Ok((added > 0).then(|| Rule {
            id: transaction.last_insert_rowid(),
            workspace,
            condition,
            breached_since: None,
        }))
    };
    app.control.write(write).await
}

/// Says whether there was such a rule.
pub(crate) async fn remove(app: &App, workspace: String, id: i64) -> Result<bool> {
    let write = move |transaction: &rusqlite::Transaction<'_>| {
        let removed =
            transaction.execute("DELETE FROM rule WHERE workspace = ? AND id = ?", params![workspace, id])?;
        transaction.execute("DELETE FROM breach WHERE rule > 0 AND rule NOT IN (SELECT id FROM rule)", [])?;
        Ok(removed > 0)
    };
    app.control.write(write).await
}

impl Rule {
    pub(super) async fn check(&self, store: &Store, scope: &Scope) -> Result<Finding> {
        let Condition { metric, ref score, threshold, window_seconds } = self.condition;
        let now = Time::now().0;
        // A tap's clock may be a little ahead of ours.
        let calls =
            Calls::new(scope, Time((now - i64::from(window_seconds) * SECOND).max(0))..Time(now + MINUTE));
        let as_value = |millis: Option<i64>| millis.map(|millis| millis as f64);
        let (what, value) = match metric {
            Metric::NewErrorType => return self.new_error_types(store, scope, calls).await,
            Metric::Spend => ("spend".into(), Some(usage::totals(store, &calls).await?.spend_usd())),
            Metric::Requests => {
                ("the number of requests".into(), Some(usage::totals(store, &calls).await?.requests as f64))
            }
            Metric::ErrorRate => ("the error rate".into(), usage::totals(store, &calls).await?.error_rate),
            Metric::Latency => {
                ("p95 latency".into(), as_value(store.durations(&calls).await?.p95_latency_ms))
            }
            Metric::FirstToken => (
                "p95 time to first token".into(),
                as_value(store.durations(&calls).await?.p95_first_token_ms),
            ),
            Metric::Score => {
                let (name, averages) = (
                    score.as_deref().unwrap_or_default(),
                    store.score_averages(scope, calls.during()).await?,
                );
                (
                    format!("the average of the score \"{name}\""),
                    averages.iter().find(|it| it.name == name).map(|it| it.average),
                )
            }
        };
        let threshold = threshold.unwrap_or_default();
        let is_breached =
            value.is_some_and(|it| if metric == Metric::Score { it < threshold } else { it > threshold });
        let (value, limit) =
            (value.map_or("unknown, with no data".into(), |it| metric.show(it)), metric.show(threshold));
        let state =
            format!("{}, {what} {} is {value}; the threshold is {limit}", self.place(), self.window());
        let breaches = Vec::from_iter(is_breached.then(|| (String::new(), format!("Alert: {state}"))));
        Ok(Finding { breaches, recovery: format!("Recovered: {state}") })
    }

    async fn new_error_types(&self, store: &Store, scope: &Scope, calls: Calls) -> Result<Finding> {
        let (start, most) = (calls.during().start, crate::store::NAMES_PER_STATEMENT);
        let mut types = usage::values(store, &calls, Dimension::ErrorType, most).await?;
        if !types.is_empty() {
            let before = Calls::new(scope, Time((start.0 - MEMORY).max(0))..start);
            let before = before.whose(Dimension::ErrorType, Test::IsOneOf(types.clone()));
            let known = usage::values(store, &before, Dimension::ErrorType, most).await?;
            types.retain(|name| !known.contains(name));
        }
        types.sort_unstable();
        let breach = |name: String| {
            (name.clone(), format!("Alert: {}, calls fail with a new error type, \"{name}\"", self.place()))
        };
        let recovery = format!("Recovered: {}, no error type is new {}", self.place(), self.window());
        Ok(Finding { breaches: types.into_iter().map(breach).collect(), recovery })
    }

    fn place(&self) -> String {
        match &*self.workspace {
            "" => "across the gateway".into(),
            name => format!("in the workspace \"{name}\""),
        }
    }

    fn window(&self) -> String {
        format!("over the last {:#}", jiff::SignedDuration::from_secs(self.condition.window_seconds.into()))
    }
}

impl Metric {
    fn show(self, value: f64) -> String {
        let rounded = |value: f64, scale: f64| (value * scale).round() / scale;
        match self {
            Self::Spend => format!("${}", rounded(value, 1e6)),
            Self::ErrorRate => format!("{}%", rounded(100.0 * value, 1e2)),
            Self::Latency | Self::FirstToken => format!("{value} ms"),
            Self::Requests | Self::Score | Self::NewErrorType => rounded(value, 1e4).to_string(),
        }
    }
}
