// What a page shows when it has no data: loading, failed or empty.

/** @import { Child } from "../dom.js" */
import { caller, hasStatus, messageOf } from "../api.js";
import { h } from "../dom.js";
import { go, here, NO_FILTERS, param, refresh } from "../route.js";
import { hasTraffic } from "../usage.js";
import { button, copyable } from "./controls.js";
import { isFiltered } from "./filters.js";

export const skeleton = () =>
  h(
    "div",
    { class: "skeleton", role: "progressbar", "aria-label": "Loading" },
    Array.from({ length: 5 }, () => h("div")),
  );

/**
 * @param {string} title
 * @param {Child} text
 * @param {Child} [actions]
 */
export const message = (title, text, actions) =>
  h(
    "section",
    { class: "card message" },
    h("h2", {}, title),
    h("p", {}, text),
    actions && h("div", { class: "actions" }, actions),
  );

/** @param {unknown} error */
export function failure(error) {
  const title = hasStatus(error, 404) ? "Not found" : "This could not be loaded";
  const box = message(title, `${messageOf(error)}.`, button("Try again", refresh));
  box.role = "alert";
  return box;
}

/** For a selection with no calls: how to widen it or, in a new workspace, how to send the first. */
export async function noCalls() {
  if (!(await hasTraffic())) return firstRequest();
  return message(
    "No requests match",
    "This workspace has traffic, but none in this time range with these filters.",
    [
      isFiltered() && button("Clear the filters", () => go(here(NO_FILTERS))),
      param("range") !== "all" &&
        button("Show all time", () => go(here({ range: "all", from: null, to: null }))),
    ],
  );
}

function firstRequest() {
  const url = new URL(".", location.href).href.replace(/\/$/, "");
  const config = `[feed]\nurl = "${url}"\nkey = { env = "SPANTAP_KEY" }`;
  const call = [
    "curl http://127.0.0.1:4747/openai/v1/chat/completions \\",
    '  -H "authorization: Bearer $OPENAI_API_KEY" -H "content-type: application/json" \\',
    `  -d '{"model": "gpt-4.1-mini", "messages": [{"role": "user", "content": "Hello"}]}'`,
  ].join("\n");
  /** @type {(title: string, text: Child, code: string) => Child} */
  const step = (title, text, code) => h("li", {}, h("h3", {}, title), h("p", {}, text), copyable(code));
  const code = (/** @type {string} */ text) => h("code", {}, text);
  return h(
    "section",
    { class: "card welcome" },
    h("h2", {}, "Send your first request"),
    h(
      "p",
      {},
      "The workspace ",
      h("bdi", {}, caller.workspace),
      " has no traffic yet. If you started ",
      code("spantap serve --console"),
      ", go straight to step 3. Its calls are in the workspace ",
      h("b", {}, "default"),
      ", unless its config names another.",
    ),
    h(
      "ol",
      {},
      step("Point a tap at this console", ["Save this as ", code("spantap.toml"), "."], config),
      step(
        "Start it",
        "Use a key of this workspace. An admin makes one on the Keys page.",
        "SPANTAP_KEY=stk_... spantap serve --config spantap.toml",
      ),
      step(
        "Call a model through it",
        [
          "An SDK needs only its base URL changed, as in ",
          code("OPENAI_BASE_URL=http://127.0.0.1:4747/openai/v1"),
          ".",
        ],
        call,
      ),
    ),
    button("Check again", refresh, { kind: "primary" }),
  );
}
