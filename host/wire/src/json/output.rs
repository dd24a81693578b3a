//! The projected document as it is written, kept within its limits.

use std::borrow::Cow;
use std::io::Write;

use super::input::Token;
use super::projection::{NodeId, Projection, Treatment};
use super::text;
use crate::PLACEHOLDER;

/// Most projected documents fit, so that they need one allocation.
const TYPICAL_BYTES: usize = 512;
const TYPICAL_DEPTH: usize = 8;

#[derive(Debug)]
pub(super) struct Output {
    json: Vec<u8>,
    open: Vec<Container>,
    /// Where the items of the open arrays of captured content start, outermost array first.
    items: Vec<usize>,
    /// Where the member or item that is being written starts.
    entry_start: usize,
    /// The outermost value below the root that is being kept or clipped. It is given up if it does
    /// not fit.
    kept: Option<Kept>,
    pub(super) clipped: bool,
    pub(super) overflowed: bool,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Container {
    pub(super) node: NodeId,
    pub(super) is_array: bool,
    /// For an array that keeps only its last items, the index in `items` of its first.
    first_item: Option<u32>,
}

#[derive(Debug, Clone, Copy)]
struct Kept {
    start: usize,
    depth: usize,
    items: usize,
    is_content: bool,
}

/// A string that is being copied.
#[derive(Debug, Clone, Copy)]
pub(super) struct Text {
    treatment: Treatment,
    /// Its length so far, with what was not copied.
    len: usize,
}

impl Default for Output {
    fn default() -> Self {
        Self {
            json: Vec::with_capacity(TYPICAL_BYTES),
            open: Vec::with_capacity(TYPICAL_DEPTH),
            items: Vec::new(),
            entry_start: 0,
            kept: None,
            clipped: false,
            overflowed: false,
        }
    }
}

impl Output {
    pub(super) fn clear(&mut self) {
        self.json.clear();
        self.json.shrink_to(4 * TYPICAL_BYTES);
        self.open.clear();
        self.items.clear();
        self.items.shrink_to(TYPICAL_BYTES / 8);
        (self.entry_start, self.kept, self.clipped, self.overflowed) = (0, None, false, false);
    }

    #[inline(always)]
    pub(super) fn innermost(&self) -> Option<Container> {
        self.open.last().copied()
    }

    #[inline(always)]
    pub(super) fn depth(&self) -> usize {
        self.open.len()
    }

    #[inline(always)]
    pub(super) fn write(&mut self, bytes: &[u8]) {
        self.json.extend_from_slice(bytes);
    }

    #[inline(always)]
    pub(super) fn begin_member(&mut self, raw_key: &[u8]) {
        self.begin_entry();
        self.write(b"\"");
        self.write(raw_key);
        self.write(b"\":");
    }

    /// Writes a whole member, unless it comes near a limit.
    #[inline(always)]
    pub(super) fn plain_member(&mut self, key: Token<'_>, value: Token<'_>, projection: &Projection) -> bool {
        let fits = self.json.len() + ",".len() + key.len + value.len <= self.ceiling(projection);
        if fits {
            self.begin_entry();
            self.write_token(key);
            self.write_token(value);
            self.entry_start = self.json.len();
        }
        fits
    }

    #[inline(always)]
    fn write_token(&mut self, token: Token<'_>) {
        let end = self.json.len() + token.len;
        self.write(token.window);
        self.json.truncate(end);
    }

    #[inline(always)]
    pub(super) fn begin_item(&mut self, array: Container, projection: &Projection) {
        // Trimming only at twice the limit keeps the cost of moving bytes linear.
        self.trim(array, 2 * projection.array_bytes, projection.array_bytes);
        self.begin_entry();
        if array.first_item.is_some() {
            self.items.push(self.json.len());
        }
    }

    #[inline(always)]
    fn begin_entry(&mut self) {
        self.entry_start = self.json.len();
        if !matches!(self.json.last(), Some(b'{' | b'[')) {
            self.write(b",");
        }
    }

    #[inline(always)]
    pub(super) fn begin_value(&mut self, treatment: Treatment) {
        if self.kept.is_none() && treatment != Treatment::Mask && !self.open.is_empty() {
            let (start, depth, items) = (self.json.len(), self.open.len(), self.items.len());
            self.kept = Some(Kept { start, depth, items, is_content: treatment != Treatment::Keep });
        }
    }

    /// Ends a value, and returns how many containers of the input to skip because it did not fit.
    #[inline(always)]
    pub(super) fn end_value(&mut self, projection: &Projection) -> usize {
        let abandoned = if self.is_overfull(projection) { self.abandon(projection) } else { 0 };
        if self.kept.is_some_and(|kept| kept.depth == self.open.len()) {
            self.kept = None;
        }
        self.entry_start = self.json.len();
        abandoned
    }

    #[inline(always)]
    pub(super) fn is_overfull(&self, projection: &Projection) -> bool {
        self.json.len() > self.ceiling(projection)
    }

