//! The taps that feed the console, and what each says that it has dropped.

use rusqlite::params;
use serde::Serialize;
use spantap_model::feed::DROPPED;
use utoipa::ToSchema;

use crate::database::Database;
use crate::error::Result;
use crate::ingest::Attributes;
use crate::record::to_name;
use crate::time::{DAY, MINUTE, Time};

/// One that has been silent for this long is forgotten.
const KEPT_FOR: i64 = 30 * DAY;

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Tap {
    /// Its `service.instance.id`, which is new each time that it starts.
    instance: String,
    service: String,
    /// How many records it has failed to deliver here.
    dropped: i64,
    /// To within a minute.
    last_seen: Time,
}

impl Tap {
    /// The tap that a resource describes, if it is one.
    pub(crate) fn of(resource: &Attributes) -> Option<Self> {
        let text = |name| resource.get(name)?.as_str().map(|text| to_name(text).into_string());
        let dropped = resource.get(DROPPED)?.as_i64()?;
        Some(Self {
            instance: text("service.instance.id")?,
            service: text("service.name")?,
            dropped,
            last_seen: Time::now(),
        })
    }

    /// An empty workspace stands for the whole gateway. Most reports change nothing, and cost no flush.
    pub(crate) async fn note(self, control: &Database, workspace: String) -> Result<()> {
        let upsert = "INSERT INTO tap VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE \
                      SET dropped = max(dropped, excluded.dropped), seen_us = excluded.seen_us \
                      WHERE excluded.dropped > dropped OR excluded.seen_us > seen_us + ?";
        let Self { instance, service, dropped, last_seen: Time(now) } = self;
        let write = move |transaction: &rusqlite::Transaction<'_>| {
            if transaction.execute(upsert, params![workspace, instance, service, dropped, now, MINUTE])? > 0 {
                transaction.execute("DELETE FROM tap WHERE seen_us < ?", [now - KEPT_FOR])?;
            }
            Ok(())
        };
        control.write(write).await
    }
}

/// The taps of either workspace, the latest first.
pub(crate) async fn list(control: &Database, workspaces: [String; 2]) -> Result<Vec<Tap>> {
    let select = "SELECT instance, service, dropped, seen_us FROM tap WHERE workspace IN (?, ?) \
                  ORDER BY seen_us DESC LIMIT 1000";
    let tap = |row: &rusqlite::Row<'_>| {
        Ok(Tap {
            instance: row.get(0)?,
            service: row.get(1)?,
            dropped: row.get(2)?,
            last_seen: Time(row.get(3)?),
        })
    };
    control
        .read(move |snapshot| {
            Ok(snapshot.prepare(select)?.query_map(workspaces, tap)?.collect::<Result<_, _>>()?)
        })
        .await
}
