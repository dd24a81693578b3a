// Cost and usage, grouped by anything.

/** @import { Child } from "../dom.js" */
/** @import { View } from "../ui/shell.js" */
import { h } from "../dom.js";
import { choice, go, here } from "../route.js";
import { segments } from "../ui/controls.js";
import { GROUPINGS, groupTable } from "../ui/groups.js";
import { noCalls } from "../ui/states.js";
import { exportButton, pager, paging } from "../ui/table.js";
import { groups, groupsPath } from "../usage.js";

/**
 * The parts of a view that lists groups.
 * @param {string} by
 * @param {{ firstSort?: string, ifUnnamed?: () => Child }} [options] `ifUnnamed` is for when no call has a value.
 */
export function grouped(by, { firstSort = "cost", ifUnnamed } = {}) {
  const sort = choice("sort", { [firstSort]: 0, cost: 0, requests: 0, tokens: 0, errors: 0, recent: 0 });
  return {
    isFiltered: true,
    actions: exportButton(`by-${by}`, groupsPath(by), { group_by: by, sort }),
    async body() {
      const page = await groups(by, { sort, ...paging() });
      if (!paging().offset) {
        if (!page.rows.length) return noCalls();
        if (ifUnnamed && page.rows.every((row) => row.key === null)) return ifUnnamed();
      }
      return h(
        "section",
        { class: "card", "aria-label": "Groups" },
        groupTable(by, page.rows, sort),
        pager(page),
      );
    },
  };
}

/** @returns {View} */
export function breakdown() {
  const by = choice("by", GROUPINGS);
  const list = grouped(by);
  const switcher = segments("Group by", Object.entries(GROUPINGS), by, (by) => go(here({ by })));
  return {
    ...list,
    title: "Breakdown",
    about: "Cost and usage in groups. A row opens the requests behind it.",
    body: async () => [switcher, await list.body()],
  };
}
