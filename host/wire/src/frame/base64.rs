//! Unwrapping an event from the base64 string in one member of a JSON envelope, as it passes.

use base64::prelude::*;
use memchr::memchr;

#[derive(Debug, Default)]
pub(super) struct Unwrapper {
    place: Place,
    /// Digits that do not yet make a group of four.
    digits: Vec<u8>,
    decoded: Vec<u8>,
}

#[derive(Debug, Clone, Copy)]
enum Place {
    /// This many bytes of the member's quoted key have been matched.
    Key(usize),
    BeforeValue,
    Value,
    Done,
}

impl Default for Place {
    fn default() -> Self {
        Self::Key(0)
    }
}

impl Unwrapper {
    pub(super) fn reset(&mut self) {
        self.place = Place::default();
        self.digits.clear();
    }

    /// Returns what `envelope` adds to the event. Invalid base64 ends the event early.
    pub(super) fn feed(&mut self, member: &str, mut envelope: &[u8]) -> &[u8] {
        self.decoded.clear();
        while let (Place::Key(_) | Place::BeforeValue, [byte, rest @ ..]) = (self.place, envelope) {
            envelope = rest;
            self.place = match (self.place, byte) {
                (Place::BeforeValue, b'"') => Place::Value,
                (Place::BeforeValue, _) => Place::BeforeValue,
                (Place::Key(matched), b'"') if matched == member.len() + 1 => Place::BeforeValue,
                (_, b'"') => Place::Key(1),
                (Place::Key(matched @ 1..), _) if member.as_bytes().get(matched - 1) == Some(byte) => {
                    Place::Key(matched + 1)
                }
                _ => Place::Key(0),
            };
        }
        if let Place::Value = self.place {
            let end = memchr(b'"', envelope);
            let value = &envelope[..end.unwrap_or(envelope.len())];
            self.digits.extend_from_slice(value);
            // JSON may write a slash as `\/`.
            if memchr(b'\\', value).is_some() {
                self.digits.retain(|byte| *byte != b'\\');
            }
            if !self.decode() || end.is_some() {
                self.place = Place::Done;
            }
        }
        &self.decoded
    }

    /// Decodes the whole groups, and says whether more may follow: the first group that has padding or a
    /// stray byte is the last, however the chunks fall.
    fn decode(&mut self) -> bool {
        let whole = self.digits.len() / 4 * 4;
        let padded = memchr(b'=', &self.digits[..whole]).map(|at| at / 4 * 4 + 4);
        let groups = &self.digits[..padded.unwrap_or(whole)];
        let is_valid = BASE64_STANDARD.decode_vec(groups, &mut self.decoded).is_ok();
        if !is_valid {
            let valid = groups.chunks(4).map_while(|group| BASE64_STANDARD.decode(group).ok());
            self.decoded = valid.flatten().collect();
        }
        self.digits.drain(..whole);
        is_valid && padded.is_none()
    }
}
