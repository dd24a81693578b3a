// Calls the console. URLs are relative, so that it can be behind a path prefix.

/** @import { Params } from "./route.js" */
import { queryString } from "./route.js";

/** Who every call is made as. */
export const caller = { key: "", keyId: "", isAdmin: false, workspace: "" };

export class ApiError extends Error {
  /**
   * @param {number} status Zero if there was no answer.
   * @param {string} detail
   */
  constructor(status, detail) {
    super(detail.charAt(0).toUpperCase() + detail.slice(1));
    this.status = status;
  }
}

/**
 * @param {unknown} error
 * @param {number} status
 */
export const hasStatus = (error, status) => error instanceof ApiError && error.status === status;

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
export async function request(path, options) {
  const headers = { "x-api-key": caller.key, "content-type": "application/json" };
  const scope = caller.isAdmin && { "x-workspace-id": encodeURIComponent(caller.workspace) };
  const response = await fetch(path, { ...options, headers: { ...headers, ...scope } }).catch(() => {
    throw new ApiError(0, "the console cannot be reached");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => null);
  throw new ApiError(response.status, String(problem?.detail ?? `the answer was HTTP ${response.status}`));
}

/**
 * @template Answer
 * @param {string} path
 * @param {Params} [params]
 * @param {AbortSignal} [signal]
 * @returns {Promise<Answer>}
 */
export async function get(path, params = {}, signal) {
  return (await request(path + queryString(params), { signal })).json();
}

/**
 * @param {"POST" | "PUT" | "DELETE"} method
 * @param {string} path
 * @param {object} [body]
 */
export const send = (method, path, body) => request(path, { method, body: JSON.stringify(body) });
