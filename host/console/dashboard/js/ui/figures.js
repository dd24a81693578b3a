// A summary's figures: the tiles, the split of tokens, and what the cost leaves out.

/** @import { Summary, Tokens, Totals } from "../types.js" */
import { h } from "../dom.js";
import { compact, count, duration, money, percent, plural } from "../format.js";
import { link } from "../route.js";
import { blank, tiles } from "./cards.js";
import { costTile, GAP_NAMES } from "./cost.js";
import { icon } from "./icons.js";

/** @param {Summary} sum */
export function summaryTiles(sum) {
  return [
    tiles([
      ["Requests", count(sum.requests), `${duration(sum.mean_latency_ms)} mean latency`],
      costTile(sum, "no call is left out"),
      [
        "Tokens",
        compact(sum.total_tokens),
        `${compact(sum.input_tokens)} in, ${compact(sum.output_tokens)} out`,
      ],
      ["Error rate", percent(sum.error_rate), plural(sum.errors, "error")],
    ]),
    tiles(
      [
        ["Cost per request", money(sum.mean_cost_usd)],
        ["p50 latency", duration(sum.p50_latency_ms)],
        ["p95 latency", duration(sum.p95_latency_ms)],
        ["p95 first token", duration(sum.p95_first_token_ms)],
        ["Traces", count(sum.traces)],
        ["End users", count(sum.users)],
        ["Sessions", count(sum.sessions)],
        ["Gateway cache hits", percent(sum.cache_hit_rate)],
      ],
      "minor",
    ),
  ];
}

/** @param {Totals} totals */
export function gapNotice(totals) {
  const inexact = GAP_NAMES.reduce((sum, gap) => sum + totals[gap], 0);
  const parts = [
    inexact && `${plural(inexact, "request")} with no exact cost (≥ marks a total that leaves some out)`,
    totals.faults && plural(totals.faults, "plugin fault"),
  ].filter(Boolean);
  if (!parts.length) return null;
  return h(
    "p",
    { class: "notice" },
    icon("warning"),
    h("span", {}, `${parts.join(", and ")}.`),
    h("a", { href: link("health") }, "See why"),
  );
}

/**
 * Input includes the cache's tokens, and output includes reasoning.
 * @param {Tokens} tokens
 */
export function tokenSplit({ input_tokens: input, output_tokens: output, ...parts }) {
  if (input === null && output === null) return blank("The usage is unknown.");
  const all = (input ?? 0) + (output ?? 0);
  /** @type {(label: string, look: string, amount: number | null, whole: number | null) => HTMLElement} */
  const row = (label, look, amount, whole) =>
    h(
      "li",
      { class: look },
      h("span", {}, label),
      h("small", {}, percent(amount !== null && whole ? amount / whole : null)),
      h("span", { class: "amount" }, count(amount)),
    );
  return h(
    "div",
    { class: "split" },
    h(
      "div",
      { class: "stack" },
      h("span", { class: "first", "--share": (input ?? 0) / (all || 1) }),
      h("span", { class: "second", "--share": (output ?? 0) / (all || 1) }),
    ),
    h(
      "ul",
      {},
      row("Prompt", "key first", input, all),
      row("read from the prompt cache", "part", parts.cache_read_tokens, input),
      row("written to it", "part", parts.cache_write_tokens, input),
      row("Completion", "key second", output, all),
      row("reasoning", "part", parts.reasoning_tokens, output),
    ),
  );
}
