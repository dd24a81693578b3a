// Costs, with what is unknown about them. An estimate is always marked, and never added in silently.

/** @import { Call, Spend } from "../types.js" */
/** @import { Tile } from "./cards.js" */
import { h } from "../dom.js";
import { DASH, money, plural } from "../format.js";
import { badge, muted } from "./cards.js";

/** Why a call has no exact cost. */
export const GAPS = /** @type {const} */ ({
  unpriced: "The usage is known, but the model has no price.",
  estimated: "The usage was lost, and is estimated.",
  missing: "The usage was lost, and there is no estimate.",
});

export const GAP_NAMES = /** @type {(keyof typeof GAPS)[]} */ (Object.keys(GAPS));

/**
 * What a total's cost leaves out.
 * @param {Spend} spend
 */
function leftOut({ estimated_cost_usd, unpriced, estimated, missing }) {
  const guess = estimated_cost_usd > 0 && `~${money(estimated_cost_usd)} estimated`;
  const unknown = unpriced + missing + (guess ? 0 : estimated);
  return [guess, unknown && plural(unknown, "unknown cost")].filter(Boolean).join(" and ");
}

/**
 * @param {Spend} spend
 * @param {string} ifWhole The remark if nothing is left out.
 * @returns {Tile}
 */
export function costTile(spend, ifWhole) {
  const rest = leftOut(spend);
  if (spend.cost_usd !== null) return ["Cost", money(spend.cost_usd), rest ? `plus ${rest}` : ifWhole];
  return ["Cost", DASH, spend.estimated_cost_usd > 0 ? rest : "no call has a known cost"];
}

/** @param {Spend} spend */
export function totalCost(spend) {
  const rest = leftOut(spend);
  const remark = `Not included: ${rest}`;
  const mark = h("span", { class: "partial", role: "img", title: remark, "aria-label": remark });
  if (spend.cost_usd !== null) return [rest && mark, money(spend.cost_usd)];
  if (!spend.estimated_cost_usd) return h("span", { class: "muted", title: rest }, "unknown");
  return [spend.unpriced + spend.missing > 0 && mark, estimate(spend.estimated_cost_usd)];
}

/** @param {Call} call */
export function callCost({ cost_usd, estimated_cost_usd, gap }) {
  if (cost_usd !== null) return money(cost_usd);
  if (estimated_cost_usd !== null) return estimate(estimated_cost_usd);
  if (!gap) return muted(DASH);
  return badge(gap === "unpriced" ? "unpriced" : "unknown", "warn");
}

/** @param {number} usd */
const estimate = (usd) => h("span", { class: "estimate", title: GAPS.estimated }, `~${money(usd)}`);
