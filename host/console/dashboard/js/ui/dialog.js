// Forms, and the modal dialogs that hold them.

/** @import { Child } from "../dom.js" */
import { messageOf, send } from "../api.js";
import { h } from "../dom.js";
import { refresh } from "../route.js";
import { button } from "./controls.js";

/**
 * @typedef {object} Action
 * @property {string} label
 * @property {() => unknown} run What it throws is shown in the form.
 * @property {boolean} [isDanger]
 */

/**
 * @param {Child} fields
 * @param {Action} action
 * @param {{ cancel?: () => void, problem?: string }} [more]
 */
export function form(fields, action, { cancel, problem } = {}) {
  const alert = h("p", { class: "problem", role: "alert" }, problem);
  const submit = h("button", { class: `button ${action.isDanger ? "danger" : "primary"}` }, action.label);
  const onsubmit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    // `disabled` would take the focus from it.
    if (submit.ariaDisabled) return;
    submit.ariaDisabled = "true";
    try {
      await action.run();
    } catch (error) {
      alert.textContent = messageOf(error);
    }
    submit.ariaDisabled = null;
  };
  return h("form", { onsubmit }, fields, alert, h("footer", {}, cancel && button("Cancel", cancel), submit));
}

/**
 * It closes once its action has succeeded. With no action, it only tells.
 * @param {string} title
 * @param {Child} fields
 * @param {Action} [action]
 */
export function dialog(title, fields, action) {
  const close = () => box.close();
  const run = async () => {
    await action?.run();
    close();
  };
  const content = form(fields, { label: "Done", ...action, run }, { cancel: action && close });
  const box = h("dialog", { "aria-label": title }, h("h2", {}, title), content);
  box.addEventListener("close", () => box.remove());
  document.body.appendChild(box).showModal();
}

/**
 * A row's button that asks, and then deletes.
 * @param {string} label
 * @param {string} question
 * @param {Child} effect
 * @param {string} path
 */
export function deleteButton(label, question, effect, path) {
  const run = () => send("DELETE", path).then(refresh);
  return button(label, () => dialog(question, h("p", {}, effect), { label, run, isDanger: true }), {
    kind: "quiet",
  });
}
