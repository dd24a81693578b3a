// API keys. Only an admin makes or revokes them.

/** @import { Key } from "../types.js" */
/** @import { View } from "../ui/shell.js" */
/** @import { Column } from "../ui/table.js" */
import { caller, get, send } from "../api.js";
import { h } from "../dom.js";
import { refresh } from "../route.js";
import { loadWorkspaces } from "../session.js";
import { badge, muted, name, time } from "../ui/cards.js";
import { button, copyable, field, offer, select } from "../ui/controls.js";
import { deleteButton, dialog } from "../ui/dialog.js";
import { table } from "../ui/table.js";

/** @type {Record<string, [label: string, rights: string]>} */
const ROLES = {
  workspace: ["Workspace", "Reads and writes one workspace."],
  gateway: ["Gateway", "For a tap: sends spans for any workspace, and cannot sign in."],
  admin: ["Admin", "Reads and writes every workspace, and manages keys."],
};

/** @type {Column<Key>[]} */
const COLUMNS = [
  { title: "Key", cell: (key) => [h("code", {}, `${key.id}…`), key.id === caller.keyId && badge("yours")] },
  { title: "Label", cell: (key) => name(key.label) },
  { title: "Role", cell: (key) => ROLES[key.role]?.[0] },
  { title: "Workspace", cell: (key) => (key.workspace ? name(key.workspace) : muted("all")) },
  { title: "Created", cell: (key) => muted(time(key.created_at)) },
  { title: "State", cell: (key) => (key.revoked_at ? badge("revoked") : badge("active", "good")) },
  { title: "Actions", kind: "buttons", cell: (key) => caller.isAdmin && !key.revoked_at && revoke(key) },
];

/** @param {Key} key */
function revoke({ id }) {
  const effect =
    id === caller.keyId
      ? "You signed in with it, so you will be signed out."
      : "Whatever uses it loses access at once.";
  return deleteButton("Revoke", `Revoke ${id}…?`, effect, `v1/keys/${id}`);
}

/** @returns {View} */
export const keys = () => ({
  title: "Keys",
  about: caller.isAdmin
    ? "The keys of every workspace. The console keeps only a hash of each."
    : "This workspace's keys. Only an admin can make or revoke one.",
  actions: caller.isAdmin && button("Create key", askKey, { icon: "plus", kind: "primary" }),
  async body() {
    /** @type {{ keys: Key[] }} */
    const { keys } = await get("v1/keys");
    return h("section", { class: "card", "aria-label": "Keys" }, table(COLUMNS, keys));
  },
});

function askKey() {
  const workspace = h("input", { required: true, value: caller.workspace, autocomplete: "off" });
  const label = h("input", { autocomplete: "off" });
  const rights = h("span");
  const adapt = () => {
    rights.textContent = ROLES[role.value]?.[1] ?? "";
    offer(workspace, role.value === "workspace");
  };
  const role = select(
    {},
    Object.entries(ROLES).map(([it, [title]]) => [it, title]),
    undefined,
    adapt,
  );
  const run = async () => {
    const wanted = {
      role: role.value,
      workspace: workspace.disabled ? undefined : workspace.value.trim(),
      label: label.value,
    };
    const { key } = await (await send("POST", "v1/keys", wanted)).json();
    dialog("Your new key", [h("p", {}, "Copy it now. It cannot be shown again."), copyable(key)]);
    loadWorkspaces().then(refresh, refresh);
  };
  const fields = [
    field("Role", role, rights),
    field("Workspace name", workspace, "A new name makes a new workspace."),
    field("Label", label, "What it is for."),
  ];
  dialog("Create a key", fields, { label: "Create", run });
  adapt();
}
