//! The table of OpenTelemetry's ClickHouse exporter, seen as if it were ours.

use std::collections::BTreeMap;
use std::ops::Range;

use spantap_model::feed::DEFAULT_WORKSPACE;

use super::{ClickHouse, columns};
use crate::access::Scope;
use crate::error::{Error, Result};
use crate::ingest::{Span, names};
use crate::store::Sql;
use crate::time::{HOUR, Time};

const START: &str = "toUnixTimestamp64Micro(Timestamp)";
const IS_ERROR: &str = "StatusCode IN ('Error', 'STATUS_CODE_ERROR')";

/// The first of these attributes that the span has, or else its resource.
fn text(names: &[&str]) -> String {
    let places = ["SpanAttributes", "ResourceAttributes"];
    let each = places
        .iter()
        .flat_map(|place| names.iter().map(move |name| format!("nullIf({place}['{name}'], '')")));
    format!("coalesce({}, '')", Vec::from_iter(each).join(", "))
}

fn number(names: &[&str], scale: u32) -> String {
    format!("accurateCastOrNull(round(toFloat64OrNull({}) * {scale}), 'Int64')", text(names))
}

fn flag(names: &[&str]) -> String {
    format!("CAST(nullIf({}, '') = 'true' AS Nullable(Bool))", text(names))
}

fn workspace() -> String {
    format!("coalesce(nullIf({}, ''), '{DEFAULT_WORKSPACE}')", text(names::WORKSPACE))
}

/// A subquery with the columns of our table, for the model calls in this time.
pub(super) fn view(table: &str, during: &Range<Time>) -> String {
    let between = |slack| {
        let [start, end] = [during.start.0, during.end.0 + slack]
            .map(|it| format!("fromUnixTimestamp64Micro(toInt64({it}))"));
        format!("Timestamp >= {start} AND Timestamp < {end}")
    };
    let is_call = format!(
        "({} != '' AND {} NOT IN ('invoke_agent', 'create_agent', 'invoke_workflow', 'execute_tool'))",
        text(names::MODEL),
        text(names::OPERATION)
    );
    // A client's own span of a call is the tap's parent or, with an HTTP span between them, its grandparent.
    let parents = format!("SELECT TraceId, ParentSpanId FROM {table} WHERE {} AND ", between(HOUR));
    let is_covered = format!(
        "(TraceId, SpanId) IN ({parents} ({is_call} OR SpanKind IN ('Client', 'SPAN_KIND_CLIENT') \
         AND (TraceId, SpanId) IN ({parents} {is_call})))"
    );
    let outcome = text(names::OUTCOME);
    let columns = [
        ("workspace", workspace()),
        ("trace_key", "toInt64(cityHash64(TraceId))".into()),
        ("trace_id", "TraceId".into()),
        ("span_id", "SpanId".into()),
        ("parent_id", "ParentSpanId".into()),
        ("parent_trace_id", "''".into()),
        ("name", "SpanName".into()),
        ("kind", "if(operation = 'embeddings', 'embedding', 'generation')".into()),
        ("operation", text(names::OPERATION)),
        ("service", "ServiceName".into()),
        ("start_us", START.into()),
        ("duration_us", "toNullable(toInt64(intDiv(Duration, 1000)))".into()),
        ("first_token_us", number(names::FIRST_TOKEN_SECONDS, 1_000_000)),
        (
            "status",
            format!(
                "multiIf({IS_ERROR}, 'error', {outcome} IN ('cancelled', 'unknown'), {outcome}, 'success')"
            ),
        ),
        ("error_type", text(names::ERROR_TYPE)),
        ("provider", format!("lower({})", text(names::PROVIDER))),
        ("model", text(names::MODEL)),
        ("app", text(names::APP)),
        ("end_user", text(names::USER)),
        ("session", text(names::SESSION)),
        ("agent", text(names::AGENT)),
        ("prompt", text(names::PROMPT)),
        ("templates", "if(prompt = '', '', concat('\\n', prompt, '\\n'))".into()),
        ("environment", text(names::ENVIRONMENT)),
        ("request_id", format!("coalesce(nullIf({}, ''), concat('req_', SpanId))", text(names::REQUEST_ID))),
        ("provider_request_id", text(names::PROVIDER_REQUEST_ID)),
        ("input_tokens", number(names::INPUT_TOKENS, 1)),
        ("output_tokens", number(names::OUTPUT_TOKENS, 1)),
        ("cache_read_tokens", number(names::CACHE_READ_TOKENS, 1)),
        ("cache_write_tokens", number(names::CACHE_WRITE_TOKENS, 1)),
        ("reasoning_tokens", number(names::REASONING_TOKENS, 1)),
        ("cost_nanos", number(names::COST, 1_000_000_000)),
        ("estimated_nanos", number(names::ESTIMATED_COST, 1_000_000_000)),
        (
            "gap",
            format!(
                "multiIf(cost_nanos IS NOT NULL, '', {} != '', 'estimated', \
                 coalesce(input_tokens, output_tokens) IS NOT NULL, 'unpriced', status = 'error', '', 'missing')",
                text(names::ESTIMATED_TOKENS)
            ),
        ),
        ("fault", text(names::FAULT)),
        ("cache_hit", flag(names::CACHE_HIT)),
        ("attempts", number(names::ATTEMPTS, 1)),
        ("fallback", flag(names::FALLBACK)),
        ("counted", "true".into()),
        ("revision", "toUInt32(0)".into()),
        ("sign", "toInt8(1)".into()),
        ("status_message", "StatusMessage".into()),
    ];
    let derived = columns::derived().map(|column| format!(", {} AS {}", column.value, column.name));
    let columns =
        columns.map(|(name, value)| format!("{value} AS {name}")).join(", ") + &String::from_iter(derived);
    let chosen = format!("{} AND {is_call} AND NOT {is_covered}", between(0));
    format!("(SELECT {columns} FROM {table} WHERE {chosen} LIMIT 1 BY workspace, TraceId, SpanId)")
}

