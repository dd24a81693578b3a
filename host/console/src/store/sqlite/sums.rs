//! Answering a grouping from the blocks' columns.

use std::cmp::Reverse;

use foldhash::HashMap;
use rusqlite::Connection;
use spantap_model::Text;

use super::block::START;
use super::column::Column;
use super::selection;
use crate::error::Result;
use crate::store::{Group, Grouping, Key, Order};

/// Every group's sums. A group has one slot, by which all of these are indexed.
pub(super) struct Sums<'a> {
    grouping: &'a Grouping,
    by_text: HashMap<Text, u32>,
    by_number: HashMap<i64, u32>,
    last_us: Vec<i64>,
    /// For each measure.
    sums: Vec<Vec<i64>>,
}

pub(super) fn of<'a>(connection: &Connection, grouping: &'a Grouping) -> Result<Sums<'a>> {
    let measures = grouping.measures.iter().map(|measure| measure.sql());
    let key = Some(Column::of_key(grouping.key)).filter(|key| *key != START);
    let expressions = Vec::from_iter(key.into_iter().chain([START]).chain(measures));
    let starts = usize::from(key.is_some());
    let (by_text, by_number, last_us) = Default::default();
    let mut all =
        Sums { grouping, by_text, by_number, last_us, sums: vec![Vec::new(); grouping.measures.len()] };
    for columns in selection::of_each_block(connection, &grouping.calls, &expressions)? {
        let columns = columns?;
        let slots = all.slots(&columns[0]);
        let groups = all.by_text.len() + all.by_number.len();
        all.last_us.resize(groups, 0);
        fold(&mut all.last_us, &slots, &columns[starts], i64::max);
        for (sums, column) in all.sums.iter_mut().zip(&columns[starts + 1..]) {
            sums.resize(groups, 0);
            fold(sums, &slots, column, i64::saturating_add);
        }
    }
    Ok(all)
}

/// `slots` has one for each call, or else one for them all.
fn fold(totals: &mut [i64], slots: &[u32], column: &Column, add: impl Fn(i64, i64) -> i64) {
    let values = column.numbers.iter().copied();
    if let [slot] = *slots {
        totals[slot as usize] = values.fold(totals[slot as usize], add);
        return;
    }
    for (slot, value) in slots.iter().zip(values) {
        let total = &mut totals[*slot as usize];
        *total = add(*total, value);
    }
}

impl Sums<'_> {
    fn slots(&mut self, keys: &Column) -> Vec<u32> {
        let (key, numbers) = (self.grouping.key, keys.numbers.iter().copied());
        match key {
            Key::Nothing => vec![self.slot_of_number(0)],
            Key::Number(_) | Key::Period(_) => {
                numbers.map(|number| self.slot_of_number(key.of_number(number))).collect()
            }
            Key::Text(_) => {
                let mut words = Vec::from_iter(keys.words().map(|word| (word, None)));
                let of_word = |position| {
                    let (word, slot) = &mut words[position as usize];
                    *slot.get_or_insert_with(|| self.slot_of_text(word))
                };
                numbers.map(of_word).collect()
            }
        }
    }

    fn slot_of_number(&mut self, number: i64) -> u32 {
        let next = self.by_number.len() as u32;
        *self.by_number.entry(number).or_insert(next)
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
