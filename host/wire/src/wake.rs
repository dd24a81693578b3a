//! A quick test of whether an event can matter, made without parsing it.

use memchr::memmem::Finder;
use serde::Deserialize;

use crate::json::is_whitespace;

/// Which events a plugin can do without. The default leaves out none.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WakeList {
    /// If there are any, an event matters only where one of them has a value other than null.
    pub keys: Vec<String>,
    /// The names of events that never matter.
    pub skip_events: Vec<String>,
    /// Of the events that do not matter otherwise and have one of these keys, the latest does.
    pub latest: Vec<String>,
    /// Events may be left out before the first output too.
    pub from_start: bool,
}

/// A [`WakeList`], ready for use.
#[derive(Debug, Default)]
pub struct Wake {
    quoted_keys: Vec<Finder<'static>>,
    skip_events: Vec<String>,
    quoted_latest: Vec<Finder<'static>>,
}

impl Wake {
    /// Compiles `list`.
    pub fn new(list: &WakeList) -> Self {
        let quoted = |keys: &[String]| {
            keys.iter().map(|key| Finder::new(&format!("\"{key}\"")).into_owned()).collect()
        };
        Self {
            quoted_keys: quoted(&list.keys),
            skip_events: list.skip_events.clone(),
            quoted_latest: quoted(&list.latest),
        }
    }

    pub(crate) fn matters_if_latest(&self, json: &[u8]) -> bool {
        self.quoted_latest.iter().any(|key| has_value(key, json))
    }

    #[inline]
    pub(crate) fn skips_name(&self, name: &[u8]) -> bool {
        self.skip_events.iter().any(|skipped| skipped.as_bytes() == name)
    }

    /// May be true for an event that does not matter, such as one that quotes a key in its text.
    pub(crate) fn wakes_on(&self, json: &[u8]) -> bool {
        self.quoted_keys.is_empty() || self.quoted_keys.iter().any(|key| has_value(key, json))
    }
}

fn has_value(quoted_key: &Finder<'_>, mut json: &[u8]) -> bool {
    while let Some(at) = quoted_key.find(json) {
        json = &json[at + quoted_key.needle().len()..];
        let mut after = json.iter().copied().filter(|byte| !is_whitespace(*byte));
        if after.next() == Some(b':') && after.next() != Some(b'n') {
            return true;
        }
    }
    false
}
