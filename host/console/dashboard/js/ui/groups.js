// Calls in groups: as a table, or as a ranking by spend.

/** @import { Params } from "../route.js" */
/** @import { Share } from "../types.js" */
/** @import { Column } from "./table.js" */
import { h } from "../dom.js";
import { compact, count, duration, percent, plural } from "../format.js";
import { FILTERS, link } from "../route.js";
import { blank, card, meter, muted, name, time } from "./cards.js";
import { totalCost } from "./cost.js";
import { table } from "./table.js";

/** What calls can be grouped by. */
export const GROUPINGS = /** @type {Record<string, string>} */ ({ ...FILTERS, workspace: "Workspace" });

/** The groupings whose members have a page of their own. */
const PAGES = /** @type {Record<string, string>} */ ({
  user: "users",
  session: "sessions",
  prompt: "prompts",
});

/**
 * A link to a group's page or, if it has none, to its requests.
 * @param {string} by
 * @param {string | null} key
 * @param {Params} [filter]
 */
export function groupName(by, key, filter) {
  if (key === null) return muted("(none)");
  const page = PAGES[by];
  return name(key, page ? link(page, { id: key, [by]: null }) : link("requests", { ...filter, [by]: key }));
}

/** @param {Share} share */
const spend = (share) => (share.cost_usd ?? 0) + share.estimated_cost_usd;

/**
 * @param {string} by
 * @param {Share[]} shares
 * @param {string} [sort]
 */
export function groupTable(by, shares, sort) {
  /** @type {Column<Share>[]} */
  const columns = [
    { title: GROUPINGS[by] ?? by, cell: (it) => groupName(by, it.key) },
    { title: "Cost", kind: "number", sort: "cost", cell: totalCost },
    { title: "Requests", kind: "number", sort: "requests", cell: (it) => count(it.requests) },
    {
      title: "Errors",
      kind: "number",
      sort: "errors",
      cell: (it) => [it.errors > 0 && muted(`(${percent(it.error_rate)}) `), count(it.errors)],
    },
    { title: "Input", kind: "number", cell: (it) => compact(it.input_tokens) },
    { title: "Output", kind: "number", cell: (it) => compact(it.output_tokens) },
    { title: "Tokens", kind: "number", sort: "tokens", cell: (it) => compact(it.total_tokens) },
    { title: "Mean latency", kind: "number", cell: (it) => duration(it.mean_latency_ms) },
    { title: "Last seen", kind: "number", sort: "recent", cell: (it) => muted(time(it.last_seen)) },
  ];
  return table(columns, shares, sort);
}

/**
 * @param {string} title
 * @param {string} by
 * @param {Share[]} shares
 * @param {Params} [filter] What they were chosen by, besides the URL's filters.
 */
export function ranking(title, by, shares, filter) {
  if (shares.every((share) => share.key === null)) return card(title, blank("No request here names one."));
  const most = Math.max(...shares.map(spend));
  const row = (/** @type {Share} */ share) =>
    h(
      "li",
      {},
      groupName(by, share.key, filter),
      h("small", { title: plural(share.requests, "request") }, `${compact(share.requests)} req`),
      h("span", { class: "amount" }, totalCost(share)),
      meter(spend(share) / most),
    );
  const all = h("a", { href: link("breakdown", { ...filter, by }) }, "View all");
  // The server ranks with estimates, which the amounts leave out.
  const shown = (/** @type {Share} */ share) => share.cost_usd ?? share.estimated_cost_usd;
  const sorted = [...shares].sort((a, b) => shown(b) - shown(a));
  return card(title, h("ol", { class: "ranking" }, sorted.map(row)), all);
}
