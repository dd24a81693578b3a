// Buttons, menus and fields.

/** @import { Attribute, Child } from "../dom.js" */
/** @import { IconName } from "./icons.js" */
import { h } from "../dom.js";
import { icon } from "./icons.js";

/** @typedef {[value: string, label: string][]} Options */

/**
 * @param {string} label
 * @param {() => unknown} onclick
 * @param {{ icon?: IconName, kind?: "primary" | "danger" | "quiet" }} [look]
 */
export function button(label, onclick, look = {}) {
  const id = `do-${label}`.replaceAll(" ", "-");
  // An id brings the focus back after a refresh. Buttons with no icon may repeat, so they get none.
  const attributes = { id: look.icon && id, type: "button", class: `button ${look.kind ?? ""}`, onclick };
  return h("button", attributes, look.icon && icon(look.icon), label);
}

/**
 * @param {IconName} name
 * @param {string} label
 * @param {() => unknown} onclick
 * @param {string} [id]
 */
export function iconButton(name, label, onclick, id) {
  const attributes = {
    id,
    type: "button",
    class: "button square",
    title: label,
    "aria-label": label,
    onclick,
  };
  return h("button", attributes, icon(name));
}

/**
 * @param {Record<string, Attribute>} attributes
 * @param {Options} options
 * @param {string} [value]
 * @param {(value: string) => unknown} [onchange]
 */
export function select(attributes, options, value, onchange) {
  const option = (/** @type {Options[0]} */ [it, label]) =>
    h("option", { value: it, selected: it === value }, label);
  const menu = h("select", attributes, options.map(option));
  menu.addEventListener("change", () => onchange?.(menu.value));
  return menu;
}

/**
 * Options that are their own labels.
 * @param {Iterable<string>} names
 * @returns {Options}
 */
export const named = (names) => [...new Set(names)].map((name) => [name, name]);

/**
 * A row of buttons, of which one is pressed.
 * @param {string} label
 * @param {Options} options
 * @param {string} value
 * @param {(value: string) => unknown} onchange
 */
export function segments(label, options, value, onchange) {
  const buttons = options.map(([it, text]) => {
    const press = () => {
      for (const other of buttons) other.ariaPressed = String(other === segment);
      onchange(it);
    };
    const id = `${label}-${it}`.replaceAll(" ", "-");
    /** @type {HTMLButtonElement} */
    const segment = h("button", { id, type: "button", "aria-pressed": it === value, onclick: press }, text);
    return segment;
  });
  return h("div", { class: "segments", role: "group", "aria-label": label }, buttons);
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {Child} [hint]
 */
export function field(label, control, hint) {
  control.id = `field-${label}`.replaceAll(" ", "-");
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  const isBox = control.getAttribute("type") === "checkbox";
  return h(
    "div",
    { class: isBox ? "field check" : "field" },
    h("label", { for: control.id }, label),
    control,
    hint && h("small", { id: `${control.id}-hint` }, hint),
  );
}

/**
 * Shows or hides a control's field. A hidden one is not validated.
 * @param {HTMLInputElement} control
 * @param {boolean} isWanted
 */
export function offer(control, isWanted) {
  control.disabled = !isWanted;
  control.closest(".field")?.toggleAttribute("hidden", !isWanted);
}

/**
 * Text to copy. A page that is not on HTTPS or localhost has no clipboard, so there it is only selected.
 * @param {string} text
 */
export function copyable(text) {
  const block = h("pre", {}, text);
  const copy = async () => {
    getSelection()?.selectAllChildren(block);
    await navigator.clipboard?.writeText(text).then(
      () => toast("Copied"),
      () => {},
    );
  };
  return h("div", { class: "copyable" }, block, iconButton("copy", "Copy", copy));
}

/** @param {string} text */
export function toast(text) {
  const note = h("div", { class: "toast", role: "status", popover: "manual" }, text);
  document.querySelector(".toast")?.remove();
  document.body.appendChild(note).showPopover();
  setTimeout(() => note.remove(), 4000);
}
