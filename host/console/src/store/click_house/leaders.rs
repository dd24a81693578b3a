//! Ranking end users or sessions by their hashes, with only the sum that decides.

use super::columns::{Column, net};
use super::projections::{self, trying};
use super::rows::{Source, from_where, parts};
use crate::store::{Grouping, Key, OBSERVATIONS, Order, Sql};

/// With more, as when most groups tie, there is little left to save.
pub(super) const MOST: usize = 2048;

/// The hashes of the groups up to the page's end, and of any that tie with the last. It is `None` for a grouping
/// that cannot be ranked so.
pub(super) fn select(source: &Source, grouping: &Grouping) -> Option<Sql> {
    let Grouping { calls, key: Key::Text(of), order: Order::Most(measure), page, having, .. } = grouping
    else {
        return None;
    };
    if !matches!(source, Source::Own) || !having.is_empty() || page.end > MOST {
        return None;
    }
    let (hashes, amount) = (Column::hashes(*of)?, net(*measure));
    let part = |amount: &str, source, during| {
        Sql::new(format!("SELECT {} AS key, {amount} AS amount ", hashes.sql()))
            .append(from_where(source, calls, &during))
    };
    let amounts = match projections::rollup(calls, Some(hashes), &[*measure]) {
        // Read as a table, a rollup's million groups are added up once, and not before the union too.
        // A part without the rollup would be left out, so a migration that adds one must materialize it.
        Some(rollup) => {
            let rollup = format!("mergeTreeProjection(currentDatabase(), {OBSERVATIONS}, {rollup})");
            let (rollup, sum) = (Source::View(rollup), format!("finalizeAggregation(`sum({amount})`)"));
            Sql::union(parts(source, calls).into_iter().map(|(during, are_whole_days)| {
                if are_whole_days {
                    part(&sum, &rollup, during)
                } else {
                    part(&amount, source, during).then(trying(projections::copy(calls, None)))
                }
            }))
        }
        None => Sql::union([
            part(&amount, source, calls.during()).then(trying(projections::copy(calls, Some(hashes))))
        ]),
    };
    // A group whose rows are all cancelled has a sum of zero, so it can only tie with the last.
    let with_ties = format!("ORDER BY total DESC LIMIT {} WITH TIES", page.end);
    // Looking for ties sorts all that it is given, and a plain limit does not.
    let most = format!("GROUP BY key ORDER BY total DESC LIMIT {}", MOST + 1);
    let select = Sql::new("SELECT key FROM (SELECT key, sum(amount) AS total FROM ").append(amounts);
    Some(select.then(format!(" {most}) {with_ties}")))
}
