// Every page, in the order of the menu.

/** @import { Destination } from "../ui/shell.js" */
import { alerts } from "./alerts.js";
import { breakdown } from "./breakdown.js";
import { budgets } from "./budgets.js";
import { health } from "./health.js";
import { keys } from "./keys.js";
import { prompts, sessions, users } from "./members.js";
import { overview } from "./overview.js";
import { requests } from "./requests.js";
import { trace, traceOfRequest } from "./trace.js";

/** @type {Destination[]} */
export const PAGES = [
  { name: "", menu: ["Usage", "Overview", "overview"], view: overview },
  { name: "requests", menu: ["Usage", "Requests", "list"], view: requests, detail: traceOfRequest },
  { name: "traces", detail: trace },
  { name: "breakdown", menu: ["Usage", "Breakdown", "bars"], view: breakdown },
  { name: "users", menu: ["Usage", "End users", "user"], ...users },
  { name: "sessions", menu: ["Usage", "Sessions", "chat"], ...sessions },
  { name: "prompts", menu: ["Usage", "Prompts", "page"], ...prompts },
  { name: "health", menu: ["Operate", "Tap health", "pulse"], view: health },
  { name: "budgets", menu: ["Operate", "Budgets", "wallet"], view: budgets },
  { name: "alerts", menu: ["Operate", "Alerts", "bell"], view: alerts },
  { name: "keys", menu: ["Operate", "Keys", "key"], view: keys },
];
