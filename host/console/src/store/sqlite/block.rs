//! The counted calls again, by columns, in blocks of consecutive rows.
//!
//! SQLite takes seconds to group two million rows, and sums by end user or session would be nearly as many
//! as the rows. Packed columns can be summed by any key, under any filter, at nanoseconds a call. A block
//! is sealed once the rows have moved on to the next, and again in any transaction that changes it.

use std::collections::BTreeSet;
use std::ops::Range;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, params};

use super::column::{Column, ColumnBuilder};
use crate::error::{Error, Result};
use crate::store::{Dimension, Measure, Number, OBSERVATIONS};
use crate::time::Time;

/// Tests have small blocks, so that a few rows fill many.
const ROWS: i64 = if cfg!(test) { 16 } else { 4096 };
pub(super) const ID: &str = "id";
pub(super) const START: &str = "start_us";

#[derive(Clone, Copy)]
pub(super) struct Block {
    id: i64,
    /// When its oldest and newest calls started. That is unknown for the block that is still being filled.
    pub(super) starts: Option<(i64, i64)>,
}

pub(super) fn of(row: i64) -> i64 {
    row / ROWS
}

/// The block that is being filled.
pub(super) fn open(connection: &Connection) -> Result<i64> {
    let mut last_row =
        connection.prepare_cached(&format!("SELECT coalesce(max(id), 0) FROM {OBSERVATIONS}"))?;
    Ok(of(last_row.query_one([], |row| row.get(0))?))
}

/// Brings the sealed blocks into line with the rows, of which only those in `changed` may differ.
pub(super) fn seal(connection: &Connection, changed: BTreeSet<i64>) -> Result<()> {
    let open = open(connection)?;
    forget(connection, open..i64::MAX)?;
    let expressions: Vec<_> = [START, ID]
        .into_iter()
        .chain(Dimension::ALL.iter().map(|dimension| dimension.sql()))
        .chain(Number::ALL.iter().map(|number| number.sql()))
        .chain(Measure::ALL.iter().map(|measure| measure.sql()))
        .collect();
    for &id in changed.range(..open) {
        forget(connection, id..id + 1)?;
        let columns = from_rows(connection, id, &expressions)?;
        let starts = columns[0].numbers.iter();
        let (Some(first), Some(last)) = (starts.clone().min(), starts.max()) else { continue };
        connection.prepare_cached("INSERT INTO block VALUES (?, ?, ?)")?.execute([id, *first, *last])?;
        let mut insert = connection.prepare_cached("INSERT INTO block_column VALUES (?, ?, ?, ?)")?;
        for (expression, column) in expressions.iter().zip(&columns) {
            insert.execute(params![id, expression, column.pack(), column.words])?;
        }
    }
    Ok(())
}

fn forget(connection: &Connection, ids: Range<i64>) -> Result<()> {
    for (table, id) in [("block", "id"), ("block_column", "block")] {
        let mut delete =
            connection.prepare_cached(&format!("DELETE FROM {table} WHERE {id} >= ? AND {id} < ?"))?;
        delete.execute([ids.start, ids.end])?;
    }
    Ok(())
}

/// The blocks that may have calls in this time: the open one, and then the others from the newest back.
pub(super) fn during(connection: &Connection, time: &Range<Time>) -> Result<Vec<Block>> {
    let mut select = connection.prepare_cached(
        "SELECT id, first_us, last_us FROM block WHERE last_us >= ? AND first_us < ? ORDER BY last_us DESC",
    )?;
    let sealed = select.query_map([time.start.0, time.end.0], |row| {
        Ok(Block { id: row.get(0)?, starts: Some((row.get(1)?, row.get(2)?)) })
    })?;
    let open = Block { id: open(connection)?, starts: None };
    Ok([Ok(open)].into_iter().chain(sealed).collect::<Result<_, _>>()?)
}

impl Block {
    pub(super) fn is_within(self, time: &Range<Time>) -> bool {
        self.starts.is_some_and(|(first, last)| time.start.0 <= first && last < time.end.0)
    }

    pub(super) fn columns(self, connection: &Connection, expressions: &[&str]) -> Result<Vec<Column>> {
        if self.starts.is_none() {
            return from_rows(connection, self.id, expressions);
        }
        let mut select = connection
            .prepare_cached("SELECT numbers, words FROM block_column WHERE block = ? AND expression = ?")?;
        let mut column = |expression| {
            let unpack =
                |row: &rusqlite::Row<'_>| Ok(Column::unpack(row.get_ref(0)?.as_blob()?, row.get(1)?));
            let column = select.query_one(params![self.id, expression], unpack)?;
            column.ok_or_else(|| Error::sqlite("a block is damaged"))
        };
        expressions.iter().map(&mut column).collect()
    }
}

fn from_rows(connection: &Connection, block: i64, expressions: &[&str]) -> Result<Vec<Column>> {
    let list = expressions.join(", ");
    let mut select = connection
        .prepare_cached(&format!("SELECT {list} FROM {OBSERVATIONS} WHERE id >= ? AND id < ? AND counted"))?;
    let mut builders = Vec::from_iter(expressions.iter().map(|_| ColumnBuilder::default()));
    let mut rows = select.query([block * ROWS, (block + 1) * ROWS])?;
    while let Some(row) = rows.next()? {
        for (position, builder) in builders.iter_mut().enumerate() {
            match row.get_ref(position)? {
                ValueRef::Text(text) => builder.push_text(text),
                number => builder.column.numbers.push(number.as_i64().map_err(Error::sqlite)?),
            }
        }
    }
    Ok(builders.into_iter().map(|builder| builder.column).collect())
}
