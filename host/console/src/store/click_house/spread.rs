//! The statements for what cannot be added up: distinct counts, and the durations behind percentiles.

use super::columns::{Column, net};
use super::grouping::{By, hash_of};
use super::projections::{self, trying};
use super::rows::{Source, in_parts};
use crate::store::{Calls, Key, Measure, Number, Sql};

pub(super) const CANCELLED: &str = "countIf(sign < 0)";
const DURATIONS: [Number; 2] = [Number::LatencyMs, Number::FirstTokenMs];

/// About how many values each key has, with those of cancelled rows; and how many such rows there are.
pub(super) fn estimates(source: &Source, calls: &Calls, keys: &[Key]) -> Sql {
    let (mut states, mut merged) = (String::new(), Vec::new());
    for (position, key) in keys.iter().enumerate() {
        states += &format!(", {} AS state_{position}", distinct(*key));
        merged.push(format!("uniqIfMerge(state_{position})"));
    }
    let select = Sql::new(format!("SELECT {CANCELLED} AS cancelled{states} "));
    let part = |rows, are_whole_days: bool| {
        let rollup = projections::counts(calls).filter(|_| are_whole_days);
        select.clone().append(rows).then(trying(rollup.unwrap_or(projections::copy(calls, None))))
    };
    Sql::new(format!("SELECT [{}], sum(cancelled) FROM ", merged.join(", ")))
        .append(in_parts(source, calls, part))
}

pub(super) fn distinct(of: Key) -> String {
    let (column, none) = match (hash_of(of), of) {
        (Some(hash), _) => (hash.into(), "0"),
        (_, Key::Text(_)) => (By::from(of).key, "''"),
        _ => (By::from(of).key, "0"),
    };
    format!("uniqIfState({column}, {column} != {none})")
}

/// Rows of a position in [`DURATIONS`], milliseconds, and how many calls took that long.
pub(super) fn durations(source: &Source, calls: &Calls) -> Sql {
    let ([first, second], count) = (DURATIONS.map(Number::sql), net(Measure::Requests));
    let rollups =
        DURATIONS.map(|of| projections::rollup(calls, Some(Column::Number(of)), &[Measure::Requests]));
    let part = |rows: Sql, are_whole_days| {
        let select = |which: &str, millis: &str, by: &str, projection| {
            Sql::new(format!("SELECT toUInt8({which}) AS which, {millis} AS millis, sum({count}) AS calls "))
                .append(rows.clone())
                .then(format!(" GROUP BY {by}{}", trying(projection)))
        };
        if let ([Some(of_first), Some(of_second)], true) = (rollups, are_whole_days) {
            return Sql::new("(")
                .append(select("0", first, first, of_first))
                .then(") UNION ALL (")
                .append(select("1", second, second, of_second))
                .then(")");
        }
        // Finding the rows is half of the work, so one pass serves both. `grouping` is 1 in a set without its column.
        let (which, millis) = (format!("grouping({first})"), format!("if(which, {second}, {first})"));
        select(
            &which,
            &millis,
            &format!("GROUPING SETS (({first}), ({second}))"),
            projections::copy(calls, None),
        )
    };
    Sql::new("SELECT which, toInt64(millis), sum(calls) FROM ")
        .append(in_parts(source, calls, part))
        .then(" GROUP BY which, millis HAVING sum(calls) > 0 ORDER BY which, millis")
}
