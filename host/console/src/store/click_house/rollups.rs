//! Projections, which the server keeps in step with each part of the table. It answers a query from one that
//! has what the query needs, and otherwise from the rows.

use super::grouping::{CANCELLED, distinct, sum};
use crate::store::{Dimension, Grouping, Key, Measure, Number};

/// The rollup of the estimates of how many traces, users and sessions there are.
pub(super) const DISTINCT_COUNTS: &str = "distinct_counts";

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
    Rollup { name: "by_first_token", columns: &["first_token_ms"], measures: &[Measure::Requests] },
    Rollup { name: "by_user", columns: &["end_user"], measures: Measure::ALL },
    Rollup { name: "by_latency", columns: &["latency_ms"], measures: &[Measure::Requests] },
    Rollup { name: "by_session", columns: &["session"], measures: RANKS },
];

impl Rollup {
    fn has(&self, column: &str) -> bool {
        column == "workspace" || self.columns.iter().flat_map(|some| some.split(", ")).any(|it| it == column)
    }

    fn definition(&self) -> String {
        let keys = format!("workspace, counted, day, {}", self.columns.join(", "));
        let sums = Vec::from_iter(self.measures.iter().map(|measure| sum(*measure))).join(", ");
        format!("PROJECTION {} (SELECT {keys}, max(start_us), {sums} GROUP BY {keys})", self.name)
    }
}

/// The clause that has the server try one rollup only. Trying all takes longer than most answers.
pub(super) fn trying(name: &str) -> String {
    format!(" SETTINGS preferred_optimize_projection_name = '{name}'")
}

/// The rollup that is likeliest to answer. A wrong choice costs only time.
pub(super) fn likeliest(grouping: &Grouping) -> &'static str {
    let key = match grouping.key {
        Key::Nothing => "workspace",
        Key::Text(dimension) => dimension.sql(),
        Key::Number(number) => number.sql(),
        Key::Period(_) => "hour",
    };
    let tests = &grouping.calls.tests;
    let fits = |rollup: &&Rollup| rollup.has(key) && tests.iter().all(|(tested, _)| rollup.has(tested.sql()));
    // If none fits, this is the quickest to rule out.
    ROLLUPS.iter().find(fits).map_or(DISTINCT_COUNTS, |rollup| rollup.name)
}

/// Their definitions, for `CREATE TABLE`.
pub(super) fn all() -> String {
    let counted = [Key::Number(Number::Trace), Key::Text(Dimension::User), Key::Text(Dimension::Session)];
    let distinct_counts = format!(
        "PROJECTION {DISTINCT_COUNTS} (SELECT workspace, counted, day, {CANCELLED}, {} GROUP BY workspace, counted, day)",
        counted.map(distinct).join(", ")
    );
    // One end user's calls are spread over every granule of the table, but here they are together.
    let of_user = format!(
        "PROJECTION of_user (SELECT workspace, counted, sign, day, hour, start_us, {FILTERS}, end_user, user_key, \
         session, session_key, trace_key, templates, gap, fault, cache_hit, duration_us, latency_ms, first_token_ms, \
         input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, reasoning_tokens, cost_nanos, \
         estimated_nanos ORDER BY workspace, end_user, day)"
    );
    // Under a filter, a rollup of percentiles or distinct counts would be as large as these narrow rows.
    let of_filters = format!(
        "PROJECTION of_filters (SELECT workspace, counted, sign, day, start_us, {FILTERS}, trace_key, user_key, \
         session_key, latency_ms, first_token_ms ORDER BY workspace, counted, day, {FILTERS})"
    );
    Vec::from_iter(ROLLUPS.iter().map(Rollup::definition).chain([distinct_counts, of_user, of_filters]))
        .join(", ")
}
