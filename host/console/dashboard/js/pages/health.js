// What the totals cannot include: calls with no exact cost, plugin faults, and spans that taps dropped.

/** @import { Share, Tap } from "../types.js" */
/** @import { View } from "../ui/shell.js" */
import { get } from "../api.js";
import { count, money, percent } from "../format.js";
import { param } from "../route.js";
import { badge, blank, card, columns, muted, name, tiles, time } from "../ui/cards.js";
import { GAPS } from "../ui/cost.js";
import { GROUPINGS, groupName } from "../ui/groups.js";
import { table } from "../ui/table.js";
import { groups, summary } from "../usage.js";

/** @returns {View} */
export const health = () => ({
  title: "Tap health",
  about: "What the taps could not measure, price or deliver.",
  isFiltered: true,
  body,
});

async function body() {
  /** @type {(title: string, by: string, gap?: keyof typeof GAPS) => Promise<HTMLElement>} */
  const list = async (title, by, gap) => {
    const filter = gap && { gap };
    const { rows } = await groups(by, { ...filter, sort: "requests" });
    const isFilteredOut = gap && (param("gap") ?? gap) !== gap;
    const shares = isFilteredOut ? [] : rows.filter((row) => gap || row.key !== null);
    return card(title, shares.length ? countTable(by, shares, filter) : blank("None in these requests."));
  };
  const [sum, { taps }, unpriced, estimated, missing, faults] = await Promise.all([
    summary(),
    /** @type {Promise<{ taps: Tap[] }>} */ (get("v1/taps")),
    list("Unpriced models", "model", "unpriced"),
    list("Estimated usage", "model", "estimated"),
    list("Missing usage", "model", "missing"),
    list("Plugin faults", "fault"),
  ]);
  const guess = sum.estimated_cost_usd > 0 ? ` It comes to ~${money(sum.estimated_cost_usd)}.` : "";
  return [
    tiles([
      ["Unpriced", count(sum.unpriced), GAPS.unpriced],
      ["Estimated", count(sum.estimated), GAPS.estimated + guess],
      ["Missing", count(sum.missing), GAPS.missing],
      [
        "Faults",
        count(sum.faults),
        sum.requests
          ? `A plugin failed on ${percent(sum.faults / sum.requests)} of requests.`
          : "Calls on which a plugin failed.",
      ],
    ]),
    columns(unpriced, estimated),
    columns(missing, faults),
    card(
      "Taps",
      taps.length
        ? tapTable(taps)
        : blank("No tap has reported. A workspace's key sees only those that use its workspace's keys."),
      muted("Since each started, whatever the filters"),
    ),
  ];
}

/**
 * @param {string} by
 * @param {Share[]} shares
 * @param {Record<string, string>} [filter]
 */
const countTable = (by, shares, filter) =>
  table(
    [
      { title: GROUPINGS[by] ?? by, cell: (share) => groupName(by, share.key, filter) },
      { title: "Requests", kind: "number", cell: (share) => count(share.requests) },
      { title: "Last seen", kind: "number", cell: (share) => muted(time(share.last_seen)) },
    ],
    shares,
  );

/** @param {Tap[]} taps */
const tapTable = (taps) =>
  table(
    [
      { title: "Service", cell: (tap) => name(tap.service) },
      { title: "Instance", cell: (tap) => muted(name(tap.instance)) },
      {
        title: "Dropped spans",
        kind: "number",
        cell: (tap) => (tap.dropped ? badge(count(tap.dropped), "bad") : "0"),
      },
      { title: "Last seen", kind: "number", cell: (tap) => muted(time(tap.last_seen)) },
    ],
    taps,
  );
