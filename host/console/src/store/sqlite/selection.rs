//! Choosing the calls that a query is about, a block at a time.

use rusqlite::Connection;

use super::block::{self, Block, START};
use super::column::Column;
use crate::error::Result;
use crate::store::{Calls, Test};
use crate::time::Time;

/// These expressions over the chosen calls, for each block that has any.
pub(super) fn of_each_block(
    connection: &Connection,
    calls: &Calls,
    expressions: &[&str],
) -> Result<impl Iterator<Item = Result<Vec<Column>>>> {
    let blocks = block::during(connection, &calls.during)?.into_iter();
    Ok(blocks.filter_map(|block| of_block(connection, block, calls, expressions).transpose()))
}

/// These expressions over a block's chosen calls, if it has any.
pub(super) fn of_block(
    connection: &Connection,
    block: Block,
    calls: &Calls,
    expressions: &[&str],
) -> Result<Option<Vec<Column>>> {
    let chosen = choose(connection, block, calls)?;
    if chosen.as_ref().is_some_and(Vec::is_empty) {
        return Ok(None);
    }
    let mut columns = block.columns(connection, expressions)?;
    if let Some(chosen) = chosen {
        for column in &mut columns {
            column.numbers = chosen.iter().map(|call| column.numbers[*call]).collect();
        }
    }
    Ok(Some(columns))
}

/// The positions of the chosen calls, or `None` if no call had to be looked at for all to be chosen.
fn choose(connection: &Connection, block: Block, calls: &Calls) -> Result<Option<Vec<usize>>> {
    let tests = calls.all_tests();
    let start = (!block.is_within(&calls.during)).then_some(START);
    let expressions = Vec::from_iter(tests.iter().map(|(dimension, _)| dimension.sql()).chain(start));
    let (columns, mut chosen) = (block.columns(connection, &expressions)?, None);
    for ((_, test), column) in tests.iter().zip(&columns) {
        let passes = test.of_words(column);
        if passes.contains(&false) {
            narrow(&mut chosen, column, |word| passes[word as usize]);
        }
    }
    if let Some(starts) = columns.get(tests.len()) {
        narrow(&mut chosen, starts, |start| calls.during.contains(&Time(start)));
    }
    Ok(chosen)
}

fn narrow(chosen: &mut Option<Vec<usize>>, column: &Column, passes: impl Fn(i64) -> bool) {
    let chosen = chosen.get_or_insert_with(|| (0..column.numbers.len()).collect());
    chosen.retain(|call| passes(column.numbers[*call]));
}

impl Test {
    fn of_words(&self, column: &Column) -> Vec<bool> {
        let words = column.words();
        match self {
            Self::Is(text) => words.map(|word| word == text).collect(),
            Self::IsOneOf(texts) => {
                let texts = foldhash::HashSet::from_iter(texts.iter().map(String::as_str));
                words.map(|word| texts.contains(word)).collect()
            }
            Self::Holds(text) => words.map(|word| word.contains(text)).collect(),
            Self::HoldsLike(text) => {
                let text = text.to_ascii_lowercase();
                words.map(|word| word.to_ascii_lowercase().contains(&text)).collect()
            }
        }
    }
}
