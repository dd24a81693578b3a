//! The part of a statement that chooses calls.

use std::ops::Range;

use super::columns::{Column, hash};
use crate::store::{Calls, Dimension, OBSERVATIONS, Sql, Test};
use crate::time::{DAY, Time};

pub(super) enum Source {
    Own,
    /// A subquery or a table function, with the columns of our table that the statement needs.
    View(String),
}

/// The calls' time in parts, and whether each is of whole days, for which alone rollups can answer.
pub(super) fn parts(source: &Source, calls: &Calls) -> Vec<(Range<Time>, bool)> {
    let Range { start, end } = calls.during;
    let days = Time(start.0 + DAY - 1).floor(DAY)..end.floor(DAY);
    if !matches!(source, Source::Own) || days.is_empty() {
        return vec![(start..end, false)];
    }
    let parts = [(days.clone(), true), (start..days.start, false), (days.end..end, false)];
    parts.into_iter().filter(|(during, _)| !during.is_empty()).collect()
}

/// A union of `select` over each of the [`parts`].
pub(super) fn in_parts(source: &Source, calls: &Calls, select: impl Fn(Sql, bool) -> Sql) -> Sql {
    let part = |(during, are_whole_days)| select(from_where(source, calls, &during), are_whole_days);
    Sql::union(parts(source, calls).into_iter().map(part))
}

pub(super) fn from_where(source: &Source, calls: &Calls, Range { start, end }: &Range<Time>) -> Sql {
    let table = match source {
        Source::Own => OBSERVATIONS,
        Source::View(view) => view,
    };
    let (first_day, last_day) = (start.0 / DAY, (end.0 - 1).div_euclid(DAY));
    let mut sql = Sql::new(format!("FROM {table} WHERE counted AND day BETWEEN {first_day} AND {last_day}"));
    if start.0 % DAY != 0 || end.0 % DAY != 0 {
        sql = sql.then(format!(" AND start_us >= {} AND start_us < {}", start.0, end.0));
    }
    calls.all_tests().into_iter().fold(sql, |sql, (dimension, test)| {
        let (sql, column) = (sql.append(by_hash(dimension, &test)).then(" AND "), dimension.sql());
        match test {
            Test::Is(text) => sql.then(format!("{column} = ")).value(&text),
            Test::IsOneOf(texts) => sql.then(format!("{column} IN ")).values(&texts),
            Test::Holds(text) => sql.then(format!("position({column}, ")).value(&text).then(") > 0"),
            Test::HoldsLike(text) => {
                sql.then(format!("positionCaseInsensitive({column}, ")).value(&text).then(") > 0")
            }
        }
    })
}

/// What a test of an end user or a session says about its hash, by which alone its rows can be found quickly.
fn by_hash(dimension: Dimension, test: &Test) -> Sql {
    let (column, names) = match (Column::hashes(dimension), test) {
        (Some(column), Test::Is(name)) => (column.sql(), vec![name.clone()]),
        (Some(column), Test::IsOneOf(names)) => (column.sql(), names.clone()),
        _ => return Sql::default(),
    };
    Sql { text: format!(" AND {column} IN ({})", vec![hash("?"); names.len()].join(", ")), parameters: names }
}
