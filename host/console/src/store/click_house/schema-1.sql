CREATE TABLE IF NOT EXISTS relay_observation {on_cluster} (
    workspace LowCardinality(String),
    trace_key Int64,
    trace_id String,
    span_id String,
    parent_id String,
    parent_trace_id String,
    name LowCardinality(String),
    kind LowCardinality(String),
    operation LowCardinality(String),
    service LowCardinality(String),
    start_us Int64,
    duration_us Nullable(Int64),
    first_token_us Nullable(Int64),
    status LowCardinality(String),
    error_type LowCardinality(String),
    provider LowCardinality(String),
    model LowCardinality(String),
    app LowCardinality(String),
    end_user String,
    session String,
    agent LowCardinality(String),
    prompt LowCardinality(String),
    templates LowCardinality(String),
    environment LowCardinality(String),
    request_id String,
    provider_request_id String,
    input_tokens Nullable(Int64),
    output_tokens Nullable(Int64),
    cache_read_tokens Nullable(Int64),
    cache_write_tokens Nullable(Int64),
    reasoning_tokens Nullable(Int64),
    cost_nanos Nullable(Int64),
    estimated_nanos Nullable(Int64),
    gap LowCardinality(String),
    fault LowCardinality(String),
    cache_hit Nullable(Bool),
    attempts Nullable(Int64),
    fallback Nullable(Bool),
    counted Bool,
    revision UInt32,
    sign Int8,
    status_message String,
    attributes String CODEC(ZSTD),
    events String CODEC(ZSTD),
    -- The row again but for its last two columns, which the console reads back by position.
    brief String MATERIALIZED toJSONString(tuple(
        workspace, trace_key, trace_id, span_id, parent_id, parent_trace_id, name, kind, operation, service,
        start_us, duration_us, first_token_us, status, error_type, provider, model, app, end_user, session, agent,
        prompt, templates, environment, request_id, provider_request_id, input_tokens, output_tokens,
        cache_read_tokens, cache_write_tokens, reasoning_tokens, cost_nanos, estimated_nanos, gap, fault,
        cache_hit, attempts, fallback, counted, revision, sign, status_message, '', ''
    )) CODEC(LZ4),
    {derived},
    INDEX by_trace trace_key TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_request_id request_id TYPE bloom_filter(0.001) GRANULARITY 16,
    INDEX by_provider_request_id provider_request_id TYPE bloom_filter(0.001) GRANULARITY 16,
    INDEX by_session_key session_key TYPE bloom_filter(0.0001) GRANULARITY 1,
    {projections}
)
ENGINE = {collapsing}
-- With more days in each, a merge takes a core for many minutes; with fewer, more small parts are left over.
-- They go round in a cycle, so that no batch passes the server's limit of 100 partitions.
PARTITION BY intDiv(day, 8) % 64
ORDER BY (workspace, day, trace_key, trace_id, span_id)
PRIMARY KEY (workspace, day, trace_key)
SETTINGS deduplicate_merge_projection_mode = 'rebuild', fsync_after_insert = 1, fsync_part_directory = 1,
    -- Under 1,000 spans, each column compressed apart from those of the next, so that a trace is a short read.
    index_granularity_bytes = 1048576, min_compress_block_size = 4096,
    -- An insert is one file to flush, and not one for each column.
    min_bytes_for_wide_part = 67108864,
    -- Each merge makes the projections again, so there are fewer and wider ones.
    merge_selector_base = 10,
    -- That leaves many small parts, so a partition becomes one part once it has had no write for an hour.
    min_age_to_force_merge_seconds = 3600, min_age_to_force_merge_on_partition_only = 1;

CREATE TABLE IF NOT EXISTS relay_score {on_cluster} (
    workspace LowCardinality(String),
    id String,
    trace_key Int64,
    trace_id String,
    span_id String,
    name LowCardinality(String),
    value Float64,
    source LowCardinality(String),
    comment String,
    start_us Int64,
    INDEX by_trace trace_key TYPE bloom_filter GRANULARITY 1
)
ENGINE = {replacing}
ORDER BY (workspace, id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;
