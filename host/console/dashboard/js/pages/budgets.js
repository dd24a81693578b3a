// Budgets, and how much of each is spent.

/** @import { Budget } from "../types.js" */
/** @import { View } from "../ui/shell.js" */
/** @import { Column } from "../ui/table.js" */
import { caller, get, send } from "../api.js";
import { h } from "../dom.js";
import { money, percent } from "../format.js";
import { go, link, refresh } from "../route.js";
import { badge, meter, muted, name } from "../ui/cards.js";
import { button, field, offer, select, toast } from "../ui/controls.js";
import { totalCost } from "../ui/cost.js";
import { deleteButton, dialog } from "../ui/dialog.js";
import { catalog } from "../ui/filters.js";
import { groupName } from "../ui/groups.js";
import { message } from "../ui/states.js";
import { pager, paging, table } from "../ui/table.js";

const SUBJECTS = /** @type {Record<string, string>} */ ({
  workspace: "Workspace",
  app: "App",
  user: "End user",
});
const PERIODS = /** @type {Record<string, string>} */ ({ month: "Month", day: "Day" });
const NEARLY_SPENT = 0.8;

/** @param {Budget} budget */
const used = (budget) => (budget.limit_usd > 0 ? budget.spent_usd / budget.limit_usd : 1);

/**
 * @param {Budget} budget
 * @returns {[label: string, tone: "good" | "warn" | "bad"]}
 */
function state(budget) {
  if (budget.exceeded) return [budget.hard_stop ? "spent: hard stop" : "over budget", "bad"];
  return used(budget) >= NEARLY_SPENT ? ["nearly spent", "warn"] : ["within budget", "good"];
}

/** @param {Budget} budget */
function spent({ spent_usd, unknown }) {
  const cost_usd = unknown > 0 && spent_usd === 0 ? null : spent_usd;
  return totalCost({ cost_usd, estimated_cost_usd: 0, unpriced: unknown, estimated: 0, missing: 0 });
}

/** @type {Column<Budget>[]} */
const COLUMNS = [
  { title: "Applies to", cell: (it) => SUBJECTS[it.subject] },
  { title: "Name", cell: (it) => (it.name ? groupName(it.subject, it.name) : name(caller.workspace)) },
  { title: "State", cell: (it) => badge(...state(it)) },
  { title: "Period", cell: (it) => PERIODS[it.period] },
  { title: "Spent", kind: "number", cell: spent },
  { title: "Limit", kind: "number", cell: (it) => money(it.limit_usd) },
  {
    title: "Used",
    cell: (it) =>
      h(
        "span",
        { class: "gauge" },
        meter(used(it), state(it)[1]),
        `${it.unknown ? "≥ " : ""}${percent(used(it))}`,
      ),
  },
  { title: "Hard stop", cell: (it) => (it.hard_stop ? "On" : muted("Off")) },
  { title: "Actions", kind: "buttons", cell: rowActions },
];

/** @param {Budget} budget */
function rowActions(budget) {
  if (budget.by_admin && !caller.isAdmin) return muted("Set by an admin");
  return [
    button("Edit", () => askBudget(budget), { kind: "quiet" }),
    deleteButton(
      "Remove",
      "Remove this budget?",
      "If it has stopped anyone, they can call again.",
      `v1/budgets/${budget.id}`,
    ),
  ];
}

/** @returns {View} */
export const budgets = () => ({
  title: "Budgets",
  about: "Limits for each calendar day or month, in UTC. Spend includes estimates, but not unpriced calls.",
  actions: button("Set budget", () => askBudget({}), { icon: "plus", kind: "primary" }),
  async body() {
    /** @type {{ budgets: Budget[] }} */
    const { budgets } = await get("v1/budgets");
    if (!budgets.length) {
      return message(
        "No budgets yet",
        "Set one for the workspace, an app or an end user. With a hard stop, taps refuse their calls once it is spent.",
      );
    }
    const { offset, limit } = paging();
    const rows = budgets.sort((a, b) => used(b) - used(a)).slice(offset, offset + limit);
    const more = pager({ rows, has_more: budgets.length > offset + limit });
    return h("section", { class: "card", "aria-label": "Budgets" }, table(COLUMNS, rows), more);
  },
});

/** @param {Partial<Budget>} budget One to edit, or what is known of a new one. */
export function askBudget(budget) {
  // Whom and what period a budget is for is its identity: to change that would make a second one.
  const disabled = budget.id !== undefined;
  const apps = h("datalist", { id: "app" });
  const who = h("input", { required: true, readonly: disabled, value: budget.name, autocomplete: "off" });
  const adapt = () => {
    offer(who, subject.value !== "workspace");
    who.setAttribute("list", subject.value);
  };
  const subject = select({ disabled }, Object.entries(SUBJECTS), budget.subject, adapt);
  const period = select({ disabled }, Object.entries(PERIODS), budget.period);
  const limit = h("input", { type: "number", required: true, min: 0, step: "any", value: budget.limit_usd });
  const stops = h("input", { type: "checkbox", checked: budget.hard_stop });
  const run = async () => {
    await send("PUT", "v1/budgets", {
      subject: subject.value,
      name: who.disabled ? null : who.value,
      period: period.value,
      limit_usd: limit.valueAsNumber,
      hard_stop: stops.checked,
    });
    toast("Budget saved");
    if (location.hash.startsWith("#/budgets")) refresh();
    else go(link("budgets"));
  };
  const fields = [
    field("Applies to", subject),
    field("Name", who),
    field("Period", period, !disabled && "It replaces any budget with the same name and period."),
    field("Limit in US dollars", limit),
    field(
      "Hard stop",
      stops,
      "Once it is spent, serve --console and taps with enforce_budgets = true refuse these calls.",
    ),
    apps,
  ];
  dialog(disabled ? "Edit the budget" : "Set a budget", fields, { label: "Save", run });
  adapt();
  catalog().then((choices) => apps.append(...(choices?.apps ?? []).map((app) => new Option(app))));
}
