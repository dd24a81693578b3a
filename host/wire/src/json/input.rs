//! A chunk of JSON text, and how much of it has been read.

use fearless_simd::{prelude::*, u8x32};

use super::is_whitespace;
use super::skip::{InContainer, InString, skip_whitespace};

const WINDOW: usize = 32;

/// A short token and the bytes after it, which can be copied together without a call.
#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub(super) window: &'a [u8; WINDOW],
    pub(super) len: usize,
}

impl<'a> Token<'a> {
    /// What is between a string's quotes.
    #[inline(always)]
    pub(super) fn text(self) -> &'a [u8] {
        &self.window[1..self.len - 1]
    }
}

pub(super) struct Input<'a, S> {
    simd: S,
    bytes: &'a [u8],
    at: usize,
}

impl<'a, S: Simd> Input<'a, S> {
    #[inline(always)]
    pub(super) fn new(simd: S, bytes: &'a [u8]) -> Self {
        Self { simd, bytes, at: 0 }
    }

    /// Skips white space, and returns the byte after it.
    #[inline(always)]
    pub(super) fn peek(&mut self) -> Option<u8> {
        let byte = *self.bytes.get(self.at)?;
        if !is_whitespace(byte) {
            return Some(byte);
        }
        self.at = skip_whitespace(self.simd, self.bytes, self.at);
        self.bytes.get(self.at).copied()
    }

    /// Takes the byte that [`Self::peek`] returned.
    #[inline(always)]
    pub(super) fn advance(&mut self) {
        self.at += 1;
    }

    #[inline(always)]
    pub(super) fn next(&mut self) -> Option<u8> {
        let byte = self.peek()?;
        self.advance();
        Some(byte)
    }

    /// Takes a short key with no escapes, and the colon right after it.
    #[inline(always)]
    pub(super) fn take_plain_key(&mut self) -> Option<Token<'a>> {
        let key = self.peek().filter(|byte| *byte == b'"').and_then(|_| self.peek_plain_value())?;
        (self.bytes.get(self.at + key.len) == Some(&b':')).then(|| self.at += key.len + 1)?;
        Some(key)
    }

    /// The next value, if it is a scalar or a short string with no escapes.
    #[inline(always)]
    pub(super) fn peek_plain_value(&mut self) -> Option<Token<'a>> {
        let first = self.peek()?;
        let window = self.bytes[self.at..].first_chunk()?;
        let bytes = u8x32::load_array_ref(self.simd, window);
        let (len, is_plain) = match first {
            b'"' => {
                let stops = (bytes.simd_eq(b'"') | bytes.simd_eq(b'\\')).to_bitmask() & !1;
                let end = stops.trailing_zeros() as usize;
                (end + 1, window.get(end) == Some(&b'"'))
            }
            b'-' | b'0'..=b'9' | b't' | b'f' | b'n' => {
                let ends = bytes.simd_eq(b',') | (bytes | 0x20).simd_eq(b'}') | bytes.simd_le(b' ');
                let len = ends.to_bitmask().trailing_zeros() as usize;
                (len, len < WINDOW)
            }
            _ => return None,
        };
        is_plain.then_some(Token { window, len })
    }

    /// Takes the value that [`Self::peek_plain_value`] returned.
    #[inline(always)]
    pub(super) fn take(&mut self, value: Token<'_>) {
        self.at += value.len;
    }

    /// Takes the rest of a string, or as much as there is, and says whether it ended.
    #[inline(always)]
    pub(super) fn take_string(&mut self, string: &mut InString) -> (&'a [u8], bool) {
        let start = self.at;
        let end = string.find_end(self.simd, self.bytes, start);
        self.at = end.map_or(self.bytes.len(), |quote| quote + 1);
        (&self.bytes[start..end.unwrap_or(self.at)], end.is_some())
    }

    /// Takes the rest of a number or literal, or as much as there is, and says whether it ended.
    #[inline(always)]
    pub(super) fn take_scalar(&mut self) -> (&'a [u8], bool) {
        let rest = &self.bytes[self.at..];
        let len = rest.iter().position(|byte| matches!(byte, b',' | b'}' | b']' | ..=b' '));
        let raw = &rest[..len.unwrap_or(rest.len())];
        self.at += raw.len();
        (raw, len.is_some())
    }

    /// Skips the rest of a container, or as much as there is, and says whether it ended.
    #[inline(always)]
    pub(super) fn skip_container(&mut self, container: &mut InContainer) -> bool {
        let end = container.find_end(self.simd, self.bytes, self.at);
        self.at = end.unwrap_or(self.bytes.len());
        end.is_some()
    }
}
