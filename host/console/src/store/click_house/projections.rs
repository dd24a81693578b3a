//! Rollups and narrow copies of the rows, which the server keeps in step with each part of the table.
//!
//! A query names the one that it should be answered from, since trying them all takes longer than most answers.
//! A wrong choice costs only time, except in `leaders`, which reads a rollup as a table.

use super::columns::Column::{self, Day, Hour, SessionKey, Text, UserKey};
use super::columns::{derived, net};
use super::distinct::{CANCELLED, Sketch};
use crate::store::Dimension::*;
use crate::store::{Calls, Key, Measure, Number};

const FILTERS: &[Column] = &[Text(Provider), Text(Model), Text(Status), Text(App)];
/// Those that most calls can pass, so that reading the rows would be slow.
const BROAD_FILTERS: &[Column] = &[Text(Status), Text(Environment)];

/// Sums for each workspace and day, and each value of some columns.
struct Rollup {
    name: &'static str,
    columns: &'static [&'static [Column]],
    measures: &'static [Measure],
}

/// The smallest first.
const ROLLUPS: &[Rollup] = &[
    Rollup { name: "by_model", columns: &[FILTERS, &[Text(Environment)]], measures: Measure::ALL },
    Rollup {
        name: "by_agent",
        columns: &[FILTERS, &[Text(Agent), Text(Environment), Text(ErrorType), Text(Gap), Text(Fault)]],
        measures: Measure::ALL,
    },
    Rollup {
        name: "by_prompt",
        columns: &[FILTERS, &[Text(Prompt), Text(Templates)]],
        measures: Measure::ALL,
    },
    Rollup { name: "by_hour", columns: &[&[Hour], FILTERS], measures: Measure::ALL },
    Rollup {
        name: "by_first_token",
        columns: &[BROAD_FILTERS, &[Column::Number(Number::FirstTokenMs)]],
        measures: &[Measure::Requests],
    },
    Rollup { name: "by_user", columns: &[&[Text(User), UserKey, Text(Status)]], measures: Measure::ALL },
    Rollup {
        name: "by_latency",
        columns: &[BROAD_FILTERS, &[Column::Number(Number::LatencyMs)]],
        measures: &[Measure::Requests],
    },
    // Only for ranking, as there is a row for every few calls.
    Rollup {
        name: "by_session",
        columns: &[&[SessionKey]],
        measures: &[Measure::Requests, Measure::Errors, Measure::Tokens, Measure::Spend],
    },
];

/// Rollups of how many traces, users and sessions there are. Each of their rows is slow to read, so they have
/// few columns.
const COUNTS: [(&str, &[Column]); 2] =
    [("counts_by_status", BROAD_FILTERS), ("counts_by_model", &[Text(Status), Text(Provider), Text(Model)])];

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
    Sorted { name: "of_model", order: "day, provider, model, status, app", more: "", granule: 4096 };
const OF_AGENT: Sorted = Sorted { name: "of_agent", order: "day, agent, prompt", more: "", granule: 4096 };
const OF_USER: Sorted = Sorted { name: "of_user", order: "user_key, day", more: ", end_user", granule: 512 };
const OF_SESSION: Sorted =
    Sorted { name: "of_session", order: "session_key", more: ", end_user, session", granule: 2048 };

/// The rollup that has these sums, by a column or in all, for whole days.
pub(super) fn rollup(calls: &Calls, by: Option<Column>, measures: &[Measure]) -> Option<&'static str> {
    let fits = |rollup: &&Rollup| {
        let columns = rollup.columns.concat();
        tested(calls).chain(by).all(|column| has(&columns, column))
            && measures.iter().all(|measure| rollup.measures.contains(measure))
    };
    ROLLUPS.iter().find(fits).map(|rollup| rollup.name)
}

/// The rollup that has these calls' distinct counts, for whole days.
pub(super) fn counts(calls: &Calls) -> Option<&'static str> {
    let fits = |(_, columns): &(_, &[Column])| tested(calls).all(|column| has(columns, column));
    COUNTS.into_iter().find(fits).map(|(name, _)| name)
}

/// The copy in which these calls are quickest to read, with the column that they are grouped by, if any.
pub(super) fn copy(calls: &Calls, by: Option<Column>) -> &'static str {
    let tests = |column| tested(calls).any(|tested| tested == column);
    let needs = |column| tests(column) || by == Some(column);
    let copy = if needs(Text(Session)) {
        OF_SESSION
    } else if needs(Text(User)) {
        OF_USER
    } else if needs(SessionKey) {
        // Every copy has the hashes, but a million groups are much quicker to add up one after another.
        OF_SESSION
    } else if tests(Text(Agent)) || tests(Text(Prompt)) {
        OF_AGENT
    } else {
        OF_MODEL
    };
    copy.name
}

/// The clause that asks for a projection. It also keeps the server from first searching the table's index of
/// sessions, which takes longer than their copy does.
pub(super) fn trying(projection: &str) -> String {
    format!(
        " SETTINGS preferred_optimize_projection_name = '{projection}', ignore_data_skipping_indices = 'by_session_key'"
    )
}

fn tested(calls: &Calls) -> impl Iterator<Item = Column> {
    calls.tests.iter().map(|(dimension, _)| Text(*dimension))
}

fn has(columns: &[Column], column: Column) -> bool {
    matches!(column, Text(Workspace) | Day) || columns.contains(&column)
}

fn listed(columns: &[Column]) -> String {
    Vec::from_iter(columns.iter().map(|column| column.sql())).join(", ")
}

/// Their definitions, for `CREATE TABLE`.
pub(super) fn all() -> String {
    let daily = |name: &str, columns: &[Column], values: &str| {
        let keys = format!("workspace, counted, day, {}", listed(columns));
        format!("PROJECTION {name} (SELECT {keys}, {values} GROUP BY {keys})")
    };
    let rollups = ROLLUPS.iter().map(|Rollup { name, columns, measures }| {
        let sums = String::from_iter(measures.iter().map(|measure| format!(", sum({})", net(*measure))));
        daily(name, &columns.concat(), &format!("max(start_us){sums}"))
    });
    let counted = [Key::Number(Number::Trace), Key::Text(User), Key::Text(Session)];
    let states = format!(
        "{CANCELLED}, {}",
        counted.map(Sketch::new).map(|sketch| sketch.state(&sketch.column())).join(", ")
    );
    let counts = COUNTS.map(|(name, columns)| daily(name, columns, &states));
    let filters = listed(FILTERS);
    let copies = [OF_MODEL, OF_AGENT, OF_USER, OF_SESSION].map(|Sorted { name, order, more, granule }| {
        let derived = String::from_iter(derived().map(|column| format!(", {}", column.name)));
        format!(
            "PROJECTION {name} (SELECT workspace, counted, sign, start_us, trace_key, {filters}, agent, prompt, \
             templates, environment, error_type, gap, fault{derived}{more} ORDER BY workspace, counted, {order}) \
             WITH SETTINGS (index_granularity = {granule})"
        )
    });
    Vec::from_iter(rollups.chain(counts).chain(copies)).join(", ")
}
