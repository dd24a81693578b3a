//! The durations behind percentiles.

use super::ClickHouse;
use super::columns::{Column, net};
use super::projections::{self, trying};
use super::rows::{Source, in_parts};
use crate::error::Result;
use crate::store::{Calls, Durations, Measure, Number, Sql};

/// The longest duration that 16 bits hold beside the one that is unknown.
const CAP_MILLIS: i64 = u16::MAX as i64 - 1;

/// What a column of milliseconds is grouped by. One is added, so that an unknown duration fits an unsigned key.
type KeyOf = fn(&str) -> String;

fn capped(millis: &str) -> String {
    format!("toUInt16(least(greatest({millis}, -1), {CAP_MILLIS}) + 1)")
}

fn exact(millis: &str) -> String {
    format!("({millis} + 1)")
}

impl ClickHouse {
    /// The server groups by 16 bits with no hashing. A cap changes no percentile that is below it.
    pub(in crate::store) async fn durations(&self, calls: &Calls) -> Result<Durations> {
        let quick = self.durations_by(calls, capped).await?;
        if quick.are_below(CAP_MILLIS) { Ok(quick) } else { self.durations_by(calls, exact).await }
    }

    async fn durations_by(&self, calls: &Calls, key: KeyOf) -> Result<Durations> {
        let rows: Vec<(u8, i64, i64)> = self.fetch(histograms(&self.source(calls), calls, key)).await?;
        let counts =
            |which| rows.iter().filter(move |row| row.0 == which).map(|&(_, millis, calls)| (millis, calls));
        Ok(Durations::new([0, 1].map(|which| counts(which).collect())))
    }
}

/// Rows of a position in [`Durations::OF`], milliseconds, and how many calls took that long.
fn histograms(source: &Source, calls: &Calls, key: KeyOf) -> Sql {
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
        let (first, second) = (key(first), key(second));
        // Finding the rows is half of the work, so one pass serves both. `grouping` is 1 in a set without its column.
        let (which, millis) = (format!("grouping({first})"), format!("if(which, {second}, {first}) - 1"));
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
