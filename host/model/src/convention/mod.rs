//! Conventions: each is a table that names the parts of an [`Observation`].

mod apmplus;
mod buckets;
mod otel;
mod own;

use std::borrow::Cow;
use std::collections::HashSet;
use std::str::FromStr;
use std::time::Duration;

pub use buckets::for_unit as buckets_for_unit;
pub use otel::SAMPLE_LABELS;

use crate::{Observation, Value};

/// A naming of span attributes and metrics.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
#[serde(try_from = "String")]
#[non_exhaustive]
pub enum Convention {
    // Where two conventions have a metric of the same name, the one that is listed first keeps it.
    /// `apmplus`: Volcengine APMPlus.
    Apmplus,
    /// `otel`: OpenTelemetry's GenAI conventions, v0.1.0.
    Otel,
}

impl Convention {
    const NAMES: [(&str, Self); 2] = [("otel", Self::Otel), ("apmplus", Self::Apmplus)];

    fn table(self) -> &'static Table {
        match self {
            Self::Apmplus => &apmplus::TABLE,
            Self::Otel => &otel::TABLE,
        }
    }
}

/// A name that is no [`Convention`]'s.
#[derive(Debug, thiserror::Error)]
#[error("unknown convention {0:?}, expected one of: {known}", known = Convention::NAMES.map(|(name, _)| name).join(", "))]
pub struct UnknownConvention(String);

impl FromStr for Convention {
    type Err = UnknownConvention;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let known = Self::NAMES.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        known.map(|(_, convention)| convention).ok_or_else(|| UnknownConvention(name.to_owned()))
    }
}

impl TryFrom<String> for Convention {
    type Error = UnknownConvention;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        name.parse()
    }
}

/// The tables of some conventions, and of spantap's own names, merged.
#[derive(Debug, Clone, serde::Deserialize)]
#[serde(from = "Vec<Convention>")]
pub struct Conventions {
    attributes: Vec<&'static Attribute>,
    metrics: Vec<&'static Metric>,
}

impl Default for Conventions {
    /// `otel` and `apmplus`.
    fn default() -> Self {
        vec![Convention::Otel, Convention::Apmplus].into()
    }
}

impl From<Vec<Convention>> for Conventions {
    fn from(mut conventions: Vec<Convention>) -> Self {
        conventions.sort_unstable();
        let tables = || conventions.iter().map(|convention| convention.table()).chain([&own::TABLE]);
        Self {
            attributes: first_of_each_name(tables().flat_map(|table| table.attributes), |attribute| {
                attribute.0
            }),
            metrics: first_of_each_name(tables().flat_map(|table| table.metrics), |metric| metric.name),
        }
    }
}

fn first_of_each_name<T>(rows: impl Iterator<Item = &'static T>, name: fn(&T) -> &str) -> Vec<&'static T> {
    let mut seen = HashSet::new();
    rows.filter(|row| seen.insert(name(row))).collect()
}

impl Conventions {
    /// The attributes of a call's span. Those that matter most come first, and no name comes twice.
    pub fn attributes<'a>(&self, observation: &'a Observation) -> Vec<(Cow<'a, str>, Value)> {
        let named = self
            .attributes
            .iter()
            .filter_map(|Attribute(name, value)| Some(((*name).into(), value(observation)?)));
        let mut attributes: Vec<(Cow<'a, str>, Value)> = named.collect();
        let fixed = attributes.len();
        for (name, value) in observation.attributes.iter() {
            if otel::suits_provider(name, observation)
                && attributes[..fixed].iter().all(|(known, _)| known != name)
            {
                attributes.push((name.into(), value.clone()));
            }
        }
        attributes.extend(own::unnamed_usage(observation).map(|(name, value)| (name.into(), value)));
        attributes
    }

    /// The metrics to record for each call.
    pub fn metrics(&self) -> &[&'static Metric] {
        &self.metrics
    }
}

struct Table {
    attributes: &'static [Attribute],
    metrics: &'static [Metric],
}

/// A span attribute or a metric label: its name, and how to find its value.
#[derive(Debug)]
pub struct Attribute(pub &'static str, pub fn(&Observation) -> Option<Value>);

/// A metric, and how to measure a call for it.
#[derive(Debug)]
#[allow(missing_docs)]
pub struct Metric {
    pub name: &'static str,
    pub description: &'static str,
    pub unit: &'static str,
    pub instrument: Instrument,
    pub labels: &'static Labels,
    /// Gives each of a call's measurements, if it has any, to the closure.
    pub measure: fn(&Observation, &mut Record<'_>),
}

/// Takes a measurement, with a label of its own if it has one.
pub type Record<'a> = dyn FnMut(f64, Option<(&'static str, Value)>) + 'a;

/// How a metric is aggregated.
#[derive(Debug, Clone, Copy)]
pub enum Instrument {
    /// A sum of whole numbers.
    Counter,
    /// A sum of fractions.
    Sum,
    /// A histogram with these bucket boundaries.
    Histogram(&'static [f64]),
}

/// The labels that several metrics share.
#[derive(Debug)]
pub struct Labels {
    /// Those that come from the call.
    pub of_call: &'static [&'static [Attribute]],
    /// The name of a label for the service's name, where a convention wants one.
    pub service: Option<&'static str>,
}

/// Wraps a value that may be absent.
fn some(value: Option<impl Into<Value>>) -> Option<Value> {
    value.map(Into::into)
}

fn seconds(duration: Option<Duration>) -> Option<f64> {
    duration.map(|duration| duration.as_secs_f64())
}

/// Records a measurement that may be absent, with no label of its own.
fn once(record: &mut Record<'_>, value: Option<f64>) {
    if let Some(value) = value {
        record(value, None);
    }
}
