//! The durations behind percentiles, in one pass over the blocks.

use foldhash::HashMap;
use rusqlite::Connection;

use super::selection;
use crate::error::Result;
use crate::store::{Calls, Durations, Histogram};

pub(super) fn of(connection: &Connection, calls: &Calls) -> Result<Durations> {
    let mut both: [HashMap<i64, i64>; _] = Durations::OF.map(|_| HashMap::default());
    for columns in selection::of_each_block(connection, calls, &Durations::OF.map(|of| of.sql()))? {
        for (counts, column) in both.iter_mut().zip(columns?) {
            column.numbers.into_iter().for_each(|millis| *counts.entry(millis).or_default() += 1);
        }
    }
    Ok(Durations::new(both.map(Histogram::from_iter)))
}
