//! Documents that wait for the next call to the plugin.

use std::ops::Range;

use smallvec::SmallVec;

use crate::config::JsonKind;
use crate::plugin::wit::{Document, Event, Pair};
use crate::{Headers, headers};

/// What is allocated at first, which is enough for a small exchange.
pub(super) const SMALL_BYTES: usize = 1 << 10;
/// A longer header is clipped.
const MAX_HEADER_BYTES: usize = 1 << 10;

#[derive(Debug, Default)]
pub(super) struct Batch {
    text: String,
    entries: SmallVec<Entry, 2>,
}

#[derive(Debug)]
struct Entry {
    kind: Kind,
    name: Range<usize>,
    data: Range<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    PathParameter,
    RequestHeader,
    Request,
    ResponseHeader,
    Response,
    Event,
    TextEvent,
}

impl Kind {
    pub(super) fn is_of_request(self) -> bool {
        matches!(self, Self::PathParameter | Self::RequestHeader | Self::Request)
    }

    pub(super) fn of_json(self) -> Option<JsonKind> {
        match self {
            Self::Request => Some(JsonKind::Request),
            Self::Response => Some(JsonKind::Response),
            Self::Event => Some(JsonKind::Event),
            _ => None,
        }
    }
}

impl Batch {
    pub(super) fn push(&mut self, kind: Kind, name: Option<&str>, data: &str) {
        if self.text.is_empty() {
            self.text = String::with_capacity(SMALL_BYTES);
        }
        let mut append = |text: &str| {
            self.text.push_str(text);
            self.text.len() - text.len()..self.text.len()
        };
        let (name, data) = (append(name.unwrap_or_default()), append(data));
        self.entries.push(Entry { kind, name, data });
    }

    pub(super) fn push_headers(&mut self, kind: Kind, names: &[String], headers: &(impl Headers + ?Sized)) {
        for name in names {
            if let Some(value) = headers::text(headers, name) {
                self.push(kind, Some(name), &value[..value.floor_char_boundary(MAX_HEADER_BYTES)]);
            }
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(super) fn bytes(&self) -> usize {
        self.text.len()
    }

    pub(super) fn kind_at(&self, position: usize) -> Option<Kind> {
        Some(self.entries.get(position)?.kind)
    }

    /// The documents that come before any of the response's, joined.
    pub(super) fn of_request(&self) -> &str {
        let last = self.entries.iter().take_while(|entry| entry.kind.is_of_request()).last();
        &self.text[..last.map_or(0, |entry| entry.data.end)]
    }

    pub(super) fn ends_in_event(&self) -> bool {
        self.entries.last().is_some_and(|entry| matches!(entry.kind, Kind::Event | Kind::TextEvent))
    }

    pub(super) fn documents(&self) -> SmallVec<Document<'_>, 2> {
        let document = |entry: &Entry| {
            let (name, data) = (&self.text[entry.name.clone()], &self.text[entry.data.clone()]);
            let (pair, event) =
                (Pair { name, value: data }, Event { name: (!name.is_empty()).then_some(name), data });
            match entry.kind {
                Kind::PathParameter => Document::PathParameter(pair),
                Kind::RequestHeader => Document::RequestHeader(pair),
                Kind::Request => Document::Request(data),
                Kind::ResponseHeader => Document::ResponseHeader(pair),
                Kind::Response => Document::Response(data),
                Kind::Event => Document::Event(event),
                Kind::TextEvent => Document::TextEvent(event),
            }
        };
        self.entries.iter().map(document).collect()
    }

    pub(super) fn clear(&mut self) {
        *self = Self::default();
    }
}
