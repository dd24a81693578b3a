//! The state machine that walks a JSON document and its projection together, a chunk at a time.

use std::borrow::Cow;

use fearless_simd::{Level, Simd, dispatch};

use super::input::{Input, Token};
use super::output::{Container, Output, Text};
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
        self.state = dispatch!(Level::new(), simd => self.run(projection, Input::new(simd, bytes)));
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

    /// Reads all of `input`, and returns the state to go on from.
    #[inline(always)]
    fn run(&mut self, projection: &Projection, mut input: Input<'_, impl Simd>) -> State {
        let mut state = self.state;
        loop {
            let step = match state {
                State::Start => Ok(State::Value(projection.root)),
                State::FirstEntry => first_entry(&mut input),
                State::Entry => self.entries(projection, &mut input),
                State::Key(string) => self.key(projection, &mut input, string),
                State::Colon(node) => self.colon(projection, &mut input, node),
                State::Value(node) => self.value(projection, &mut input, node),
                State::String(string, text) => self.string(projection, &mut input, string, text),
                State::Scalar(treatment) => self.scalar(projection, &mut input, treatment),
                State::Skipping(container) => self.skip(&mut input, container),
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

    /// Takes the states in their usual order, which is much faster than a turn through `run` for each.
    #[inline(always)]
    fn entries(&mut self, projection: &Projection, input: &mut Input<'_, impl Simd>) -> Step {
        loop {
            let container = self.output.innermost().ok_or(State::Malformed)?;
            let mut state =
                if container.is_array { State::Entry } else { self.members(projection, input, container)? };
            if let State::Entry = state {
                state = self.entry(projection, input, container)?;
            }
            if let State::Skipping(skipped) = state {
                state = self.skip(input, skipped)?;
            }
            while let State::AfterValue = state {
                state = self.after_value(projection, input)?;
            }
            if let State::FirstEntry = state {
                state = first_entry(input)?;
            }
            if !matches!(state, State::Entry) {
                return Ok(state);
            }
        }
    }

    /// Most members have a short key and a short value, with no escapes, in one chunk. This reads as
    /// many of those as there are, and the first value of any other kind.
    #[inline(always)]
    fn members(
        &mut self,
        projection: &Projection,
        input: &mut Input<'_, impl Simd>,
        object: Container,
    ) -> Step {
        let object = projection.node(object.node);
        while let Some(key) = input.take_plain_key() {
            let node = object.plain_member(input.simd, key);
            if !self.plain_value(projection, input, key, node) {
                if node.is_some() {
                    self.output.begin_member(key.key());
                }
                return self.value(projection, input, node);
            }
            if input.peek() != Some(b',') {
                return Ok(State::AfterValue);
            }
            input.advance();
        }
        Ok(State::Entry)
    }

    /// Keeps or skips a short string or a scalar that is all here, or else does nothing.
    #[inline(always)]
    fn plain_value(
        &mut self,
        projection: &Projection,
        input: &mut Input<'_, impl Simd>,
        key: Token<'_>,
        node: Option<NodeId>,
    ) -> bool {
        let Some(value) = input.peek_plain_value() else { return false };
        let is_done = node.is_none_or(|node| {
            projection.node(node).treatment == Treatment::Keep
                && self.output.plain_member(key, value, projection)
        });
        if is_done {
            input.take(value);
        }
        is_done
    }

    #[inline(always)]
    fn entry(
        &mut self,
        projection: &Projection,
        input: &mut Input<'_, impl Simd>,
        container: Container,
    ) -> Step {
        let byte = input.peek().ok_or(State::Entry)?;
        if container.is_array {
            let items = projection.node(container.node).items;
            if items.is_some() {
                self.output.begin_item(container, projection);
            }
            Ok(State::Value(items))
        } else if byte == b'"' {
            input.advance();
            self.key(projection, input, InString::default())
        } else {
            Err(State::Malformed)
        }
    }

    #[inline(always)]
    fn key(
        &mut self,
        projection: &Projection,
        input: &mut Input<'_, impl Simd>,
        mut string: InString,
    ) -> Step {
        let (mut key, ended) = input.take_string(&mut string);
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
        self.colon(projection, input, node)
    }

    #[inline(always)]
    fn colon(
        &mut self,
        projection: &Projection,
        input: &mut Input<'_, impl Simd>,
        node: Option<NodeId>,
    ) -> Step {
        match input.next().ok_or(State::Colon(node))? {
            b':' => self.value(projection, input, node),
            _ => Err(State::Malformed),
        }
    }

    #[inline(always)]
    fn value(
        &mut self,
        projection: &Projection,
        input: &mut Input<'_, impl Simd>,
        node: Option<NodeId>,
    ) -> Step {
        let byte = input.peek().ok_or(State::Value(node))?;
        let treatment = node.map(|node| projection.node(node).treatment);
        if let Some(treatment) = treatment {
            self.output.begin_value(treatment);
        }
        match byte {
            b'"' => {
                input.advance();
                let text = treatment.map(|treatment| self.output.begin_text(treatment));
                self.string(projection, input, InString::default(), text)
            }
            b'{' | b'[' => {
                input.advance();
                match node {
                    Some(node) => Ok(self.enter(projection, node, byte == b'[')),
                    None => Ok(State::Skipping(InContainer::new(1))),
                }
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
    #[inline(always)]
    fn enter(&mut self, projection: &Projection, id: NodeId, is_array: bool) -> State {
        let node = projection.node(id);
        let wanted = if is_array { node.items.is_some() } else { node.has_members() };
        // No value ends in a run of nested keys, so the limit on size is checked here too.
        if wanted && !self.output.is_overfull(projection) {
            if self.output.depth() < MAX_DEPTH {
                self.output.open(id, is_array, node.treatment);
                return State::FirstEntry;
            }
            self.output.note_loss(node.treatment != Treatment::Keep);
        }
        self.output.write(if is_array { b"[]" } else { b"{}" });
        State::Skipping(InContainer::new(1 + self.output.end_value(projection)))
    }

    #[inline(always)]
    fn string(
        &mut self,
        projection: &Projection,
        input: &mut Input<'_, impl Simd>,
        mut string: InString,
        mut text: Option<Text>,
    ) -> Step {
        let (raw, ended) = input.take_string(&mut string);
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
        input: &mut Input<'_, impl Simd>,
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
    fn skip(&mut self, input: &mut Input<'_, impl Simd>, mut container: InContainer) -> Step {
        if input.skip_container(&mut container) {
            Ok(State::AfterValue)
        } else {
            Err(State::Skipping(container))
        }
    }

    #[inline(always)]
    fn after_value(&mut self, projection: &Projection, input: &mut Input<'_, impl Simd>) -> Step {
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

#[inline(always)]
fn first_entry(input: &mut Input<'_, impl Simd>) -> Step {
    Ok(if matches!(input.peek().ok_or(State::FirstEntry)?, b'}' | b']') {
        State::AfterValue
    } else {
        State::Entry
    })
}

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
