//! A chunk of JSON text, and how much of it has been read.

use fearless_simd::{prelude::*, u8x32};

use super::is_whitespace;
use super::skip::{InContainer, InString, skip_whitespace};

pub(super) const WINDOW: usize = 32;

/// A short token and the bytes after it, which can be copied together without a call.
#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub(super) window: &'a [u8; WINDOW],
    pub(super) len: usize,
}

impl<'a> Token<'a> {
    /// What is between the quotes of a key and its colon.
    #[inline(always)]
    pub(super) fn key(self) -> &'a [u8] {
        &self.window[1..self.len - 2]
    }

    /// How many of its window's first bytes are those of `other`.
    #[inline(always)]
    pub(super) fn shared_len(self, simd: impl Simd, other: &[u8; WINDOW]) -> usize {
        let same = u8x32::load_array_ref(simd, self.window).simd_eq(u8x32::load_array_ref(simd, other));
        same.to_bitmask().trailing_ones() as usize
    }
}

pub(super) struct Input<'a, S> {
    pub(super) simd: S,
    /// The whole chunk, from whose end a last, partial block is loaded.
    chunk: &'a [u8],
    rest: &'a [u8],
}

impl<'a, S: Simd> Input<'a, S> {
    #[inline(always)]
    pub(super) fn new(simd: S, chunk: &'a [u8]) -> Self {
        Self { simd, chunk, rest: chunk }
    }

    /// Skips white space, and returns the byte after it.
    #[inline(always)]
    pub(super) fn peek(&mut self) -> Option<u8> {
        match *self.rest {
            [byte, ..] if !is_whitespace(byte) => return Some(byte),
            // As after a colon, in any JSON that is not compact.
            [_, byte, ..] if !is_whitespace(byte) => self.advance(),
            _ => self.rest = skip_whitespace(self.simd, self.rest),
        }
        self.rest.first().copied()
    }

    /// Takes the byte that [`Self::peek`] returned.
    #[inline(always)]
    pub(super) fn advance(&mut self) {
        self.rest.split_off_first();
    }

    #[inline(always)]
    pub(super) fn next(&mut self) -> Option<u8> {
        let byte = self.peek()?;
        self.advance();
        Some(byte)
    }

    /// Takes a short key with no escapes, and the colon right after it. The token holds both.
    #[inline(always)]
    pub(super) fn take_plain_key(&mut self) -> Option<Token<'a>> {
        self.peek().filter(|byte| *byte == b'"')?;
        let window = self.rest.first_chunk()?;
        let quote = self.first_stop_in_string(window);
        let key = Token { window, len: quote + 2 };
        (window.get(quote..key.len)? == b"\":").then(|| self.take(key))?;
        Some(key)
    }

    /// The next value, if it is a scalar or a short string with no escapes.
    #[inline(always)]
    pub(super) fn peek_plain_value(&mut self) -> Option<Token<'a>> {
        let first = self.peek()?;
        let window = self.rest.first_chunk()?;
        match first {
            b'"' => {
                let end = self.first_stop_in_string(window);
                (window.get(end) == Some(&b'"')).then_some(Token { window, len: end + 1 })
            }
            b'-' | b'0'..=b'9' | b't' | b'f' | b'n' => {
                let bytes = u8x32::load_array_ref(self.simd, window);
                let ends = bytes.simd_eq(b',') | (bytes | 0x20).simd_eq(b'}') | bytes.simd_le(b' ');
                let len = ends.to_bitmask().trailing_zeros() as usize;
                (len < WINDOW).then_some(Token { window, len })
            }
            _ => None,
        }
    }

    /// The position of the first quote or backslash after an opening quote; past the window if none.
    #[inline(always)]
    fn first_stop_in_string(&self, window: &[u8; WINDOW]) -> usize {
        let bytes = u8x32::load_array_ref(self.simd, window);
        ((bytes.simd_eq(b'"') | bytes.simd_eq(b'\\')).to_bitmask() & !1).trailing_zeros() as usize
    }

    /// Takes the value that [`Self::peek_plain_value`] returned.
    #[inline(always)]
    pub(super) fn take(&mut self, value: Token<'_>) {
        self.rest = &self.rest[value.len..];
    }

    /// Takes the rest of a string, or as much as there is, and says whether it ended.
    #[inline(always)]
    pub(super) fn take_string(&mut self, string: &mut InString) -> (&'a [u8], bool) {
        let start = self.at();
        let end = string.find_end(self.simd, self.chunk, start);
        self.rest = end.map_or(&[], |quote| &self.chunk[quote + 1..]);
        (&self.chunk[start..end.unwrap_or(self.chunk.len())], end.is_some())
    }

    /// Takes the rest of a number or literal, or as much as there is, and says whether it ended.
    #[inline(always)]
    pub(super) fn take_scalar(&mut self) -> (&'a [u8], bool) {
        let len = self.rest.iter().position(|byte| matches!(byte, b',' | b'}' | b']' | ..=b' '));
        let raw;
        (raw, self.rest) = self.rest.split_at(len.unwrap_or(self.rest.len()));
        (raw, len.is_some())
    }

    /// Skips the rest of a container, or as much as there is, and says whether it ended.
    #[inline(always)]
    pub(super) fn skip_container(&mut self, container: &mut InContainer) -> bool {
        let end = container.find_end(self.simd, self.chunk, self.at());
        self.rest = end.map_or(&[], |end| &self.chunk[end..]);
        end.is_some()
    }

    #[inline(always)]
    fn at(&self) -> usize {
        self.chunk.len() - self.rest.len()
    }
}
