// The table of single calls.

/** @import { Call } from "../types.js" */
/** @import { Column } from "./table.js" */
import { h } from "../dom.js";
import { count, duration } from "../format.js";
import { link } from "../route.js";
import { badge, card, name, time } from "./cards.js";
import { callCost } from "./cost.js";
import { groupName } from "./groups.js";
import { table } from "./table.js";

/** @param {Call} call */
export function status(call) {
  if (call.status === "error") return badge(call.error_type?.replace(/^_OTHER$/, "") || "error", "bad");
  return badge(call.status, call.status === "success" ? "good" : "plain");
}

/** @param {Call} call */
const traceLink = (call) => link("traces", { id: call.trace_id, span: call.span_id });

/** @type {Column<Call>[]} */
const COLUMNS = [
  { title: "Time", cell: (call) => h("a", { href: traceLink(call) }, time(call.start_time)) },
  { title: "Model", cell: (call) => name(call.model) },
  { title: "Cost", kind: "number", cell: callCost },
  { title: "Status", cell: (call) => [status(call), call.fault && badge("fault", "warn")] },
  { title: "Input", kind: "number", cell: (call) => count(call.input_tokens) },
  { title: "Output", kind: "number", cell: (call) => count(call.output_tokens) },
  { title: "Latency", kind: "number", cell: (call) => duration(call.latency_ms) },
  { title: "App", cell: (call) => name(call.app) },
  { title: "End user", cell: ({ user }) => (user ? groupName("user", user) : name(null)) },
  { title: "Agent", kind: "spare", cell: (call) => name(call.agent) },
  { title: "Request id", cell: (call) => h("code", {}, name(call.request_id, traceLink(call))) },
];

/** @param {Call[]} calls */
export const callTable = (calls) => table(COLUMNS, calls);

/**
 * @param {Call[]} calls
 * @param {Record<string, string>} [filter] What they were chosen by, besides the URL's filters.
 */
export const recentCard = (calls, filter) =>
  card("Recent requests", callTable(calls), h("a", { href: link("requests", filter) }, "View all"));
