//! Joining the chunks of a stream that have already arrived, so that they go out in one write.
//!
//! hyper's client reads a connection in a task of its own and hands over one chunk at a time, and its
//! server writes whenever a body is not ready. So a hundred events from one read would take a hundred writes.

use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};

use bytes::{Bytes, BytesMut};
use http_body::{Body, Frame, SizeHint};

/// No more is added to this many bytes.
const ENOUGH_BYTES: usize = 16 << 10;

type Polled<B> = Option<Result<Frame<Bytes>, <B as Body>::Error>>;

/// Holds a chunk for one turn of the scheduler. It never waits for the network or a timer.
pub(crate) struct Gathered<B: Body> {
    inner: B,
    held: BytesMut,
    /// What came after the bytes that were last given out.
    next: Option<Polled<B>>,
}

impl<B: Body> Gathered<B> {
    pub(crate) fn new(inner: B) -> Self {
        Self { inner, held: BytesMut::new(), next: None }
    }

    fn release(&mut self) -> Poll<Polled<B>> {
        Poll::Ready(Some(Ok(Frame::data(std::mem::take(&mut self.held).freeze()))))
    }
}

impl<B: Body<Data = Bytes, Error: Unpin> + Unpin> Body for Gathered<B> {
    type Data = Bytes;
    type Error = B::Error;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Polled<B>> {
        let this = self.get_mut();
        if let Some(next) = this.next.take() {
            return Poll::Ready(next);
        }
        // A body of known length is no stream of events.
        let is_stream = this.inner.size_hint().exact().is_none();
        let mut has_grown = false;
        while this.held.len() < ENOUGH_BYTES {
            let polled = match Pin::new(&mut this.inner).poll_frame(context) {
                Poll::Pending if has_grown => {
                    // This wakes us once the other tasks have run, unless the next chunk does so first.
                    ready!(pin!(tokio::task::yield_now()).poll(context));
                    break;
                }
                Poll::Pending if !this.held.is_empty() => break,
                polled => ready!(polled),
            };
            match polled.as_ref().and_then(|frame| frame.as_ref().ok()?.data_ref()) {
                Some(data) if is_stream && (1..ENOUGH_BYTES).contains(&data.len()) => {
                    this.held.extend_from_slice(data);
                    has_grown = true;
                }
                _ if this.held.is_empty() => return Poll::Ready(polled),
                _ => {
                    this.next = Some(polled);
                    break;
                }
            }
        }
        this.release()
    }

    fn is_end_stream(&self) -> bool {
        self.held.is_empty() && self.next.is_none() && self.inner.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        if self.held.is_empty() && self.next.is_none() { self.inner.size_hint() } else { SizeHint::default() }
    }
}

#[cfg(test)]
mod tests {
    use http_body_util::{BodyExt, Channel};

    use super::*;

    #[tokio::test]
    async fn chunks_that_have_arrived_are_joined_and_none_waits_for_a_later_one() {
        // As hyper's client does, it hands over a chunk only when the last has been taken.
        let (mut sender, body) = Channel::<Bytes>::new(1);
        let sending = tokio::spawn(async move {
            for chunk in ["a", "b", "c"] {
                sender.send_data(chunk.into()).await.unwrap();
            }
            sender
        });
        let mut body = Gathered::new(body);
        assert_eq!(body.frame().await.unwrap().unwrap().into_data().unwrap(), "abc");

        let mut sender = sending.await.unwrap();
        sender.send_data("d".into()).await.unwrap();
        tokio::spawn(async move { sender.send_trailers(http::HeaderMap::new()).await.map(|()| sender) });
        assert_eq!(body.frame().await.unwrap().unwrap().into_data().unwrap(), "d");
        assert!(!body.is_end_stream());
        assert!(body.frame().await.unwrap().unwrap().is_trailers());
    }
}
