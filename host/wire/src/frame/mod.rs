//! Framers: each finds the events in one kind of stream, and holds none of their data.

mod sse;

pub(crate) use sse::Sse;