#[derive(serde::Deserialize, clickhouse::Row)]
struct Collected {
    span_id: String,
    parent_id: String,
    name: String,
    start_us: i64,
    duration_us: i64,
    is_error: bool,
    status_message: String,
    attributes: BTreeMap<String, String>,
}

impl ClickHouse {
    pub(super) async fn check_collectors_table(&self) -> Result<()> {
        let Some(table) = &self.collectors_table else { return Ok(()) };
        let probe = Sql::new(format!("SELECT count() FROM {}", view(table, &(Time::FIRST..Time::FIRST))));
        self.fetch::<u64>(probe)
            .await
            .map(drop)
            .map_err(|error| Error::setting("clickhouse.otel_traces", error))
    }

    /// A trace's spans in the collector's table, if there is one.
    pub(in crate::store) async fn collected(
        &self,
        scope: &Scope,
        trace_id: &str,
    ) -> Result<Vec<Span<'static>>> {
        let (Some(table), Some(name)) = (&self.collectors_table, scope.workspace()) else {
            return Ok(Vec::new());
        };
        let select = Sql::new(format!(
            "SELECT SpanId AS span_id, ParentSpanId AS parent_id, SpanName AS name, {START} AS start_us, \
             toInt64(intDiv(Duration, 1000)) AS duration_us, toBool({IS_ERROR}) AS is_error, \
             StatusMessage AS status_message, mapUpdate(ResourceAttributes, SpanAttributes) AS attributes \
             FROM {table} WHERE {} = ",
            workspace()
        ));
        let select = select.value(name).then(" AND TraceId = ").value(trace_id).then(" LIMIT 1 BY SpanId");
        let span = |row: Collected| Span {
            trace_id: trace_id.into(),
            span_id: row.span_id.into(),
            parent_id: row.parent_id.into(),
            name: row.name,
            start_us: row.start_us,
            duration_us: Some(row.duration_us),
            is_error: row.is_error,
            status_message: row.status_message,
            attributes: row.attributes.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
            ..Span::default()
        };
        Ok(self.fetch(select).await?.into_iter().map(span).collect())
    }
}
