//! The part of a statement that chooses calls.

use std::ops::Range;

use super::columns::hash;
use crate::store::{Calls, Dimension, OBSERVATIONS, Sql, Test};
use crate::time::{DAY, Time};

pub(super) enum Source {
    Own,
    /// A subquery with the columns of our table.
    View(String),
}

/// A union of `select` over the whole days, for which alone rollups can answer, and over the rest.
pub(super) fn in_parts(source: &Source, calls: &Calls, select: impl Fn(Sql, bool) -> Sql) -> Sql {
    let Range { start, end } = calls.during;
    let days = Time(start.0 + DAY - 1).floor(DAY)..end.floor(DAY);
    let part = |during: Range<Time>, are_whole_days| {
        Sql::new("(").append(select(from_where(source, calls, &during), are_whole_days)).then(")")
    };
    let union = if matches!(source, Source::Own) && !days.is_empty() {
        let edges = [start..days.start, days.end..end].into_iter().filter(|edge| !edge.is_empty());
        edges.fold(part(days, true), |union, edge| union.then(" UNION ALL ").append(part(edge, false)))
    } else {
        part(start..end, false)
    };
    Sql::new("(").append(union).then(")")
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
        let (sql, column) = (sql.append(by_user_key(dimension, &test)).then(" AND "), dimension.sql());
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

/// What a test of the end user says about their hash, by which alone their rows can be found quickly.
fn by_user_key(dimension: Dimension, test: &Test) -> Sql {
    let users = match (dimension, test) {
        (Dimension::User, Test::Is(user)) => vec![user.clone()],
        (Dimension::User, Test::IsOneOf(users)) => users.clone(),
        _ => return Sql::default(),
    };
    Sql { text: format!(" AND user_key IN ({})", vec![hash("?"); users.len()].join(", ")), parameters: users }
}
