//! What the dashboard asks.

use anyhow::{Result, anyhow};

use super::{Console, DAY, now};

/// Over all 30 days, from a time that is on no round hour.
pub(super) fn all(console: &Console) -> Result<Vec<(&'static str, String)>> {
    let from = jiff::Timestamp::from_second((now() - 30 * DAY + 1234) as i64)?;
    let usage = |route: &str, more: &str| format!("/v1/telemetry/{route}?from={from}{more}");
    let middle = jiff::Timestamp::from_second((now() - 15 * DAY) as i64)?;
    let old = console.get(&usage("recent", &format!("&to={middle}&agent=agent-1&limit=1")))?;
    let text = |name: &str| {
        old["rows"][0][name].as_str().map(str::to_owned).ok_or_else(|| anyhow!("no call has {name}"))
    };
    Ok(vec![
        ("summary", usage("summary", "")),
        ("summary of a model and a status", usage("summary", "&model=gpt-4.1&status=success")),
        ("summary of a status", usage("summary", "&status=success")),
        ("summary of a provider", usage("summary", "&provider=openai")),
        ("summary of an app", usage("summary", "&app=app-1")),
        ("summary of a prompt", usage("summary", "&prompt=prompt-1")),
        ("summary of an environment", usage("summary", "&environment=production")),
        ("summary of an agent", usage("summary", "&agent=agent-1")),
        ("summary of an end user", usage("summary", &format!("&user={}", text("user")?))),
        ("time series", usage("timeseries", "")),
        ("time series by the hour, of an app", usage("timeseries", "&step_seconds=3600&app=app-1")),
        ("time series of an agent", usage("timeseries", "&agent=agent-1")),
        ("top models", usage("top-models", "")),
        ("by agent", usage("attribution", "&group_by=agent")),
        ("by prompt, of a provider", usage("attribution", "&group_by=prompt&provider=openai")),
        ("by end user", usage("attribution", "&group_by=user")),
        ("top 20 end users of a model", usage("attribution", "&group_by=user&model=gpt-4.1&limit=20")),
        ("top 20 end users of a status", usage("attribution", "&group_by=user&status=success&limit=20")),
        ("by session", usage("attribution", "&group_by=session&sort=recent")),
        ("by session, the costliest", usage("attribution", "&group_by=session")),
        ("recent", usage("recent", "")),
        ("recent errors of a model", usage("recent", "&model=o3&status=error")),
        ("recent of a session", usage("recent", &format!("&session={}", text("session")?))),
        ("the filters' choices", "/v1/telemetry/catalog".into()),
        ("a trace by its request id", format!("/v1/telemetry/requests/{}", text("request_id")?)),
        ("a trace", format!("/v1/telemetry/traces/{}", text("trace_id")?)),
        ("Dakora's list of executions", "/api/projects/w/executions".into()),
    ])
}
