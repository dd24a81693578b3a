//! The layer that refuses the calls that are over budget.

use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes};
use http::{Request, Response};
use http_body::{Body, Frame, SizeHint};
use http_body_util::{Either, Full};
use pin_project_lite::pin_project;
use tower_layer::Layer;
use tower_service::Service;

use super::ExchangeHandle;
use crate::{Exchange, Refusal, Tap, Verdict};

type BoxError = Box<dyn std::error::Error + Send + Sync>;
/// Where a request's body leaves a refusal for the future to find.
type LateRefusal = Arc<OnceLock<Refusal>>;

/// The body of a [`BudgetService`]'s response: that of the service in it, or a refusal's.
pub type OrRefusal<B> = Either<B, Full<<B as Body>::Data>>;

/// Answers the calls that are over budget with a [`Refusal`]. It goes inside a [`TapLayer`](super::TapLayer).
///
/// ```no_run
/// # let (config, client) = (spantap::Config::default(), ());
/// use spantap::{BudgetLayer, Budgets, Tap, TapLayer};
/// use tower_layer::Layer;
///
/// let tap = Tap::new(&config)?.with_budgets(Budgets::start(config.feed.as_ref())?);
/// let client = (TapLayer::client(tap.clone()), BudgetLayer::new(&tap)).layer(client);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Copy)]
pub struct BudgetLayer {
    is_on: bool,
}

impl BudgetLayer {
    /// For the exchanges of this tap. If that enforces no budgets, the layer does nothing.
    pub fn new(tap: &Tap) -> Self {
        Self { is_on: tap.enforces_budgets() }
    }
}

impl<S> Layer<S> for BudgetLayer {
    type Service = BudgetService<S>;

    fn layer(&self, inner: S) -> BudgetService<S> {
        BudgetService { inner, is_on: self.is_on }
    }
}

/// Keeps the calls that are over budget from the service in it.
#[derive(Debug, Clone)]
pub struct BudgetService<S> {
    inner: S,
    is_on: bool,
}

impl<S, In, Out> Service<Request<In>> for BudgetService<S>
where
    S: Service<Request<GuardedBody<In>>, Response = Response<Out>>,
    In: Body,
    Out: Body<Data: From<Bytes>>,
{
    type Response = Response<OrRefusal<Out>>;
    type Error = S::Error;
    type Future = BudgetFuture<S::Future, In>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request<In>) -> Self::Future {
        let exchange = if self.is_on { request.extensions().get::<ExchangeHandle>() } else { None };
        let watch = match exchange.map(|exchange| (exchange, verdict(exchange))) {
            None | Some((_, Verdict::Pass)) => None,
            Some((exchange, Verdict::Undecided)) => Some((exchange.clone(), LateRefusal::default())),
            Some((_, Verdict::Refuse(refusal))) => {
                return BudgetFuture { state: State::Refusing { body: request.into_body(), refusal } };
            }
        };
        let late = watch.as_ref().map(|(_, late)| Arc::clone(late));
        let inner = self.inner.call(request.map(|inner| GuardedBody { inner, watch }));
        BudgetFuture { state: State::Calling { inner, late } }
    }
}

fn verdict(exchange: &ExchangeHandle) -> Verdict {
    exchange.with(Exchange::check_budgets).unwrap_or(Verdict::Pass)
}

pin_project! {
    /// A request's body, which fails in place of the chunk that names an end user who is stopped.
    #[derive(Debug, Default)]
    pub struct GuardedBody<B> {
        #[pin]
        inner: B,
        watch: Option<(ExchangeHandle, LateRefusal)>,
    }
}

impl<B> GuardedBody<B> {
    fn is_refused(&self) -> bool {
        self.watch.as_ref().is_some_and(|(_, late)| late.get().is_some())
    }
}

impl<B: Body<Error: Into<BoxError>>> Body for GuardedBody<B> {
    type Data = B::Data;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<B::Data>, BoxError>>> {
        if !self.is_refused() {
            let this = self.as_mut().project();
            let polled = ready!(this.inner.poll_frame(context));
            match this.watch.as_ref().map(|(exchange, late)| (verdict(exchange), late)) {
                Some((Verdict::Refuse(refusal), late)) => drop(late.set(refusal)),
                Some((Verdict::Pass, _)) => *this.watch = None,
                Some((Verdict::Undecided, _)) | None => {}
            }
            if !self.is_refused() {
                return Poll::Ready(polled.map(|frame| frame.map_err(Into::into)));
            }
        }
        Poll::Ready(Some(Err("the call is over budget".into())))
    }

    fn is_end_stream(&self) -> bool {
        !self.is_refused() && self.inner.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.inner.size_hint()
    }
}

pin_project! {
    /// The future of a [`BudgetService`].
    #[derive(Debug)]
    pub struct BudgetFuture<F, B> {
        #[pin]
        state: State<F, B>,
    }
}

pin_project! {
    #[project = StateRef]
    #[derive(Debug)]
    enum State<F, B> {
        Calling { #[pin] inner: F, late: Option<LateRefusal> },
        Refusing { #[pin] body: B, refusal: Refusal },
    }
}

impl<F, In, Out, E> Future for BudgetFuture<F, In>
where
    F: Future<Output = Result<Response<Out>, E>>,
    In: Body,
    Out: Body<Data: From<Bytes>>,
{
    type Output = Result<Response<OrRefusal<Out>>, E>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        Poll::Ready(match self.project().state.project() {
            StateRef::Calling { inner, late } => {
                let result = ready!(inner.poll(context));
                match late.as_ref().and_then(|late| late.get()) {
                    // Whatever the service made of the body's failure.
                    Some(refusal) => Ok(answer(refusal)),
                    None => result.map(|response| response.map(Either::Left)),
                }
            }
            StateRef::Refusing { mut body, refusal } => {
                // A client whose upload is cut off sees a broken connection, and tries again.
                while let Some(Ok(_)) = ready!(body.as_mut().poll_frame(context)) {}
                Ok(answer(refusal))
            }
        })
    }
}

fn answer<B, D: Buf + From<Bytes>>(refusal: &Refusal) -> Response<Either<B, Full<D>>> {
    refusal.to_response().map(|body| Either::Right(Full::new(body.into())))
}
