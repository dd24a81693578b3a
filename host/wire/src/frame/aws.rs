//! AWS's binary event stream. A message is its length, its headers' length, a checksum, the headers,
//! the payload and another checksum. The checksums are the client's to verify.

use super::base64::Unwrapper;
use crate::event::Events;
use crate::{Problem, Receiver};

const PRELUDE_BYTES: usize = 12;
const CHECKSUM_BYTES: usize = 4;
/// The format allows 128 KiB, but a real message has about a hundred bytes of headers.
const MAX_HEADER_BYTES: usize = 16 << 10;

#[derive(Debug, Default)]
pub(crate) struct Aws {
    /// The prelude and headers of the current message.
    head: Vec<u8>,
    message: Option<Message>,
    unwrapper: Unwrapper,
    is_lost: bool,
}

/// A message whose head has been read.
#[derive(Debug)]
struct Message {
    /// Where its name is in the head.
    name: std::ops::Range<usize>,
    is_event: bool,
    /// The bytes still to come, with the last checksum.
    remaining: usize,
}

impl Aws {
    pub(super) fn feed<R: Receiver>(&mut self, mut bytes: &[u8], events: &mut Events<'_, R>) {
        while !bytes.is_empty() && !self.is_lost {
            let Some(message) = &mut self.message else {
                self.is_lost = self.read_head(&mut bytes, events).is_none();
                if self.is_lost {
                    events.receiver.problem(Problem::Malformed);
                }
                continue;
            };
            let piece = take(&mut bytes, message.remaining);
            let mut payload = &piece[..piece.len().min(message.remaining.saturating_sub(CHECKSUM_BYTES))];
            message.remaining -= piece.len();
            if let Some(member) = events.plan.base64_member.as_deref().filter(|_| message.is_event) {
                payload = self.unwrapper.feed(member, payload);
            }
            if message.remaining > 0 {
                events.data(payload);
                continue;
            }
            events.end(&self.head[message.name.clone()], payload);
            self.unwrapper.reset();
            self.head.clear();
            self.message = None;
        }
    }

    pub(super) fn finish<R: Receiver>(&mut self, events: &mut Events<'_, R>) {
        if let Some(message) = self.message.take() {
            events.end(&self.head[message.name], b"");
        }
    }

    /// `None` if the head is invalid, after which no later message can be found.
    fn read_head<R: Receiver>(&mut self, bytes: &mut &[u8], events: &mut Events<'_, R>) -> Option<()> {
        if !self.fill_head(bytes, PRELUDE_BYTES) {
            return Some(());
        }
        let length = |at: usize| Some(u32::from_be_bytes(*self.head[at..].first_chunk()?) as usize);
        let head_bytes = PRELUDE_BYTES + length(4).filter(|headers| *headers <= MAX_HEADER_BYTES)?;
        let remaining = length(0)?.checked_sub(head_bytes).filter(|rest| *rest >= CHECKSUM_BYTES)?;
        if !self.fill_head(bytes, head_bytes) {
            return Some(());
        }

        let mut message = Message { name: 0..0, is_event: true, remaining };
        let mut headers = &self.head[PRELUDE_BYTES..];
        while !headers.is_empty() {
            let (name, value) = header(&mut headers)?;
            if let b":event-type" | b":exception-type" | b":error-code" = name {
                let end = head_bytes - headers.len();
                message =
                    Message { name: end - value.len()..end, is_event: name == b":event-type", remaining };
            }
        }
        // An error that the service has not modelled is all headers. This makes it an event like the others.
        if !message.is_event && remaining == CHECKSUM_BYTES {
            events.data(br#"{"message":""}"#);
        }
        self.message = Some(message);
        Some(())
    }

    fn fill_head(&mut self, bytes: &mut &[u8], len: usize) -> bool {
        self.head.extend_from_slice(take(bytes, len.saturating_sub(self.head.len())));
        self.head.len() >= len
    }
}

fn take<'a>(bytes: &mut &'a [u8], most: usize) -> &'a [u8] {
    bytes.split_off(..most.min(bytes.len())).unwrap_or_default()
}

/// Takes the name and value of the next header.
fn header<'a>(bytes: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let name_len = usize::from(*bytes.split_off_first()?);
    let name = bytes.split_off(..name_len)?;
    let value_len = match bytes.split_off_first()? {
        0 | 1 => 0,
        2 => 1,
        3 => 2,
        4 => 4,
        5 | 8 => 8,
        6 | 7 => u16::from_be_bytes(bytes.split_off(..2)?.try_into().ok()?).into(),
        9 => 16,
        _ => return None,
    };
    Some((name, bytes.split_off(..value_len)?))
}
