//! Hard stops: refusing the calls of those who have spent a budget.

mod refusal;
mod stops;

use std::sync::Arc;
use std::time::Duration;

use arc_swap::{ArcSwap, Guard};
use spantap_export::{ExportError, StopPoller};
use spantap_model::feed::StopList;

use crate::config::Feed;
pub use refusal::Refusal;
pub(crate) use refusal::{DeclaredRefusal, Refusals};
pub(crate) use stops::{Spender, Stops};

/// Who is stopped, for [`Tap::with_budgets`](crate::Tap::with_budgets). Clones share the list, and the
/// default enforces nothing.
#[derive(Clone, Default)]
pub struct Budgets(Option<Arc<Enforced>>);

struct Enforced {
    stops: Arc<ArcSwap<Stops>>,
    _poller: Option<StopPoller>,
}

/// What the budgets say of a call. See [`Exchange::check_budgets`](crate::Exchange::check_budgets).
#[derive(Debug, Clone)]
#[must_use]
pub enum Verdict {
    /// Send the call on, and ask no more.
    Pass,
    /// Its body may yet name an end user who is stopped. Send on what you have, and ask again before
    /// you send on each further chunk.
    Undecided,
    /// Send no more of the call, break off any request to the upstream, and answer with this.
    Refuse(Refusal),
}

impl Budgets {
    /// If there is a feed and it has `enforce_budgets`, starts a thread that keeps its console's list
    /// fresh until the last clone is dropped. No one is stopped before the first list has come.
    pub fn start(feed: Option<&Feed>) -> Result<Self, ExportError> {
        let Some(feed) = feed.filter(|feed| feed.enforce_budgets) else { return Ok(Self::default()) };
        let stops = Arc::<ArcSwap<Stops>>::default();
        let (latest, interval) = (Arc::clone(&stops), Duration::from_secs(feed.refresh_seconds.get().into()));
        let poller =
            StopPoller::start(&feed.console()?, interval, move |list| latest.store(Arc::new(list.into())))?;
        Ok(Self(Some(Arc::new(Enforced { stops, _poller: Some(poller) }))))
    }

    pub(crate) fn are_enforced(&self) -> bool {
        self.0.is_some()
    }

    pub(crate) fn stops(&self) -> Option<Guard<Arc<Stops>>> {
        Some(self.0.as_ref()?.stops.load())
    }
}

/// A list that never changes.
impl From<StopList> for Budgets {
    fn from(list: StopList) -> Self {
        Self(Some(Arc::new(Enforced { stops: Arc::new(ArcSwap::from_pointee(list.into())), _poller: None })))
    }
}

impl std::fmt::Debug for Budgets {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Budgets").field("are_enforced", &self.are_enforced()).finish()
    }
}
