//! The embedded store.

mod block;
mod column;
mod distinct;
mod durations;
mod newest;
mod selection;
mod sums;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use rusqlite::{Connection, params_from_iter};

use super::{Calls, Detail, Durations, Group, Grouping, Key, OBSERVATIONS, SCORES, Sql, Table, table};
use crate::database::{Database, Migrations};
use crate::error::Result;
use crate::record::{Record, ScoreRecord};
use crate::time::Time;

const FILE: &str = "telemetry.db";
const MIGRATIONS: Migrations = &[include_str!("schema-1.sql")];
/// A cache that holds the index of traces, and checkpoints far enough apart to write its pages seldom.
const FOR_WRITING: &str =
    "PRAGMA cache_size = -65536; PRAGMA wal_autocheckpoint = 32768; PRAGMA journal_size_limit = 268435456";
const DELETED_AT_ONCE: usize = 1024;

#[derive(Clone)]
pub(crate) struct Sqlite {
    readers: Database,
    writer: Database,
}

impl Sqlite {
    pub(super) fn check(folder: &Path) -> Result<()> {
        Database::check(&folder.join(FILE), MIGRATIONS)
    }

    pub(super) fn open(folder: &Path) -> Result<Self> {
        let readers = Database::open(folder.join(FILE), MIGRATIONS, "")?;
        Ok(Self { writer: readers.apart(FOR_WRITING), readers })
    }

    pub(super) async fn select<T: Table>(&self, sql: Sql) -> Result<Vec<T>> {
        self.readers.read(move |snapshot| select(snapshot, &sql)).await
    }

    pub(super) async fn traces(
        &self,
        detail: Detail,
        condition: Sql,
        keys: &[i64],
        near: Option<&Range<Time>>,
    ) -> Result<Vec<Record>> {
        self.spans(detail, condition.then(" AND trace_key IN ").numbers(keys), near).await
    }

    /// The index finds a trace however old it is, so only the writer gives a time. It has its own connection.
    pub(super) async fn spans(
        &self,
        detail: Detail,
        condition: Sql,
        near: Option<&Range<Time>>,
    ) -> Result<Vec<Record>> {
        let sql = select_spans(detail).append(condition);
        let database = if near.is_some() { &self.writer } else { &self.readers };
        database.read(move |snapshot| select(snapshot, &sql)).await
    }

    pub(super) async fn groups(&self, grouping: Grouping) -> Result<Vec<Group>> {
        self.readers.read(move |snapshot| Ok(sums::of(snapshot, &grouping)?.page())).await
    }

    pub(super) async fn count(&self, grouping: Grouping) -> Result<u64> {
        self.readers.read(move |snapshot| Ok(sums::of(snapshot, &grouping)?.count())).await
    }

    pub(super) async fn distinct<const N: usize>(&self, calls: &Calls, keys: [Key; N]) -> Result<[u64; N]> {
        let calls = calls.clone();
        self.readers.read(move |snapshot| distinct::counts(snapshot, &calls, keys)).await
    }

    pub(super) async fn durations(&self, calls: &Calls) -> Result<Durations> {
        let calls = calls.clone();
        self.readers.read(move |snapshot| durations::of(snapshot, &calls)).await
    }

    pub(super) async fn newest(&self, calls: Calls, page: Range<usize>) -> Result<Vec<Record>> {
        let rows = select_spans(Detail::Brief).then("id IN ");
        let work = move |snapshot: &rusqlite::Transaction<'_>| {
            let ids = newest::ids(snapshot, &calls, page)?;
            select(snapshot, &rows.numbers(&ids).then(" ORDER BY start_us DESC, id DESC"))
        };
        self.readers.read(work).await
    }

    pub(super) async fn write(&self, added: Vec<Record>, replaced: Vec<Record>) -> Result<()> {
        let work = move |transaction: &rusqlite::Transaction<'_>| {
            let mut changed = BTreeSet::from([block::open(transaction)?]);
            for old in replaced {
                let it =
                    Sql::new(format!("trace_key = {} AND workspace = ", old.trace_key)).value(&old.workspace);
                let it = it.then(" AND trace_id = ").value(&old.trace_id);
                changed.extend(delete(
                    transaction,
                    OBSERVATIONS,
                    it.then(" AND span_id = ").value(&old.span_id),
                )?);
            }
            // With the newest rows gone, their ids are given out again.
            let first_filled = block::open(transaction)?;
            insert(transaction, OBSERVATIONS, &added)?;
            changed.extend(first_filled..=block::open(transaction)?);
            block::seal(transaction, changed)
        };
        self.writer.write(work).await
    }

    pub(super) async fn write_scores(&self, scores: Vec<ScoreRecord>) -> Result<()> {
        self.writer.write(move |transaction| insert(transaction, SCORES, &scores)).await
    }

    pub(super) async fn delete(&self, table: &'static str, condition: Sql) -> Result<()> {
        table! { Found { id: i64, } }

        // A reader finds the rows, and they go a few at a time, so that ingest is never held up for long.
        let found = Sql::new(format!("SELECT rowid FROM {table} WHERE ")).append(condition.clone());
        let found: Vec<Found> = self.select(found.then(" ORDER BY rowid")).await?;
        for ids in Vec::from_iter(found.iter().map(|row| row.id)).chunks(DELETED_AT_ONCE) {
            let some = Sql::new("rowid IN ").numbers(ids).then(" AND ").append(condition.clone());
            let work = move |transaction: &rusqlite::Transaction<'_>| {
                let changed = delete(transaction, table, some)?;
                if table == OBSERVATIONS { block::seal(transaction, changed) } else { Ok(()) }
            };
            self.writer.write(work).await?;
        }
        self.writer.empty_log().await
    }
}

fn select_spans(detail: Detail) -> Sql {
    Sql::new(format!("SELECT {} FROM {OBSERVATIONS} WHERE ", detail.of(Record::COLUMNS)))
}

fn select<T: Table>(connection: &Connection, sql: &Sql) -> Result<Vec<T>> {
    let mut statement = connection.prepare(&sql.text)?;
    Ok(statement.query_map(params_from_iter(&sql.parameters), T::read)?.collect::<Result<_, _>>()?)
}

fn insert<T: Table>(connection: &Connection, table: &str, rows: &[T]) -> Result<()> {
    let (columns, marks) = (T::COLUMNS.join(", "), vec!["?"; T::COLUMNS.len()].join(", "));
    let mut statement =
        connection.prepare_cached(&format!("REPLACE INTO {table} ({columns}) VALUES ({marks})"))?;
    rows.iter().try_for_each(|row| row.insert(&mut statement).map(drop))?;
    Ok(())
}

/// Gives the blocks that the rows were in.
fn delete(connection: &Connection, table: &str, condition: Sql) -> Result<BTreeSet<i64>> {
    let sql = Sql::new(format!("DELETE FROM {table} WHERE ")).append(condition).then(" RETURNING rowid");
    let mut statement = connection.prepare(&sql.text)?;
    let blocks = statement.query_map(params_from_iter(&sql.parameters), |row| row.get(0).map(block::of))?;
    Ok(blocks.collect::<Result<_, _>>()?)
}
