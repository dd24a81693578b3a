//! The router's attempts at one request, which that request's filters share.
//!
//! A cluster's filter is destroyed without a word on why its attempt broke off. So the call is kept here
//! until that is known: from the next attempt, or from the listener's filter when the stream completes.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Instant;

use spantap::{End, Text};
use spantap_envoy_core::{Call, Stream, VIA_UPSTREAM};

use crate::abi::Envoy;
use crate::arrival::Arrival;

pub(crate) type SharedAttempts = Rc<RefCell<Attempts>>;

#[derive(Default)]
pub(crate) struct Attempts {
    /// Unless the listener has no filter.
    pub(crate) arrival: Option<Arrival>,
    all: Vec<Attempt>,
}

struct Attempt {
    /// Until it is finished.
    call: Option<Call>,
    /// In the router's count, which includes attempts that no filter recorded.
    number: u32,
    address: Option<Text>,
    /// If the upstream is known to be one's.
    provider: Option<Text>,
    has_filter: bool,
}

impl Attempts {
    /// Adds an attempt, and returns its position.
    pub(crate) fn begin(&mut self, mut call: Call, envoy: &Envoy) -> usize {
        self.finish_failed();
        call.begin_attempt(envoy);
        let known = call.exchange().observation();
        let provider = known.vendor.is_some().then(|| known.provider.clone());
        let (number, address) = (envoy.attempts(), envoy.upstream_address().map(Text::from));
        let mut attempt = Attempt { call: None, number, address, provider, has_filter: true };
        call.exchange().attribution_mut().fallback = self.is_fallback(&attempt);
        attempt.call = Some(call);
        self.all.push(attempt);
        self.all.len() - 1
    }

    /// Whether the attempt with this number is here.
    pub(crate) fn has(&self, number: u32) -> bool {
        self.all.iter().any(|attempt| attempt.number == number)
    }

    pub(crate) fn call(&mut self, position: usize) -> Option<&mut Call> {
        self.all[position].call.as_mut()
    }

    /// Notes that an attempt has the head of its response. A success wins over any that it was hedged with.
    pub(crate) fn answer(&mut self, position: usize, is_success: bool) {
        self.finish_failed();
        for (other, attempt) in self.all.iter_mut().enumerate() {
            if is_success && other != position {
                attempt.finish(End::Cancelled);
            }
        }
    }

    /// Notes that an attempt's filter is gone, before its response ended.
    pub(crate) fn abandon(&mut self, position: usize) {
        let attempt = &mut self.all[position];
        attempt.has_filter = false;
        attempt.call.iter_mut().for_each(|call| call.stop_clock(Instant::now()));
    }

    pub(crate) fn finish(&mut self, position: usize, envoy: &mut Envoy, end: End) {
        if let Some(call) = self.all[position].call.take() {
            envoy.publish(&call.finish(end));
        }
    }

    /// Finishes what the end of the stream has cut off.
    pub(crate) fn finish_all(&mut self, envoy: &mut Envoy, end: End) {
        // The metadata is to stay that of the response which the client got.
        let is_answered = envoy.details() == Some(VIA_UPSTREAM) || !self.has(envoy.attempts());
        for position in 0..self.all.len() {
            if is_answered && !self.call(position).is_some_and(|call| call.is_answered()) {
                self.all[position].finish(end);
            } else {
                self.finish(position, envoy, end);
            }
        }
    }

    /// Drops the attempts that are under way, since the listener's filter has refused their request.
    pub(crate) fn discard_open(&mut self) {
        self.finish_failed();
        self.all.iter_mut().filter_map(|attempt| attempt.call.take()).for_each(Call::discard);
    }

    /// The request has gone on without the attempts whose filters are gone, so those failed.
    fn finish_failed(&mut self) {
        self.all.iter_mut().filter(|it| !it.has_filter).for_each(|attempt| attempt.finish(End::Reset));
    }

    /// Whether an attempt goes to another provider than the first did, if that is known.
    fn is_fallback(&self, attempt: &Attempt) -> Option<bool> {
        let first = Some(self.all.first().unwrap_or(attempt)).filter(|first| first.number == 1)?;
        match (&first.provider, &attempt.provider) {
            (Some(first), Some(this)) => Some(first != this),
            _ => (first.address == attempt.address).then_some(false),
        }
    }
}

impl Attempt {
    fn finish(&mut self, end: End) {
        if let Some(call) = self.call.take() {
            call.finish(end);
        }
    }
}

impl Drop for Attempt {
    /// With no filter on the listener, nothing says why the last attempt broke off.
    fn drop(&mut self) {
        self.finish(End::Lost);
    }
}
