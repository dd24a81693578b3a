// The card with usage over time.

/** @import { Point } from "../types.js" */
import { fill, h } from "../dom.js";
import { count, money, tick } from "../format.js";
import { choice, go, here, note } from "../route.js";
import { card, muted } from "./cards.js";
import { segments } from "./controls.js";
import { Plot } from "./plot.js";

/** @typedef {[label: string, tone: string, value: (point: Point) => number | null]} Layer */

/** @type {Layer} */
const ERRORS = ["Errors", "failed", (it) => it.errors];

/** @type {Record<string, { title: string, layers: Layer[] }>} */
const METRICS = {
  requests: {
    title: "Requests",
    layers: [["Without error", "first", (it) => it.requests - it.errors], ERRORS],
  },
  tokens: {
    title: "Tokens",
    layers: [
      ["Prompt", "first", (it) => it.input_tokens],
      ["Completion", "second", (it) => it.output_tokens],
    ],
  },
  cost: {
    title: "Cost",
    layers: [
      ["Cost", "first", (it) => it.cost_usd],
      ["Estimated", "guessed", (it) => it.estimated_cost_usd || (it.estimated ? null : 0)],
    ],
  },
  errors: { title: "Errors", layers: [ERRORS] },
};

/** @type {(from: number, to: number) => void} */
const zoom = (from, to) =>
  go(here({ range: null, from: new Date(from).toISOString(), to: new Date(to).toISOString() }));

/** @param {Point[]} points */
export function seriesCard(points) {
  const chart = h("div", { class: "chart" });
  const draw = (/** @type {string} */ metric) => {
    const { title = "", layers = [] } = METRICS[metric] ?? {};
    const plot = new Plot({
      starts: points.map((point) => Date.parse(point.time)),
      layers: layers.map(([label, tone, value]) => ({ label, tone, values: points.map(value) })),
      ...(metric === "cost"
        ? { show: money, tick: money, isWhole: false }
        : { show: count, tick, isWhole: true }),
      zoom,
    });
    Object.assign(plot, {
      tabIndex: 0,
      role: "figure",
      ariaLabel: `${title} over time. The arrow keys read each bar.`,
    });
    const keys = layers.map(([label, tone]) => h("span", { class: `key ${tone}` }, label));
    fill(chart, plot, h("div", { class: "legend" }, keys, muted("Drag to zoom")));
  };
  const chosen = choice("metric", METRICS);
  draw(chosen);
  const switcher = segments(
    "Metric",
    Object.entries(METRICS).map(([name, { title }]) => [name, title]),
    chosen,
    (metric) => {
      note({ metric });
      draw(metric);
    },
  );
  return card("Over time", chart, switcher);
}
