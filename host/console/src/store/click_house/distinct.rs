//! Counting traces, users and sessions with sketches, which rollups can hold.

use super::grouping::{By, hash_of};
use super::projections::{self, trying};
use super::rows::{Source, in_parts};
use crate::store::{Calls, Dimension, Key, Sql};

pub(super) const CANCELLED: &str = "countIf(sign < 0)";
/// Counts are exact up to 10,000, and an estimate of that may be a little over.
const LEAST_ESTIMATE: u64 = 10_500;

/// The values of a key, as a set of hashes that turns into a HyperLogLog once it is large.
pub(super) struct Sketch {
    pub(super) of: Key,
    /// A smaller one is quicker to merge. With 15, the standard error is 0.6%.
    bits: u8,
    /// The set holds `2 ^ (bits - 4)`. This is less by more than any estimate is off.
    exact_to: u64,
}

impl Sketch {
    pub(super) fn new(of: Key) -> Self {
        // A few thousand users may have millions of calls, which would be slow to count again.
        let (bits, exact_to) = if of == Key::Text(Dimension::User) { (18, 15_000) } else { (15, 1900) };
        Self { of, bits, exact_to }
    }

    pub(super) fn state(&self) -> String {
        let (column, none) = match (hash_of(self.of), self.of) {
            (Some(hash), _) => (hash.into(), "0"),
            (_, Key::Text(_)) => (By::from(self.of).key, "''"),
            _ => (By::from(self.of).key, "0"),
        };
        format!("uniqCombinedIfState({})({column}, {column} != {none})", self.bits)
    }

    /// Whether an estimate can be given as the count. It has the values of cancelled rows too.
    pub(super) fn stands(&self, estimate: u64, cancelled: u64) -> bool {
        estimate >= LEAST_ESTIMATE || (estimate <= self.exact_to && cancelled == 0)
    }
}

/// One row: each sketch's estimate, and how many cancelled rows there are.
pub(super) fn estimates(source: &Source, calls: &Calls, sketches: &[Sketch]) -> Sql {
    let (mut states, mut merged) = (String::new(), Vec::new());
    for (position, sketch) in sketches.iter().enumerate() {
        states += &format!(", {} AS state_{position}", sketch.state());
        merged.push(format!("uniqCombinedIfMerge({})(state_{position})", sketch.bits));
    }
    let select = Sql::new(format!("SELECT {CANCELLED} AS cancelled{states} "));
    let part = |rows, are_whole_days: bool| {
        let rollup = projections::counts(calls).filter(|_| are_whole_days);
        select.clone().append(rows).then(trying(rollup.unwrap_or(projections::copy(calls, None))))
    };
    Sql::new(format!("SELECT [{}], sum(cancelled) FROM ", merged.join(", ")))
        .append(in_parts(source, calls, part))
}
