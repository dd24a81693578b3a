// Sums over a trace, by the rules of the API's totals.

/** @import { Span, Tokens } from "../types.js" */

/**
 * In milliseconds. `Date` drops the microseconds, which short spans need.
 * @param {string} time
 */
export function exactly(time) {
  const [, whole, fraction = "0"] = /^(.*?)(\.\d+)?Z$/.exec(time) ?? [];
  return Date.parse(`${whole}Z`) + Number(fraction) * 1000;
}

/**
 * From the first start to the last end. The length is null if no span has one.
 * @param {Span[]} spans
 */
export function extent(spans) {
  const start = spans.reduce(
    (least, span) => Math.min(least, exactly(span.start_time)),
    Number.POSITIVE_INFINITY,
  );
  const length = spans.reduce(
    (most, span) => Math.max(most, exactly(span.start_time) - start + (span.latency_ms ?? 0)),
    0,
  );
  return { start, length: spans.some((span) => span.latency_ms !== null) ? length : null };
}

/**
 * A sum is null if no call has a value for it.
 * @param {Span[]} calls Only those that are counted.
 */
export function totals(calls) {
  /** @param {(keyof Tokens | "cost_usd" | "estimated_cost_usd")[]} fields */
  const sum = (...fields) => {
    const known = calls.flatMap((call) => fields.flatMap((field) => call[field] ?? []));
    return known.length ? known.reduce((a, b) => a + b) : null;
  };
  const having = (/** @type {string} */ gap) => calls.filter((call) => call.gap === gap).length;
  return {
    input_tokens: sum("input_tokens"),
    output_tokens: sum("output_tokens"),
    total_tokens: sum("input_tokens", "output_tokens"),
    cache_read_tokens: sum("cache_read_tokens"),
    cache_write_tokens: sum("cache_write_tokens"),
    reasoning_tokens: sum("reasoning_tokens"),
    cost_usd: sum("cost_usd"),
    estimated_cost_usd: sum("estimated_cost_usd") ?? 0,
    unpriced: having("unpriced"),
    estimated: having("estimated"),
    missing: having("missing"),
  };
}
