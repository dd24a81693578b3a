//! Joining the chunks of a stream that have already arrived, so that they go out in one write.
//!
//! hyper's client reads a connection in a task of its own and hands over one chunk at a time, and its
//! server writes whenever a body is not ready. So a hundred events from one read would take a hundred writes.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker, ready};

use bytes::{Bytes, BytesMut};
use http_body::{Body, Frame, SizeHint};

/// No more is added to this many bytes.
const ENOUGH_BYTES: usize = 16 << 10;

type Polled<B> = Option<Result<Frame<Bytes>, <B as Body>::Error>>;

/// Holds a chunk for one turn of the scheduler. It never waits for the network or a timer.
pub(crate) struct Gathered<B: Body> {
    inner: B,
    held: BytesMut,
    turn: Option<Arc<Turn>>,
    /// What came after the bytes that were last given out.
    next: Option<Polled<B>>,
}

/// Ends once the other tasks have run. Being polled again does not show that, since hyper polls in a loop.
struct Turn {
    has_ended: AtomicBool,
    task: Waker,
}

impl Turn {
    fn begin(task: &Waker) -> Arc<Self> {
        let turn = Arc::new(Self { has_ended: AtomicBool::new(false), task: task.clone() });
        let waker = Waker::from(Arc::clone(&turn));
        if pin!(tokio::task::yield_now()).poll(&mut Context::from_waker(&waker)).is_ready() {
            waker.wake();
        }
        turn
    }

    /// Whether `task` is yet to be woken by its end.
    fn will_wake(&self, task: &Waker) -> bool {
        !self.has_ended.load(Ordering::Acquire) && self.task.will_wake(task)
    }
}

impl Wake for Turn {
    fn wake(self: Arc<Self>) {
        self.has_ended.store(true, Ordering::Release);
        self.task.wake_by_ref();
    }
}

impl<B: Body> Gathered<B> {
    pub(crate) fn new(inner: B) -> Self {
        Self { inner, held: BytesMut::new(), turn: None, next: None }
    }

    fn release(&mut self) -> Poll<Polled<B>> {
        self.turn = None;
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
        while this.held.len() < ENOUGH_BYTES {
            let polled = match Pin::new(&mut this.inner).poll_frame(context) {
                Poll::Pending if !this.held.is_empty() => {
                    let task = context.waker();
                    if this.turn.get_or_insert_with(|| Turn::begin(task)).will_wake(task) {
                        return Poll::Pending;
                    }
                    break;
                }
                polled => ready!(polled),
            };
            match polled.as_ref().and_then(|frame| frame.as_ref().ok()?.data_ref()) {
                Some(data) if is_stream && (1..ENOUGH_BYTES).contains(&data.len()) => {
                    this.held.extend_from_slice(data);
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
        // Only tasks take turns, and a test is not one.
        tokio::spawn(send_and_receive()).await.unwrap();
    }

    async fn send_and_receive() {
        // As hyper's client does, it hands over a chunk only when the last has been taken.
        let (mut sender, body) = Channel::<Bytes>::new(1);
        let sending = tokio::spawn(async move {
            for chunk in ["a", "b", "c"] {
                sender.send_data(chunk.into()).await.unwrap();
            }
            sender
        });
        let mut body = Gathered::new(body);
        let frame = std::future::poll_fn(|context| match Pin::new(&mut body).poll_frame(context) {
            // As hyper's server does, it asks again at once.
            Poll::Pending => Pin::new(&mut body).poll_frame(context),
            ready => ready,
        });
        assert_eq!(frame.await.unwrap().unwrap().into_data().unwrap(), "abc");

        let mut sender = sending.await.unwrap();
        sender.send_data("d".into()).await.unwrap();
        assert_eq!(body.frame().await.unwrap().unwrap().into_data().unwrap(), "d");

        sender.send_data("e".into()).await.unwrap();
        let _sending = tokio::spawn(async move { sender.send_trailers(http::HeaderMap::new()).await });
        assert_eq!(body.frame().await.unwrap().unwrap().into_data().unwrap(), "e");
        assert!(!body.is_end_stream());
        assert!(body.frame().await.unwrap().unwrap().is_trailers());
    }
}
