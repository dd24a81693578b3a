//! The state machine that walks a JSON document and its projection together, a chunk at a time.

use std::borrow::Cow;

use fearless_simd::{Level, Simd, dispatch};

use super::is_whitespace;
use super::output::{Output, Text};
use super::projection::{MAX_DEPTH, NodeId, Projection, Treatment};
use super::skip::{InContainer, InString};
use crate::Problem;

/// A member with a longer key is left out.
const MAX_KEY_BYTES: usize = 1 << 10;

#[derive(Debug, Default)]
pub(crate) struct Projector {
    state: State,
    output: Output,
    /// The part of a key that came in earlier chunks.
    split_key: Vec<u8>,
}

/// What the next byte belongs to. A node of `None` means that the value is left out.
#[derive(Debug, Clone, Copy, Default)]
enum State {
    #[default]
    Start,
    /// After an opening bracket.
    FirstEntry,
    /// After a comma.
    Entry,
    Key(InString),
    Colon(Option<NodeId>),
    Value(Option<NodeId>),
    String(InString, Option<Text>),
    /// A number, `true`, `false` or `null`.
    Scalar(Option<Treatment>),
    Skipping(InContainer),
    AfterValue,
    Done,
    Malformed,
}

/// The outcome of projecting one document.
pub(crate) struct Projected<'a> {
    /// What was read, closed into a whole document; empty if that is nothing.
    pub(crate) json: Cow<'a, str>,
    /// Why the input is not one whole document.
    pub(crate) flaw: Option<Problem>,
    /// What the limits cost.
    pub(crate) loss: Option<Problem>,
}

impl Projector {
    /// Gets ready for another document, keeping the buffers.
    pub(crate) fn reset(&mut self) {
        self.state = State::Start;
        self.output.clear();
        self.split_key.clear();
    }

    /// Whether the document has ended, or cannot go on.
    pub(crate) fn has_ended(&self) -> bool {
        matches!(self.state, State::Done | State::Malformed)
    }

    pub(crate) fn feed(&mut self, projection: &Projection, bytes: &[u8]) {
        self.state = dispatch!(Level::new(), simd => self.run(simd, projection, bytes));
    }

