// Tables, their pages and their export.

/** @import { Child } from "../dom.js" */
/** @import { Params } from "../route.js" */
/** @import { Page } from "../types.js" */
import { messageOf, request } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { go, here, param, queryString } from "../route.js";
import { selection } from "../usage.js";
import { button, toast } from "./controls.js";

const PAGE_ROWS = 50;
const EXPORT_ROWS = 10_000;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Child} cell
 * @property {"number" | "prose" | "buttons" | "spare"} [kind] A spare one is shown only on a wide screen.
 * @property {string} [sort] The API's name for the order that puts its greatest first.
 */

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {string} [sort] The present order, if the reader may change it.
 */
export function table(columns, rows, sort) {
  /** @param {Column<Row>} column */
  const head = ({ title, kind, sort: own }) => {
    const sorter =
      sort &&
      own &&
      h("button", { id: `sort-${own}`, type: "button", onclick: () => go(here({ sort: own })) }, title);
    const order = sort && own === sort ? "descending" : null;
    return h("th", { scope: "col", class: kind, "aria-sort": order }, sorter || h("span", {}, title));
  };
  const line = (/** @type {Row} */ row) =>
    h(
      "tr",
      {},
      columns.map(({ cell, kind }) => h("td", { class: kind }, cell(row))),
    );
  const body = h("tbody", { onclick: followRow }, rows.map(line));
  return h(
    "div",
    { class: "scroller" },
    h("table", {}, h("thead", {}, h("tr", {}, columns.map(head))), body),
  );
}

/**
 * A click on a row follows the link in its first cell.
 * @param {MouseEvent} event
 */
function followRow({ target }) {
  if (!(target instanceof Element) || target.closest("a, button") || String(getSelection())) return;
  target.closest("tr")?.cells[0]?.querySelector("a")?.click();
}

/** The rows that the URL asks for. */
export const paging = () => ({
  limit: PAGE_ROWS,
  offset: Math.max(0, Math.trunc(Number(param("offset"))) || 0),
});

/** @param {Page<unknown>} page */
export function pager({ rows, has_more }) {
  const { offset } = paging();
  if (!offset && !has_more) return null;
  /** @type {(label: string, to: number, isPossible: boolean) => Child} */
  const turn = (label, to, isPossible) => {
    const onclick = () => {
      go(here({ offset: Math.max(0, to) }));
      scrollTo(0, 0);
    };
    return h("button", { id: label, type: "button", class: "button", disabled: !isPossible, onclick }, label);
  };
  return h(
    "footer",
    { class: "pager" },
    h("span", {}, rows.length ? `Rows ${count(offset + 1)}–${count(offset + rows.length)}` : "No more rows"),
    turn("Previous", offset - PAGE_ROWS, offset > 0),
    turn("Next", offset + PAGE_ROWS, has_more),
  );
}

/**
 * Saves the selection as CSV. A plain link could not send the key.
 * @param {string} name
 * @param {string} path
 * @param {Params} [more]
 */
export function exportButton(name, path, more) {
  const save = async () => {
    const response = await request(
      path + queryString(selection({ ...more, format: "csv", limit: EXPORT_ROWS })),
    );
    const href = URL.createObjectURL(await response.blob());
    h("a", { href, download: `spantap-${name}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    if (response.headers.get("x-has-more") === "true")
      toast(`Only the first ${count(EXPORT_ROWS)} rows were saved.`);
  };
  return button("Export CSV", () => save().catch((error) => toast(messageOf(error))), { icon: "download" });
}
