CREATE TABLE relay_observation (
    id INTEGER PRIMARY KEY,
    workspace TEXT NOT NULL,
    trace_key INTEGER NOT NULL,
    trace_id TEXT NOT NULL,
    span_id TEXT NOT NULL,
    parent_id TEXT NOT NULL,
    parent_trace_id TEXT NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    operation TEXT NOT NULL,
    service TEXT NOT NULL,
    start_us INTEGER NOT NULL,
    duration_us INTEGER,
    first_token_us INTEGER,
    status TEXT NOT NULL,
    error_type TEXT NOT NULL,
    provider TEXT NOT NULL,
    model TEXT NOT NULL,
    app TEXT NOT NULL,
    end_user TEXT NOT NULL,
    session TEXT NOT NULL,
    agent TEXT NOT NULL,
    prompt TEXT NOT NULL,
    templates TEXT NOT NULL,
    environment TEXT NOT NULL,
    request_id TEXT NOT NULL,
    provider_request_id TEXT NOT NULL,
    input_tokens INTEGER,
    output_tokens INTEGER,
    cache_read_tokens INTEGER,
    cache_write_tokens INTEGER,
    reasoning_tokens INTEGER,
    cost_nanos INTEGER,
    estimated_nanos INTEGER,
    gap TEXT NOT NULL,
    fault TEXT NOT NULL,
    cache_hit INTEGER,
    attempts INTEGER,
    fallback INTEGER,
    counted INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    sign INTEGER NOT NULL,
    status_message TEXT NOT NULL,
    -- These two are long, and last, so that reading the others need not step over them.
    attributes TEXT NOT NULL,
    events TEXT NOT NULL,
    latency_ms INTEGER AS (coalesce((duration_us + 500) / 1000, -1)),
    first_token_ms INTEGER AS (coalesce((first_token_us + 500) / 1000, -1))
);
CREATE INDEX observation_by_trace ON relay_observation (trace_key, span_id);

CREATE TABLE relay_score (
    workspace TEXT NOT NULL,
    id TEXT NOT NULL,
    trace_key INTEGER NOT NULL,
    trace_id TEXT NOT NULL,
    span_id TEXT NOT NULL,
    name TEXT NOT NULL,
    value REAL NOT NULL,
    source TEXT NOT NULL,
    comment TEXT NOT NULL,
    start_us INTEGER NOT NULL,
    UNIQUE (workspace, id)
);
CREATE INDEX score_by_trace ON relay_score (trace_key);
CREATE INDEX score_by_time ON relay_score (workspace, start_us, name, value);

-- What follows is made from relay_observation, and can be made again.
CREATE TABLE block (
    id INTEGER PRIMARY KEY,
    first_us INTEGER NOT NULL,
    last_us INTEGER NOT NULL
);
CREATE TABLE block_column (
    block INTEGER NOT NULL,
    expression TEXT NOT NULL,
    numbers BLOB NOT NULL,
    words TEXT NOT NULL,
    UNIQUE (block, expression)
);
