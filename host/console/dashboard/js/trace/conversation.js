// What was said and which tools were called, in order.

/** @import { Turn } from "../types.js" */
import { h } from "../dom.js";
import { captured, duration, plural } from "../format.js";
import { badge, blank, muted, name } from "../ui/cards.js";
import { button } from "../ui/controls.js";
import { exactly } from "./totals.js";

/**
 * @param {Turn[]} turns
 * @param {number} start When the trace began.
 * @param {(spanId: string) => void} reveal
 */
export function conversation(turns, start, reveal) {
  if (!turns.length) return blank("No content was captured. A tap records it only with --capture-content.");
  /** @param {Turn} turn */
  const item = (turn) => {
    const isTool = turn.kind.startsWith("tool");
    const header = h(
      "header",
      {},
      h("strong", {}, name(isTool ? `Tool ${turn.name ?? "result"}` : (turn.role ?? "assistant"))),
      turn.ok === false && badge("failed", "bad"),
      turn.kind === "assistant" && turn.lane && muted(name(turn.lane)),
      muted(
        `+${duration(Math.round(exactly(turn.ts) - start))}`,
        turn.tokens_out ? ` · ${plural(turn.tokens_out, "token")}` : "",
      ),
      button("Show span", () => reveal(turn.span_id), { kind: "quiet" }),
    );
    const content = isTool
      ? h("div", { class: "exchange" }, part("Arguments", turn.arguments), part("Result", turn.output))
      : h("p", {}, turn.text);
    return h("li", { class: isTool ? "tool" : turn.kind }, header, content);
  };
  return h("ol", { class: "conversation" }, turns.map(item));
}

/**
 * @param {string} label
 * @param {unknown} value
 */
const part = (label, value) =>
  value !== null && value !== undefined && h("div", {}, h("small", {}, label), h("pre", {}, captured(value)));
