//! An exchange's conversation with its plugin: documents go in, in batches, and facts come back.

use std::time::Instant;

use spantap_model::{Gap, Observation};
use spantap_wire::{Document, Problem, Receiver};

use super::Side;
use super::batch::{Batch, Kind, RETAINED_BYTES};
use super::clock::Clock;
use super::merge::Record;
use crate::plugin::{Plugin, wit};
use crate::tap::Match;

/// A batch is sent when it reaches this size, even inside a chunk.
const BATCH_BYTES: usize = 16 << 10;

pub(super) struct Session {
    pub(super) record: Record,
    pub(super) batch: Batch,
    pub(super) clock: Clock,
    /// The last event may be cut, and must be looked at whether or not it would wake the plugin.
    pub(super) is_ending: bool,
}

/// Takes the documents of one side.
pub(super) struct Feed<'a> {
    session: &'a mut Session,
    plugin: &'a Plugin,
    matched: Match,
    side: Side,
    /// The batch is to be sent by the end of this chunk.
    is_due: bool,
}

impl Session {
    pub(super) fn new(observation: Observation) -> Self {
        Self {
            record: Record::new(observation),
            batch: Batch::default(),
            clock: Clock::Live(Instant::now()),
            is_ending: false,
        }
    }

    /// Runs a body reader, and gives the plugin what it found. After a fault there is no point in either.
    pub(super) fn read(
        &mut self,
        plugin: &Plugin,
        matched: Match,
        side: Side,
        run: impl FnOnce(&mut Feed<'_>),
    ) {
        if self.record.observation.fault.is_some() {
            return;
        }
        let mut feed = Feed { session: self, plugin, matched, side, is_due: false };
        run(&mut feed);
        if feed.is_due {
            self.flush(plugin, matched);
        }
    }

    pub(super) fn flush(&mut self, plugin: &Plugin, matched: Match) {
        if !self.batch.is_empty() && self.record.observation.fault.is_none() {
            self.call(plugin, matched);
        }
        self.batch.clear();
    }

    fn call(&mut self, plugin: &Plugin, matched: Match) {
        let Self { record, batch, clock, .. } = self;
        let context = wit::Context {
            api: matched.api as u32,
            status: record.observation.status,
            capture: false,
            memory: record.memory.as_deref(),
        };
        let report = match plugin.read(context, &batch.documents(), batch.bytes()) {
            Ok(report) => report,
            Err(fault) => {
                record.observation.fault = Some(fault);
                return record.observation.mark(Gap::PluginFault);
            }
        };
        let had_output = record.has_output;
        record.merge(&report, &plugin.manifest, batch);
        if record.has_output && !had_output {
            record.observation.timing.first_output = clock.elapsed();
        }
    }
}

impl Receiver for Feed<'_> {
    fn wants_every_event(&self) -> bool {
        !self.session.record.has_output || self.session.is_ending
    }

    fn document(&mut self, document: Document<'_>) {
        let (kind, name, data) = match (document, self.side) {
            (Document::Body(json), Side::Request) => (Kind::Request, None, json),
            (Document::Body(json), Side::Response) => (Kind::Response, None, json),
            (Document::Event { name, data }, _) => (Kind::Event, name, data),
            (Document::TextEvent { name, data }, _) => (Kind::TextEvent, name, data),
        };
        let session = &mut *self.session;
        session.batch.push(kind, name, data);
        // A small request waits for the response, since one call costs less than two.
        self.is_due |= kind != Kind::Request || session.batch.bytes() > RETAINED_BYTES;
        // Until the first output, each answer decides whether the next event is needed.
        if self.is_due && (!session.record.has_output || session.batch.bytes() >= BATCH_BYTES) {
            session.flush(self.plugin, self.matched);
        }
    }

    fn problem(&mut self, problem: Problem) {
        self.session.record.note(self.side, problem);
    }
}
