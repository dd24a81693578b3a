// The frame around every page: the menu, the heading and the filters.

/** @import { Child } from "../dom.js" */
/** @import { IconName } from "./icons.js" */
import { caller } from "../api.js";
import { fill, h } from "../dom.js";
import { current, go, link, NO_FILTERS, refresh } from "../route.js";
import { signOut, workspaces } from "../session.js";
import { toggleTheme } from "../theme.js";
import { iconButton, named, select } from "./controls.js";
import { filterBar } from "./filters.js";
import { icon } from "./icons.js";
import { skeleton } from "./states.js";

/**
 * @typedef {object} View
 * @property {string} title
 * @property {string} [about]
 * @property {[label: string, page: string]} [parent]
 * @property {Child} [actions]
 * @property {boolean} [isFiltered] Whether the time range and the filters bear on it.
 * @property {() => Promise<Child>} body
 */

/**
 * @typedef {object} Destination
 * @property {string} name Its part of the URL.
 * @property {[section: string, label: string, icon: IconName]} [menu]
 * @property {() => View} [view]
 * @property {(id: string) => View} [detail]
 */

const sidebar = h("aside", { class: "sidebar" });
const heading = h("header", { class: "heading" });
const body = h("div", { class: "body" });
const main = h("main", { tabindex: -1 }, heading, body);
const skip = h(
  "button",
  { type: "button", class: "button skip", onclick: () => main.focus() },
  "Skip to content",
);
const frame = h("div", { class: "frame" }, skip, sidebar, main);

/** The workspace and path that the body is of. */
let shown = "";

/** There is only one, since each new `img` would fetch the icon again. */
export const brand = h("span", { class: "brand" }, h("img", { src: "icon.svg", alt: "" }), "spantap");

/**
 * Shows all but the body. If only parameters have changed, the old body stays until the new one comes.
 * @param {View} view
 * @param {Destination[]} pages
 */
export function show(view, pages) {
  const place = `${caller.keyId} ${caller.workspace} ${current().path}`;
  const isNew = place !== shown || !frame.isConnected;
  const isFirst = !frame.isConnected;
  shown = place;
  if (isFirst) fill(document.body, frame);
  document.title = `${view.title} · spantap`;
  sidebar.classList.remove("open");
  fill(sidebar, sidebarOf(pages, view.parent?.[1] ?? current().page));
  fill(heading, headingOf(view));
  body.ariaBusy = "true";
  if (!isNew) return;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  fill(body, skeleton());
  if (!isFirst && document.activeElement?.id !== "workspace") main.focus();
  scrollTo(0, 0);
}

/** @param {Child} content */
export function showBody(content) {
  fill(body, content);
  body.ariaBusy = "false";
}

/** @param {View} view */
function headingOf({ title, about, parent, actions, isFiltered }) {
  const crumb = parent && h("a", { class: "crumb", href: link(parent[1]) }, parent[0]);
  return [
    h("div", { class: "titles" }, crumb, h("h1", { title }, title), about && h("p", {}, about)),
    h("div", { class: "actions" }, actions, iconButton("refresh", "Refresh", refresh, "refresh")),
    isFiltered && filterBar(),
  ];
}

/**
 * @param {Destination[]} pages
 * @param {string} active
 */
function sidebarOf(pages, active) {
  const toggle = iconButton("menu", "Menu", () => {
    toggle.ariaExpanded = String(sidebar.classList.toggle("open"));
  });
  toggle.ariaExpanded = "false";
  const leave = () => {
    signOut();
    refresh();
  };
  return [
    h("div", { class: "top" }, brand, toggle),
    workspaceSwitch(active),
    search(),
    menu(pages, active),
    h(
      "footer",
      {},
      h(
        "span",
        { class: "who" },
        caller.isAdmin ? "Admin key" : "Workspace key",
        h("code", {}, caller.keyId),
      ),
      iconButton("theme", "Switch theme", toggleTheme, "theme"),
      iconButton("leave", "Sign out", leave),
    ),
  ];
}

/**
 * @param {Destination[]} pages
 * @param {string} active
 */
function menu(pages, active) {
  const nav = h("nav", { "aria-label": "Pages" });
  let lastSection = "";
  for (const { name, menu } of pages) {
    if (!menu) continue;
    const [section, label, picture] = menu;
    if (section !== lastSection) nav.append(h("span", { class: "section" }, section));
    lastSection = section;
    const attributes = {
      id: `page-${name}`,
      href: link(name),
      "aria-current": name === active ? "page" : null,
    };
    nav.append(h("a", attributes, icon(picture), label));
  }
  return nav;
}

/** @param {string} page */
function workspaceSwitch(page) {
  const options = named([...workspaces, caller.workspace]);
  const change = (/** @type {string} */ workspace) => go(link(page, { ...NO_FILTERS, workspace }));
  const chosen = caller.isAdmin
    ? select({ id: "workspace", "aria-label": "Workspace" }, options, caller.workspace, change)
    : h("strong", { class: "name", title: caller.workspace }, caller.workspace);
  return h("div", { class: "workspace" }, h("span", { class: "section" }, "Workspace"), chosen);
}

function search() {
  const label = "Request or trace id";
  const input = h("input", { id: "search", "aria-label": label, placeholder: label, autocomplete: "off" });
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    if (input.value.trim()) go(link("requests", { id: input.value.trim() }));
  };
  return h("form", { class: "search", role: "search", onsubmit }, icon("search"), input, h("kbd", {}, "/"));
}

addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof Element && event.target.closest("input, select, dialog");
  if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  document.getElementById("search")?.focus();
});
