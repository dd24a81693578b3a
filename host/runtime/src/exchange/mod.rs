//! One request and its response, from their bytes to an observation.

mod batch;
mod budget;
mod clock;
mod content;
mod ending;
mod merge;
mod reading;
mod session;
mod spend;

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use spantap_model::{Attribution, Observation, SpanContext, Text, Value};
use spantap_wire::BodyReader;

use crate::attribution::PathReader;
use crate::config::Route;
use crate::loaded::{Loaded, Match};
use crate::url::Target;
use crate::{Headers, Tap, headers, url};
use clock::Clock;
pub(crate) use content::Capturing;
pub use ending::End;
use ending::Progress;
pub(crate) use merge::{Record, clip};
use reading::{Reading, Step, body_head};
use session::Session;
use spend::Volume;

/// The longest `tracestate` that W3C Trace Context asks to be passed on.
const MAX_TRACE_STATE_BYTES: usize = 512;

/// Observes one request and its response. [`Tap::start`] makes one.
///
/// Chunks are only borrowed, and may be of any size. The request and the response may overlap. Nothing
/// here fails: what cannot be read is named in the observation's [`gaps`](Observation::gaps).
///
/// Each exchange gives exactly one observation to its tap's sinks: at [`finish`](Self::finish) or,
/// as cancelled, when it is dropped.
pub struct Exchange {
    tap: Tap,
    loaded: Arc<Loaded>,
    main: Box<Reading>,
    #[expect(clippy::vec_box, reason = "a reading is made in its box")]
    companions: Vec<Box<Reading>>,
    /// For the config's rules on each body, if it has any.
    paths: [Option<Box<PathReader>>; 2],
    /// How much of the response's `Content-Length` is still to come.
    response_remaining: Option<u64>,
    has_own_provider: bool,
    is_finished: bool,
}

/// One of an exchange's two messages.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Request,
    Response,
}

/// Showing it the traffic.
impl Exchange {
    pub(crate) fn new(
        tap: Tap,
        loaded: &Arc<Loaded>,
        matched: (Match, &Route),
        method: &str,
        target: Target<'_>,
        headers: &(impl Headers + ?Sized),
    ) -> Self {
        let begin = |matched| Reading::new(loaded, matched, &target, headers);
        let companions = || loaded.matches(method, &target, true).flatten().map(begin).collect();
        let mut exchange = Self {
            tap,
            loaded: Arc::clone(loaded),
            main: begin(matched),
            companions: if loaded.has_companions { companions() } else { Vec::new() },
            paths: [PathReader::new(&loaded.attributor, Side::Request, || body_head(headers)), None],
            response_remaining: None,
            has_own_provider: false,
            is_finished: false,
        };
        exchange.set_target(target);
        match parent_in(headers) {
            Some(caller) if loaded.links_to_caller => exchange.call_mut().link = Some(Box::new(caller)),
            Some(caller) => exchange.set_parent(Some(caller)),
            None => {}
        }
        exchange
    }

    /// Reads the next piece of the request's body.
    pub fn request_chunk(&mut self, chunk: &[u8]) {
        self.read(Side::Request, Step::Chunk(chunk));
    }

    /// Reads the response's status and headers. An informational (1xx) response is ignored.
    pub fn response_head(&mut self, status: u16, headers: &(impl Headers + ?Sized)) {
        if status < 200 || self.main.response.is_some() {
            return;
        }
        self.main.response_head(&self.loaded, status, headers);
        self.companions
            .iter_mut()
            .for_each(|companion| companion.response_head(&self.loaded, status, headers));
        let attributor = &self.loaded.attributor;
        attributor.read_response(headers, &mut self.main.session.record);
        self.paths[Side::Response as usize] =
            PathReader::new(attributor, Side::Response, || body_head(headers));
        self.response_remaining =
            headers::text(headers, "content-length").and_then(|length| length.parse().ok());
    }

    /// Reads the next piece of the response's body. Before [`response_head`](Self::response_head) it
    /// does nothing.
    pub fn response_chunk(&mut self, chunk: &[u8]) {
        self.response_remaining =
            self.response_remaining.and_then(|left| left.checked_sub(chunk.len() as u64));
        self.read(Side::Response, Step::Chunk(chunk));
    }

    /// Reads no more of a body, since some of its bytes could not be shown.
    pub(crate) fn lose_track(&mut self, side: Side) {
        self.read(side, Step::Gap);
    }

    fn read(&mut self, side: Side, step: Step<'_>) {
        if let (Some(reader), Step::Chunk(chunk)) = (&mut self.paths[side as usize], step) {
            reader.read(&self.loaded.attributor, Some(chunk), &mut self.main.session.record);
        }
        self.main.read(&self.loaded, side, step);
        self.companions.iter_mut().for_each(|companion| companion.read(&self.loaded, side, step));
    }

    /// Ends the exchange, gives its observation to the tap's sinks, and returns it.
    pub fn finish(mut self, end: End) -> Arc<Observation> {
        self.conclude(end)
    }

    /// Ends the exchange with no observation, because another exchange records the same call.
    pub fn discard(mut self) {
        self.is_finished = true;
    }

