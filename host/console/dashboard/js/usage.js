// Questions about usage, within the URL's time range and filters.

/** @import { Params } from "./route.js" */
/** @import { Call, Page, Point, Share, Summary } from "./types.js" */
import { caller, get } from "./api.js";
import { choice, FILTERS, param, params } from "./route.js";

/** @typedef {{ label: string, hours: number }} Range */

/** The first is the default. */
export const RANGES = /** @type {Record<string, Range>} */ ({
  "7d": { label: "Last 7 days", hours: 7 * 24 },
  "1h": { label: "Last hour", hours: 1 },
  "24h": { label: "Last 24 hours", hours: 24 },
  "30d": { label: "Last 30 days", hours: 30 * 24 },
  "90d": { label: "Last 90 days", hours: 90 * 24 },
  all: { label: "All time", hours: Number.POSITIVE_INFINITY },
});

let view = { now: Date.now(), reads: new AbortController() };

/** Drops the last view's questions, and fixes one "now" so that the next view's panels agree. */
export function beginView() {
  view.reads.abort();
  view = { now: Date.now(), reads: new AbortController() };
}

/** @returns {{ from?: string | null, to?: string | null }} */
export function timeRange() {
  if (param("from") || param("to")) return params(["from", "to"]);
  const from = view.now - (RANGES[choice("range", RANGES)]?.hours ?? 0) * 3_600_000;
  return Number.isFinite(from) ? { from: new Date(from).toISOString() } : {};
}

/** @param {Params} [more] */
export const selection = (more) => ({ ...timeRange(), ...params(Object.keys(FILTERS)), ...more });

/**
 * @template Answer
 * @param {string} path
 * @param {Params} [more]
 * @returns {Promise<Answer>}
 */
const ask = (path, more) => get(path, selection(more), view.reads.signal);

export const RECENT = "v1/telemetry/recent";

/**
 * Only an admin can compare workspaces, and by a route of its own.
 * @param {string} by
 */
export const groupsPath = (by) =>
  by === "workspace" && caller.isAdmin ? "v1/admin/chargeback" : "v1/telemetry/attribution";

/** @type {(more?: Params) => Promise<Summary>} */
export const summary = (more) => ask("v1/telemetry/summary", more);

/** @type {(more?: Params) => Promise<Page<Point>>} */
export const series = (more) => ask("v1/telemetry/timeseries", more);

/** @type {(more?: Params) => Promise<Page<Call>>} */
export const recent = (more) => ask(RECENT, more);

/** @type {(by: string, more?: Params) => Promise<Page<Share>>} */
export const groups = (by, more) => ask(groupsPath(by), { group_by: by, ...more });

/** Whether the workspace has any call at all. */
export async function hasTraffic() {
  /** @type {Page<Call>} */
  const newest = await get(RECENT, { limit: 1 });
  return newest.rows.length > 0;
}
