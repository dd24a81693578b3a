//! Rollups and narrow copies of the rows, which the server keeps in step with each part of the table.
//!
//! A query names the one that it should be answered from, since trying them all takes longer than most answers.
//! A wrong choice costs only time.

use super::columns::{derived, net};
use super::spread::{CANCELLED, distinct};
use crate::store::{Calls, Dimension, Key, Measure, Number};

const FILTERS: &str = "provider, model, status, app";
/// Those that most calls can pass, so that reading the rows would be slow.
const BROAD_FILTERS: &str = "status, environment";

/// Sums for each workspace and day, and each value of some columns.
struct Rollup {
    name: &'static str,
    columns: &'static [&'static str],
    measures: &'static [Measure],
}

/// The smallest first.
const ROLLUPS: &[Rollup] = &[
    Rollup { name: "by_model", columns: &[FILTERS, "environment"], measures: Measure::ALL },
    Rollup {
        name: "by_agent",
        columns: &[FILTERS, "agent, environment, error_type, gap, fault"],
        measures: Measure::ALL,
    },
    Rollup { name: "by_prompt", columns: &[FILTERS, "prompt, templates"], measures: Measure::ALL },
    Rollup { name: "by_hour", columns: &["hour", FILTERS], measures: Measure::ALL },
    Rollup {
        name: "by_first_token",
        columns: &[BROAD_FILTERS, "first_token_ms"],
        measures: &[Measure::Requests],
    },
    Rollup { name: "by_user", columns: &["end_user, user_key"], measures: Measure::ALL },
    Rollup { name: "by_latency", columns: &[BROAD_FILTERS, "latency_ms"], measures: &[Measure::Requests] },
];

/// Rollups of how many traces, users and sessions there are. Each of their rows is slow to read, so they have
/// few columns.
const COUNTS: [(&str, &str); 2] =
    [("counts_by_status", BROAD_FILTERS), ("counts_by_provider", "provider, status")];

/// The rows without their ids and attributes, in an order that keeps some of them together.
struct Sorted {
    name: &'static str,
    order: &'static str,
    /// What it has besides the columns that all have.
    more: &'static str,
    /// The fewest rows that can be read. The server takes a copy only if that makes for fewer granules than the
    /// table does, so one that may be read whole needs more rows in each than the table has.
    granule: u32,
}

const OF_MODEL: Sorted =
    Sorted { name: "of_model", order: "day, provider, model, status, app", more: "", granule: 8192 };
const OF_AGENT: Sorted = Sorted { name: "of_agent", order: "day, agent, prompt", more: "", granule: 4096 };
const OF_USER: Sorted = Sorted { name: "of_user", order: "user_key, day", more: ", end_user", granule: 512 };
const OF_SESSION: Sorted =
    Sorted { name: "of_session", order: "day, session", more: ", end_user, session", granule: 4096 };

/// The rollup that has these sums, by a column or in all, for whole days.
pub(super) fn rollup(calls: &Calls, by: Option<&str>, measures: &[Measure]) -> Option<&'static str> {
    let fits = |rollup: &&Rollup| {
        tested(calls).chain(by).all(|column| has(rollup.columns, column))
            && measures.iter().all(|measure| rollup.measures.contains(measure))
    };
    ROLLUPS.iter().find(fits).map(|rollup| rollup.name)
}

/// The rollup that has these calls' distinct counts, for whole days.
pub(super) fn counts(calls: &Calls) -> Option<&'static str> {
    let fits = |(_, columns): &(_, &str)| tested(calls).all(|column| has(&[columns], column));
    COUNTS.into_iter().find(fits).map(|(name, _)| name)
}

/// The copy in which these calls are quickest to read, with the column that they are grouped by, if any.
pub(super) fn copy(calls: &Calls, by: Option<&str>) -> &'static str {
    let tests = |name| tested(calls).any(|column| column == name);
    let needs = |name| tests(name) || by == Some(name);
    let copy = if needs("session") {
        OF_SESSION
    } else if needs("end_user") {
        OF_USER
    } else if needs("session_key") {
        // Every copy has the hashes, but a million groups are much quicker to add up one after another.
        OF_SESSION
    } else if tests("agent") || tests("prompt") {
        OF_AGENT
    } else {
        OF_MODEL
    };
    copy.name
}

pub(super) fn trying(projection: &str) -> String {
    format!(" SETTINGS preferred_optimize_projection_name = '{projection}'")
}

fn tested<'a>(calls: &Calls) -> impl Iterator<Item = &'a str> {
    calls.tests.iter().map(|(dimension, _)| dimension.sql())
}

fn has(columns: &[&str], column: &str) -> bool {
    columns.iter().flat_map(|some| some.split(", ")).chain(["workspace", "day"]).any(|it| it == column)
}

/// Their definitions, for `CREATE TABLE`.
pub(super) fn all() -> String {
    let daily = |name: &str, columns: &str, values: &str| {
        let keys = format!("workspace, counted, day, {columns}");
        format!("PROJECTION {name} (SELECT {keys}, {values} GROUP BY {keys})")
    };
    let rollups = ROLLUPS.iter().map(|Rollup { name, columns, measures }| {
        let sums = String::from_iter(measures.iter().map(|measure| format!(", sum({})", net(*measure))));
        daily(name, &columns.join(", "), &format!("max(start_us){sums}"))
    });
    let counted = [Key::Number(Number::Trace), Key::Text(Dimension::User), Key::Text(Dimension::Session)];
    let states = format!("{CANCELLED}, {}", counted.map(distinct).join(", "));
    let counts = COUNTS.map(|(name, columns)| daily(name, columns, &states));
    let copies = [OF_MODEL, OF_AGENT, OF_USER, OF_SESSION].map(|Sorted { name, order, more, granule }| {
        let derived = String::from_iter(derived().map(|column| format!(", {}", column.name)));
        format!(
            "PROJECTION {name} (SELECT workspace, counted, sign, start_us, trace_key, {FILTERS}, agent, prompt, \
             templates, environment, error_type, gap, fault{derived}{more} ORDER BY workspace, counted, {order}) \
             WITH SETTINGS (index_granularity = {granule})"
        )
    });
    Vec::from_iter(rollups.chain(counts).chain(copies)).join(", ")
}
