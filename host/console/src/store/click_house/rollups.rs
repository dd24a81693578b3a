//! Projections, which the server keeps in step with each part of the table. It answers a query from one that
//! has what the query needs, and otherwise from the rows.

use super::grouping::{CANCELLED, distinct, sum};
use crate::store::{Calls, Dimension, Grouping, Key, Measure, Number};

const FILTERS: &str = "provider, model, status, app";
/// What groups can be ranked by.
const RANKS: &[Measure] = &[Measure::Requests, Measure::Errors, Measure::Tokens, Measure::Spend];

/// Sums for each workspace and day, and each value of some columns.
struct Rollup {
    name: &'static str,
    columns: &'static [&'static str],
    measures: &'static [Measure],
}

/// The smallest first.
const ROLLUPS: &[Rollup] = &[
    Rollup {
        name: "by_agent",
        columns: &[FILTERS, "agent, environment, error_type, gap, fault"],
        measures: Measure::ALL,
    },
    Rollup { name: "by_prompt", columns: &[FILTERS, "prompt, templates"], measures: Measure::ALL },
    Rollup { name: "by_hour", columns: &["hour", FILTERS], measures: Measure::ALL },
    Rollup { name: "by_first_token", columns: &["status, first_token_ms"], measures: &[Measure::Requests] },
    Rollup { name: "by_user", columns: &["end_user"], measures: Measure::ALL },
    Rollup { name: "by_latency", columns: &["status, latency_ms"], measures: &[Measure::Requests] },
    Rollup { name: "by_session", columns: &["session"], measures: RANKS },
];

/// The rollups of how many traces, users and sessions there are. Each of their rows is slow to read, so they
/// have only the filters that most calls can pass.
const COUNTS_BY_STATUS: &str = "counts_by_status";
const COUNTS_BY_PROVIDER: &str = "counts_by_provider";

impl Rollup {
    fn has(&self, column: &str) -> bool {
        column == "workspace" || self.columns.iter().flat_map(|some| some.split(", ")).any(|it| it == column)
    }

    fn definition(&self) -> String {
        let sums = Vec::from_iter(self.measures.iter().map(|measure| sum(*measure))).join(", ");
        daily(self.name, &self.columns.join(", "), &format!("max(start_us), {sums}"))
    }
}

fn daily(name: &str, columns: &str, values: &str) -> String {
    let keys = format!("workspace, counted, day, {columns}");
    format!("PROJECTION {name} (SELECT {keys}, {values} GROUP BY {keys})")
}

/// The clause that has the server try one rollup only. Trying all takes longer than most answers, and a wrong
/// choice costs only time.
fn trying(name: &str) -> String {
    format!(" SETTINGS preferred_optimize_projection_name = '{name}'")
}

pub(super) fn for_counts(calls: &Calls) -> String {
    let has_provider = calls.tests.iter().any(|(tested, _)| *tested == Dimension::Provider);
    trying(if has_provider { COUNTS_BY_PROVIDER } else { COUNTS_BY_STATUS })
}

pub(super) fn for_sums(grouping: &Grouping) -> String {
    let key = match grouping.key {
        Key::Nothing => "workspace",
        Key::Text(dimension) => dimension.sql(),
        Key::Number(number) => number.sql(),
        Key::Period(_) => "hour",
    };
    let tests = &grouping.calls.tests;
    let fits = |rollup: &&Rollup| {
        tests.iter().map(|(tested, _)| tested.sql()).chain([key]).all(|column| rollup.has(column))
            && grouping.measures.iter().all(|measure| rollup.measures.contains(measure))
    };
    // If none fits, this is the quickest to rule out.
    trying(ROLLUPS.iter().find(fits).map_or(COUNTS_BY_STATUS, |rollup| rollup.name))
}

/// Their definitions, for `CREATE TABLE`.
pub(super) fn all() -> String {
    let counted = [Key::Number(Number::Trace), Key::Text(Dimension::User), Key::Text(Dimension::Session)];
    let counts = format!("{CANCELLED}, {}", counted.map(distinct).join(", "));
    let counts =
        [daily(COUNTS_BY_STATUS, "status", &counts), daily(COUNTS_BY_PROVIDER, "provider, status", &counts)];
    // One end user's calls are spread over every granule of the table, but here they are together.
    let of_user = format!(
        "PROJECTION of_user (SELECT workspace, counted, sign, day, hour, start_us, {FILTERS}, end_user, user_key, \
         session, session_key, trace_key, templates, gap, fault, cache_hit, duration_us, latency_ms, first_token_ms, \
         input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, reasoning_tokens, cost_nanos, \
         estimated_nanos ORDER BY workspace, end_user, day)"
    );
    // A rollup of percentiles or distinct counts by all these filters would be as large as these narrow rows.
    let of_filters = format!(
        "PROJECTION of_filters (SELECT workspace, counted, sign, day, start_us, {FILTERS}, agent, prompt, environment, \
         trace_key, user_key, session_key, latency_ms, first_token_ms ORDER BY workspace, counted, day, {FILTERS})"
    );
    Vec::from_iter(ROLLUPS.iter().map(Rollup::definition).chain(counts).chain([of_user, of_filters]))
        .join(", ")
}
