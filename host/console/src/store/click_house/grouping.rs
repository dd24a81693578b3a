//! A grouping as SQL, in a form that the server can answer from rollups.

use std::ops::Range;

use super::rollups;
use crate::store::{Calls, Dimension, Grouping, Key, Measure, Number, OBSERVATIONS, Order, Sql, Test};
use crate::time::{DAY, HOUR, Time};

pub(super) const CANCELLED: &str = "countIf(sign < 0)";

pub(super) enum Source {
    Own,
    /// A subquery with the columns of our table.
    View(String),
}

pub(super) fn sum(measure: Measure) -> String {
    format!("sum(toInt64({}) * sign)", measure.sql())
}

fn key(key: Key) -> String {
    match key {
        Key::Nothing => "0".into(),
        Key::Text(dimension) => dimension.sql().into(),
        Key::Number(number) => number.sql().into(),
        Key::Period(step) if step % HOUR == 0 => format!("intDiv(hour, {})", step / HOUR),
        Key::Period(step) => format!("intDiv(start_us, {step})"),
    }
}

pub(super) fn groups(source: &Source, grouping: &Grouping) -> Sql {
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
    Sql::new(format!("SELECT {columns} FROM ")).append(passing(source, grouping)).then(format!(
        " ORDER BY {order} LIMIT {} OFFSET {}{}",
        grouping.page.len(),
        grouping.page.start,
        rollups::for_sums(grouping)
    ))
}

pub(super) fn count(source: &Source, grouping: &Grouping) -> Sql {
    let has_key = if matches!(grouping.key, Key::Text(_)) { " WHERE key != ''" } else { "" };
    Sql::new("SELECT count() FROM ")
        .append(passing(source, grouping))
        .then(has_key)
        .then(rollups::for_sums(grouping))
}

/// About how many values each key has, with those of cancelled rows; and how many such rows there are.
pub(super) fn estimates(source: &Source, calls: &Calls, keys: &[Key]) -> Sql {
    let (mut states, mut merged) = (String::new(), Vec::new());
    for (position, key) in keys.iter().enumerate() {
        states += &format!(", {} AS state_{position}", distinct(*key));
        merged.push(format!("uniqIfMerge(state_{position})"));
    }
    let select = Sql::new(format!("SELECT {CANCELLED} AS cancelled{states} "));
    Sql::new(format!("SELECT [{}], sum(cancelled) FROM ", merged.join(", ")))
        .append(in_parts(source, calls, |from_where| select.clone().append(from_where)))
        .then(rollups::for_counts(calls))
}

/// Users and sessions are counted by their hashes, which are quicker to read, and zero for none.
pub(super) fn distinct(of: Key) -> String {
    let (column, none) = match of {
        Key::Text(Dimension::User) => ("user_key".into(), "0"),
        Key::Text(Dimension::Session) => ("session_key".into(), "0"),
        Key::Text(_) => (key(of), "''"),
        _ => (key(of), "0"),
    };
    format!("uniqIfState({column}, {column} != {none})")
}

/// A union of `select` over the whole days, for which alone rollups can answer, and over the rest.
fn in_parts(source: &Source, calls: &Calls, select: impl Fn(Sql) -> Sql) -> Sql {
    let Range { start, end } = calls.during;
    let days = Time(start.0 + DAY - 1).floor(DAY)..end.floor(DAY);
    let part = |during: Range<Time>| select(from_where(source, calls, &during));
    let union = if matches!(source, Source::Own) && !days.is_empty() {
        let edges = [start..days.start, days.end..end].into_iter().filter(|edge| !edge.is_empty());
        edges.fold(part(days), |union, edge| union.then(" UNION ALL ").append(part(edge)))
    } else {
        part(start..end)
    };
    Sql::new("(").append(union).then(")")
}

/// A subquery with a row for each group whose sums are as asked.
fn passing(source: &Source, grouping: &Grouping) -> Sql {
    let (mut parts, mut sums) = (String::new(), String::new());
    for (position, measure) in grouping.measures.iter().enumerate() {
        parts += &format!(", {} AS part_{position}", sum(*measure));
        sums += &format!(", sum(part_{position}) AS sum_{position}");
    }
    let (key, calls_left) = (key(grouping.key), sum(Measure::Requests));
    // It would be a third of the work of a percentile, which has no use for it.
    let is_duration = matches!(grouping.key, Key::Number(Number::LatencyMs | Number::FirstTokenMs));
    let last = if is_duration { "toInt64(0)" } else { "max(start_us)" };
    let select = Sql::new(format!("SELECT {key} AS key, {last} AS last, {calls_left} AS net{parts} "));
    let parts = in_parts(source, &grouping.calls, |rest| select.clone().append(rest).then(" GROUP BY key"));
    let having = grouping.having.iter().map(|(measure, range)| {
        format!(" AND sum_{} BETWEEN {} AND {}", grouping.position(*measure), range.start(), range.end())
    });
    Sql::new(format!("(SELECT key, max(last) AS last_us{sums} FROM "))
        .append(parts)
        .then(format!(" GROUP BY key HAVING sum(net) > 0{})", String::from_iter(having)))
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
        let (sql, column) = (sql.then(" AND "), dimension.sql());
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
