//! The durations behind percentiles.

use super::columns::{Column, net};
use super::projections::{self, trying};
use super::rows::{Source, in_parts};
use crate::store::{Calls, Durations, Measure, Number, Sql};

/// Rows of a position in [`Durations::OF`], milliseconds, and how many calls took that long.
pub(super) fn histograms(source: &Source, calls: &Calls) -> Sql {
    let ([first, second], count) = (Durations::OF.map(Number::sql), net(Measure::Requests));
    let rollups =
        Durations::OF.map(|of| projections::rollup(calls, Some(Column::Number(of)), &[Measure::Requests]));
    let part = |rows: Sql, are_whole_days| {
        let select = |which: &str, millis: &str, by: &str, projection| {
            Sql::new(format!("SELECT toUInt8({which}) AS which, {millis} AS millis, sum({count}) AS calls "))
                .append(rows.clone())
                .then(format!(" GROUP BY {by}{}", trying(projection)))
        };
        if let ([Some(of_first), Some(of_second)], true) = (rollups, are_whole_days) {
            let both = [select("0", first, first, of_first), select("1", second, second, of_second)];
            return Sql::new("SELECT * FROM ").append(Sql::union(both));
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
        .then(" GROUP BY which, millis HAVING sum(calls) > 0")
}
