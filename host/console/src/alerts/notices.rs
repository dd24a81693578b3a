//! The notices that have been given, and sending those that wait.

use std::time::Duration;

use rusqlite::{OptionalExtension, Transaction, params};
use serde::Serialize;
use utoipa::ToSchema;

use super::Channel;
use crate::App;
use crate::error::Result;
use crate::time::{DAY, Time};

const KEPT_FOR: i64 = 90 * DAY;
/// A notice that a channel has refused for this long no longer holds up those behind it.
const RETRIED_FOR: i64 = DAY;
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(300);

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Notice {
    #[serde(skip)]
    id: i64,
    /// False for a recovery.
    is_breach: bool,
    text: String,
    at: Time,
}

fn notice(row: &rusqlite::Row<'_>) -> rusqlite::Result<Notice> {
    Ok(Notice {
        id: row.get("id")?,
        is_breach: row.get("is_breach")?,
        text: row.get("text")?,
        at: Time(row.get("at_us")?),
    })
}

pub(super) fn add(
    transaction: &Transaction<'_>,
    workspace: &str,
    is_breach: bool,
    text: &str,
    channels: &[&str],
) -> Result<()> {
    let now = Time::now().0;
    transaction.execute("DELETE FROM notice WHERE at_us < ?", [now - KEPT_FOR])?;
    // Those of a channel that is no longer in the config.
    transaction.execute("DELETE FROM outbox WHERE notice NOT IN (SELECT id FROM notice)", [])?;
    transaction
        .execute("INSERT INTO notice VALUES (NULL, ?, ?, ?, ?)", params![workspace, is_breach, text, now])?;
    let id = transaction.last_insert_rowid();
    channels.iter().try_for_each(|channel| {
        transaction.execute("INSERT INTO outbox VALUES (?, ?)", params![channel, id]).map(drop)
    })?;
    Ok(())
}

/// The latest of either workspace.
pub(crate) async fn list(app: &App, workspaces: [String; 2]) -> Result<Vec<Notice>> {
    let select = "SELECT * FROM notice WHERE workspace IN (?, ?) ORDER BY id DESC LIMIT 100";
    app.control
        .read(move |it| Ok(it.prepare(select)?.query_map(workspaces, notice)?.collect::<Result<_, _>>()?))
        .await
}

/// Sends a channel's notices in order, each until it is taken.
pub(crate) async fn keep_sending(app: App, channel: Channel) {
    let (mut noticed, mut wait) = (app.noticed.subscribe(), FIRST_RETRY);
    loop {
        match send_next(&app, &channel).await {
            Ok(true) => wait = FIRST_RETRY,
            Ok(false) => drop(noticed.changed().await),
            Err(error) => {
                tracing::warn!("cannot send a notice by {}, and will try again: {error}", channel.name());
                tokio::time::sleep(wait).await;
                wait = LONGEST_RETRY.min(2 * wait);
            }
        }
    }
}

/// Says whether there was one.
async fn send_next(app: &App, channel: &Channel) -> Result<bool, Box<dyn std::error::Error + Send + Sync>> {
    let (name, select) =
        (channel.name(), "SELECT * FROM outbox JOIN notice ON id = notice WHERE channel = ? ORDER BY id");
    let Some(next) = app.control.read(move |it| Ok(it.query_row(select, [name], notice).optional()?)).await?
    else {
        return Ok(false);
    };
    match channel.send(&next.text).await {
        Err(error) if Time::now().0 - next.at.0 < RETRIED_FOR => return Err(error),
        Err(error) => tracing::error!("gave up sending a notice by {name}: {error}"),
        Ok(()) => {}
    }
    let delete = "DELETE FROM outbox WHERE channel = ? AND notice = ?";
    app.control.write(move |it| Ok(it.execute(delete, params![name, next.id])?)).await?;
    Ok(true)
}
