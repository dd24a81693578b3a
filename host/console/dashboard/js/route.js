// What is shown is all in the URL's fragment: `#/page/id?name=value`.

/** @typedef {Record<string, string | number | null | undefined>} Params */

/** What calls can be filtered by: the API's name for each, and ours. */
export const FILTERS = /** @type {Record<string, string>} */ ({
  model: "Model",
  provider: "Provider",
  app: "App",
  status: "Status",
  user: "End user",
  session: "Session",
  agent: "Agent",
  prompt: "Prompt",
  environment: "Environment",
  error_type: "Error type",
  gap: "Cost gap",
  fault: "Plugin fault",
});

export const NO_FILTERS = Object.fromEntries(Object.keys(FILTERS).map((name) => [name, null]));

/** These go along from page to page. */
const CARRIED = ["workspace", "range", "from", "to", ...Object.keys(FILTERS)];

export function current() {
  const [path = "", ...query] = location.hash.slice(1).split("?");
  const [, page = "", id = ""] = path.split("/");
  return { path: path || "/", page, id: decoded(id), params: new URLSearchParams(query.join("?")) };
}

/** @param {string} text */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** @param {string} name */
export const param = (name) => current().params.get(name) || null;

/** @param {string[]} names */
export function params(names) {
  const all = current().params;
  return Object.fromEntries(names.map((name) => [name, all.get(name) || null]));
}

/**
 * A parameter if it is one of the choices, or else the first of them.
 * @param {string} name
 * @param {Record<string, unknown>} choices
 */
export function choice(name, choices) {
  const value = param(name) ?? "";
  return Object.hasOwn(choices, value) ? value : (Object.keys(choices)[0] ?? "");
}

/**
 * A query with its `?`, or nothing if no value is set.
 * @param {Params} values
 */
export function queryString(values) {
  const set = Object.entries(values).filter(([, value]) => value);
  return set.length ? `?${new URLSearchParams(set.map(([name, value]) => [name, String(value)]))}` : "";
}

/**
 * A link to a page, with the present workspace, range and filters.
 * @param {string} page
 * @param {Params & { id?: string }} [changes]
 */
export function link(page, { id, ...changes } = {}) {
  return `#/${page}${id ? `/${encodeURIComponent(id)}` : ""}${queryString({ ...params(CARRIED), ...changes })}`;
}

/**
 * A link to this page with some parameters changed, from its first row unless one of them is `offset`.
 * @param {Params} changes
 */
export function here(changes) {
  const { path, params } = current();
  return `#${path}${queryString({ ...Object.fromEntries(params), offset: null, ...changes })}`;
}

/** @param {string} href */
export function go(href) {
  location.hash = href;
}

/**
 * Notes in the URL a change that the page has already shown.
 * @param {Params} changes
 */
export function note(changes) {
  history.replaceState(null, "", here({ offset: param("offset"), ...changes }));
}

/** Loads the page's data again. */
export function refresh() {
  dispatchEvent(new Event("refresh"));
}
