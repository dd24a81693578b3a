// The time range and the filters. Each control only changes the URL.

/** @import { Catalog } from "../types.js" */
/** @import { Options } from "./controls.js" */
import { caller, get } from "../api.js";
import { fill, h } from "../dom.js";
import { minute } from "../format.js";
import { choice, FILTERS, go, here, NO_FILTERS, param } from "../route.js";
import { RANGES, timeRange } from "../usage.js";
import { button, field, iconButton, named, select } from "./controls.js";
import { dialog } from "./dialog.js";

/** The filters that have a menu, and the part of the catalogue that fills it. */
const LISTED = /** @type {const} */ ({
  model: "models",
  provider: "providers",
  app: "apps",
  status: "statuses",
});
const TYPED = Object.entries(FILTERS).filter(([name]) => !(name in LISTED));

/** @type {{ whose: string, choices: Promise<Catalog | null> } | null} */
let cached = null;
addEventListener("refresh", () => {
  cached = null;
});

/** It reads all of a workspace's calls, so it is asked for only once. The filters work without it. */
export function catalog() {
  const whose = `${caller.keyId} ${caller.workspace}`;
  if (cached?.whose !== whose) {
    const choices = /** @type {Promise<Catalog>} */ (get("v1/telemetry/catalog")).catch(() => null);
    cached = { whose, choices };
  }
  return cached.choices;
}

export const isFiltered = () => Object.keys(FILTERS).some(param);

export function filterBar() {
  return h(
    "div",
    { class: "filters", role: "group", "aria-label": "Filters" },
    rangeMenu(),
    Object.entries(LISTED).map(([name, list]) => filterMenu(name, list)),
    TYPED.map(([name, label]) => chip(name, label)),
    button("Filter", addFilter, { icon: "plus", kind: "quiet" }),
    isFiltered() && button("Clear", () => go(here(NO_FILTERS)), { kind: "quiet" }),
  );
}

function rangeMenu() {
  const [from, to] = [param("from"), param("to")];
  const presets = Object.entries(RANGES).sort(([, a], [, b]) => a.hours - b.hours);
  /** @type {Options} */
  const options = [
    ...presets.map(([name, { label }]) => /** @type {Options[0]} */ ([name, label])),
    ["ask", "Custom…"],
  ];
  if (from || to) options.push(["custom", `${from ? minute(from) : "Start"} – ${to ? minute(to) : "now"}`]);
  const chosen = from || to ? "custom" : choice("range", RANGES);
  const menu = select({ id: "range", "aria-label": "Time range" }, options, chosen, (range) => {
    if (range !== "ask") return go(here({ range, from: null, to: null }));
    menu.value = chosen;
    askRange();
  });
  return menu;
}

function askRange() {
  const range = timeRange();
  const [from, to] = [timeInput(range.from), timeInput(range.to)];
  from.required = true;
  const run = () => {
    if (to.value && to.value <= from.value) throw new Error("The range must end after it starts.");
    const [start, end] = [from, to].map(({ value }) => value && new Date(value).toISOString());
    go(here({ range: null, from: start, to: end }));
  };
  const fields = [field("From", from, "In your time zone."), field("To", to, "Leave it empty for now.")];
  dialog("Custom range", fields, { label: "Apply", run });
}

/** @param {string | null | undefined} time */
function timeInput(time) {
  const input = h("input", { type: "datetime-local" });
  const date = new Date(time ?? Number.NaN);
  input.valueAsNumber = (Math.floor(date.getTime() / 60_000) - date.getTimezoneOffset()) * 60_000;
  return input;
}

/**
 * @param {string} name
 * @param {keyof Catalog} list
 */
function filterMenu(name, list) {
  const value = param(name) ?? "";
  /** @type {Options} */
  const first = [["", `All ${list}`], ...named(value ? [value] : [])];
  const attributes = { id: `filter-${name}`, "aria-label": FILTERS[name], class: value && "set" };
  const menu = select(attributes, first, value, (chosen) => go(here({ [name]: chosen })));
  catalog().then((choices) => {
    // In the catalogue's order, or the arrow keys could never get past the second.
    const listed = choices?.[list] ?? [];
    if (listed.includes(value)) menu.remove(1);
    for (const it of listed) menu.add(new Option(it, it, false, it === value));
  });
  return menu;
}

/**
 * @param {string} name
 * @param {string} label
 */
function chip(name, label) {
  const value = param(name);
  if (!value) return null;
  const remove = iconButton("close", `Remove the filter ${label}`, () => go(here({ [name]: null })));
  return h("span", { class: "chip" }, label, h("strong", { class: "name", title: value }, value), remove);
}

function addFilter() {
  const text = h("input", { required: true, autocomplete: "off" });
  const gap = select({}, named(["estimated", "missing", "unpriced"]));
  const slot = h("div");
  const control = () => (name.value === "gap" ? gap : text);
  const showControl = () => fill(slot, field("Is exactly", control()));
  const name = select({}, TYPED, undefined, showControl);
  showControl();
  const run = () => go(here({ [name.value]: control().value.trim() }));
  dialog("Add a filter", [field("Field", name), slot], { label: "Apply", run });
}
