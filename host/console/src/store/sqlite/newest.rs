//! Finding the latest calls, in as few blocks as may have them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use rusqlite::Connection;

use super::block::{self, ID, START};
use super::selection;
use crate::error::Result;
use crate::store::Calls;

/// The row ids of a page of calls, the newest first.
pub(super) fn ids(connection: &Connection, calls: &Calls, page: Range<usize>) -> Result<Vec<i64>> {
    let mut best = BinaryHeap::<Reverse<(i64, i64)>>::new();
    for block in block::during(connection, &calls.during)? {
        let oldest_kept = best.peek().filter(|_| best.len() == page.end).map(|Reverse((start, _))| *start);
        if block.starts.zip(oldest_kept).is_some_and(|((_, last), kept)| last < kept) {
            break;
        }
        let Some(columns) = selection::of_block(connection, block, calls, &[START, ID])? else { continue };
        let chosen = columns[0].numbers.iter().zip(&columns[1].numbers);
        for (&start, &id) in chosen.filter(|(start, _)| Some(**start) >= oldest_kept) {
            best.push(Reverse((start, id)));
            if best.len() > page.end {
                best.pop();
            }
        }
    }
    Ok(best.into_sorted_vec().into_iter().skip(page.start).map(|Reverse((_, id))| id).collect())
}
