// The tree of spans, each with a bar for when it ran. It takes the usual keys of a tree.

/** @import { Span } from "../types.js" */
import { h } from "../dom.js";
import { duration } from "../format.js";
import { name } from "../ui/cards.js";
import { icon } from "../ui/icons.js";
import { exactly, extent } from "./totals.js";

/** Deeper spans are indented no further, which leaves room for their names. */
const MAX_INDENT = 8;

/** @typedef {{ span: Span, row: HTMLElement, parent?: Item }} Item */

/** @param {Span} span */
export const kindTag = ({ kind }) =>
  h("span", { class: `kind ${kind}` }, kind === "generation" ? "llm" : kind);

/**
 * @param {Span[]} spans Each after its parent.
 * @param {(span: Span) => void} onchoose
 */
export function waterfall(spans, onchoose) {
  const { start, length } = extent(spans);
  /** @type {Item[]} */
  const ancestors = [];
  const items = spans.map((span, at) => {
    const hasChildren = (spans[at + 1]?.depth ?? 0) > span.depth;
    /** @type {Item} */
    const item = {
      span,
      row: rowOf(span, hasChildren, start, length || 1),
      parent: ancestors[span.depth - 1],
    };
    ancestors[span.depth] = item;
    item.row.addEventListener("click", ({ target }) => {
      if (target instanceof Element && target.closest(".fold")) fold(item, item.row.ariaExpanded === "true");
      choose(item);
    });
    item.row.addEventListener("keydown", (event) => press(item, event));
    return item;
  });

  /** @type {(item: Item, isFolded: boolean) => void} */
  function fold({ row }, isFolded) {
    if (row.ariaExpanded === null) return;
    row.ariaExpanded = String(!isFolded);
    for (const { row, parent } of items)
      row.hidden = Boolean(parent && (parent.row.hidden || parent.row.ariaExpanded === "false"));
  }

  /** @param {Item | undefined} item */
  function choose(item) {
    if (!item) return;
    for (let above = item.parent; above && item.row.hidden; above = above.parent) fold(above, false);
    for (const { row } of items) {
      row.ariaSelected = String(row === item.row);
      row.tabIndex = row === item.row ? 0 : -1;
    }
    onchoose(item.span);
    // The first choice is made before the tree is on the page.
    requestAnimationFrame(() => bringIntoView(item.row));
  }

  /** @type {(item: Item, event: KeyboardEvent) => void} */
  function press(item, event) {
    const shown = items.filter(({ row }) => !row.hidden);
    const [at, expanded] = [shown.indexOf(item), item.row.ariaExpanded];
    /** @type {Record<string, Item | undefined>} */
    const targets = {
      ArrowDown: shown[at + 1],
      ArrowUp: shown[at - 1],
      Home: shown[0],
      End: shown.at(-1),
      ArrowLeft: expanded === "true" ? item : item.parent,
      ArrowRight: expanded === "true" ? shown[at + 1] : item,
    };
    if (!(event.key in targets) || event.altKey || event.metaKey) return;
    event.preventDefault();
    const target = targets[event.key];
    if (target === item && ["ArrowLeft", "ArrowRight"].includes(event.key))
      fold(item, event.key === "ArrowLeft");
    choose(target);
    target?.row.focus();
  }

  const marks = length ? [0, length / 2, length].map((ms) => h("span", {}, duration(ms))) : [];
  const element = h(
    "div",
    { class: "waterfall" },
    h("div", { class: "ruler", "aria-hidden": true }, h("div", {}, marks)),
    h(
      "div",
      { role: "tree", "aria-label": "Span tree" },
      items.map(({ row }) => row),
    ),
  );
  return {
    element,
    choose: (/** @type {string} */ id) => choose(items.find(({ span }) => span.span_id === id)),
  };
}

/**
 * @param {Span} span
 * @param {boolean} hasChildren
 * @param {number} start
 * @param {number} length
 */
function rowOf(span, hasChildren, start, length) {
  const isError = span.status === "error";
  const bar = h("span", {
    class: `bar ${span.kind}`,
    "--from": (exactly(span.start_time) - start) / length,
    "--share": (span.latency_ms ?? 0) / length,
    "--waiting": span.latency_ms ? (span.first_token_ms ?? 0) / span.latency_ms : 0,
  });
  return h(
    "div",
    {
      role: "treeitem",
      class: isError ? "failed" : null,
      "aria-level": span.depth + 1,
      "aria-expanded": hasChildren || null,
      "--depth": Math.min(span.depth, MAX_INDENT),
    },
    h(
      "span",
      { class: "label" },
      h("span", { class: "fold" }, hasChildren && icon("chevron")),
      kindTag(span),
      name(span.name),
      isError && h("span", { role: "img", "aria-label": "failed" }, icon("warning")),
    ),
    h("span", { class: "took" }, duration(span.latency_ms)),
    h("span", { class: "track" }, bar),
  );
}

/**
 * Scrolls only the tree. `scrollIntoView` would move the page too.
 * @param {HTMLElement} row
 */
function bringIntoView({ parentElement: tree, offsetTop, offsetHeight }) {
  if (!tree) return;
  tree.scrollTop = Math.min(
    offsetTop,
    Math.max(tree.scrollTop, offsetTop + offsetHeight - tree.clientHeight),
  );
}
