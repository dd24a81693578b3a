// The API's answers, as far as the dashboard reads them. Null means unknown. See openapi.json.

/**
 * @template Row
 * @typedef {{ rows: Row[], has_more: boolean }} Page
 */

/**
 * @typedef {object} Tokens
 * @property {number | null} input_tokens
 * @property {number | null} output_tokens
 * @property {number | null} cache_read_tokens
 * @property {number | null} cache_write_tokens
 * @property {number | null} reasoning_tokens
 */

/**
 * @typedef {object} Spend
 * @property {number | null} cost_usd
 * @property {number} estimated_cost_usd
 * @property {number} unpriced
 * @property {number} estimated
 * @property {number} missing
 */

/**
 * @typedef {object} Counts
 * @property {number} requests
 * @property {number} errors
 * @property {number} faults
 * @property {number | null} error_rate
 * @property {number | null} total_tokens
 * @property {number | null} mean_cost_usd
 * @property {number | null} mean_latency_ms
 * @property {number | null} cache_hit_rate
 * @property {number | null} prompt_cache_share
 */

/** @typedef {Tokens & Spend & Counts} Totals */
/** @typedef {Totals & { key: string | null, last_seen: string }} Share */
/** @typedef {Totals & { time: string }} Point */

/**
 * @typedef {object} Spread
 * @property {number | null} p50_latency_ms
 * @property {number | null} p95_latency_ms
 * @property {number | null} p95_first_token_ms
 * @property {number} traces
 * @property {number} users
 * @property {number} sessions
 * @property {{ name: string, average: number, count: number }[]} scores
 */

/** @typedef {Totals & Spread} Summary */

/**
 * @typedef {object} CallFacts
 * @property {string} trace_id
 * @property {string} span_id
 * @property {string} name
 * @property {string} kind
 * @property {string} start_time
 * @property {string} status
 * @property {number | null} latency_ms
 * @property {number | null} first_token_ms
 * @property {number | null} cost_usd
 * @property {number | null} estimated_cost_usd
 * @property {number | null} attempts
 * @property {boolean | null} cache_hit
 * @property {boolean | null} fallback
 * @property {boolean} counted
 */

/** @typedef {"provider" | "model" | "app" | "user" | "session" | "agent" | "prompt" | "environment"} Whose */
/** @typedef {"service" | "error_type" | "gap" | "fault" | "request_id" | "provider_request_id"} Note */
/** @typedef {CallFacts & Tokens & Record<Whose | Note, string | null>} Call */

/** @typedef {Record<string, unknown>} Attributes */

/**
 * @typedef {object} SpanDetails
 * @property {number} depth
 * @property {string | null} status_message
 * @property {Attributes} attributes
 * @property {{ name: string, attributes: Attributes }[]} events
 */

/** @typedef {Call & SpanDetails} Span */

/**
 * @typedef {object} Turn
 * @property {"user" | "assistant" | "tool" | "tool_call" | "tool_result"} kind
 * @property {string} span_id
 * @property {string} ts
 * @property {string | null} lane
 * @property {string} [text]
 * @property {string} [role]
 * @property {string | null} [name]
 * @property {unknown} [arguments]
 * @property {unknown} [output]
 * @property {boolean | null} [ok]
 * @property {number | null} [tokens_out]
 */

/** @typedef {{ name: string, value: number, source: string | null, comment: string | null }} Score */
/** @typedef {{ trace_id: string, spans: Span[], timeline: Turn[], scores: Score[] }} Trace */

/**
 * @typedef {object} Budget
 * @property {number} id
 * @property {string} subject
 * @property {string | null} name
 * @property {string} period
 * @property {number} limit_usd
 * @property {number} spent_usd
 * @property {number} unknown
 * @property {boolean} hard_stop
 * @property {boolean} by_admin
 * @property {boolean} exceeded
 */

/**
 * @typedef {object} Rule
 * @property {number} id Negative for a rule of the whole gateway.
 * @property {string} metric
 * @property {string | null} score
 * @property {number | null} threshold
 * @property {number} window_seconds
 * @property {string | null} breached_since
 */

/** @typedef {{ is_breach: boolean, text: string, at: string }} Notice */
/** @typedef {{ rules: Rule[], notices: Notice[], channels: string[], interval_seconds: number }} Alerts */

/**
 * @typedef {object} Key
 * @property {string} id
 * @property {string} role
 * @property {string} [workspace]
 * @property {string} label
 * @property {string} created_at
 * @property {string | null} revoked_at
 */

/** @typedef {{ instance: string, service: string, dropped: number, last_seen: string }} Tap */
/** @typedef {Record<"models" | "providers" | "apps" | "statuses", string[]>} Catalog */

export {};
