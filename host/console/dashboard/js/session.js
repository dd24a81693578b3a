// Signing in and out, and an admin's choice of workspace.

/** @import { Key, Page, Share } from "./types.js" */
import { ApiError, caller, get } from "./api.js";
import { note, param, queryString } from "./route.js";

const STORED = "spantap.key";

/** Those that an admin can switch between, the busiest first. */
export let workspaces = /** @type {string[]} */ ([]);

/** Takes the key out of a link such as `#key=KEY&workspace=NAME`, and out of the tab's history. */
export function takeLinkedKey() {
  const linked = new URLSearchParams(location.hash.startsWith("#/") ? "" : location.hash.slice(1));
  const key = linked.get("key");
  if (key === null) return;
  history.replaceState(null, "", `#/${queryString({ workspace: linked.get("workspace") })}`);
  sessionStorage.setItem(STORED, key);
}

export const storedKey = () => sessionStorage.getItem(STORED) ?? localStorage.getItem(STORED);

/**
 * @param {string} key
 * @param {boolean} outlivesTab
 */
export function storeKey(key, outlivesTab) {
  sessionStorage.removeItem(STORED);
  (outlivesTab ? localStorage : sessionStorage).setItem(STORED, key);
}

/** @param {string} key */
export async function signIn(key) {
  // `fetch` would refuse such a header, which would look like a console that is down.
  if (!/^[!-~]+$/.test(key)) throw new ApiError(401, "that is not a key");
  Object.assign(caller, { key, keyId: "", isAdmin: false, workspace: "" });
  /** @type {{ user_id: string, project_id: string | null, is_platform_admin: boolean }} */
  const me = await get("api/me/context");
  if (me.is_platform_admin) await loadWorkspaces();
  Object.assign(caller, { keyId: me.user_id, isAdmin: me.is_platform_admin, workspace: me.project_id ?? "" });
}

export function signOut() {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(STORED);
  Object.assign(caller, { key: "", keyId: "" });
}

export async function loadWorkspaces() {
  /** @type {[Page<Share>, { keys: Key[] }]} */
  const [busy, { keys }] = await Promise.all([
    get("v1/admin/chargeback", { sort: "requests" }),
    get("v1/keys"),
  ]);
  const keyed = keys.filter((key) => !key.revoked_at).map((key) => key.workspace);
  const names = [...busy.rows.map((row) => row.key), "default", ...keyed.sort()];
  workspaces = [...new Set(names.filter((name) => typeof name === "string"))];
}

/** An admin's workspace is the URL's, so that a link shows the same to another admin. */
export function settleWorkspace() {
  if (caller.isAdmin)
    caller.workspace = param("workspace") ?? (caller.workspace || workspaces[0] || "default");
  note({ workspace: caller.isAdmin ? caller.workspace : null });
}
