//! Framers: each finds the events in one kind of stream, and holds none of their data.

mod array;
mod aws;
mod base64;
mod lines;
mod sse;

use crate::Receiver;
use crate::event::Events;

#[derive(Debug)]
pub(crate) enum Framer {
    Sse(sse::Sse),
    Lines,
    Array(array::Array),
    Aws(aws::Aws),
}

impl Framer {
    pub(crate) fn feed<R: Receiver>(&mut self, bytes: &[u8], events: &mut Events<'_, R>) {
        match self {
            Self::Sse(framer) => framer.feed(bytes, events),
            Self::Lines => lines::feed(bytes, events),
            Self::Array(framer) => framer.feed(bytes, events),
            Self::Aws(framer) => framer.feed(bytes, events),
        }
    }

    /// Gives out an event that the stream ended in.
    pub(crate) fn finish<R: Receiver>(&mut self, events: &mut Events<'_, R>) {
        match self {
            Self::Sse(framer) => framer.finish(events),
            Self::Aws(framer) => framer.finish(events),
            Self::Lines | Self::Array(_) => events.end(b"", b""),
        }
    }
}
