//! The body of a response on its way to the client.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::{Buf, Bytes};
use http_body::{Frame, SizeHint};
use http_body_util::{Either, Full};
use tokio::time::{Sleep, sleep};

use crate::clients::{Client, Received};
use crate::gather::Gathered;
use crate::tape::Taped;

const RECHECK: Duration = Duration::from_millis(5);

/// When a body fails, hyper throws away what it has not written yet, and that may be the provider's
/// last words on why. So this holds an error back until hyper has let go of every chunk.
pub(crate) struct Body {
    inner: Either<Gathered<Taped<Received>>, Full<Bytes>>,
    /// Each chunk has a clone.
    unwritten: Arc<()>,
    failure: Option<(Error, Pin<Box<Sleep>>)>,
    _lease: Option<Arc<Client>>,
}

type Error = Box<dyn std::error::Error + Send + Sync>;

pub(crate) struct Chunk {
    bytes: Bytes,
    _unwritten: Arc<()>,
}

impl Body {
    pub(crate) fn of_upstream(body: Taped<Received>, lease: Arc<Client>) -> Self {
        let inner = Either::Left(Gathered::new(body));
        Self { inner, unwritten: Arc::default(), failure: None, _lease: Some(lease) }
    }

    pub(crate) fn own(text: String) -> Self {
        Self { inner: Either::Right(text.into()), unwritten: Arc::default(), failure: None, _lease: None }
    }
}

impl http_body::Body for Body {
    type Data = Chunk;
    type Error = Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Chunk>, Error>>> {
        let this = &mut *self;
        if this.failure.is_none() {
            match ready!(Pin::new(&mut this.inner).poll_frame(context)) {
                Some(Err(error)) => this.failure = Some((error, Box::pin(sleep(RECHECK)))),
                polled => {
                    let track = |bytes| Chunk { bytes, _unwritten: Arc::clone(&this.unwritten) };
                    return Poll::Ready(polled.map(|frame| frame.map(|frame| frame.map_data(track))));
                }
            }
        }
        while let Some((_, timer)) = &mut this.failure {
            ready!(timer.as_mut().poll(context));
            if Arc::strong_count(&this.unwritten) == 1 {
                break;
            }
            timer.set(sleep(RECHECK));
        }
        Poll::Ready(this.failure.take().map(|(error, _)| Err(error)))
    }

    fn is_end_stream(&self) -> bool {
        self.failure.is_none() && self.inner.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.inner.size_hint()
    }
}

impl Buf for Chunk {
    fn remaining(&self) -> usize {
        self.bytes.remaining()
    }

    fn chunk(&self) -> &[u8] {
        self.bytes.chunk()
    }

    fn advance(&mut self, count: usize) {
        self.bytes.advance(count);
    }
}
