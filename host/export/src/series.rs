//! The series that calls have been recorded in, by the values of their labels.
//!
//! A call is measured a dozen times, and finding a series by its labels costs far more than adding to it.

use std::collections::HashMap;
use std::sync::MutexGuard;

use foldhash::fast::RandomState;
use spantap_model::convention::{Attribute, Labels};
use spantap_model::{Observation, Shards, Value};

use crate::recorder::Series;

/// Clients choose the values, so a shard that has this many series starts afresh.
const MAX_SERIES: usize = 2048;

pub(crate) struct SeriesCache(Shards<Known>);

#[derive(Default)]
pub(crate) struct Known {
    /// From the values of a group of labels to a position in `series`.
    places: HashMap<Box<[u8]>, usize, RandomState>,
    /// Each with its metric's position in the group, and the value of its own label.
    series: Vec<Vec<(usize, Option<Value>, Series)>>,
    count: usize,
    key: Vec<u8>,
}

impl SeriesCache {
    pub(crate) fn new() -> Self {
        Self(Shards::per_core(2))
    }

    pub(crate) fn of_this_thread(&self) -> MutexGuard<'_, Known> {
        let mut known = self.0.of_this_thread();
        if known.count >= MAX_SERIES {
            *known = Known::default();
        }
        known
    }

    /// Lets go of every series, which the SDK must keep for as long as it is held here.
    pub(crate) fn clear(&self) {
        self.0.each().for_each(|mut shard| *shard = Known::default());
    }
}

impl Known {
    /// Where the series are that have this call's values for a group's labels, and for the config's.
    pub(crate) fn place_of(&mut self, group: usize, labels: &Labels, call: &Observation) -> usize {
        let key = &mut self.key;
        key.clear();
        // A label may have room for a value of an accepted call, and not for that of another.
        key.extend_from_slice(&[group as u8, call.was_accepted().into()]);
        labels
            .of_call
            .iter()
            .copied()
            .flatten()
            .for_each(|Attribute(_, value)| append(key, value(call).as_ref()));
        for (name, value) in call.labels.iter() {
            append(key, Some(&name.into()));
            append(key, Some(value));
        }
        self.places.get(key.as_slice()).copied().unwrap_or_else(|| {
            self.places.insert(key.as_slice().into(), self.series.len());
            self.series.push(Vec::new());
            self.series.len() - 1
        })
    }

    pub(crate) fn series(
        &mut self,
        place: usize,
        member: usize,
        own_label: Option<&Value>,
        make: impl FnOnce() -> Series,
    ) -> &Series {
        let all = &mut self.series[place];
        let found = all.iter().position(|(known, label, _)| *known == member && label.as_ref() == own_label);
        let position = found.unwrap_or_else(|| {
            self.count += 1;
            all.push((member, own_label.cloned(), make()));
            all.len() - 1
        });
        &all[position].2
    }
}

/// Each value starts with a byte that no text has, so that no two lists of them make the same key.
fn append(key: &mut Vec<u8>, value: Option<&Value>) {
    let mut add = |kind: u8, bytes: &[u8]| {
        key.push(kind);
        key.extend_from_slice(bytes);
    };
    match value {
        None => add(0xF8, &[]),
        Some(Value::Text(text)) => add(0xF9, text.as_bytes()),
        Some(Value::Bool(value)) => add(0xFA, &[(*value).into()]),
        Some(Value::Int(value)) => add(0xFB, &value.to_le_bytes()),
        Some(other) => add(0xFC, format!("{other:?}").as_bytes()),
    }
}
