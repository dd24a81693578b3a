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

/// A span's attributes and events, which are stored as text.
pub(crate) struct Details {
    pub(crate) attributes: Attributes,
    pub(crate) events: Vec<Event>,
}

impl Details {
    pub(crate) fn of(span: &Record) -> Self {
        Self {
            attributes: serde_json::from_str(&span.attributes).unwrap_or_default(),
            events: serde_json::from_str(&span.events).unwrap_or_default(),
        }
    }
}