    fn conclude(&mut self, end: End) -> Arc<Observation> {
        self.is_finished = true;
        let loaded = &*self.loaded;
        for reader in self.paths.iter_mut().flatten() {
            reader.read(&loaded.attributor, None, &mut self.main.session.record);
        }
        self.main.finish(loaded);
        let Reading { session, request, response } = &mut *self.main;
        session.record.observation.timing.duration = session.clock.elapsed();

        let (_, api) = loaded.plugin(session.matched);
        let progress = Progress {
            // A server stops polling a body at its declared length, which is then no cancellation.
            end: if self.response_remaining == Some(0) { End::Complete } else { end },
            is_request_read: request.is_complete() || !api.reads_request,
            is_response_read: response.as_ref().is_some_and(BodyReader::is_complete),
            is_opaque: response.as_ref().is_some_and(BodyReader::is_opaque),
            events: response.as_ref().and_then(BodyReader::events).unwrap_or_default(),
            reports_usage: api.reports_usage,
        };
        let volume = Volume {
            is_refused: session.record.failure.is_some() && session.record.outputs == 0,
            request_text_bytes: request.text_bytes(),
            output_tokens: if session.record.outputs > 0 {
                progress.events as f64 * api.tokens_per_event
            } else {
                0.0
            },
        };
        session.record.conclude(progress);
        let observation = &mut session.record.observation;
        spend::settle(observation, &volume, loaded.prices.as_ref());
        if let (Some(builder), Some(capturing)) = (session.record.content.take(), &loaded.capturing) {
            builder.finish(observation, capturing);
        }
        // Last, so that nothing above depends on what they add.
        for mut companion in self.companions.drain(..) {
            companion.finish(loaded);
            companion.add_to(observation);
        }
        let blank = Observation::new(observation.span.clone(), observation.timing.start);
        let observation = Arc::new(std::mem::replace(observation, blank));
        self.tap.sinks().iter().for_each(|sink| sink.record(&observation));
        observation
    }
}

/// Telling it what only the embedder knows, and asking what it has seen.
impl Exchange {
    /// What is known so far.
    pub fn observation(&mut self) -> &Observation {
        self.main.session.flush(&self.loaded);
        &self.main.session.record.observation
    }

    /// The call's own span. To have the upstream's spans under it, send on its
    /// [`traceparent`](SpanContext::traceparent).
    pub fn span(&self) -> &SpanContext {
        &self.main.session.record.observation.span
    }

    /// Sets the span's parent, in place of any in the `traceparent` header. `None` starts a new trace.
    pub fn set_parent(&mut self, parent: Option<SpanContext>) {
        let observation = self.call_mut();
        observation.parent = parent.as_ref().map(|parent| parent.span_id);
        observation.span =
            SpanContext { span_id: observation.span.span_id, ..parent.unwrap_or_else(SpanContext::random) };
    }

    /// Sets the upstream, by a URL of it. The provider follows, unless it has been set.
    pub fn set_upstream(&mut self, url: &str) {
        self.set_target(url::split(url));
    }

    fn set_target(&mut self, Target { server, path, .. }: Target<'_>) {
        let Session { record, matched, .. } = &mut self.main.session;
        if !self.has_own_provider {
            let known = server.as_ref().and_then(|server| self.loaded.provider_at(server, path, *matched));
            let of_format = &self.loaded.plugin(*matched).0.manifest.provider;
            record.observation.provider = known.map_or(of_format, |(provider, _)| provider).clone();
            record.observation.vendor = known.map(|(_, vendor)| vendor.clone());
        }
        record.observation.server = server;
    }

    /// Sets the provider, whatever the upstream is. Its prices then apply.
    pub fn set_provider(&mut self, provider: impl Into<Text>) {
        let observation = self.call_mut();
        observation.provider = provider.into();
        observation.vendor = Some(observation.provider.clone());
        self.has_own_provider = true;
    }

    /// Adds an attribute to the span, such as a `user.id` that has been verified. Nothing in the traffic
    /// can overwrite it.
    pub fn set_attribute(&mut self, name: impl Into<Text>, value: impl Into<Value>) {
        self.main.session.record.pin_attribute(name.into(), value.into(), 0);
    }

    /// The workspace and app, and whether there was a cache hit, a retry or a fallback, to be changed.
    pub fn attribution_mut(&mut self) -> &mut Attribution {
        &mut self.call_mut().attribution
    }

    /// For a recording: says when it began, and stops reading the clock. Durations are then known
    /// only through [`set_elapsed`](Self::set_elapsed).
    pub fn set_start(&mut self, start: SystemTime) {
        self.call_mut().timing.start = start;
        self.main.session.clock = Clock::Supplied(None);
    }

    /// For a recording: says how long after the start the next chunk, or the end, came.
    pub fn set_elapsed(&mut self, elapsed: Duration) {
        self.main.session.clock = Clock::Supplied(Some(elapsed));
    }

    fn call_mut(&mut self) -> &mut Observation {
        &mut self.main.session.record.observation
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if !self.is_finished {
            self.conclude(End::Cancelled);
        }
    }
}

impl fmt::Debug for Exchange {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Exchange").field(&self.main.session.record.observation).finish()
    }
}

fn parent_in(headers: &(impl Headers + ?Sized)) -> Option<SpanContext> {
    let parent = SpanContext::from_traceparent(headers::text(headers, "traceparent")?)?;
    let trace_state =
        headers::text(headers, "tracestate").filter(|state| state.len() <= MAX_TRACE_STATE_BYTES);
    Some(SpanContext { trace_state: trace_state.unwrap_or_default().into(), ..parent })
}
