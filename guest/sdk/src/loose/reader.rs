//! Walking JSON text into slots.
//!
//! Every function call in a guest pays for fuel and stack checks, and serde_json makes a dozen for each
//! member. This walk makes two, and leaves escapes and fractions to the libraries.

use std::borrow::Cow;

use fearless_simd::{Level, dispatch, prelude::*, u8x16};

use super::scalars::Numeral;
use super::slot::Scalar;
use super::{Loose, Slot};

/// Twice as deep as any document that the host gives out.
const MAX_DEPTH: u32 = 128;

pub(crate) fn read<'a, T: Loose<'a>>(json: &'a str) -> Option<T> {
    let mut value = T::default();
    Reader { json, at: 0 }.nested(value.slot(), 0)?;
    Some(value)
}

/// Each method returns `None` where the text is not JSON. Those that are not inlined take a copy and
/// return the new position, which keeps it in a register.
#[derive(Clone, Copy)]
struct Reader<'a> {
    json: &'a str,
    at: usize,
}

impl<'a> Reader<'a> {
    #[inline(never)]
    fn nested(mut self, slot: Slot<'_, 'a>, depth: u32) -> Option<usize> {
        self.value(slot, depth).map(|()| self.at)
    }

    #[inline(always)]
    fn value(&mut self, slot: Slot<'_, 'a>, depth: u32) -> Option<()> {
        let first = self.next()?;
        let start = self.at - 1;
        if let Slot::Raw(raw) = slot {
            self.at = Self { at: start, ..*self }.nested(Slot::Ignored, depth)?;
            raw.0 = self.json.get(start..self.at).filter(|json| *json != "null");
            return Some(());
        }
        match first {
            b'{' => self.at = self.object(slot, depth + 1)?,
            b'[' => self.at = self.array(slot, depth + 1)?,
            b'"' => match (self.string()?, slot) {
                (_, Slot::Ignored) => {}
                ((_, false), slot) => slot.set(Scalar::Text(self.json.get(start + 1..self.at - 1)?.into())),
                ((_, true), slot) => slot.set(Scalar::Text(unescape(self.json.get(start..self.at)?)?)),
            },
            b't' => slot.set(self.literal("rue").map(|()| Scalar::Bool(true))?),
            b'f' => slot.set(self.literal("alse").map(|()| Scalar::Bool(false))?),
            b'n' => self.literal("ull")?,
            _ => slot.set(Scalar::Number(self.number(start)?)),
        }
        Some(())
    }

    fn object(mut self, mut slot: Slot<'_, 'a>, depth: u32) -> Option<usize> {
        if let Slot::Container(container) = &mut slot
            && let Some(inner) = container.enter()
        {
            return self.object(inner, depth);
        }
        let mut has_more = self.opens(b'}', depth)?;
        while has_more {
            self.next().filter(|byte| *byte == b'"')?;
            let start = self.at - 1;
            let member = match (self.string()?, &mut slot) {
                ((key, false), Slot::Container(container)) => container.member(key),
                ((_, true), Slot::Container(container)) => {
                    container.member(unescape(self.json.get(start..self.at)?)?.as_bytes())
                }
                _ => Slot::Ignored,
            };
            self.next().filter(|byte| *byte == b':')?;
            self.value(member, depth)?;
            has_more = self.continues(b'}')?;
        }
        Some(self.at)
    }

    fn array(mut self, slot: Slot<'_, 'a>, depth: u32) -> Option<usize> {
        let mut list = match slot {
            Slot::Container(container) if container.takes_items() => Some(container),
            _ => None,
        };
        let mut has_more = self.opens(b']', depth)?;
        while has_more {
            self.at =
                self.nested(list.as_mut().map_or(Slot::Ignored, |list| Slot::Container(*list)), depth)?;
            has_more = self.continues(b']')?;
        }
        Some(self.at)
    }

    /// After an opening bracket: whether an entry follows.
    #[inline(always)]
    fn opens(&mut self, closer: u8, depth: u32) -> Option<bool> {
        let has_entries = self.next().filter(|_| depth <= MAX_DEPTH)? != closer;
        self.at -= usize::from(has_entries);
        Some(has_entries)
    }

