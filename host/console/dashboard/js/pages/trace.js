// One trace: its spans, its conversation, its cost and its scores.

/** @import { Score, Span, Trace } from "../types.js" */
/** @import { View } from "../ui/shell.js" */
import { ApiError, get, hasStatus } from "../api.js";
import { fill, h } from "../dom.js";
import { compact, count, decimal, duration, instant, plural } from "../format.js";
import { note, param } from "../route.js";
import { conversation } from "../trace/conversation.js";
import { inspector } from "../trace/inspector.js";
import { extent, totals } from "../trace/totals.js";
import { waterfall } from "../trace/waterfall.js";
import { card, muted, name, tiles } from "../ui/cards.js";
import { callCost, costTile } from "../ui/cost.js";
import { tokenSplit } from "../ui/figures.js";
import { table } from "../ui/table.js";

/** @type {(id: string) => Promise<Trace>} */
const load = (id) => get(`v1/telemetry/traces/${encodeURIComponent(id)}`);

/** @type {(id: string, load: () => Promise<Trace>) => View} */
const viewOf = (id, load) => ({
  title: "Trace",
  about: id,
  parent: ["Requests", "requests"],
  body: async () => body(await load(), id),
});

/** @param {string} id */
export const trace = (id) => viewOf(id, () => load(id));

/** @param {string} id A request's or, since the search box takes both, a trace's. */
export const traceOfRequest = (id) =>
  viewOf(id, async () => {
    for (const attempt of [() => get(`v1/telemetry/requests/${encodeURIComponent(id)}`), () => load(id)]) {
      try {
        return /** @type {Trace} */ (await attempt());
      } catch (error) {
        if (!hasStatus(error, 404)) throw error;
      }
    }
    throw new ApiError(404, "this workspace has no request or trace with that id");
  });

/**
 * @param {Trace} trace
 * @param {string} id What it was found by.
 */
function body({ trace_id, spans, timeline, scores }, id) {
  const details = h("aside", { class: "card inspector", "aria-label": "Span" });
  const tree = waterfall(spans, (span) => {
    fill(details, inspector(span));
    if (details.isConnected) note({ span: span.span_id });
  });
  const asked =
    spans.find((it) => it.span_id === param("span")) ??
    spans.find((it) => [it.request_id, it.provider_request_id].includes(id));
  tree.choose((asked ?? spans[0])?.span_id ?? "");
  const reveal = (/** @type {string} */ spanId) => {
    tree.choose(spanId);
    details.scrollIntoView({ block: "nearest" });
  };
  const counted = spans.filter((span) => span.counted);
  const sum = totals(counted);
  const { start, length } = extent(spans);
  return [
    tiles([
      ["Duration", duration(length), instant(start)],
      costTile(sum, plural(counted.length, "model call")),
      [
        "Tokens",
        compact(sum.total_tokens),
        `${compact(sum.input_tokens)} in, ${compact(sum.output_tokens)} out`,
      ],
      ["Spans", count(spans.length), plural(spans.filter((span) => span.status === "error").length, "error")],
    ]),
    h(
      "div",
      { class: "trace" },
      card("Spans", tree.element, trace_id !== id && h("code", { class: "muted" }, name(trace_id))),
      details,
      h(
        "div",
        { class: "rest" },
        card("Conversation", conversation(timeline, start, reveal)),
        counted.length > 0 &&
          card("Tokens and cost", [tokenSplit(sum), costTable(counted)], muted("Each call counts once")),
        scores.length > 0 && card("Scores", scoreTable(scores)),
      ),
    ),
  ];
}

/** @param {Span[]} calls */
const costTable = (calls) =>
  table(
    [
      { title: "Call", cell: (call) => name(call.model ?? call.name) },
      { title: "Input", kind: "number", cell: (call) => count(call.input_tokens) },
      { title: "Cached", kind: "number", cell: (call) => count(call.cache_read_tokens) },
      { title: "Output", kind: "number", cell: (call) => count(call.output_tokens) },
      { title: "Cost", kind: "number", cell: callCost },
    ],
    calls,
  );

/** @param {Score[]} scores */
const scoreTable = (scores) =>
  table(
    [
      { title: "Score", cell: (score) => name(score.name) },
      { title: "Value", kind: "number", cell: (score) => decimal(score.value) },
      { title: "Source", cell: (score) => name(score.source) },
      { title: "Comment", kind: "prose", cell: (score) => score.comment },
    ],
    scores,
  );
