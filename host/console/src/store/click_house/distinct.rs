//! Counting traces, users and sessions with sketches, which rollups can hold.

use super::grouping::By;
use super::projections::{self, trying};
use super::rows::{Source, in_parts};
use crate::store::{Calls, Dimension, Key, Sql};

pub(super) const CANCELLED: &str = "countIf(sign < 0)";

/// The values of a key, as a set of hashes that turns into an estimate once it is large.
pub(super) struct Sketch {
    pub(super) of: Key,
    function: &'static str,
    /// Less than the set can hold, by more than any estimate is off.
    exact_to: u64,
    /// Up to here, a result that may not be exact is counted again.
    recounted_to: u64,
}

impl Sketch {
    pub(super) fn new(of: Key) -> Self {
        match of {
            // A few thousand users may have millions of calls, which would be slow to count again.
            Key::Text(Dimension::User) => {
                Self { of, function: "uniq", exact_to: 60_000, recounted_to: 10_000 }
            }
            // It merges three times as fast. At any precision but its default, some counts are 2% too high.
            _ => Self { of, function: "uniqCombined", exact_to: 8000, recounted_to: 60_000 },
        }
    }

    pub(super) fn column(&self) -> String {
        By::counting(self.of).0.key
    }

    /// Of the values in [`Self::column`], which here has this name.
    pub(super) fn state(&self, column: &str) -> String {
        format!("{}IfState({column}, {column} != {})", self.function, By::counting(self.of).1)
    }

    /// Whether an estimate can be given as the count. It has the values of cancelled rows too.
    pub(super) fn stands(&self, estimate: u64, cancelled: u64) -> bool {
        estimate > self.recounted_to || (estimate <= self.exact_to && cancelled == 0)
    }
}

/// One row: each sketch's estimate, and how many cancelled rows there are.
pub(super) fn estimates(source: &Source, calls: &Calls, sketches: &[Sketch]) -> Sql {
    let (mut of_rollup, mut of_rows) = (String::new(), String::new());
    let (mut columns, mut merged) = (String::new(), Vec::new());
    for (position, sketch) in sketches.iter().enumerate() {
        let (column, name) = (sketch.column(), format!("key_{position}"));
        of_rollup += &format!(", {} AS state_{position}", sketch.state(&column));
        columns += &format!(", {column} AS {name}");
        of_rows += &format!(", {} AS state_{position}", sketch.state(&name));
        merged.push(format!("{}IfMerge(state_{position})", sketch.function));
    }
    let select = |states| Sql::new(format!("SELECT {CANCELLED} AS cancelled{states} "));
    let part = |rows, are_whole_days: bool| match projections::counts(calls).filter(|_| are_whole_days) {
        Some(rollup) => select(&of_rollup).append(rows).then(trying(rollup)),
        // The limit is never reached, but keeps the server from trying each rollup in vain.
        None => select(&of_rows).then(format!("FROM (SELECT sign{columns} ")).append(rows).then(format!(
            " LIMIT {}{})",
            u64::MAX,
            trying(projections::copy(calls, None))
        )),
    };
    Sql::new(format!("SELECT [{}], sum(cancelled) FROM ", merged.join(", ")))
        .append(in_parts(source, calls, part))
}
