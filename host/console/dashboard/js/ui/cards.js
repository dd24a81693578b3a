// The boxes that pages are laid out in, and the small things that go in them.

/** @import { Child, Children } from "../dom.js" */
import { h } from "../dom.js";
import { DASH, instant, second } from "../format.js";

/**
 * @param {string} title
 * @param {Child} content
 * @param {Child} [aside] Beside the title: a control, a link or a remark.
 */
export const card = (title, content, aside) =>
  h("section", { class: "card", "aria-label": title }, h("header", {}, h("h2", {}, title), aside), content);

/** @param {Children} cards */
export const columns = (...cards) => h("div", { class: `columns of-${cards.length}` }, cards);

/** @param {Child} text */
export const blank = (text) => h("p", { class: "blank" }, text);

/** @param {Children} text */
export const muted = (...text) => h("span", { class: "muted" }, text);

/** @typedef {[label: string, value: string, remark?: Child]} Tile */

/**
 * @param {Tile[]} figures
 * @param {"major" | "minor"} [size]
 */
export function tiles(figures, size = "major") {
  const tile = (/** @type {Tile} */ [label, value, remark]) =>
    h(
      "div",
      { class: "tile", role: "group", "aria-label": label },
      h("span", {}, label),
      value === DASH ? h("strong", { class: "unknown" }, "unknown") : h("strong", {}, value),
      remark && h("small", {}, remark),
    );
  return h("div", { class: `tiles ${size}` }, figures.map(tile));
}

/**
 * Those with no value are left out.
 * @param {[label: string, value: Child][]} pairs
 */
export const facts = (pairs) =>
  h(
    "dl",
    { class: "facts" },
    pairs.map(([label, value]) => value && [h("dt", {}, label), h("dd", {}, value)]),
  );

/**
 * @param {string} text
 * @param {"good" | "warn" | "bad" | "plain"} [tone]
 */
export const badge = (text, tone = "plain") => h("span", { class: `badge ${tone}`, title: text }, text);

/**
 * A name from traffic, which may be long, or missing.
 * @param {string | null | undefined} text
 * @param {string | null} [href]
 */
export function name(text, href) {
  if (!text) return muted(DASH);
  return h(href ? "a" : "span", { class: "name", title: text, href }, text);
}

/** @param {string} at */
export const time = (at) => h("time", { datetime: at, title: instant(at) }, second(at));

/**
 * A bar that is filled to a share from 0 to 1.
 * @param {number} share
 * @param {string} [tone]
 */
export const meter = (share, tone = "") =>
  h("span", { class: `meter ${tone}`, "--share": Math.min(share || 0, 1) });
