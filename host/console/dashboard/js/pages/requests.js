// The request log.

/** @import { View } from "../ui/shell.js" */
import { h } from "../dom.js";
import { callTable } from "../ui/calls.js";
import { noCalls } from "../ui/states.js";
import { exportButton, pager, paging } from "../ui/table.js";
import { RECENT, recent } from "../usage.js";

/** @returns {View} */
export const requests = () => ({
  title: "Requests",
  about: "Every model call, the newest first. A row opens its whole trace.",
  isFiltered: true,
  actions: exportButton("requests", RECENT),
  async body() {
    const page = await recent(paging());
    if (!page.rows.length && !paging().offset) return noCalls();
    return h("section", { class: "card", "aria-label": "Requests" }, callTable(page.rows), pager(page));
  },
});