    /// Content has a lower ceiling than fields, so that it never crowds them out.
    #[inline(always)]
    fn ceiling(&self, projection: &Projection) -> usize {
        match self.kept {
            Some(Kept { is_content: true, .. }) => projection.content_bytes,
            _ => projection.content_bytes + projection.field_bytes,
        }
    }

    /// Replaces the kept value with null and, if there is still no room, closes the document.
    #[cold]
    fn abandon(&mut self, projection: &Projection) -> usize {
        let depth = self.open.len();
        if let Some(kept) = self.kept.take() {
            self.json.truncate(kept.start);
            self.open.truncate(kept.depth);
            self.items.truncate(kept.items);
            self.write(b"null");
            self.note_loss(kept.is_content);
        }
        if self.is_overfull(projection) {
            self.overflowed = true;
            self.close_all();
        }
        depth - self.open.len()
    }

    pub(super) fn note_loss(&mut self, is_content: bool) {
        *(if is_content { &mut self.clipped } else { &mut self.overflowed }) = true;
    }

    #[inline(always)]
    pub(super) fn open(&mut self, node: NodeId, is_array: bool, treatment: Treatment) {
        let keeps_tail = is_array && matches!(treatment, Treatment::Clip { .. });
        self.open.push(Container {
            node,
            is_array,
            first_item: keeps_tail.then_some(self.items.len() as u32),
        });
        self.write(if is_array { b"[" } else { b"{" });
        self.entry_start = self.json.len();
    }

    #[inline(always)]
    pub(super) fn close(&mut self, projection: &Projection) {
        let Some(container) = self.open.pop() else { return };
        if let Some(first) = container.first_item {
            self.trim(container, projection.array_bytes, projection.array_bytes);
            self.items.truncate(first as usize);
        }
        self.write(if container.is_array { b"]" } else { b"}" });
    }

    /// If the array is longer than `threshold`, drops its first items until it is within `target`.
    #[inline(always)]
    fn trim(&mut self, array: Container, threshold: usize, target: usize) {
        let Some(first) = array.first_item.map(|first| first as usize) else { return };
        let (starts, end) = (&self.items[first..], self.json.len());
        if starts.len() < 2 || end - starts[0] <= threshold {
            return;
        }
        let dropped = starts.partition_point(|start| end - start > target).min(starts.len() - 1);
        let gap = starts[0]..starts[dropped];
        self.items.drain(first..first + dropped);
        self.items[first..].iter_mut().for_each(|start| *start -= gap.len());
        self.json.drain(gap);
        self.clipped = true;
    }

    #[inline(always)]
    pub(super) fn begin_text(&mut self, treatment: Treatment) -> Text {
        self.write(b"\"");
        Text { treatment, len: 0 }
    }

    #[inline(always)]
    pub(super) fn write_text(&mut self, text: &mut Text, raw: &[u8], projection: &Projection) {
        match text.treatment {
            Treatment::Keep => self.write_bounded(raw, projection),
            Treatment::Mask => {}
            // One byte more than the limit shows whether the limit falls inside a character.
            Treatment::Clip { text_bytes } => {
                self.write(&raw[..raw.len().min((text_bytes + 1).saturating_sub(text.len))]);
            }
        }
        text.len += raw.len();
    }

    /// Writes no more than it takes for [`Self::end_value`] to see that the value is too large.
    #[inline(always)]
    pub(super) fn write_bounded(&mut self, raw: &[u8], projection: &Projection) {
        let room = (self.ceiling(projection) + 1).saturating_sub(self.json.len());
        self.write(&raw[..raw.len().min(room)]);
    }

    #[inline(always)]
    pub(super) fn end_text(&mut self, text: Text) {
        match text.treatment {
            Treatment::Mask if text.len > 0 => self.write(PLACEHOLDER.as_bytes()),
            Treatment::Clip { text_bytes } if text.len > text_bytes => self.clip(text.len, text_bytes),
            _ => {}
        }
        self.write(b"\"");
    }

    #[cold]
    fn clip(&mut self, len: usize, most: usize) {
        let start = self.json.len() - (most + 1);
        let kept = text::clean_prefix(&self.json[start..], most);
        self.json.truncate(start + kept);
        // Writing to a vector cannot fail.
        let _ = write!(self.json, "…[+{} bytes]", len - kept);
        self.clipped = true;
    }

    /// Makes a document of the entries that were written whole.
    pub(super) fn salvage(&mut self) {
        self.json.truncate(self.entry_start);
        self.close_all();
    }

    fn close_all(&mut self) {
        let brackets = self.open.drain(..).rev().map(|open| if open.is_array { b']' } else { b'}' });
        self.json.extend(brackets);
    }

    /// The document, as text that a strict parser accepts.
    pub(super) fn finish(&mut self) -> Cow<'_, str> {
        text::mend_surrogates(&mut self.json);
        simdutf8::basic::from_utf8(&self.json)
            .map_or_else(|_| String::from_utf8_lossy(&self.json), Cow::Borrowed)
    }
}
