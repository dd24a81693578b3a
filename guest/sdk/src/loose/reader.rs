//! Walking JSON text into slots.
//!
//! Every function call in a guest pays for fuel and stack checks, and serde_json makes a dozen for each
//! member. This walk makes one for most, and leaves escapes and exponents to the libraries.

use std::borrow::Cow;
use std::num::NonZeroUsize;

use fearless_simd::{Level, dispatch, prelude::*, u8x16};

use super::scalars::Numeral;
use super::slot::{NoMembers, Scalar};
use super::{Loose, Members, Slot};

/// Twice as deep as any document that the host gives out.
const MAX_DEPTH: u32 = 128;
/// So many digits fit in a float, and in an integer.
const MAX_EXACT_DIGITS: usize = 15;
/// A key that is read in one step fits in this, with its quotes and its colon.
const KEY_WINDOW: usize = 32;

/// The position after a value, or `None` where the text is not JSON. Unlike an `Option<usize>`, it is
/// returned in a register.
type End = Option<NonZeroUsize>;

#[inline(always)]
pub(crate) fn read<'a, T: Loose<'a>>(json: &'a str) -> Option<T> {
    let mut target = T::default();
    value(json, 0, &mut target.slot(), 0)?;
    Some(target)
}

/// Reads a value of any kind, written in any way.
#[inline(never)]
fn value<'a>(json: &'a str, at: usize, slot: &mut Slot<'_, 'a>, depth: u32) -> End {
    let bytes = json.as_bytes();
    let (first, start) = token(bytes, at)?;
    if let Slot::Raw(raw) = slot {
        let end = value(json, start, &mut Slot::Ignored, depth)?;
        raw.0 = json.get(start..end.get()).filter(|json| *json != "null");
        return Some(end);
    }
    let literal = |word: &str| bytes.get(start..)?.starts_with(word.as_bytes()).then(|| start + word.len());
    let (end, scalar) = match first {
        b'{' => return object(json, start + 1, slot, depth + 1),
        b'[' => return array(json, start + 1, slot, depth + 1),
        b'n' => return NonZeroUsize::new(literal("null")?),
        b'"' if matches!(slot, Slot::Ignored) => return NonZeroUsize::new(string_end(bytes, start)?.0),
        b'"' => string(json, start).map(|(end, text)| (end, Scalar::Text(text)))?,
        b't' => (literal("true")?, Scalar::Bool(true)),
        b'f' => (literal("false")?, Scalar::Bool(false)),
        _ => number(json, start).map(|(end, number)| (end, Scalar::Number(number)))?,
    };
    slot.set(scalar);
    NonZeroUsize::new(end)
}

/// After an opening brace. The loop holds only what most members need, so that it fits in registers.
#[inline(never)]
fn object<'a>(json: &'a str, mut at: usize, slot: &mut Slot<'_, 'a>, depth: u32) -> End {
    let (bytes, mut nothing) = (json.as_bytes(), NoMembers);
    let members = slot.enter().unwrap_or(&mut nothing);
    if let (b'}', brace) = token(bytes, at).filter(|_| depth <= MAX_DEPTH)? {
        return NonZeroUsize::new(brace + 1);
    }
    loop {
        let mut member;
        (at, member) = match plain_key(bytes, at) {
            Some(key) => (at + key.len() + "\"\":".len(), members.member(key)),
            None => any_key(json, at, members)?,
        };
        at = match plain_value(json, at, &mut member) {
            Some(end) => end,
            None => value(json, at, &mut member, depth)?.get(),
        };
        match token(bytes, at)? {
            (b',', comma) => at = comma + 1,
            (b'}', brace) => return NonZeroUsize::new(brace + 1),
            _ => return None,
        }
    }
}

