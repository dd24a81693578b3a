//! A grouping as SQL, in a form that the server can answer from rollups.

use super::columns::{Column, net};
use super::projections::{self, trying};
use super::rows::{Source, from_where, in_parts};
use crate::store::{Grouping, Key, Measure, Order, Sql};
use crate::time::{DAY, HOUR};

/// What rows are grouped by, and the column that it comes from.
pub(super) struct By {
    pub(super) key: String,
    column: Option<Column>,
}

impl By {
    fn column(column: Column) -> Self {
        Self { key: column.sql().into(), column: Some(column) }
    }

    /// The quickest way to tell a key's values apart, and what a row that has none gives.
    pub(super) fn counting(key: Key) -> (Self, &'static str) {
        match key {
            Key::Text(of) => Column::hashes(of).map_or((key.into(), "''"), |it| (Self::column(it), "0")),
            _ => (key.into(), "0"),
        }
    }
}

impl From<Key> for By {
    fn from(key: Key) -> Self {
        let periods = |column: Column, length| Self {
            key: format!("intDiv({}, {length})", column.sql()),
            column: Some(column),
        };
        match key {
            Key::Nothing => Self { key: "0".into(), column: None },
            Key::Text(dimension) => Self::column(Column::Text(dimension)),
            Key::Number(number) => Self::column(Column::Number(number)),
            Key::Period(step) if step % DAY == 0 => periods(Column::Day, step / DAY),
            Key::Period(step) if step % HOUR == 0 => periods(Column::Hour, step / HOUR),
            Key::Period(step) => periods(Column::Start, step),
        }
    }
}

/// With `leaders`, no other groups are added up.
pub(super) fn groups(source: &Source, grouping: &Grouping, leaders: Option<&[i64]>) -> Sql {
    let (text, number) = match grouping.key {
        Key::Text(_) => ("CAST(key AS String)", "toInt64(0)"),
        _ => ("''", "toInt64(key)"),
    };
    let sums = Vec::from_iter((0..grouping.measures.len()).map(|position| format!("sum_{position}")));
    let order = match grouping.order {
        Order::Key => "key".into(),
        Order::Most(measure) => format!("sum_{} DESC, key", grouping.position(measure)),
        Order::Newest => "last_us DESC, key".into(),
    };
    let columns = format!(
        "{text} AS text, {number} AS number, last_us, CAST([{}] AS Array(Int64)) AS sums",
        sums.join(", ")
    );
    let page = format!(" ORDER BY {order} LIMIT {} OFFSET {}", grouping.page.len(), grouping.page.start);
    let groups = passing(source, grouping, grouping.key.into(), leaders);
    Sql::new(format!("SELECT {columns} FROM ")).append(groups).then(page)
}

pub(super) fn count(source: &Source, grouping: &Grouping) -> Sql {
    let (by, none) = By::counting(grouping.key);
    let has_key =
        if let Key::Text(_) = grouping.key { format!(" WHERE key != {none}") } else { String::new() };
    Sql::new("SELECT count() FROM ").append(passing(source, grouping, by, None)).then(has_key)
}

/// A subquery with a row for each group whose sums are as asked.
fn passing(source: &Source, grouping: &Grouping, by: By, leaders: Option<&[i64]>) -> Sql {
    let having = grouping.having.iter().map(|(measure, range)| {
        format!(" AND sum_{} BETWEEN {} AND {}", grouping.position(*measure), range.start(), range.end())
    });
    Sql::new("(")
        .append(added_up(source, grouping, by, leaders))
        .then(format!(" HAVING calls > 0{})", String::from_iter(having)))
}

/// A query with a row for each group. What no rollup has added up already is added up once, over the union.
fn added_up(source: &Source, grouping: &Grouping, By { key, column }: By, leaders: Option<&[i64]>) -> Sql {
    let Grouping { calls, measures, .. } = grouping;
    let ours = [
        ("max", "start_us".to_owned(), "last_us".to_owned()),
        ("sum", net(Measure::Requests), "calls".into()),
    ];
    let asked = measures.iter().enumerate().map(|(at, measure)| ("sum", net(*measure), format!("sum_{at}")));
    let (mut of_rows, mut of_rollup, mut of_parts) = (String::new(), String::new(), String::new());
    for (function, value, name) in ours.into_iter().chain(asked) {
        of_rows += &format!(", {value} AS part_{name}");
        of_rollup += &format!(", {function}({value}) AS part_{name}");
        of_parts += &format!(", {function}(part_{name}) AS {name}");
    }
    let rollup = projections::rollup(calls, column, measures);
    let part = |rows: Sql, are_whole_days: bool| {
        let rows = match leaders {
            Some(leaders) => {
                rows.then(format!(" AND {} IN ", By::counting(grouping.key).0.key)).numbers(leaders)
            }
            None => rows,
        };
        let (values, rest) = match rollup.filter(|_| are_whole_days) {
            Some(rollup) => (&of_rollup, format!(" GROUP BY key{}", trying(rollup))),
            None => (&of_rows, trying(projections::copy(calls, column))),
        };
        Sql::new(format!("SELECT {key} AS key{values} ")).append(rows).then(rest)
    };
    let parts = match rollup {
        Some(_) => in_parts(source, calls, part),
        None => Sql::union([part(from_where(source, calls, &calls.during), false)]),
    };
    Sql::new(format!("SELECT key{of_parts} FROM ")).append(parts).then(" GROUP BY key")
}
