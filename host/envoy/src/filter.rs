//! The filter of one stream, on a listener or on a cluster.

use std::sync::Arc;

use spantap::{End, Refusal};
use spantap_envoy_core::{Call, Observer, Stream, ending};

use crate::abi::{Envoy, Side};
use crate::arrival::Arrival;
use crate::attempts::SharedAttempts;
use crate::log::contain;
use crate::stream::HeaderList;

pub(crate) struct Filter {
    observer: Arc<Observer>,
    role: Role,
}

#[allow(clippy::large_enum_variant, reason = "the filter is boxed already")]
enum Role {
    Idle,
    /// On a listener, where a request passes once.
    Request(Call),
    /// On a cluster, where there is a filter for each attempt. This is the attempt's position.
    Attempt(SharedAttempts, usize),
}

impl Filter {
    pub(crate) fn new(observer: &Arc<Observer>) -> Self {
        Self { observer: Arc::clone(observer), role: Role::Idle }
    }

    pub(crate) fn request_headers(&mut self, envoy: &mut Envoy) {
        let shared = envoy.shared_attempts().unwrap_or_else(|| {
            let attempts = SharedAttempts::default();
            envoy.share_attempts(attempts.clone());
            attempts
        });
        let attempts = &mut *shared.borrow_mut();
        // Envoy does not say where a filter is, but only a cluster's filters come after the router.
        if envoy.attempts() == 0 {
            self.begin_request(envoy, &mut attempts.arrival);
        } else if let Some(call) = self.start_attempt(envoy, attempts.arrival.as_ref()) {
            self.role = Role::Attempt(shared.clone(), attempts.begin(call, envoy));
        }
    }

    fn begin_request(&mut self, envoy: &Envoy, arrival: &mut Option<Arrival>) {
        // Of a listener's filters, the first with a plugin for the request has it alone.
        if arrival.as_ref().is_some_and(|earlier| earlier.is_observed) {
            return;
        }
        let headers = envoy.headers(Side::Request);
        let call = Call::start(&self.observer, &self.observer.url(envoy), &HeaderList(&headers));
        if call.is_some() || arrival.is_none() {
            *arrival = Some(Arrival::new(&self.observer, &HeaderList(&headers), call.is_some()));
        }
        self.role = call.map_or(Role::Idle, Role::Request);
    }

    fn start_attempt(&self, envoy: &Envoy, arrival: Option<&Arrival>) -> Option<Call> {
        if let Some(arrival) = arrival {
            return arrival.start_attempt(envoy);
        }
        let headers = envoy.headers(Side::Request);
        let mut call = Call::start(&self.observer, &self.observer.url(envoy), &HeaderList(&headers))?;
        // A mirror's copy passes no listener, and Envoy marks it only by a suffix to its host.
        if envoy.authority().and_then(|it| it.split(':').next()).is_some_and(|it| it.ends_with("-shadow")) {
            call.exchange().set_attribute("spantap.gateway.shadow", true);
        }
        Some(call)
    }

    pub(crate) fn request_body(&mut self, envoy: &Envoy) {
        self.with_call(|call| {
            envoy.chunks(Side::Request).iter().for_each(|chunk| call.exchange().request_chunk(chunk.get()));
        });
    }

    /// Ends a call that is over budget, and gives the answer that it is to get.
    pub(crate) fn refusal(&mut self, envoy: &mut Envoy) -> Option<Refusal> {
        let mut refusal = None;
        self.with_call(|call| refusal = call.check_budgets(envoy));
        let refusal = refusal?;
        if let (Role::Request(_), Some(attempts)) = (&self.role, envoy.shared_attempts()) {
            attempts.borrow_mut().discard_open();
        }
        self.finish(envoy, End::Complete);
        Some(refusal)
    }

