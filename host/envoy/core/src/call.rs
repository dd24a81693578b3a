//! An exchange, with what Envoy knows of it besides its bytes.

use std::sync::Arc;
use std::time::Instant;

use spantap::config::{Envoy, MetadataKey};
use spantap::{Config, End, Exchange, Headers, Observation, Refusal, Tap, Text, Verdict};

use crate::ending::{VIA_UPSTREAM, upstream_failure};
use crate::{Stream, upstream};

/// As for an identity in a header.
const MAX_IDENTITY_BYTES: usize = 256;

/// A tap, with the config's settings for Envoy.
#[derive(Debug)]
pub struct Observer {
    tap: Tap,
    settings: Envoy,
    links_to_caller: bool,
}

impl Observer {
    /// `tap` is to have been made from `config`.
    pub fn new(tap: Tap, config: &Config) -> Arc<Self> {
        Arc::new(Self { tap, settings: config.envoy.clone(), links_to_caller: config.link_to_caller })
    }

    /// Where a request goes, as far as that is known by now.
    pub fn url(&self, stream: &impl Stream) -> String {
        upstream::url(stream, self.settings.trusted_authority)
    }
}

/// One request through Envoy, or one attempt at it.
#[derive(Debug)]
pub struct Call {
    exchange: Exchange,
    observer: Arc<Observer>,
    started: Instant,
    /// Whether the stream has been asked of it. That is done once, as it may go on to another attempt.
    is_described: bool,
    /// Whether a budget may still stop it.
    is_undecided: bool,
    response: Response,
}

#[derive(Debug, Clone, Copy)]
enum Response {
    Awaited,
    Begun,
    /// Envoy answered for an upstream that failed, so the status and the body are not the provider's.
    Substituted(End),
}

impl Call {
    /// Starts to observe a request, unless no plugin has a route for it. Pseudo-headers are among `headers`.
    pub fn start(observer: &Arc<Observer>, url: &str, headers: &(impl Headers + ?Sized)) -> Option<Self> {
        let started = Instant::now();
        let exchange = observer.tap.start(text(headers, ":method")?, url, headers)?;
        let (is_undecided, observer) = (observer.tap.enforces_budgets(), Arc::clone(observer));
        Some(Self {
            exchange,
            observer,
            started,
            is_described: false,
            is_undecided,
            response: Response::Awaited,
        })
    }

    /// Makes this the attempt that the router has just begun.
    pub fn begin_attempt(&mut self, stream: &impl Stream) {
        self.exchange.attribution_mut().attempts = Some(stream.attempts());
        self.describe(stream, true);
    }

    /// The exchange, to be given the bodies.
    pub fn exchange(&mut self) -> &mut Exchange {
        &mut self.exchange
    }

    /// The answer to give, if the call is over budget. Ask after the request's headers, and after each
    /// piece of its body.
    pub fn check_budgets(&mut self, stream: &impl Stream) -> Option<Refusal> {
        // Until the router has the request, a later filter may yet say who the caller is.
        if !self.is_undecided || !(self.identify(stream) || stream.attempts() > 0) {
            return None;
        }
        let verdict = self.exchange.check_budgets();
        self.is_undecided = matches!(verdict, Verdict::Undecided);
        if let Verdict::Refuse(refusal) = verdict { Some(refusal) } else { None }
    }

    /// Reads the head of a response, which may be Envoy's own.
    pub fn response_head(&mut self, stream: &impl Stream, headers: &(impl Headers + ?Sized)) {
        let Some(status) = text(headers, ":status").and_then(|status| status.parse().ok()) else { return };
        let local_cause = stream.details().filter(|details| *details != VIA_UPSTREAM);
        // A success that Envoy made up, or had in a cache, is no provider's to bill.
        self.describe(stream, local_cause.is_none() || status >= 300);
        // A time-out before the router is a refusal of the request, like any filter's.
        let failure = local_cause.and_then(upstream_failure);
        if let Some(end) = failure.filter(|end| *end != End::Timeout || stream.attempts() > 0) {
            self.response = Response::Substituted(end);
        } else {
            self.response = Response::Begun;
            self.exchange.response_head(status, headers);
        }
    }

    /// Says that the call was over by `end`, although it is finished later.
    pub fn stop_clock(&mut self, end: Instant) {
        self.exchange.set_elapsed(end.saturating_duration_since(self.started));
    }

    /// Says that nothing shows when the call was over.
    pub fn forget_duration(&mut self) {
        let start = self.exchange.observation().timing.start;
        self.exchange.set_start(start);
    }

    /// Takes what the stream says of a call that it is about to end.
    pub fn settle(&mut self, stream: &impl Stream) {
        self.describe(stream, true);
    }

    /// Whether any response has come, be it Envoy's.
    pub fn is_answered(&self) -> bool {
        !matches!(self.response, Response::Awaited)
    }

    /// Records the call.
    pub fn finish(self, end: End) -> Arc<Observation> {
        self.exchange.finish(if let Response::Substituted(failure) = self.response { failure } else { end })
    }

    /// Drops the call unrecorded, since its attempts or its redirect are recorded.
    pub fn discard(self) {
        self.exchange.discard();
    }

    /// Takes from the stream the caller, the parent span and, if it has one, the upstream.
    fn describe(&mut self, stream: &impl Stream, has_upstream: bool) {
        if std::mem::replace(&mut self.is_described, true) {
            return;
        }
        self.exchange.set_upstream(&if has_upstream { self.observer.url(stream) } else { String::new() });
        if has_upstream && let Some(provider) = upstream::provider(stream) {
            self.exchange.set_provider(provider);
        }
        // Envoy's span is in the caller's trace, which a link is meant to keep this one out of.
        if !self.observer.links_to_caller
            && let Some(parent) = stream.active_span()
        {
            self.exchange.set_parent(Some(parent));
        }
        self.identify(stream);
        let known = self.exchange.attribution_mut();
        known.attempts = known.attempts.or(Some(stream.attempts()).filter(|attempts| *attempts > 1));
    }

    /// Takes the caller from dynamic metadata, and says whether that has all that the config looks for.
    fn identify(&mut self, stream: &impl Stream) -> bool {
        let Envoy { workspace, app, user, .. } = &self.observer.settings;
        let keys = [workspace, app, user];
        let found = keys.map(|key| identity(stream, key.as_ref()));
        let is_whole = found.iter().flatten().count() == keys.into_iter().flatten().count();
        let [workspace, app, user] = found;
        if let Some(user) = user {
            self.exchange.set_attribute("user.id", user);
        }
        let known = self.exchange.attribution_mut();
        known.workspace = workspace.or(known.workspace.take());
        known.app = app.or(known.app.take());
        is_whole
    }
}

fn identity(stream: &impl Stream, at: Option<&MetadataKey>) -> Option<Text> {
    let name = stream.dynamic(&at?.namespace, &at?.key).filter(|name| !name.is_empty())?;
    Some(name[..name.floor_char_boundary(MAX_IDENTITY_BYTES)].into())
}

fn text<'a>(headers: &'a (impl Headers + ?Sized), name: &str) -> Option<&'a str> {
    str::from_utf8(headers.get(name)?).ok()
}
