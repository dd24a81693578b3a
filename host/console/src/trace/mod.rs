//! A trace: its tree, which of its spans count, and what was said in it.

pub(crate) mod messages;
mod settle;
pub(crate) mod templates;
pub(crate) mod timeline;
mod tree;

pub(crate) use settle::settle;
pub(crate) use tree::Tree;

use crate::ingest::{Attributes, Event};
use crate::record::Record;

/// A span's attributes and events, which are stored as text. Attributes are in the order of their names.
pub(crate) struct Details {
    pub(crate) attributes: Attributes<'static>,
    pub(crate) events: Vec<Event>,
}

impl Details {
    pub(crate) fn of(span: &Record) -> Self {
        let mut attributes: Attributes = serde_json::from_str(&span.attributes).unwrap_or_default();
        attributes.sort_unstable_keys();
        Self { attributes, events: serde_json::from_str(&span.events).unwrap_or_default() }
    }
}
