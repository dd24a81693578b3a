//! Which writes may run together.

use foldhash::{HashMap, HashSet};
use tokio::task::{self, JoinSet};

const WRITES_AT_ONCE: usize = 2;

/// The writes in progress, and the keys of their traces.
#[derive(Default)]
pub(super) struct Writes {
    tasks: JoinSet<()>,
    traces: HashMap<task::Id, HashSet<i64>>,
}

impl Writes {
    /// Waits until there is room, and none of these traces is being written.
    pub(super) async fn start(
        &mut self,
        traces: HashSet<i64>,
        write: impl Future<Output = ()> + Send + 'static,
    ) {
        while self.traces.len() >= WRITES_AT_ONCE || self.traces.values().any(|it| !it.is_disjoint(&traces)) {
            self.one_ends().await;
        }
        self.traces.insert(self.tasks.spawn(write).id(), traces);
    }

    pub(super) async fn all_end(&mut self) {
        while !self.traces.is_empty() {
            self.one_ends().await;
        }
    }

    async fn one_ends(&mut self) {
        if let Some(ended) = self.tasks.join_next_with_id().await {
            self.traces.remove(&ended.map_or_else(|panic| panic.id(), |(id, ())| id));
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::sync::oneshot;

    use super::*;

    fn starts_now(writes: &mut Writes, traces: &[i64]) -> bool {
        writes.start(traces.iter().copied().collect(), std::future::pending()).now_or_never().is_some()
    }

    #[tokio::test]
    async fn a_write_waits_for_its_traces_and_for_room() {
        let (mut writes, (end_first, first)) = (Writes::default(), oneshot::channel::<()>());
        writes.start([1, 2].into_iter().collect(), first.map(drop)).await;
        assert!(!starts_now(&mut writes, &[2, 3]));
        assert!(starts_now(&mut writes, &[3, 4]));
        assert!(!starts_now(&mut writes, &[5]));

        drop(end_first);
        writes.one_ends().await;
        assert!(!starts_now(&mut writes, &[2, 4]));
        assert!(starts_now(&mut writes, &[2, 5]));
    }
}
