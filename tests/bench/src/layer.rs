//! A case through the tower layer, with no runtime and no I/O around it.

use std::convert::Infallible;
use std::future::{Ready, ready};
use std::hint::black_box;
use std::pin::{Pin, pin};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Waker};

use anyhow::{Context as _, Result};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Response, Uri};
use http_body_util::BodyExt;
use hyper::body::{Body, Frame};
use spantap::layer::RequestBody;
use spantap::{Observation, Tap, TapLayer};
use tower_layer::Layer;
use tower_service::Service;

use crate::cases::{Case, READ_BYTES};

/// A job that makes the call once.
pub(crate) fn caller<'a>(tap: &Tap, case: &'a Case) -> impl FnMut() + use<'a> {
    let provider = Provider { case, headers: header_map(case.response_headers()) };
    let mut service = TapLayer::client(tap.clone()).layer(provider);
    let (uri, headers) = (Uri::from_static(case.url), header_map(case.request_headers()));
    move || {
        let mut request = Request::new(Chunks(case.request.chunks(READ_BYTES)));
        (*request.method_mut(), *request.uri_mut()) = (Method::POST, uri.clone());
        *request.headers_mut() = headers.clone();
        if let Some(Ok(response)) = at_once(service.call(request)) {
            drain(response.into_body());
        }
    }
}

pub(crate) fn observe(tap: &Tap, case: &Case) -> Result<Arc<Observation>> {
    let seen = Arc::new(OnceLock::new());
    let sink = Arc::clone(&seen);
    caller(&tap.with_sink(move |it: &Arc<Observation>| drop(sink.set(Arc::clone(it)))), case)();
    seen.get().cloned().context("the layer made no observation")
}

/// Takes a request's body, and answers at once.
struct Provider<'a> {
    case: &'a Case,
    headers: HeaderMap,
}

type Reply<'a> = Response<Chunks<std::slice::Iter<'a, Vec<u8>>>>;

impl<'a, B: Body> Service<Request<RequestBody<B>>> for Provider<'a> {
    type Response = Reply<'a>;
    type Error = Infallible;
    type Future = Ready<Result<Reply<'a>, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<RequestBody<B>>) -> Self::Future {
        drain(request.into_body());
        let mut response = Response::new(Chunks(self.case.response.iter()));
        *response.headers_mut() = self.headers.clone();
        ready(Ok(response))
    }
}

struct Chunks<I>(I);

impl<'a, T: AsRef<[u8]> + ?Sized + 'a, I: Iterator<Item = &'a T> + Unpin> Body for Chunks<I> {
    type Data = &'a [u8];
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<&'a [u8]>, Infallible>>> {
        Poll::Ready(self.0.next().map(|chunk| Ok(Frame::data(chunk.as_ref()))))
    }
}

fn drain(body: impl Body) {
    let mut body = pin!(body);
    while black_box(at_once(body.frame()).flatten()).is_some() {}
}

fn at_once<T>(future: impl Future<Output = T>) -> Option<T> {
    let Poll::Ready(output) = pin!(future).poll(&mut Context::from_waker(Waker::noop())) else { return None };
    Some(output)
}

fn header_map(headers: [(&'static str, &'static str); 3]) -> HeaderMap {
    HeaderMap::from_iter(
        headers.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value))),
    )
}
