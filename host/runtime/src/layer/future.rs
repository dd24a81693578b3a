//! Waiting for the response's head.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use http::Response;
use pin_project_lite::pin_project;

use super::handle::Owner;
use super::{ExchangeHandle, ResponseBody};
use crate::End;

pin_project! {
    /// The future of a [`TapService`](super::TapService).
    #[derive(Debug)]
    pub struct ResponseFuture<F> {
        #[pin]
        inner: F,
        owner: Option<Owner>,
    }
}

impl<F> ResponseFuture<F> {
    pub(super) fn new(inner: F, exchange: Option<ExchangeHandle>) -> Self {
        Self { inner, owner: exchange.map(Owner) }
    }
}

impl<F: Future<Output = Result<Response<B>, E>>, B: http_body::Body, E> Future for ResponseFuture<F> {
    type Output = Result<Response<ResponseBody<B>>, E>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        let result = ready!(this.inner.poll(context));
        let owner = this.owner.take();
        match (&owner, &result) {
            (Some(Owner(exchange)), Ok(response)) => {
                exchange
                    .with(|exchange| exchange.response_head(response.status().as_u16(), response.headers()));
                // An empty body is never polled.
                if response.body().is_end_stream() {
                    exchange.finish(End::Complete);
                }
            }
            (Some(Owner(exchange)), Err(_)) => exchange.finish(End::Reset),
            (None, _) => {}
        }
        Poll::Ready(result.map(|response| response.map(|body| ResponseBody::new(body, owner))))
    }
}
