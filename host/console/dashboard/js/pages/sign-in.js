// Asks for a key.

import { fill, h } from "../dom.js";
import { refresh } from "../route.js";
import { signIn, storeKey } from "../session.js";
import { field } from "../ui/controls.js";
import { form } from "../ui/dialog.js";
import { brand } from "../ui/shell.js";

/** @param {string} [problem] Why the last key did not do. */
export function showSignIn(problem) {
  const key = h("input", {
    type: "password",
    required: true,
    placeholder: "stk_…",
    autocomplete: "current-password",
  });
  const stays = h("input", { type: "checkbox" });
  const run = async () => {
    await signIn(key.value.trim());
    storeKey(key.value.trim(), stays.checked);
    refresh();
  };
  // A password manager files the key under this.
  const account = h("input", { hidden: true, autocomplete: "username", value: "spantap" });
  const fields = [account, field("API key", key), field("Stay signed in on this browser", stays)];
  const box = h(
    "section",
    { class: "card" },
    h("h1", {}, "Sign in"),
    h("p", {}, "Use an admin key, or a workspace's key."),
    form(fields, { label: "Sign in", run }, { problem }),
  );
  const help = h(
    "p",
    {},
    "The first start prints an admin key. To make another:",
    h("code", {}, "spantap key create --data DIR --admin"),
  );
  document.title = "Sign in · spantap";
  fill(document.body, h("main", { class: "sign-in" }, brand, box, help));
  key.focus();
}
