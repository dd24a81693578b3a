//! A grouping as SQL, in a form that the server can answer from rollups.

use std::ops::Range;

use crate::store::{Calls, Dimension, Grouping, Key, Measure, OBSERVATIONS, Order, Sql, Test};
use crate::time::{DAY, HOUR, Time};

/// What every rollup is grouped by.
const FILTERS: &str = "workspace, day, counted, provider, model, app, status";

pub(super) enum Source {
    Own,
    /// A subquery with the columns of our table.
    View(String),
}

/// Projections, which the server keeps in step with each part of the table.
pub(super) fn rollups() -> String {
    let sums = Vec::from_iter(Measure::ALL.iter().map(|measure| sum(*measure))).join(", ");
    let rollup = |(name, keys)| {
        format!(
            "PROJECTION {name} (SELECT {FILTERS}, {keys}, max(start_us), {sums} GROUP BY {FILTERS}, {keys})"
        )
    };
    [("hourly", "hour"), ("daily", "agent, prompt, templates, environment, error_type, gap, fault")]
        .map(rollup)
        .join(", ")
}

fn sum(measure: Measure) -> String {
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
        " ORDER BY {order} LIMIT {} OFFSET {}",
        grouping.page.len(),
        grouping.page.start
    ))
}

/// Unless sums decide, this is an estimate past 65,536: an exact count would have to hold every key.
pub(super) fn count(source: &Source, grouping: &Grouping) -> Sql {
    if !grouping.having.is_empty() {
        return Sql::new("SELECT count() FROM ").append(passing(source, grouping));
    }
    let key = key(grouping.key);
    let count = match grouping.key {
        Key::Text(_) => format!("SELECT uniqIf({key}, {key} != '') "),
        _ => format!("SELECT uniq({key}) "),
    };
    Sql::new(count).append(from_where(source, &grouping.calls, &grouping.calls.during))
}

/// A subquery and its condition, for each group whose sums are as asked.
fn passing(source: &Source, grouping: &Grouping) -> Sql {
    let Grouping { calls, measures, .. } = grouping;
    let named = |expression: &dyn Fn(usize, Measure) -> String, prefix: &str| -> String {
        let each = measures.iter().enumerate();
        each.map(|(position, measure)| format!(", {} AS {prefix}_{position}", expression(position, *measure)))
            .collect()
    };
    let part = |during: &Range<Time>, prefix: &str, [last, net]: [&str; 2]| {
        let (key, calls_left) = (key(grouping.key), sum(Measure::Requests));
        let sums = named(&|_, measure| sum(measure), prefix);
        Sql::new(format!("SELECT {key} AS key, max(start_us) AS {last}, {calls_left} AS {net}{sums} "))
            .append(from_where(source, calls, during))
            .then(" GROUP BY key")
    };

    // Rollups can answer only for whole days.
    let Range { start, end } = calls.during;
    let days = Time(start.0 + DAY - 1).floor(DAY)..end.floor(DAY);
    let has_rollup =
        !matches!(grouping.key, Key::Number(_) | Key::Text(Dimension::User | Dimension::Session));
    let grouped = if matches!(source, Source::Own) && has_rollup && !days.is_empty() {
        let parts = [start..days.start, days.end..end].into_iter().filter(|edge| !edge.is_empty());
        let part = |during: &Range<Time>| part(during, "part", ["part_last", "part_net"]);
        let union = parts.fold(part(&days), |union, edge| union.then(" UNION ALL ").append(part(&edge)));
        let sums = named(&|position, _| format!("sum(part_{position})"), "sum");
        Sql::new(format!("SELECT key, max(part_last) AS last_us, sum(part_net) AS net{sums} FROM ("))
            .append(union)
            .then(") GROUP BY key")
    } else {
        part(&calls.during, "sum", ["last_us", "net"])
    };
    let having = grouping.having.iter().map(|(measure, range)| {
        format!(" AND sum_{} BETWEEN {} AND {}", grouping.position(*measure), range.start(), range.end())
    });
    Sql::new("(").append(grouped).then(") WHERE net > 0").then(String::from_iter(having))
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