    /// After an entry: whether another follows.
    #[inline(always)]
    fn continues(&mut self, closer: u8) -> Option<bool> {
        self.next().filter(|byte| *byte == b',' || *byte == closer).map(|byte| byte == b',')
    }

    /// The next byte that is not white space.
    #[inline(always)]
    fn next(&mut self) -> Option<u8> {
        let mut byte = *self.json.as_bytes().get(self.at)?;
        // The host sends none, but a test may.
        if byte <= b' ' {
            self.at += whitespace_len(self.json.as_bytes().get(self.at..)?);
            byte = *self.json.as_bytes().get(self.at)?;
        }
        self.at += 1;
        Some(byte)
    }

    /// After an opening quote: the string as it is written, and whether it has escapes.
    #[inline(always)]
    fn string(&mut self) -> Option<(&'a [u8], bool)> {
        let rest = self.json.as_bytes().get(self.at..)?;
        let stop = first_quote_or_backslash(rest)?;
        let has_escapes = rest.get(stop) != Some(&b'"');
        let len = if has_escapes { escaped_len(rest, stop)? } else { stop };
        self.at += len + 1;
        Some((rest.get(..len)?, has_escapes))
    }

    #[inline(always)]
    fn literal(&mut self, rest: &str) -> Option<()> {
        self.json.as_bytes().get(self.at..)?.starts_with(rest.as_bytes()).then(|| self.at += rest.len())
    }

    #[inline(always)]
    fn number(&mut self, start: usize) -> Option<Numeral> {
        let (bytes, mut end, mut whole) = (self.json.as_bytes(), start, 0);
        // Eighteen digits cannot overflow.
        while let Some(digit @ b'0'..=b'9') = bytes.get(end).filter(|_| end - start < 18) {
            (end, whole) = (end + 1, whole * 10 + i64::from(digit - b'0'));
        }
        if end > start && bytes.get(end).is_none_or(ends_number) {
            self.at = end;
            return Some(Numeral::Integer(whole));
        }
        self.at = start + bytes.get(start..)?.iter().take_while(|byte| !ends_number(byte)).count();
        other_number(self.json.get(start..self.at)?)
    }
}

#[cold]
fn whitespace_len(bytes: &[u8]) -> usize {
    bytes.len() - bytes.trim_ascii_start().len()
}

/// The length of a string whose first backslash is at `stop`.
#[cold]
fn escaped_len(bytes: &[u8], mut stop: usize) -> Option<usize> {
    while bytes.get(stop) == Some(&b'\\') {
        stop += 2 + first_quote_or_backslash(bytes.get(stop + 2..)?)?;
    }
    Some(stop)
}

#[cold]
fn unescape(quoted: &str) -> Option<Cow<'static, str>> {
    serde_json::from_str::<String>(quoted).ok().map(Cow::from)
}

#[cold]
fn other_number(text: &str) -> Option<Numeral> {
    // Python writes this, and the host cannot tell it from a number by its first byte.
    if text == "-Infinity" {
        return Some(Numeral::Float(f64::NEG_INFINITY));
    }
    let number: serde_json::Number = text.parse().ok()?;
    number.as_i64().map(Numeral::Integer).or(number.as_f64().map(Numeral::Float))
}

#[inline(always)]
fn ends_number(byte: &u8) -> bool {
    matches!(byte, b',' | b'}' | b']' | ..=b' ')
}

#[inline(always)]
fn first_quote_or_backslash(bytes: &[u8]) -> Option<usize> {
    let mut at = 0;
    while let Some(block) = bytes.get(at..)?.first_chunk() {
        let stops = dispatch!(Level::new(), simd => {
            let block = u8x16::load_array_ref(simd, block);
            (block.simd_eq(b'"') | block.simd_eq(b'\\')).to_bitmask()
        });
        if stops != 0 {
            return Some(at + stops.trailing_zeros() as usize);
        }
        at += block.len();
    }
    (at..bytes.len()).find(|at| matches!(bytes[*at], b'"' | b'\\'))
}