/// After an opening bracket.
#[inline(never)]
fn array<'a>(json: &'a str, mut at: usize, slot: &mut Slot<'_, 'a>, depth: u32) -> End {
    let mut ignored = Slot::Ignored;
    let items = if matches!(slot, Slot::Container(list) if list.takes_items()) { slot } else { &mut ignored };
    if let (b']', bracket) = token(json.as_bytes(), at).filter(|_| depth <= MAX_DEPTH)? {
        return NonZeroUsize::new(bracket + 1);
    }
    loop {
        match token(json.as_bytes(), value(json, at, items, depth)?.get())? {
            (b',', comma) => at = comma + 1,
            (b']', bracket) => return NonZeroUsize::new(bracket + 1),
            _ => return None,
        }
    }
}

/// The key at `at`, if it is short, has no escapes, and has its colon right after it.
#[inline(always)]
fn plain_key(bytes: &[u8], at: usize) -> Option<&[u8]> {
    let window: &[u8; KEY_WINDOW] = bytes.get(at..)?.first_chunk()?;
    let stops =
        quotes_and_backslashes(window.first_chunk()?) | quotes_and_backslashes(window.last_chunk()?) << 16;
    let quote = (stops >> 1).trailing_zeros() as usize + 1;
    let (key, rest) = window.split_at_checked(quote)?;
    key.strip_prefix(b"\"").filter(|_| rest.starts_with(b"\":"))
}

/// Reads a key and its colon.
#[inline(never)]
fn any_key<'s, 'a>(json: &str, at: usize, members: &'s mut dyn Members<'a>) -> Option<(usize, Slot<'s, 'a>)> {
    let (b'"', start) = token(json.as_bytes(), at)? else { return None };
    let (end, key) = string(json, start)?;
    let (b':', colon) = token(json.as_bytes(), end)? else { return None };
    Some((colon + 1, members.member(key.as_bytes())))
}

/// Reads a short run of digits or a string with no escapes, if that is what is there and what is wanted.
#[inline(always)]
fn plain_value<'a>(json: &'a str, at: usize, slot: &mut Slot<'_, 'a>) -> Option<usize> {
    let bytes = json.as_bytes();
    match slot {
        Slot::Number(slot) => {
            let (end, whole) = digits(bytes, at, 0);
            if !(1..=MAX_EXACT_DIGITS).contains(&(end - at)) || !matches!(bytes.get(end), Some(b',' | b'}')) {
                return None;
            }
            slot.0 = Some(Numeral::Integer(whole as i64));
            Some(end)
        }
        Slot::Text(slot) if bytes.get(at) == Some(&b'"') => {
            let quote =
                next_quote_or_backslash(bytes, at + 1).filter(|stop| bytes.get(*stop) == Some(&b'"'))?;
            slot.borrow(text(json, at + 1, quote)?);
            Some(quote + 1)
        }
        _ => None,
    }
}

/// The first byte from `at` that is not white space, and its position.
#[inline(always)]
fn token(bytes: &[u8], at: usize) -> Option<(u8, usize)> {
    let byte = *bytes.get(at)?;
    if byte > b' ' {
        return Some((byte, at));
    }
    // The host sends none, but a test may.
    let at = at + whitespace_len(bytes.get(at..)?);
    Some((*bytes.get(at)?, at))
}

/// The position after the string whose opening quote is at `start`, and what it says.
#[inline(always)]
fn string(json: &str, start: usize) -> Option<(usize, Cow<'_, str>)> {
    let (end, has_escapes) = string_end(json.as_bytes(), start)?;
    Some((
        end,
        if has_escapes { unescape(json.get(start..end)?)? } else { text(json, start + 1, end - 1)?.into() },
    ))
}

/// The position after the string whose opening quote is at `start`, and whether it has escapes.
#[inline(always)]
fn string_end(bytes: &[u8], start: usize) -> Option<(usize, bool)> {
    let stop = next_quote_or_backslash(bytes, start + 1)?;
    let has_escapes = bytes.get(stop) != Some(&b'"');
    Some((1 + if has_escapes { escaped_end(bytes, stop)? } else { stop }, has_escapes))
}