    pub(crate) fn response_headers(&mut self, envoy: &mut Envoy, is_last: bool) {
        match &self.role {
            Role::Idle => {}
            Role::Request(_) => self.defer_to_attempts(envoy),
            Role::Attempt(attempts, position) => attempts.borrow_mut().answer(*position, envoy.is_success()),
        }
        self.with_call(|call| call.response_head(envoy, &HeaderList(&envoy.headers(Side::Response))));
        if is_last {
            self.response_end(envoy);
        }
    }

    pub(crate) fn response_body(&mut self, envoy: &mut Envoy, is_last: bool) {
        self.with_call(|call| {
            envoy.chunks(Side::Response).iter().for_each(|chunk| call.exchange().response_chunk(chunk.get()));
        });
        if is_last {
            self.response_end(envoy);
        }
    }

    pub(crate) fn response_end(&mut self, envoy: &mut Envoy) {
        self.finish(envoy, End::Complete);
    }

    /// Runs on a listener only, and before the access log is written.
    pub(crate) fn stream_complete(&mut self, envoy: &mut Envoy) {
        let end = ending(envoy.details(), envoy.attempts());
        if let Some(attempts) = envoy.shared_attempts() {
            attempts.borrow_mut().finish_all(envoy, end);
        }
        self.defer_to_attempts(envoy);
        // The request starts again as another stream, which has its own record.
        if envoy.details() == Some("internal_redirect")
            && let Role::Request(call) = self.take_role()
        {
            call.discard();
        }
        self.finish(envoy, end);
    }

    pub(crate) fn destroy(self) {
        if let Role::Attempt(attempts, position) = self.role {
            attempts.borrow_mut().abandon(position);
        }
    }

    /// Runs a step. If that panics, the call is recorded as far as it got, and no more of it is read.
    pub(crate) fn guard(&mut self, step: impl FnOnce(&mut Self)) {
        if contain(|| step(self)).is_none()
            && let Role::Request(call) = self.take_role()
        {
            contain(|| call.finish(End::Lost));
        }
    }

    fn take_role(&mut self) -> Role {
        std::mem::replace(&mut self.role, Role::Idle)
    }

    fn with_call(&mut self, action: impl FnOnce(&mut Call)) {
        match &mut self.role {
            Role::Idle => {}
            Role::Request(call) => action(call),
            Role::Attempt(attempts, position) => attempts.borrow_mut().call(*position).map_or((), action),
        }
    }

    /// Lets go of the request if a cluster's filter has recorded it, so that its spend counts once.
    fn defer_to_attempts(&mut self, envoy: &Envoy) {
        if matches!(self.role, Role::Request(_))
            && envoy.shared_attempts().is_some_and(|attempts| attempts.borrow().has(envoy.attempts()))
            && let Role::Request(call) = self.take_role()
        {
            call.discard();
        }
    }

    fn finish(&mut self, envoy: &mut Envoy, end: End) {
        match self.take_role() {
            Role::Idle => {}
            Role::Request(mut call) => {
                call.settle(envoy);
                envoy.publish(&call.finish(end));
            }
            Role::Attempt(attempts, position) => attempts.borrow_mut().finish(position, envoy, end),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use spantap::{Config, Gap, Observation, Tap};

    use super::*;

    #[test]
    fn a_panic_goes_no_further_and_leaves_one_record() {
        let config = Config::parse("builtins = false\nplugins = [{ builtin = 'openai' }]", "").unwrap();
        let (sink, records) = mpsc::channel();
        let tap = Tap::new(&config).unwrap().with_sink(move |call: &Arc<Observation>| {
            sink.send(call.has(Gap::ResponseCut)).unwrap();
            panic!("in recording it, too");
        });
        let observer = Observer::new(tap, &config);
        let call = Call::start(&observer, "/v1/chat/completions", &[(":method", "POST")]);
        let mut filter = Filter { observer, role: Role::Request(call.unwrap()) };

        filter.guard(|_| panic!("in a hook"));
        filter.with_call(|_| unreachable!());
        drop(filter);
        assert_eq!(Vec::from_iter(records), [true]);
    }
}