    pub(crate) fn finish(&mut self) -> Projected<'_> {
        let flaw = match self.state {
            State::Done => None,
            State::Malformed => Some(Problem::Malformed),
            _ => Some(Problem::Cut),
        };
        if self.output.depth() > 0 {
            self.output.salvage();
        }
        let overflow = self.output.overflowed.then_some(Problem::TooLarge);
        let loss = overflow.or(self.output.clipped.then_some(Problem::Clipped));
        Projected { json: self.output.finish(), flaw, loss }
    }

    /// Reads all of `bytes`, and returns the state to go on from.
    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S, projection: &Projection, bytes: &[u8]) -> State {
        let mut input = Input { bytes, at: 0 };
        let mut state = self.state;
        loop {
            let step = match state {
                State::Start => Ok(State::Value(projection.root)),
                State::FirstEntry => match input.peek() {
                    Some(b'}' | b']') => Ok(State::AfterValue),
                    Some(_) => Ok(State::Entry),
                    None => Err(state),
                },
                State::Entry => self.entry(simd, projection, &mut input),
                State::Key(string) => self.key(simd, projection, &mut input, string),
                State::Colon(node) => self.colon(simd, projection, &mut input, node),
                State::Value(node) => self.value(simd, projection, &mut input, node),
                State::String(string, text) => self.string(simd, projection, &mut input, string, text),
                State::Scalar(treatment) => self.scalar(projection, &mut input, treatment),
                State::Skipping(container) => self.skip(simd, &mut input, container),
                State::AfterValue => self.after_value(projection, &mut input),
                State::Done => Err(input.peek().map_or(State::Done, |_| State::Malformed)),
                State::Malformed => Err(state),
            };
            match step {
                Ok(next) => state = next,
                Err(paused) => return paused,
            }
        }
    }

    #[inline(always)]
    fn entry<S: Simd>(&mut self, simd: S, projection: &Projection, input: &mut Input<'_>) -> Step {
        let container = self.output.innermost().ok_or(State::Malformed)?;
        let byte = input.peek().ok_or(State::Entry)?;
        if container.is_array {
            let items = projection.node(container.node).items;
            if items.is_some() {
                self.output.begin_item(container, projection);
            }
            Ok(State::Value(items))
        } else if byte == b'"' {
            input.at += 1;
            self.key(simd, projection, input, InString::default())
        } else {
            Err(State::Malformed)
        }
    }

    #[inline(always)]
    fn key<S: Simd>(
        &mut self,
        simd: S,
        projection: &Projection,
        input: &mut Input<'_>,
        mut string: InString,
    ) -> Step {
        let (mut key, ended) = input.take_string(simd, &mut string);
        if !ended || !self.split_key.is_empty() {
            let room = (MAX_KEY_BYTES + 1).saturating_sub(self.split_key.len());
            self.split_key.extend_from_slice(&key[..key.len().min(room)]);
            key = &self.split_key;
        }
        if !ended {
            return Err(State::Key(string));
        }

        let object = projection.node(self.output.innermost().ok_or(State::Malformed)?.node);
        let node = match key {
            _ if key.len() > MAX_KEY_BYTES => None,
            _ if string.has_escapes() => unescape(key).and_then(|key| object.member(key.as_bytes())),
            _ => object.member(key),
        };
        if node.is_some() {
            self.output.begin_member(key);
        }
        self.split_key.clear();
        self.colon(simd, projection, input, node)
    }

    #[inline(always)]
    fn colon<S: Simd>(
        &mut self,
        simd: S,
        projection: &Projection,
        input: &mut Input<'_>,
        node: Option<NodeId>,
    ) -> Step {
        match input.next().ok_or(State::Colon(node))? {
            b':' => self.value(simd, projection, input, node),
            _ => Err(State::Malformed),
        }
    }

    #[inline(always)]
    fn value<S: Simd>(
        &mut self,
        simd: S,
        projection: &Projection,
        input: &mut Input<'_>,
        node: Option<NodeId>,
    ) -> Step {
        let byte = input.peek().ok_or(State::Value(node))?;
        let treatment = node.map(|node| projection.node(node).treatment);
        if let Some(treatment) = treatment {
            self.output.begin_value(treatment);
        }
        match byte {
            b'"' => {
                input.at += 1;
                let text = treatment.map(|treatment| self.output.begin_text(treatment));
                self.string(simd, projection, input, InString::default(), text)
            }
            b'{' | b'[' => {
                input.at += 1;
                Ok(node.map_or(State::Skipping(InContainer::new(1)), |node| {
                    self.enter(projection, node, byte == b'[')
                }))
            }
            b'-' | b'0'..=b'9' | b't' | b'f' | b'n' => {
                if treatment == Some(Treatment::Mask) {
                    self.output.write(masked_scalar(byte));
                }
                self.scalar(projection, input, treatment)
            }
            // Python writes `NaN` and `Infinity`, which no strict parser would take.
            b'N' | b'I' => {
                if treatment.is_some() {
                    self.output.write(b"null");
                }
                self.scalar(projection, input, treatment.and(Some(Treatment::Mask)))
            }
            _ => Err(State::Malformed),
        }
    }

    /// Opens a container that is kept, or writes it empty if nothing in it is.
    #[inline]
    fn enter(&mut self, projection: &Projection, id: NodeId, is_array: bool) -> State {
        let node = projection.node(id);
        let wanted = if is_array { node.items.is_some() } else { node.has_members() };
        if wanted && self.output.depth() < MAX_DEPTH {
            self.output.open(id, is_array, node.treatment);
            return State::FirstEntry;
        }
        if wanted {
            self.output.note_loss(node.treatment != Treatment::Keep);
        }
        self.output.write(if is_array { b"[]" } else { b"{}" });
        State::Skipping(InContainer::new(1 + self.output.end_value(projection)))
    }

    #[inline(always)]
    fn string<S: Simd>(
        &mut self,
        simd: S,
        projection: &Projection,
        input: &mut Input<'_>,
        mut string: InString,
        mut text: Option<Text>,
    ) -> Step {
        let (raw, ended) = input.take_string(simd, &mut string);
        if let Some(text) = &mut text {
            self.output.write_text(text, raw, projection);
        }
        match text {
            _ if !ended => Err(State::String(string, text)),
            Some(text) => {
                self.output.end_text(text);
                Ok(self.end_value(projection))
            }
            None => Ok(State::AfterValue),
        }
    }

    #[inline(always)]
    fn scalar(
        &mut self,
        projection: &Projection,
        input: &mut Input<'_>,
        treatment: Option<Treatment>,
    ) -> Step {
        let (raw, ended) = input.take_scalar();
        if treatment.is_some_and(|treatment| treatment != Treatment::Mask) {
            self.output.write_bounded(raw, projection);
        }
        match treatment {
            _ if !ended => Err(State::Scalar(treatment)),
            Some(_) => Ok(self.end_value(projection)),
            None => Ok(State::AfterValue),
        }
    }

    #[inline(always)]
    fn skip<S: Simd>(&mut self, simd: S, input: &mut Input<'_>, mut container: InContainer) -> Step {
        let end = container.find_end(simd, input.bytes, input.at);
        input.at = end.ok_or(State::Skipping(container))?;
        Ok(State::AfterValue)
    }

    #[inline(always)]
    fn after_value(&mut self, projection: &Projection, input: &mut Input<'_>) -> Step {
        let Some(container) = self.output.innermost() else { return Ok(State::Done) };
        match (input.next().ok_or(State::AfterValue)?, container.is_array) {
            (b',', _) => Ok(State::Entry),
            (b']', true) | (b'}', false) => {
                self.output.close(projection);
                Ok(self.end_value(projection))
            }
            _ => Err(State::Malformed),
        }
    }

    #[inline(always)]
    fn end_value(&mut self, projection: &Projection) -> State {
        match self.output.end_value(projection) {
            0 => State::AfterValue,
            depth => State::Skipping(InContainer::new(depth)),
        }
    }
}

