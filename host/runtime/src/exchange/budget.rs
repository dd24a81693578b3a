//! Holding an exchange against the list of stops.

use std::borrow::Cow;

use super::Exchange;
use crate::budget::{Refusal, Spender, Verdict};

/// Enforcing budgets.
impl Exchange {
    /// Says whether the call may go on, by its tap's [`Budgets`](crate::Budgets). It does no I/O.
    ///
    /// Ask once you have said who the caller is, and before you send anything on. While the verdict is
    /// [`Undecided`](Verdict::Undecided), ask again after each [`request_chunk`](Self::request_chunk). A
    /// refusal stands as the exchange's response, so all that is left is to [`finish`](Self::finish) it.
    pub fn check_budgets(&mut self) -> Verdict {
        let Some(stops) = self.tap.budgets().stops() else { return Verdict::Pass };
        if self.loaded.plugin(self.main.session.matched).1.is_free || self.main.response.is_some() {
            return Verdict::Pass;
        }
        let caller = stops.of(&self.main.session.record.observation.attribution);
        match caller.stopped_by() {
            Some(spender) => self.refuse(spender),
            None if !caller.has_stopped_users() => Verdict::Pass,
            None if self.user().is_some_and(|user| caller.has_stopped(&user)) => self.refuse(Spender::User),
            None if self.main.request.is_complete() => Verdict::Pass,
            None => Verdict::Undecided,
        }
    }

    /// The end user so far. A small request would not otherwise be read until its response comes.
    fn user(&mut self) -> Option<Cow<'_, str>> {
        let user = [&mut self.main].into_iter().chain(&mut self.companions).find_map(|reading| {
            reading.session.flush(&self.loaded);
            reading.session.record.observation.attributes.get("user.id")
        })?;
        user.as_str().map(Cow::from).or_else(|| Some(user.as_int()?.to_string().into()))
    }

    fn refuse(&mut self, spender: Spender) -> Verdict {
        let (plugin, _) = self.loaded.plugin(self.main.session.matched);
        let refusal = plugin.manifest.refusals.of(spender).clone();
        // The first code stands, so whatever the plugin reads in the refusal does not replace it.
        self.main.session.record.failure = Some((Some(Refusal::ERROR_TYPE.into()), None));
        self.response_head(refusal.status().as_u16(), refusal.headers());
        Verdict::Refuse(refusal)
    }
}
