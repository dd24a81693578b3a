//! Bodies that show their frames to an exchange as they pass.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use http_body::{Body, Frame, SizeHint};
use pin_project_lite::pin_project;

use super::ExchangeHandle;
use super::handle::Owner;
use crate::End;
use crate::exchange::Side;

type Polled<B> = Poll<Option<Result<Frame<<B as Body>::Data>, <B as Body>::Error>>>;

pin_project! {
    /// A request's body, tapped.
    #[derive(Debug, Default)]
    pub struct RequestBody<B> {
        #[pin]
        inner: B,
        exchange: Option<ExchangeHandle>,
    }
}

pin_project! {
    /// A response's body, tapped.
    #[derive(Debug, Default)]
    pub struct ResponseBody<B> {
        #[pin]
        inner: B,
        owner: Option<Owner>,
    }
}

impl<B> RequestBody<B> {
    pub(super) fn new(inner: B, exchange: Option<ExchangeHandle>) -> Self {
        Self { inner, exchange }
    }
}

impl<B> ResponseBody<B> {
    pub(super) fn new(inner: B, owner: Option<Owner>) -> Self {
        Self { inner, owner }
    }
}

impl<B: Body> Body for RequestBody<B> {
    type Data = B::Data;
    type Error = B::Error;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> Polled<B> {
        let this = self.project();
        let polled = ready!(this.inner.poll_frame(context));
        match (this.exchange, polled.as_ref().map(|frame| frame.as_ref().map(Frame::data_ref))) {
            (Some(exchange), Some(Ok(Some(data)))) => exchange.feed(Side::Request, data),
            // The client broke off its upload. The error that this causes upstream is not the provider's.
            (Some(exchange), Some(Err(_))) => exchange.finish(End::Cancelled),
            _ => {}
        }
        Poll::Ready(polled)
    }

    fn is_end_stream(&self) -> bool {
        self.inner.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.inner.size_hint()
    }
}

impl<B: Body> Body for ResponseBody<B> {
    type Data = B::Data;
    type Error = B::Error;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> Polled<B> {
        let mut this = self.project();
        let polled = ready!(this.inner.as_mut().poll_frame(context));
        let Some(Owner(exchange)) = this.owner else { return Poll::Ready(polled) };
        match polled.as_ref().map(|frame| frame.as_ref().map(Frame::data_ref)) {
            Some(Ok(Some(data))) => {
                exchange.feed(Side::Response, data);
                // The last frame may be the last poll.
                if this.inner.is_end_stream() {
                    exchange.finish(End::Complete);
                }
            }
            Some(Ok(None)) | None => exchange.finish(End::Complete),
            Some(Err(_)) => exchange.finish(End::Reset),
        }
        Poll::Ready(polled)
    }

    fn is_end_stream(&self) -> bool {
        self.inner.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.inner.size_hint()
    }
}
