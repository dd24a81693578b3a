//! The values of one expression over a block, and their packed form.

use foldhash::HashMap;

use super::block::START;
use crate::store::Key;

/// Between the words of a dictionary. No name holds it.
const SEPARATOR: char = '\0';

#[derive(Debug, Default, PartialEq)]
pub(super) struct Column {
    /// Each call's number, or the position of its text among the words.
    pub(super) numbers: Vec<i64>,
    /// Each distinct text, followed by the separator.
    pub(super) words: String,
}

impl Key {
    /// A call's key, from its number in the key's column.
    pub(super) fn of_number(self, number: i64) -> i64 {
        match self {
            Self::Nothing => 0,
            Self::Period(step) => number / step,
            Self::Text(_) | Self::Number(_) => number,
        }
    }
}

impl Column {
    /// The expression whose column a key comes from.
    pub(super) fn of_key(key: Key) -> &'static str {
        match key {
            Key::Text(dimension) => dimension.sql(),
            Key::Number(number) => number.sql(),
            Key::Nothing | Key::Period(_) => START,
        }
    }

    pub(super) fn words(&self) -> impl Iterator<Item = &str> {
        self.words.split_terminator(SEPARATOR)
    }

    /// Those that some call has, which after a selection need not be all.
    pub(super) fn used_words(&self) -> impl Iterator<Item = &str> {
        let mut is_used = vec![false; self.numbers.iter().max().map_or(0, |last| *last as usize + 1)];
        self.numbers.iter().for_each(|word| is_used[*word as usize] = true);
        self.words().zip(is_used).filter_map(|(word, is_used)| is_used.then_some(word))
    }

    /// The least number and a width, and then each number's excess over the least in that many bytes.
    pub(super) fn pack(&self) -> Vec<u8> {
        let least = self.numbers.iter().copied().min().unwrap_or_default();
        let excesses = self.numbers.iter().map(|number| number.abs_diff(least));
        let most = excesses.clone().max().unwrap_or_default();
        let width = [1, 2, 4].into_iter().find(|width| most >> (8 * width) == 0).unwrap_or(8);
        let mut bytes = [&least.to_le_bytes()[..], &[width]].concat();
        excesses.for_each(|excess| bytes.extend_from_slice(&excess.to_le_bytes()[..width.into()]));
        bytes
    }

    pub(super) fn unpack(bytes: &[u8], words: String) -> Option<Self> {
        let (least, rest) = bytes.split_first_chunk()?;
        let least = i64::from_le_bytes(*least);
        let numbers = match rest.split_first()? {
            (1, excesses) => widen::<1>(excesses, least),
            (2, excesses) => widen::<2>(excesses, least),
            (4, excesses) => widen::<4>(excesses, least),
            (_, excesses) => widen::<8>(excesses, least),
        };
        Some(Self { numbers, words })
    }
}

fn widen<const WIDTH: usize>(excesses: &[u8], least: i64) -> Vec<i64> {
    let number = |excess: &[u8; WIDTH]| {
        let mut wide = [0; 8];
        wide[..WIDTH].copy_from_slice(excess);
        least.wrapping_add(i64::from_le_bytes(wide))
    };
    excesses.as_chunks().0.iter().map(number).collect()
}

#[derive(Default)]
pub(super) struct ColumnBuilder {
    pub(super) column: Column,
    positions: HashMap<Box<[u8]>, i64>,
}

impl ColumnBuilder {
    pub(super) fn push_text(&mut self, text: &[u8]) {
        let position = self.positions.get(text).copied().unwrap_or_else(|| {
            let position = self.positions.len() as i64;
            self.positions.insert(text.into(), position);
            self.column.words.push_str(&String::from_utf8_lossy(text));
            self.column.words.push(SEPARATOR);
            position
        });
        self.column.numbers.push(position);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_packed_as_narrowly_as_they_allow() {
        let cases: [(&[i64], usize); 5] = [
            (&[], 1),
            (&[-1, 254], 1),
            (&[-1, 255], 2),
            (&[1 << 40, 1 + (1 << 40) + (1 << 16)], 4),
            (&[i64::MAX, i64::MIN], 8),
        ];
        for (numbers, width) in cases {
            let column = Column { numbers: numbers.into(), words: String::new() };
            assert_eq!(column.pack().len(), 9 + width * numbers.len());
            assert_eq!(Column::unpack(&column.pack(), String::new()), Some(column));
        }
    }
}