/// The same as `get` with a range, which is not inlined.
#[inline(always)]
fn text(json: &str, start: usize, end: usize) -> Option<&str> {
    Some(json.split_at_checked(end)?.0.split_at_checked(start)?.1)
}

/// Reads the digits at `at` onto the end of `number`, and says where they end.
#[inline(always)]
fn digits(bytes: &[u8], mut at: usize, mut number: u64) -> (usize, u64) {
    while let Some(digit @ b'0'..=b'9') = bytes.get(at) {
        (at, number) = (at + 1, number.wrapping_mul(10).wrapping_add(u64::from(digit - b'0')));
    }
    (at, number)
}

#[cold]
fn whitespace_len(bytes: &[u8]) -> usize {
    bytes.len() - bytes.trim_ascii_start().len()
}

/// The end of a string whose first backslash is at `stop`.
#[cold]
fn escaped_end(bytes: &[u8], mut stop: usize) -> Option<usize> {
    while bytes.get(stop) == Some(&b'\\') {
        stop = next_quote_or_backslash(bytes, stop + 2)?;
    }
    Some(stop)
}

#[cold]
fn unescape(quoted: &str) -> Option<Cow<'static, str>> {
    serde_json::from_str::<String>(quoted).ok().map(Cow::from)
}

/// Where the number at `start` ends, and its value.
#[inline(never)]
fn number(json: &str, start: usize) -> Option<(usize, Numeral)> {
    let bytes = json.as_bytes();
    let (point, whole) = digits(bytes, start, 0);
    if (1..=MAX_EXACT_DIGITS).contains(&(point - start)) && bytes.get(point).is_none_or(ends_number) {
        return Some((point, Numeral::Integer(whole as i64)));
    }
    if point > start && bytes.get(point) == Some(&b'.') {
        let (end, scaled) = digits(bytes, point + 1, whole);
        if end > point + 1 && end - start <= MAX_EXACT_DIGITS && bytes.get(end).is_none_or(ends_number) {
            // Both are exact as floats, so their quotient is rounded as the decimal would be.
            return Some((end, Numeral::Float(scaled as f64 / 10_u64.pow((end - point - 1) as u32) as f64)));
        }
    }
    let end = start + bytes.get(start..)?.iter().take_while(|byte| !ends_number(byte)).count();
    let text = json.get(start..end)?;
    // Python writes this, and the host cannot tell it from a number by its first byte.
    if text == "-Infinity" {
        return Some((end, Numeral::Float(f64::NEG_INFINITY)));
    }
    let number: serde_json::Number = text.parse().ok()?;
    Some((end, number.as_i64().map(Numeral::Integer).or(number.as_f64().map(Numeral::Float))?))
}

#[inline(always)]
fn ends_number(byte: &u8) -> bool {
    matches!(byte, b',' | b'}' | b']' | ..=b' ')
}

#[inline(always)]
fn next_quote_or_backslash(bytes: &[u8], mut at: usize) -> Option<usize> {
    while let Some(block) = bytes.get(at..)?.first_chunk() {
        let stops = quotes_and_backslashes(block);
        if stops != 0 {
            return Some(at + stops.trailing_zeros() as usize);
        }
        at += block.len();
    }
    // The last block overlaps what has been read.
    let Some(block) = bytes.last_chunk() else {
        return (at..bytes.len()).find(|at| matches!(bytes[*at], b'"' | b'\\'));
    };
    let stops = quotes_and_backslashes(block) >> (block.len() - (bytes.len() - at));
    (stops != 0).then(|| at + stops.trailing_zeros() as usize)
}

#[inline(always)]
fn quotes_and_backslashes(block: &[u8; 16]) -> u32 {
    dispatch!(Level::new(), simd => {
        let block = u8x16::load_array_ref(simd, block);
        (block.simd_eq(b'"') | block.simd_eq(b'\\')).to_bitmask() as u32
    })
}
