//! Alerts. A breach and its notice are stored together, so each is told once, also across a restart.

mod channels;
pub(crate) mod notices;
pub(crate) mod rules;

use std::time::Duration;

use rusqlite::{Transaction, params};

use crate::App;
use crate::access::{Operator, Scope};
use crate::error::Result;
use crate::time::Time;
pub(crate) use channels::Channel;
use rules::{Finding, Rule};

/// Of one rule's breaches, so that a flood of error types is no flood of notices.
const MOST_TOLD_AT_ONCE: usize = 5;

/// Checks every rule at each interval.
pub(crate) async fn keep_checking(app: App, operator: Operator) {
    loop {
        if let Err(error) = check_all(&app, operator).await {
            tracing::warn!("cannot check alerts: {error}");
        }
        tokio::time::sleep(Duration::from_secs(app.settings.console.alerts.interval_seconds.get().into()))
            .await;
    }
}

/// A rule that cannot be checked keeps its state, and holds up no other. The error is the first one's.
async fn check_all(app: &App, operator: Operator) -> Result<()> {
    let (everything, mut result) = (Scope::everything(operator), Ok(()));
    let of_gateway = rules::of_gateway(app).await?;
    // A rule that the config has dropped starts afresh if it comes back.
    let [first, second] = [0, 1].map(|position| of_gateway.get(position).map_or(0, |rule| rule.id));
    let forget = "DELETE FROM breach WHERE rule < 0 AND rule NOT IN (?, ?)";
    app.control.write(move |it| Ok(it.execute(forget, [first, second])?)).await?;
    for rule in of_gateway.into_iter().chain(rules::list(app, &everything).await?) {
        let own = (!rule.workspace.is_empty()).then(|| Scope::of(operator, rule.workspace.clone()));
        result = result.and(check(app, rule, own.as_ref().unwrap_or(&everything)).await);
    }
    result
}

async fn check(app: &App, rule: Rule, scope: &Scope) -> Result<()> {
    let finding = rule.check(&app.store, scope).await?;
    let channels = Vec::from_iter(app.channels.iter().map(Channel::name));
    for (is_breach, text) in app.control.write(move |it| record(it, &rule, finding, &channels)).await? {
        if is_breach {
            tracing::warn!("{text}")
        } else {
            tracing::info!("{text}")
        }
        app.noticed.send_replace(());
    }
    Ok(())
}

/// Stores what has changed since the last check, and gives the notices of it.
fn record(
    transaction: &Transaction<'_>,
    rule: &Rule,
    finding: Finding,
    channels: &[&str],
) -> Result<Vec<(bool, String)>> {
    // It may have been removed while it was checked.
    if rule.id > 0 && !transaction.prepare_cached("SELECT 1 FROM rule WHERE id = ?")?.exists([rule.id])? {
        return Ok(Vec::new());
    }
    let mut select = transaction.prepare_cached("SELECT about FROM breach WHERE rule = ?")?;
    let before: Vec<String> = select.query_map([rule.id], |row| row.get(0))?.collect::<Result<_, _>>()?;
    let has_recovered = !before.is_empty() && finding.breaches.is_empty();
    let mut told = Vec::from_iter(has_recovered.then_some((false, finding.recovery)));
    let (lasting, new): (Vec<_>, _) =
        finding.breaches.into_iter().partition(|(about, _)| before.contains(about));
    for about in before.iter().filter(|about| lasting.iter().all(|(still, _)| still != *about)) {
        transaction.execute("DELETE FROM breach WHERE rule = ? AND about = ?", params![rule.id, about])?;
    }
    for (open, (about, text)) in (lasting.len()..).zip(new) {
        transaction.execute("INSERT INTO breach VALUES (?, ?, ?)", params![rule.id, about, Time::now().0])?;
        told.extend((open < MOST_TOLD_AT_ONCE).then_some((true, text)));
    }
    told.iter().try_for_each(|(is_breach, text)| {
        notices::add(transaction, &rule.workspace, *is_breach, text, channels)
    })?;
    Ok(told)
}
