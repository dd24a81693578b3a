//! An exchange's conversation with its plugin: documents go in, in batches, and facts come back.

use std::time::{Duration, Instant};

use spantap_model::{Fault, Observation};
use spantap_wire::{Document, Problem, Receiver};

use super::Side;
use super::batch::{Batch, Kind, SMALL_BYTES};
use super::clock::Clock;
use super::merge::{Origin, Record};
use crate::config::Rewrite;
use crate::loaded::{Loaded, Match};
use crate::plugin::{CallKind, wit};

/// A batch is sent when it reaches this size, even inside a chunk.
const BATCH_BYTES: usize = 16 << 10;
/// Events that only add content wait, even for later chunks, until the batch has this size.
const QUIET_BYTES: usize = 4 << 10;
const MAX_TIMED_CHUNKS: u32 = 1 << 16;

pub(super) struct Session {
    pub(super) matched: Match,
    pub(super) record: Record,
    pub(super) batch: Batch,
    pub(super) clock: Clock,
    last_output: Duration,
    /// The last event may be cut, and must be looked at whether or not it would wake the plugin.
    pub(super) is_ending: bool,
    has_called: bool,
    /// Known only if the plugin had failed of late when it was first called.
    kind: Option<CallKind>,
}

/// Takes the documents of one side.
pub(super) struct Feed<'a> {
    session: &'a mut Session,
    loaded: &'a Loaded,
    side: Side,
    /// The batch is to be sent by the end of this chunk.
    is_due: bool,
}

impl Session {
    /// Inlined, so that it is built in its box.
    #[inline(always)]
    pub(super) fn new(matched: Match, observation: Observation) -> Self {
        Self {
            matched,
            last_output: Duration::ZERO,
            record: Record::new(observation),
            batch: Batch::default(),
            clock: Clock::Live(Instant::now()),
            is_ending: false,
            has_called: false,
            kind: None,
        }
    }

    /// Runs a body reader, and gives the plugin what it found. After a fault there is no point in either.
    pub(super) fn read(&mut self, loaded: &Loaded, side: Side, run: impl FnOnce(&mut Feed<'_>)) {
        if self.record.observation.fault.is_some() {
            return;
        }
        let mut feed = Feed { session: self, loaded, side, is_due: false };
        run(&mut feed);
        if feed.is_due {
            self.flush(loaded);
        }
    }

    pub(super) fn flush(&mut self, loaded: &Loaded) {
        if !self.batch.is_empty() && self.record.observation.fault.is_none() {
            self.call(loaded);
        }
        self.batch.clear();
    }

    pub(super) fn finish(&mut self, loaded: &Loaded) {
        self.flush(loaded);
        // A call that was refused, or never answered, shows little of what the plugin can read.
        let call = &self.record.observation;
        if let Some(kind) = self.kind.filter(|_| call.fault.is_none() && call.was_accepted()) {
            loaded.plugin(self.matched).0.bench.clear(kind);
        }
    }

    fn call(&mut self, loaded: &Loaded) {
        let Self { record, batch, matched, kind, .. } = self;
        let (plugin, _) = loaded.plugin(*matched);
        if !std::mem::replace(&mut self.has_called, true) {
            *kind = plugin.bench.kind_of(&record.observation, matched.api, || batch.of_request());
            if kind.is_some_and(|kind| !plugin.bench.admits(kind, Instant::now())) {
                return record.fail(Fault::Benched);
            }
        }
        let context = wit::Context {
            api: matched.api as u32,
            status: record.observation.status,
            capture: record.content.is_some(),
            memory: record.memory.as_deref(),
        };
        if let Some(watcher) = &loaded.checks.documents {
            batch.documents().iter().for_each(|document| drop(watcher.send(format!("{document:?}"))));
        }
        let report = match plugin.read(context, &batch.documents(), batch.bytes(), *kind) {
            Ok(report) => report,
            Err(fault) => return record.fail(fault),
        };
        let (outputs, was_counted) = (record.outputs, std::mem::take(&mut record.has_counted_output));
        record.merge(&report, Origin { plugin, batch, attributor: &loaded.attributor });
        // A count from before the first output is only a placeholder.
        record.has_counted_output |= was_counted && (outputs > 0 || record.outputs == 0);
        if let (Some(builder), Some(capturing)) = (&mut record.content, &loaded.capturing) {
            report.content.iter().for_each(|content| builder.add(content, capturing.text_bytes));
        }
        if record.outputs > outputs && (outputs == 0 || loaded.times_chunks) {
            self.time_outputs(outputs, loaded.times_chunks);
        }
    }

    /// Times the outputs after the first `earlier`, which have all come just now.
    fn time_outputs(&mut self, earlier: u32, times_chunks: bool) {
        let Some(now) = self.clock.elapsed() else { return };
        let observation = &mut self.record.observation;
        observation.timing.first_output.get_or_insert(now);
        for output in (earlier..self.record.outputs.min(MAX_TIMED_CHUNKS)).filter(|_| times_chunks) {
            let gap = now.saturating_sub(std::mem::replace(&mut self.last_output, now));
            observation.chunk_gaps.extend((output > 0).then_some(gap.as_secs_f32()));
        }
    }
}

impl Receiver for Feed<'_> {
    fn wants_every_event(&self) -> bool {
        let (session, loaded) = (&*self.session, self.loaded);
        let awaits_output = session.record.outputs == 0 && !loaded.plugin(session.matched).1.wakes_from_start;
        awaits_output || session.is_ending || loaded.times_chunks || loaded.checks.every_event
    }

    fn wants_quiet_events(&self) -> bool {
        self.session.record.content.is_some()
    }

    fn quiet_event(&mut self, document: Document<'_>) {
        self.push(document);
        if self.session.batch.bytes() >= QUIET_BYTES {
            self.session.flush(self.loaded);
        }
    }

    fn document(&mut self, document: Document<'_>) {
        let (kind, session) = (self.push(document), &mut *self.session);
        // A small request waits for the response, since one call costs less than two.
        self.is_due |= kind != Kind::Request || session.batch.bytes() > SMALL_BYTES;
        // Until the first output, each answer decides whether the next event is needed.
        if self.is_due && (session.record.outputs == 0 || session.batch.bytes() >= BATCH_BYTES) {
            session.flush(self.loaded);
        }
    }

    fn problem(&mut self, problem: Problem) {
        self.session.record.note(self.side, problem);
    }
}

impl Feed<'_> {
    fn push(&mut self, document: Document<'_>) -> Kind {
        let (kind, name, data) = match (document, self.side) {
            (Document::Body(json), Side::Request) => (Kind::Request, None, json),
            (Document::Body(json), Side::Response) => (Kind::Response, None, json),
            (Document::Event { name, data }, _) => (Kind::Event, name, data),
            (Document::TextEvent { name, data }, _) => (Kind::TextEvent, name, data),
        };
        let session = &mut *self.session;
        match (&self.loaded.checks.rewrite, kind.of_json()) {
            (Some(Rewrite(rewrite)), Some(json)) => session.batch.push(kind, name, &rewrite(json, data)),
            _ => session.batch.push(kind, name, data),
        }
        kind
    }
}
