//! Projections, which the server keeps in step with each part of the table. It answers a query from the
//! smallest that has what the query needs, and otherwise from the rows.

use super::grouping::{CANCELLED, distinct, sum};
use crate::store::{Dimension, Key, Measure, Number};

const FILTERS: &str = "provider, model, app, status";
/// What groups can be ranked by.
const RANKS: &[Measure] = &[Measure::Requests, Measure::Errors, Measure::Tokens, Measure::Spend];

/// Their definitions, for `CREATE TABLE`.
pub(super) fn all() -> String {
    let sums = |measures: &[Measure]| {
        let sums = Vec::from_iter(measures.iter().map(|measure| sum(*measure)));
        format!("max(start_us), {}", sums.join(", "))
    };
    let counted = [Key::Number(Number::Trace), Key::Text(Dimension::User), Key::Text(Dimension::Session)];
    let daily = |(name, keys, values): (&str, String, String)| {
        let keys = format!("workspace, counted, day{keys}");
        format!("PROJECTION {name} (SELECT {keys}, {values} GROUP BY {keys})")
    };
    let rollups = [
        ("by_hour", format!(", hour, {FILTERS}"), sums(Measure::ALL)),
        ("by_agent", format!(", {FILTERS}, agent, environment, error_type, gap, fault"), sums(Measure::ALL)),
        ("by_prompt", format!(", {FILTERS}, prompt, templates"), sums(Measure::ALL)),
        ("by_user", ", end_user".into(), sums(RANKS)),
        ("by_session", ", session".into(), sums(RANKS)),
        ("by_latency", ", latency_ms".into(), sums(&[Measure::Requests])),
        ("by_first_token", ", first_token_ms".into(), sums(&[Measure::Requests])),
        ("distinct_counts", String::new(), format!("{CANCELLED}, {}", counted.map(distinct).join(", "))),
    ];
    // One end user's calls are spread over every granule of the table, but here they are together.
    let of_user = format!(
        "PROJECTION of_user (SELECT workspace, counted, sign, day, hour, start_us, {FILTERS}, end_user, user_key, \
         session, session_key, trace_key, templates, gap, fault, cache_hit, duration_us, latency_ms, first_token_ms, \
         input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, reasoning_tokens, cost_nanos, \
         estimated_nanos ORDER BY workspace, end_user, day)"
    );
    format!("{}, {of_user}", rollups.map(daily).join(", "))
}
