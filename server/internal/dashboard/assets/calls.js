// The record of calls: a chart, and a list with the newest on top.

/** @import { Child } from "./dom.js" */
/** @import { Call, JournalEntry, Summary, ViewData } from "./types.js" */

import { get, signedIn } from "./api.js";
import { chart } from "./chart.js";
import { h } from "./dom.js";
import { speltOut } from "./exact.js";
import { folded } from "./fold.js";
import { dateTime, duration, moment } from "./format.js";
import { markedOutcomes } from "./outcomes.js";
import { hrefWith } from "./route.js";
import {
  cursorOf,
  hostFilter,
  menu,
  optionsOf,
  pager,
  partialNotice,
  periodMenu,
  searchFailure,
} from "./search.js";
import { signInPrompt } from "./signin.js";
import * as ui from "./ui.js";

const pageSize = 50;
const maxMarks = 1000;

const outcomesByTone = {
  good: ["ok"],
  bad: ["tool_error", "plugin_fault", "timeout", "unavailable", "unknown"],
  warn: [
    "denied",
    "confirmation_required",
    "rate_limited",
    "invalid",
    "not_found",
    "too_large",
    "conflict",
    "unauthorized",
  ],
  quiet: ["canceled"],
};

/** @param {ViewData} data */
export async function callsView({ query }) {
  if (!signedIn()) return signInPrompt("see the calls");
  const outcomes = Object.values(outcomesByTone).flat();
  /** @type {[string, string][]} */
  const choices = [
    ["", "Any outcome"],
    [outcomes.slice(1).join(), "Any error"],
  ];
  for (const outcome of outcomes) choices.push([outcome, outcome]);
  return [
    ui.heading(
      "Calls",
      "Newest first, refused ones too",
      ui.filterBox(query, "Caller", "caller"),
      ui.filterBox(query, "Tool, such as crm/*", "tool"),
      hostFilter(query),
      menu(query, "outcome", "Outcome", choices),
      periodMenu(query),
    ),
    await results(query).catch(searchFailure),
  ];
}

/** @param {URLSearchParams} query */
async function results(query) {
  const { caller, tool, host, outcome, since, until } = Object.fromEntries(query);
  const filters = { caller, tool, host, outcome, since, until };
  /** @type {[{calls: Call[], previous?: string, partial?: string}, Summary,
   *   {entries: JournalEntry[], previous?: string}]} */
  const [page, summary, changes] = await Promise.all([
    get(`v1/calls?${optionsOf({ ...filters, last: pageSize, before: cursorOf(query) })}`),
    get(`v1/calls/summary?${optionsOf(filters)}`),
    get(
      `v1/journal?${optionsOf({ host, since, until, last: maxMarks, outcome: markedOutcomes.join() })}`,
    ),
  ]);
  const none = optionsOf(filters).size
    ? "No call matches the filters."
    : "No call has been made yet.";
  const list = page.calls.length ? callTable(page.calls.reverse()) : ui.empty(none);
  return [
    partialNotice(page.partial ?? summary.partial),
    summary.buckets.some(({ calls }) => calls > 0) &&
      chart(summary, folded(changes.entries), Boolean(changes.previous)),
    h("section", { class: "panel calls", "data-key": "calls" }, list, pager(query, page.previous)),
  ];
}

/** @param {Call[]} calls */
function callTable(calls) {
  /** @type {[string, (call: Call) => Child][]} */
  const inFleet = [["Host", ({ host = "" }) => narrowTo({ host }, host)]];
  return ui.table(calls, ({ id, time }) => id + time, [
    ["Time", ({ time }) => h("time", { datetime: time, title: dateTime(time) }, moment(time))],
    ...(calls[0].host ? inFleet : []),
    ["Caller", ({ caller }) => (caller ? narrowTo({ caller }, caller) : ui.muted("–"))],
    ["Tool", toolOf, "grow"],
    ["Version", ({ version }) => ui.muted(version), "wide"],
    ["From", ({ source }) => ui.muted(source), "wide"],
    ["Outcome", ({ outcome }) => h("span", { class: `badge ${toneOf(outcome)}` }, outcome)],
    ["Took", ({ duration_ms }) => duration(duration_ms), "number"],
  ]);
}

/** @param {Call} call */
function toolOf({ tool, kind, approved_by }) {
  return [
    narrowTo({ tool: tool.replace(/[\\[*?]/g, "\\$&") }, tool, "name"),
    kind !== "tool" && [" ", ui.tag(kind)],
    approved_by && [" ", ui.tag(`approved by ${approved_by}`, "busy")],
  ];
}

/**
 * @param {Record<string, string>} filter
 * @param {string} text
 * @param {string} [style]
 */
const narrowTo = (filter, text, style) =>
  h("a", { class: style, href: hrefWith(filter), title: text }, speltOut(text));

/** @param {string} outcome */
const toneOf = (outcome) =>
  Object.entries(outcomesByTone).find(([, outcomes]) => outcomes.includes(outcome))?.[0] ?? "bad";
