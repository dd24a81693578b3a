// Alert rules, and the notices that they have given.

/** @import { Alerts, Notice, Rule } from "../types.js" */
/** @import { View } from "../ui/shell.js" */
/** @import { Column } from "../ui/table.js" */
import { get, send } from "../api.js";
import { h } from "../dom.js";
import { decimal, duration, minute, money, percent } from "../format.js";
import { refresh } from "../route.js";
import { badge, blank, card, muted, name, time } from "../ui/cards.js";
import { button, field, offer, select } from "../ui/controls.js";
import { deleteButton, dialog } from "../ui/dialog.js";
import { table } from "../ui/table.js";

/**
 * @typedef {object} Metric
 * @property {string} label
 * @property {string} [hint] How its threshold is typed. Without one, it has no threshold.
 * @property {(value: number | null) => string} [show]
 */

/** @type {Record<string, Metric>} */
const METRICS = {
  error_rate: { label: "Error rate", hint: "In percent. It alerts above this.", show: percent },
  spend_usd: { label: "Spend", hint: "In US dollars, with estimates. It alerts above this.", show: money },
  requests: { label: "Request count", hint: "It alerts above this.", show: decimal },
  p95_latency_ms: { label: "p95 latency", hint: "In milliseconds. It alerts above this.", show: duration },
  p95_first_token_ms: {
    label: "p95 time to first token",
    hint: "In milliseconds. It alerts above this.",
    show: duration,
  },
  score: { label: "Score average", hint: "It alerts below this.", show: decimal },
  new_error_type: { label: "New error type" },
};

/** @param {Rule} rule */
function condition({ metric, score, threshold }) {
  const { label = metric, show } = METRICS[metric] ?? {};
  return [
    label,
    score && [" of ", name(score)],
    show && [score ? " below " : " above ", h("b", {}, show(threshold))],
  ];
}

/** @type {Column<Rule>[]} */
const RULE_COLUMNS = [
  { title: "Condition", cell: condition },
  {
    title: "State",
    cell: ({ breached_since: since }) =>
      since ? [badge("in breach", "bad"), muted(` since ${minute(since)}`)] : badge("quiet", "good"),
  },
  { title: "Window", cell: (rule) => duration(rule.window_seconds * 1000) },
  { title: "Scope", cell: (rule) => (rule.id < 0 ? "Whole gateway" : "This workspace") },
  {
    title: "Actions",
    kind: "buttons",
    cell: ({ id }) =>
      id < 0
        ? muted("Set in the config file")
        : deleteButton(
            "Remove",
            "Remove this rule?",
            "It gives no more notices, not even of recovery.",
            `v1/alerts/${id}`,
          ),
  },
];

/** @type {Column<Notice>[]} */
const NOTICE_COLUMNS = [
  { title: "Time", cell: (notice) => time(notice.at) },
  {
    title: "Kind",
    cell: (notice) => (notice.is_breach ? badge("breach", "bad") : badge("recovery", "good")),
  },
  { title: "Notice", kind: "prose", cell: (notice) => notice.text },
];

/** @returns {View} */
export const alerts = () => ({
  title: "Alerts",
  about: "A rule gives one notice when it is breached, and one when it recovers.",
  actions: button("Add rule", askRule, { icon: "plus", kind: "primary" }),
  async body() {
    /** @type {Alerts} */
    const { rules, notices, channels, interval_seconds } = await get("v1/alerts");
    const noRules = blank("No rules yet. Add one to watch spend, volume, errors, latency or a score.");
    return [
      card(
        "Rules",
        rules.length ? table(RULE_COLUMNS, rules) : noRules,
        muted(`Checked every ${duration(interval_seconds * 1000)}`),
      ),
      card(
        "Notices",
        notices.length ? table(NOTICE_COLUMNS, notices) : blank("No rule has been breached."),
        muted(`Sent to: ${channels.join(", ")}`),
      ),
    ];
  },
});

function askRule() {
  const score = h("input", { required: true, autocomplete: "off" });
  const threshold = h("input", { type: "number", required: true, step: "any" });
  const minutes = h("input", { type: "number", required: true, min: 1, max: 31 * 24 * 60, value: 15 });
  const hint = h("span");
  const adapt = () => {
    hint.textContent = METRICS[metric.value]?.hint ?? "";
    offer(score, metric.value === "score");
    offer(threshold, hint.textContent !== "");
  };
  const metric = select(
    {},
    Object.entries(METRICS).map(([it, { label }]) => [it, label]),
    undefined,
    adapt,
  );
  const run = async () => {
    const scale = metric.value === "error_rate" ? 100 : 1;
    if (scale === 100 && threshold.valueAsNumber >= 100) throw new Error("An error rate cannot pass 100%.");
    await send("POST", "v1/alerts", {
      metric: metric.value,
      score: score.disabled ? null : score.value,
      threshold: threshold.disabled ? null : threshold.valueAsNumber / scale,
      window_seconds: minutes.valueAsNumber * 60,
    });
    refresh();
  };
  const fields = [
    field("Metric", metric),
    field("Score name", score),
    field("Threshold", threshold, hint),
    field("Window in minutes", minutes, "How far back each check looks."),
  ];
  dialog("Add a rule", fields, { label: "Save", run });
  adapt();
}
