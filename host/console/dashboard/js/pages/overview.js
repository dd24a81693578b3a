// The first page: totals, their course over time, and who spends the most.

/** @import { Share, Summary } from "../types.js" */
/** @import { View } from "../ui/shell.js" */
import { h } from "../dom.js";
import { count, decimal } from "../format.js";
import { choice, note } from "../route.js";
import { recentCard } from "../ui/calls.js";
import { blank, card, columns, muted, name } from "../ui/cards.js";
import { segments } from "../ui/controls.js";
import { gapNotice, summaryTiles, tokenSplit } from "../ui/figures.js";
import { GROUPINGS, groupTable, ranking } from "../ui/groups.js";
import { seriesCard } from "../ui/series.js";
import { noCalls } from "../ui/states.js";
import { table } from "../ui/table.js";
import { groups, recent, series, summary } from "../usage.js";

const RANKED = 5;
const TABLE_ROWS = 20;

/** @returns {View} */
export const overview = () => ({ title: "Overview", isFiltered: true, body });

async function body() {
  const top = async (/** @type {string} */ by) => (await groups(by, { limit: TABLE_ROWS })).rows;
  const [sum, points, calls, model, provider, app, agent, user] = await Promise.all([
    summary(),
    series(),
    recent({ limit: 8 }),
    top("model"),
    top("provider"),
    top("app"),
    top("agent"),
    top("user"),
  ]);
  if (!sum.requests) return noCalls();
  /** @type {(title: string, by: string, shares: Share[]) => HTMLElement} */
  const rank = (title, by, shares) => ranking(title, by, shares.slice(0, RANKED));
  return [
    summaryTiles(sum),
    seriesCard(points.rows),
    columns(
      rank("Top models", "model", model),
      rank("Spend by app", "app", app),
      rank("Top end users", "user", user),
    ),
    gapNotice(sum),
    columns(
      rank("Spend by provider", "provider", provider),
      rank("Spend by agent", "agent", agent),
      card("Prompt and completion tokens", tokenSplit(sum)),
    ),
    costTable({ model, provider, app }),
    recentCard(calls.rows),
    scoreCard(sum.scores),
  ];
}

/** @param {Record<string, Share[]>} shares By each grouping. */
function costTable(shares) {
  const tableOf = (/** @type {string} */ by) => groupTable(by, shares[by] ?? []);
  const chosen = choice("by", shares);
  const slot = h("div", {}, tableOf(chosen));
  const switcher = segments(
    "Group by",
    Object.keys(shares).map((by) => [by, GROUPINGS[by] ?? by]),
    chosen,
    (by) => {
      note({ by });
      slot.replaceChildren(tableOf(by));
    },
  );
  return card("Cost table", slot, switcher);
}

/** @param {Summary["scores"]} scores */
function scoreCard(scores) {
  if (!scores.length)
    return card("Score averages", blank("No scores in this time range. Send them to POST /v1/scores."));
  const averages = table(
    [
      { title: "Score", cell: (score) => name(score.name) },
      { title: "Count", kind: "number", cell: (score) => count(score.count) },
      { title: "Average", kind: "number", cell: (score) => decimal(score.average) },
    ],
    scores,
  );
  return card("Score averages", averages, muted("In this time range, whatever the filters"));
}
