//! A JSON array whose objects arrive one by one.

use fearless_simd::{Level, dispatch};

use crate::Receiver;
use crate::event::Events;
use crate::json::InContainer;

#[derive(Debug, Default)]
pub(crate) struct Array {
    /// The position inside an object that a chunk ended in.
    object: Option<InContainer>,
}

impl Array {
    pub(super) fn feed<R: Receiver>(&mut self, mut bytes: &[u8], events: &mut Events<'_, R>) {
        loop {
            let (mut object, from) = match self.object.take() {
                Some(object) => (object, 0),
                None => {
                    let Some(start) = memchr::memchr(b'{', bytes) else { return };
                    bytes = &bytes[start..];
                    (InContainer::new(1), 1)
                }
            };
            let Some(end) = dispatch!(Level::new(), simd => object.find_end(simd, bytes, from)) else {
                self.object = Some(object);
                return events.data(bytes);
            };
            events.end(b"", &bytes[..end]);
            bytes = &bytes[end..];
        }
    }
}
