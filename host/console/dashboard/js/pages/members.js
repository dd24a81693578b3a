// End users, sessions and prompt templates: a list of each, and a page for each one.

/** @import { Child } from "../dom.js" */
/** @import { View } from "../ui/shell.js" */
import { caller, get, send } from "../api.js";
import { h } from "../dom.js";
import { count, duration, money, plural } from "../format.js";
import { go, link } from "../route.js";
import { recentCard } from "../ui/calls.js";
import { card, columns, facts } from "../ui/cards.js";
import { button, toast } from "../ui/controls.js";
import { dialog } from "../ui/dialog.js";
import { summaryTiles, tokenSplit } from "../ui/figures.js";
import { ranking } from "../ui/groups.js";
import { seriesCard } from "../ui/series.js";
import { message, noCalls } from "../ui/states.js";
import { groups, recent, series, summary } from "../usage.js";
import { grouped } from "./breakdown.js";
import { askBudget } from "./budgets.js";

/**
 * @typedef {object} Kind
 * @property {string} by
 * @property {string} page
 * @property {string} title
 * @property {string} about
 * @property {string} howToName
 * @property {boolean} [isBrief] Whether each lasts a short while. Its calls then say more than a chart.
 * @property {(id: string) => Promise<Child>} extra A card that only this kind has.
 * @property {(id: string) => Child} [actions]
 */

/** @param {Kind} kind */
function pagesOf({ by, page, title, about, howToName, isBrief, extra, actions }) {
  const ifUnnamed = () => message(`No ${title.toLowerCase()} in these requests`, howToName);
  /** @param {string} id */
  const body = async (id) => {
    const own = { [by]: id };
    const [sum, points, calls, models, more] = await Promise.all([
      summary(own),
      isBrief ? null : series(own),
      recent({ ...own, limit: 20 }),
      groups("model", { ...own, limit: 5 }),
      extra(id),
    ]);
    if (!sum.requests) return noCalls();
    const log = recentCard(calls.rows, own);
    return [
      summaryTiles(sum),
      points ? seriesCard(points.rows) : log,
      columns(
        ranking("Top models", "model", models.rows, own),
        more,
        card("Prompt and completion tokens", tokenSplit(sum)),
      ),
      points && log,
    ];
  };
  return {
    /** @type {() => View} */
    view: () => ({ title, about, ...grouped(by, { firstSort: isBrief ? "recent" : "cost", ifUnnamed }) }),
    /** @type {(id: string) => View} */
    detail: (id) => ({
      title: id,
      parent: [title, page],
      isFiltered: true,
      actions: actions?.(id),
      body: () => body(id),
    }),
  };
}

/** @type {(title: string, by: string, own: Record<string, string>) => Promise<Child>} */
const top = async (title, by, own) => ranking(title, by, (await groups(by, { ...own, limit: 5 })).rows, own);

export const users = pagesOf({
  by: "user",
  page: "users",
  title: "End users",
  about: "The people that your apps make calls for.",
  howToName: "Send the header X-Relay-User-Id, or set the user field of the request's body.",
  extra: (user) => top("Top sessions", "session", { user }),
  actions: (user) => [
    button("Set budget", () => askBudget({ subject: "user", name: user }), { icon: "wallet" }),
    caller.isAdmin && button("Erase", () => askToErase(user)),
  ],
});

export const sessions = pagesOf({
  by: "session",
  page: "sessions",
  title: "Sessions",
  about: "Conversations that span several requests.",
  howToName: "Send the header X-Session-Id, or set session.id on your spans.",
  isBrief: true,
  extra: (session) => top("Top end users", "user", { session }),
});

export const prompts = pagesOf({
  by: "prompt",
  page: "prompts",
  title: "Prompts",
  about: "Prompt templates. A call that used several is listed under its first.",
  howToName: "Send the header X-Prompt-Name, or set gen_ai.prompt.name on your spans.",
  extra: templateTotals,
});

/** @param {string} id */
async function templateTotals(id) {
  const path = `api/projects/${encodeURIComponent(caller.workspace)}/prompts/${encodeURIComponent(id)}/analytics`;
  /** @type {Record<string, number | null>} */
  const all = await get(path);
  const totals = facts([
    ["Executions", count(all.total_executions)],
    ["Cost", money(all.total_cost_usd)],
    ["Mean latency", duration(all.total_executions ? all.avg_latency_ms : null)],
    ["Prompt tokens", count(all.total_tokens_in)],
    ["Completion tokens", count(all.total_tokens_out)],
  ]);
  return card("Every use, all time", totals);
}

/** @param {string} user */
function askToErase(user) {
  const run = async () => {
    const { traces } = await (await send("DELETE", `v1/users/${encodeURIComponent(user)}`)).json();
    toast(`Erased from ${plural(traces, "trace")}`);
    go(link("users", { user: null }));
  };
  const effect = h(
    "p",
    {},
    "The spans, scores and budgets of ",
    h("bdi", {}, user),
    " are deleted from this workspace for good, and their spend leaves every total.",
  );
  dialog("Erase this end user?", effect, { label: "Erase", run, isDanger: true });
}
