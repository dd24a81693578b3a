// Stacked bars over time, drawn by uPlot.

import uPlot from "../../vendor/uplot/uPlot.esm.js";
import { fill, h } from "../dom.js";
import { clock, DASH, day, minute } from "../format.js";

/**
 * @typedef {object} Bars
 * @property {number[]} starts In milliseconds, evenly spaced.
 * @property {{ label: string, tone: string, values: (number | null)[] }[]} layers From the bottom up.
 * @property {(value: number | null | undefined) => string} show
 * @property {(value: number) => string} tick
 * @property {boolean} isWhole Whether the values are counts.
 * @property {(from: number, to: number) => void} zoom
 */

const HEIGHT = 240;
const WHOLE_STEPS = Array.from({ length: 15 }, (_, power) => [1, 2, 5].map((it) => it * 10 ** power)).flat();

/** An element, so that it learns when it has a width and when it is gone. */
export class Plot extends HTMLElement {
  #bars;
  #step;
  #tip = h("div", { class: "tip", role: "status", hidden: true });
  /** @type {uPlot | undefined} */
  #plot;
  #sizes = new ResizeObserver(() => this.#plot?.setSize({ width: this.clientWidth, height: HEIGHT }));
  #redraw = () => this.#plot?.redraw(true, true);

  /** @param {Bars} bars */
  constructor(bars) {
    super();
    const [first = 0, second = first + 60_000] = bars.starts;
    this.#bars = bars;
    this.#step = second - first;
    this.addEventListener("keydown", (event) => this.#walk(event));
    this.addEventListener("blur", () => this.#plot?.setCursor({ left: -10, top: -10 }));
  }

  connectedCallback() {
    const { starts, layers } = this.#bars;
    const middles = starts.map((start) => start + this.#step / 2);
    const tops = layers.map((_, top) =>
      starts.map((_, at) => layers.slice(0, top + 1).reduce((sum, it) => sum + (it.values[at] ?? 0), 0)),
    );
    // The tallest is drawn first, and each lower one over it.
    this.#plot = new uPlot(this.#options(), [middles, ...tops.reverse()], this);
    this.#plot.over.append(this.#tip);
    this.#sizes.observe(this);
    addEventListener("themechange", this.#redraw);
  }

  disconnectedCallback() {
    removeEventListener("themechange", this.#redraw);
    this.#sizes.disconnect();
    this.#plot?.destroy();
  }

  /** @returns {uPlot.Options} */
  #options() {
    const { starts, layers, tick, isWhole } = this.#bars;
    const colour = (/** @type {string} */ name) => () => getComputedStyle(this).getPropertyValue(`--${name}`);
    const axis = {
      stroke: colour("muted"),
      font: `11px ${getComputedStyle(this).fontFamily}`,
      ticks: { show: false },
    };
    const paths = uPlot.paths.bars?.({ size: [0.76, 48] });
    return {
      width: this.clientWidth,
      height: HEIGHT,
      ms: 1,
      padding: [12, 16, 0, 0],
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { setScale: false, dist: 6 } },
      scales: {
        x: { range: [starts[0] ?? 0, (starts.at(-1) ?? 0) + this.#step] },
        y: { range: (_plot, _least, most) => [0, most > 0 ? most * 1.08 : 1] },
      },
      axes: [
        {
          ...axis,
          size: 28,
          space: 84,
          grid: { show: false },
          values: (_, times) => times.map((it) => (clock(it) === "00:00" ? day(it) : clock(it))),
        },
        {
          ...axis,
          size: 60,
          space: 44,
          grid: { stroke: colour("line"), width: 1 },
          ...(isWhole && { incrs: WHOLE_STEPS }),
          values: (_, values) => values.map(tick),
        },
      ],
      series: [
        {},
        ...layers
          .toReversed()
          .map(({ tone }) => ({ paths, width: 0, fill: colour(tone), points: { show: false } })),
      ],
      hooks: { setCursor: [(plot) => this.#explain(plot)], setSelect: [(plot) => this.#zoom(plot)] },
    };
  }

  /** @param {uPlot} plot */
  #explain({ cursor: { idx: at, left = 0 }, over }) {
    const { starts, layers, show } = this.#bars;
    const start = starts[at ?? -1];
    this.#tip.hidden = start === undefined;
    if (start === undefined) return;
    const rows = layers.map(({ label, tone, values }) =>
      h("div", { class: `key ${tone}` }, label, h("b", {}, show(values[at ?? -1]).replace(DASH, "unknown"))),
    );
    const end = this.#step < 86_400_000 ? clock : minute;
    fill(this.#tip, h("strong", {}, `${minute(start)} – ${end(start + this.#step)}`), rows);
    const { offsetWidth } = this.#tip;
    this.#tip.style.left = `${left < over.clientWidth / 2 ? left + 12 : Math.max(left - offsetWidth - 12, -48)}px`;
  }

  /** @param {uPlot} plot */
  #zoom(plot) {
    const { left, width } = plot.select;
    const steps = (/** @type {number} */ x) => plot.posToVal(x, "x") / this.#step;
    if (width > 0)
      this.#bars.zoom(Math.floor(steps(left)) * this.#step, Math.ceil(steps(left + width)) * this.#step);
  }

  /** @param {KeyboardEvent} event */
  #walk(event) {
    const [plot, { starts }] = [this.#plot, this.#bars];
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!plot || !move) return;
    event.preventDefault();
    const start = starts[(plot.cursor.idx ?? (move > 0 ? -1 : starts.length)) + move];
    if (start !== undefined) plot.setCursor({ left: plot.valToPos(start + this.#step / 2, "x"), top: 10 });
  }
}

customElements.define("time-plot", Plot);