/// The next state: `Ok` to go on, `Err` to stop for this chunk.
type Step = Result<State, State>;

fn masked_scalar(first_byte: u8) -> &'static [u8] {
    match first_byte {
        b't' => b"true",
        b'f' => b"false",
        b'n' => b"null",
        _ => b"0",
    }
}

#[cold]
fn unescape(raw: &[u8]) -> Option<String> {
    serde_json::from_slice(&[b"\"", raw, b"\""].concat()).ok()
}

/// A chunk, and how much of it has been read.
struct Input<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Input<'a> {
    /// Skips white space, and returns the byte after it.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = *self.bytes.get(self.at)?;
            if !is_whitespace(byte) {
                return Some(byte);
            }
            self.at += 1;
        }
    }

    #[inline(always)]
    fn next(&mut self) -> Option<u8> {
        let byte = self.peek()?;
        self.at += 1;
        Some(byte)
    }

    /// Takes the rest of a string, or as much as there is, and says whether it ended.
    #[inline(always)]
    fn take_string<S: Simd>(&mut self, simd: S, string: &mut InString) -> (&'a [u8], bool) {
        let end = string.find_end(simd, self.bytes, self.at);
        let raw = &self.bytes[self.at..end.unwrap_or(self.bytes.len())];
        self.at += raw.len() + usize::from(end.is_some());
        (raw, end.is_some())
    }

    /// Takes the rest of a number or literal, or as much as there is, and says whether it ended.
    #[inline(always)]
    fn take_scalar(&mut self) -> (&'a [u8], bool) {
        let rest = &self.bytes[self.at..];
        let len = rest.iter().position(|byte| !byte.is_ascii_alphanumeric() && !b"+-.".contains(byte));
        let raw = &rest[..len.unwrap_or(rest.len())];
        self.at += raw.len();
        (raw, len.is_some())
    }
}
