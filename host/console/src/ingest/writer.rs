//! Writing spans. No two writes of one trace overlap, so each can compare its spans with what is stored.

use std::collections::BTreeMap;
use std::mem::take;
use std::ops::Range;
use std::sync::Arc;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use spantap_model::Text;
use tokio::sync::{RwLock, mpsc, oneshot};

use super::writes::Writes;
use crate::access::{Operator, Scope};
use crate::error::{Error, Result};
use crate::record::Record;
use crate::store::{Detail, Store};
use crate::time::{DAY, Time};
use crate::trace::settle;

const WAITING_REQUESTS: usize = 256;
/// Requests that wait are written together, up to about this many spans, with one flush to disk. The
/// larger ClickHouse's inserts are, the less often it has to merge each row.
const SPANS_AT_ONCE: usize = 32_768;

#[derive(Clone)]
pub(crate) struct Writer {
    jobs: mpsc::Sender<Job>,
    turn: Turn,
}

/// Writes share it, from their first read to their end.
type Turn = Arc<RwLock<()>>;

/// Why spans were not stored. Either may pass.
pub(crate) enum Refusal {
    Busy,
    Failed(Arc<Error>),
}

struct Job {
    spans: Vec<Record>,
    /// When the other spans of their traces are taken to have started.
    near: Range<Time>,
    /// Gets how many traces had their first counted call.
    done: oneshot::Sender<Result<usize, Arc<Error>>>,
    _room: Box<dyn Send>,
}

/// The other end of a [`Writer`].
pub(crate) struct Inbox {
    jobs: mpsc::Receiver<Job>,
    turn: Turn,
}

impl Inbox {
    /// A batch gathers until the writes before it end. One write keeps only one core busy, so a batch that
    /// is full starts beside another, unless they share a trace.
    pub(crate) async fn keep_writing(mut self, store: Store, operator: Operator) {
        let mut writes = Writes::default();
        while let Some(first) = self.jobs.recv().await {
            let (mut spans, mut batch) = (first.spans.len(), vec![first]);
            while spans < SPANS_AT_ONCE {
                tokio::select! {
                    biased;
                    Some(next) = self.jobs.recv() => {
                        spans += next.spans.len();
                        batch.push(next);
                    }
                    () = writes.all_end() => break,
                }
            }
            let traces = batch.iter().flat_map(|job| &job.spans).map(|span| span.trace_key).collect();
            writes.start(traces, answer(store.clone(), operator, self.turn.clone(), batch)).await;
        }
        writes.all_end().await;
    }
}

impl Writer {
    pub(crate) fn new() -> (Self, Inbox) {
        let ((sender, jobs), turn) = (mpsc::channel(WAITING_REQUESTS), Turn::default());
        (Self { jobs: sender, turn: turn.clone() }, Inbox { jobs, turn })
    }

    /// Does the work while no write is in progress.
    pub(crate) async fn paused<T>(&self, work: impl Future<Output = T>) -> T {
        let _turn = self.turn.write().await;
        work.await
    }

    /// Returns, once the spans are on disk, how many executions they began. `has_own_times` is false for
    /// spans that we stamped, whose duplicates may then be of any age. `room` is kept for as long as the spans
    /// are, even if their sender gives up.
    pub(crate) async fn write(
        &self,
        spans: Vec<Record>,
        has_own_times: bool,
        room: impl Send + 'static,
    ) -> Result<usize, Refusal> {
        let first = spans.iter().map(|span| span.start_us).min();
        let Some((first, last)) = first.zip(spans.iter().map(Record::end_us).max()) else { return Ok(0) };
        let near = if has_own_times { Time(first - DAY)..Time(last + DAY) } else { Time::FIRST..Time::LAST };
        let (done, result) = oneshot::channel();
        self.jobs.try_send(Job { spans, near, done, _room: Box::new(room) }).map_err(|_| Refusal::Busy)?;
        result.await.map_err(|_| Refusal::Busy)?.map_err(Refusal::Failed)
    }
}

