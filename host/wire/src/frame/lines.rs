//! One JSON value on each line.

use crate::Receiver;
use crate::event::Events;

pub(super) fn feed<R: Receiver>(bytes: &[u8], events: &mut Events<'_, R>) {
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', bytes) {
        events.end(b"", &bytes[start..end]);
        start = end + 1;
    }
    events.data(&bytes[start..]);
}
