//! Counting traces, users and sessions, in one pass over the blocks.

use foldhash::HashSet;
use rusqlite::Connection;
use spantap_model::Text;

use super::column::Column;
use super::selection;
use crate::error::Result;
use crate::store::{Calls, Key};

pub(super) fn counts<const N: usize>(
    connection: &Connection,
    calls: &Calls,
    keys: [Key; N],
) -> Result<[u64; N]> {
    let mut all = keys.map(|_| Seen::default());
    for columns in selection::of_each_block(connection, calls, &keys.map(Column::of_key))? {
        for ((seen, key), column) in all.iter_mut().zip(keys).zip(columns?) {
            seen.add(key, column);
        }
    }
    Ok(all.map(Seen::count))
}

#[derive(Default)]
struct Seen {
    texts: HashSet<Text>,
    /// Sorting a million traces' keys once is quicker than keeping them in a set.
    numbers: Vec<i64>,
}

impl Seen {
    fn add(&mut self, key: Key, mut column: Column) {
        if let Key::Text(_) = key {
            for word in column.used_words().filter(|word| !word.is_empty()) {
                if !self.texts.contains(word) {
                    self.texts.insert(word.into());
                }
            }
        } else {
            column.numbers.iter_mut().for_each(|number| *number = key.of_number(*number));
            column.numbers.dedup();
            self.numbers.append(&mut column.numbers);
        }
    }

    fn count(mut self) -> u64 {
        self.numbers.sort_unstable();
        self.numbers.dedup();
        (self.texts.len() + self.numbers.len()) as u64
    }
}