#[derive(Default)]
struct Trace<'a> {
    stored: Vec<Record>,
    /// A row is nearly a kilobyte, so these stay in their jobs until they are taken to be written.
    new: Vec<&'a mut [Record]>,
    /// The position of the last job that has a span of it.
    job: usize,
}

async fn answer(store: Store, operator: Operator, turn: Turn, mut jobs: Vec<Job>) {
    let _turn = turn.read().await;
    let created = write(&store, operator, &mut jobs).await.map_err(Arc::new);
    // The rooms are freed first, for the senders' next requests.
    for (position, done) in Vec::from_iter(jobs.into_iter().map(|job| job.done)).into_iter().enumerate() {
        let _ = done.send(created.as_ref().map(|created| created[position]).map_err(Arc::clone));
    }
}

/// Returns how many executions each job began.
async fn write(store: &Store, operator: Operator, jobs: &mut [Job]) -> Result<Vec<usize>> {
    let near = jobs.iter().fold(Time::LAST..Time::FIRST, |all, Job { near, .. }| {
        all.start.min(near.start)..all.end.max(near.end)
    });
    let (mut created, mut replaced) = (vec![0; jobs.len()], Vec::new());
    let mut added = Vec::with_capacity(jobs.iter().map(|job| job.spans.len()).sum());
    // Spans stay in the order they came, which is that of their memory.
    let mut workspaces = BTreeMap::<Text, IndexMap<Text, Trace<'_>, RandomState>>::new();
    for (position, job) in jobs.iter_mut().enumerate() {
        for run in job.spans.chunk_by_mut(|a, b| a.trace_id == b.trace_id && a.workspace == b.workspace) {
            let traces = workspaces.entry(run[0].workspace.clone()).or_default();
            let trace = traces.entry(run[0].trace_id.clone()).or_default();
            trace.job = position;
            trace.new.push(run);
        }
    }

    for (workspace, mut traces) in workspaces {
        let scope = Scope::of(operator, workspace.into());
        let keys = Vec::from_iter(traces.values().map(|trace| trace.new[0][0].trace_key));
        for span in store.traces(&scope, &keys, Some(&near), Detail::Brief).await? {
            if let Some(trace) = traces.get_mut(&span.trace_id) {
                trace.stored.push(span);
            }
        }
        let mut revised = HashMap::default();
        for trace in traces.into_values() {
            let job = trace.job;
            created[job] += usize::from(trace.settle(&mut added, &mut revised));
        }
        // A revision keeps the attributes, which were left unread above.
        for old in store.whole(&scope, &Vec::from_iter(revised.values()), &near).await? {
            if let Some(new) = revised.remove(&(old.trace_id.clone(), old.span_id.clone())) {
                let (attributes, events) = (old.attributes.clone(), old.events.clone());
                added.push(Record { attributes, events, revision: old.revision + 1, ..new });
                replaced.push(old);
            }
        }
    }
    if !added.is_empty() {
        store.write(added, replaced).await?;
    }
    Ok(created)
}

impl Trace<'_> {
    /// Sorts its spans into those to add and those to revise, and says whether it is a new execution.
    fn settle(self, added: &mut Vec<Record>, revised: &mut HashMap<(Text, Text), Record>) -> bool {
        let had_calls = self.stored.iter().any(|span| span.counted);
        // Of two spans with one id, the first to come stands.
        let mut seen = HashSet::from_iter(self.stored.iter().map(|span| span.span_id.clone()));
        let stored = added.len()..added.len() + self.stored.len();
        added.extend(self.stored);
        added.extend(
            self.new.into_iter().flatten().filter(|span| seen.insert(span.span_id.clone())).map(take),
        );

        let changed = settle(&mut added[stored.start..]);
        let is_new = !had_calls && added[stored.start..].iter().any(|span| span.counted);
        let changed = added.drain(stored).zip(changed).filter(|(_, is_changed)| *is_changed);
        revised.extend(changed.map(|(span, _)| ((span.trace_id.clone(), span.span_id.clone()), span)));
        is_new
    }
}
