//! Answering a grouping from the blocks' columns.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use foldhash::HashMap;
use rusqlite::Connection;
use spantap_model::Text;

use super::block::{self, Block, ID, START};
use super::column::Column;
use crate::error::Result;
use crate::store::{Calls, Group, Grouping, Key, Order, Test};
use crate::time::Time;

/// The positions in a block of the calls that are chosen, and the starts of all its calls.
fn choose(connection: &Connection, block: Block, calls: &Calls) -> Result<(Vec<usize>, Vec<i64>)> {
    let tests = calls.all_tests();
    let expressions = Vec::from_iter(tests.iter().map(|(dimension, _)| dimension.sql()).chain([START]));
    let mut columns = block.columns(connection, &expressions)?;
    let starts = columns.pop().unwrap_or_default().numbers;
    let mut chosen = Vec::with_capacity(starts.len());
    chosen.extend((0..starts.len()).filter(|call| calls.during.contains(&Time(starts[*call]))));
    for ((_, test), column) in tests.iter().zip(&columns) {
        let passes = test.of_words(column);
        if passes.contains(&false) {
            chosen.retain(|call| passes[column.numbers[*call] as usize]);
        }
    }
    Ok((chosen, starts))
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

/// The row ids of a page of calls, the newest first.
pub(super) fn newest(connection: &Connection, calls: &Calls, page: Range<usize>) -> Result<Vec<i64>> {
    let mut best = BinaryHeap::<Reverse<(i64, i64)>>::new();
    for block in block::during(connection, &calls.during)? {
        let oldest_kept = best.peek().filter(|_| best.len() == page.end).map(|Reverse((start, _))| *start);
        if block.last_us.zip(oldest_kept).is_some_and(|(last, kept)| last < kept) {
            break;
        }
        let (chosen, starts) = choose(connection, block, calls)?;
        let ids = block.columns(connection, &[ID])?.remove(0).numbers;
        for call in chosen.into_iter().filter(|call| Some(starts[*call]) >= oldest_kept) {
            best.push(Reverse((starts[call], ids[call])));
            if best.len() > page.end {
                best.pop();
            }
        }
    }
    Ok(best.into_sorted_vec().into_iter().skip(page.start).map(|Reverse((_, id))| id).collect())
}

/// Every group's sums. A group has one slot, by which all of these are indexed.
pub(super) struct Sums<'a> {
    grouping: &'a Grouping,
    by_text: HashMap<Text, u32>,
    by_number: HashMap<i64, u32>,
    last_us: Vec<i64>,
    /// For each measure.
    sums: Vec<Vec<i64>>,
}

pub(super) fn sum<'a>(connection: &Connection, grouping: &'a Grouping) -> Result<Sums<'a>> {
    let key = match grouping.key {
        Key::Text(dimension) => Some(dimension.sql()),
        Key::Number(number) => Some(number.sql()),
        Key::Nothing | Key::Period(_) => None,
    };
    let expressions = Vec::from_iter(grouping.measures.iter().map(|measure| measure.sql()).chain(key));
    let (by_text, by_number, last_us) = Default::default();
    let mut all =
        Sums { grouping, by_text, by_number, last_us, sums: vec![Vec::new(); grouping.measures.len()] };
    for block in block::during(connection, &grouping.calls.during)? {
        let (chosen, starts) = choose(connection, block, &grouping.calls)?;
        if chosen.is_empty() {
            continue;
        }
        let columns =
            if expressions.is_empty() { Vec::new() } else { block.columns(connection, &expressions)? };
        let slots = all.slots(&chosen, &starts, columns.last().unwrap_or(&Column::default()));
        let groups = all.by_text.len() + all.by_number.len();
        all.last_us.resize(groups, 0);
        fold(&mut all.last_us, &slots, &chosen, &starts, i64::max);
        for (sums, column) in all.sums.iter_mut().zip(&columns) {
            sums.resize(groups, 0);
            fold(sums, &slots, &chosen, &column.numbers, i64::saturating_add);
        }
    }
    Ok(all)
}

fn fold(totals: &mut [i64], slots: &[u32], chosen: &[usize], values: &[i64], add: impl Fn(i64, i64) -> i64) {
    for (slot, call) in slots.iter().zip(chosen) {
        let total = &mut totals[*slot as usize];
        *total = add(*total, values[*call]);
    }
}

impl Sums<'_> {
    /// The slot of each chosen call.
    fn slots(&mut self, chosen: &[usize], starts: &[i64], keys: &Column) -> Vec<u32> {
        let mut of_number = |number| {
            let next = self.by_number.len() as u32;
            *self.by_number.entry(number).or_insert(next)
        };
        let calls = chosen.iter().copied();
        match self.grouping.key {
            Key::Nothing => vec![of_number(0); chosen.len()],
            Key::Number(_) => calls.map(|call| of_number(keys.numbers[call])).collect(),
            Key::Period(step) => calls.map(|call| of_number(starts[call] / step)).collect(),
            Key::Text(_) => {
                let mut words = Vec::from_iter(keys.words().map(|word| (word, None)));
                let mut of_call = |call: usize| {
                    let (word, slot) = &mut words[keys.numbers[call] as usize];
                    *slot.get_or_insert_with(|| self.slot_of_text(word))
                };
                calls.map(&mut of_call).collect()
            }
        }
    }

    fn slot_of_text(&mut self, text: &str) -> u32 {
        let next = self.by_text.len() as u32;
        self.by_text.get(text).copied().unwrap_or_else(|| *self.by_text.entry(text.into()).or_insert(next))
    }

    /// The key and the slot of each group whose sums are as asked.
    fn passing(&self) -> impl Iterator<Item = (&str, i64, usize)> {
        let texts = self.by_text.iter().map(|(text, slot)| (text.as_str(), 0, *slot as usize));
        let numbers = self.by_number.iter().map(|(number, slot)| ("", *number, *slot as usize));
        texts.chain(numbers).filter(|(.., slot)| {
            let sum = |measure| self.sums[self.grouping.position(measure)][*slot];
            self.grouping.having.iter().all(|(measure, range)| range.contains(&sum(*measure)))
        })
    }

    pub(super) fn count(&self) -> u64 {
        self.passing().filter(|(text, ..)| self.by_text.is_empty() || !text.is_empty()).count() as u64
    }

    pub(super) fn page(&self) -> Vec<Group> {
        let Grouping { order, page, .. } = self.grouping;
        let rank = |slot: usize| match *order {
            Order::Key => 0,
            Order::Most(measure) => self.sums[self.grouping.position(measure)][slot],
            Order::Newest => self.last_us[slot],
        };
        let ranked = self.passing().map(|(text, number, slot)| (Reverse(rank(slot)), text, number, slot));
        let mut ranked = Vec::from_iter(ranked);
        if page.end < ranked.len() {
            ranked.select_nth_unstable(page.end);
            ranked.truncate(page.end);
        }
        ranked.sort_unstable();
        let group = |(_, text, number, slot): (_, &str, i64, usize)| Group {
            text: text.to_owned(),
            number,
            last_us: self.last_us[slot],
            sums: self.sums.iter().map(|sums| sums[slot]).collect(),
        };
        ranked.into_iter().skip(page.start).map(group).collect()
    }
}
