// All that is known of one span.

/** @import { Attributes, Span, Whose } from "../types.js" */
import { h } from "../dom.js";
import { captured, count, duration, instant } from "../format.js";
import { FILTERS } from "../route.js";
import { status } from "../ui/calls.js";
import { badge, facts, muted, name } from "../ui/cards.js";
import { callCost } from "../ui/cost.js";
import { groupName } from "../ui/groups.js";
import { kindTag } from "./waterfall.js";

/** @type {Whose[]} */
const LINKED = ["model", "provider", "app", "user", "session", "agent", "prompt", "environment"];

/** A longer value is folded. */
const SHORT_VALUE = 160;

/** @type {<Value>(value: Value | null, show: (value: Value) => string) => string | null} */
const ifKnown = (value, show) => (value === null ? null : show(value));
const yesOrNo = (/** @type {boolean} */ flag) => (flag ? "yes" : "no");
const code = (/** @type {string | null} */ text) => text && h("code", {}, text);

/** @param {Span} span */
export function inspector(span) {
  const hasCost = span.cost_usd !== null || span.gap !== null;
  return [
    h("header", {}, kindTag(span), h("h2", {}, name(span.name)), status(span)),
    span.status_message && h("p", { class: "problem" }, span.status_message),
    facts([
      ["Started", instant(span.start_time)],
      ["Latency", duration(span.latency_ms)],
      ["First token", ifKnown(span.first_token_ms, duration)],
      ["Cost", hasCost && [callCost(span), !span.counted && muted(" (counted in the spans below it)")]],
      ["Input tokens", ifKnown(span.input_tokens, count)],
      ["Cache read", ifKnown(span.cache_read_tokens, count)],
      ["Cache write", ifKnown(span.cache_write_tokens, count)],
      ["Output tokens", ifKnown(span.output_tokens, count)],
      ["Reasoning", ifKnown(span.reasoning_tokens, count)],
      ["Plugin fault", span.fault && badge(span.fault, "warn")],
      ...LINKED.map(
        (by) =>
          /** @type {[string, HTMLElement | null]} */ ([FILTERS[by], span[by] && groupName(by, span[by])]),
      ),
      ["Gateway cache hit", ifKnown(span.cache_hit, yesOrNo)],
      ["Attempts", ifKnown(span.attempts, count)],
      ["Fallback", ifKnown(span.fallback, yesOrNo)],
      ["Service", span.service],
      ["Request id", code(span.request_id)],
      ["Provider's id", code(span.provider_request_id)],
      ["Span id", code(span.span_id)],
    ]),
    attributeList("Attributes", span.attributes),
    span.events.map((event) => attributeList(`Event: ${event.name}`, event.attributes)),
  ];
}

/**
 * @param {string} title
 * @param {Attributes} attributes
 */
function attributeList(title, attributes) {
  const pairs = Object.entries(attributes).map(([key, value]) => [
    h("dt", {}, key),
    h("dd", {}, attributeValue(value)),
  ]);
  return [
    h("h3", {}, title),
    pairs.length ? h("dl", { class: "attributes" }, pairs) : h("p", { class: "blank" }, "None"),
  ];
}

/** @param {unknown} value */
function attributeValue(value) {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  if (text.length <= SHORT_VALUE) return text;
  return h("details", {}, h("summary", {}, text.slice(0, SHORT_VALUE)), h("pre", {}, captured(value)));
}
