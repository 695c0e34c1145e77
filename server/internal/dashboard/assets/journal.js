// The journal, as a timeline with the newest entry on top.

/** @import { Step } from "./fold.js" */
/** @import { JournalEntry, Plugin, ViewData } from "./types.js" */

import { get, signedIn } from "./api.js";
import { h } from "./dom.js";
import { folded } from "./fold.js";
import { clock, dateTime, day, relative } from "./format.js";
import { toneOf } from "./health.js";
import { outcomes } from "./outcomes.js";
import { href } from "./route.js";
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
const maxEntries = 2000;
const none = "Nothing has happened yet.";

/**
 * @param {Plugin[]} plugins
 * @param {Parameters<typeof optionsOf>[0]} options
 * @param {number} [steps] About how many to read.
 */
async function read(plugins, options, steps = pageSize) {
  /** @type {(last: number) => Promise<{entries: JournalEntry[], previous?: string, partial?: string}>} */
  const newest = (last) => get(`v1/journal?${optionsOf({ ...options, last })}`);
  const first = await newest(steps);
  // A step takes an entry for each host.
  const hosts = new Set(first.entries.map(({ host }) => host)).size;
  const { entries, previous, partial } =
    hosts > 1 && first.previous ? await newest(Math.min(steps * hosts, maxEntries)) : first;
  const byName = new Map(plugins.map((each) => [each.name, each]));
  const shortened = entries.map((e) => ({
    ...e,
    reason: relative(e.reason, byName.get(e.plugin)),
  }));
  return { entries: folded(shortened).reverse(), previous, partial };
}

/** @param {ViewData} data */
export async function journalView({ plugins, path: [plugin = ""], query }) {
  if (!signedIn()) return signInPrompt("read the journal");
  const { q: search, host, outcome, since, until } = Object.fromEntries(query);
  const filters = { search, host, outcome, since, until };
  const list = await read(plugins, { ...filters, plugin, before: cursorOf(query) }).then(
    ({ entries, previous, partial }) => {
      const nothing = ui.empty(optionsOf(filters).size ? "Nothing matches the filters." : none);
      const found = entries.length ? timeline(entries, "roomy") : nothing;
      return [partialNotice(partial), ui.card(found, pager(query, previous))];
    },
    searchFailure,
  );
  const alarming = Object.keys(outcomes).filter((each) => outcomes[each].alarming);
  /** @type {[string, string][]} */
  const choices = [
    ["", "All entries"],
    [alarming.join(), "Crashes, rollbacks, gaps"],
  ];
  for (const each of Object.keys(outcomes)) choices.push([each, inWords(each)]);
  return [
    ui.heading(
      plugin ? ["Journal of ", ui.pluginLink(plugin)] : "Journal",
      "Every change of state, newest first",
      ui.filterBox(query, "Search all of it"),
      hostFilter(query),
      menu(query, "outcome", "Outcome", choices),
      periodMenu(query),
    ),
    list,
  ];
}

/** @param {string} outcome */
const inWords = (outcome) => outcome.replace("_", " ");

/** @param {JournalEntry} entry */
function isOutcome({ state, reason, outcome }) {
  if (outcome === "approved" || outcome === "denied") return false;
  return outcome || (toneOf(state) !== "busy" && reason !== "the old version ends");
}

/**
 * Shows what came of the last changes, without the steps on the way.
 * @param {Plugin[]} plugins
 * @param {string} [plugin] Without it, the entries of all plugins are shown.
 */
export async function recentJournal(plugins, plugin = "") {
  if (!signedIn()) return ui.panel("Recent changes", signInPrompt("see more, and to act"));
  const page = await read(plugins, { plugin }, 100);
  const entries = page.entries.filter(isOutcome).slice(0, 7);
  const title = page.partial ? "Recent changes, not of all hosts" : "Recent changes";
  const all = h("a", { href: plugin ? href("journal", plugin) : href("journal") }, "Journal");
  return ui.panel(title, entries.length ? timeline(entries) : ui.empty(none), all);
}

/** @param {string[]} hosts Those that took a step. Outside a fleet there are none. */
function where(hosts) {
  if (hosts.length > 1) {
    return h("span", { class: "muted", title: hosts.join(", ") }, ` on ${hosts.length} hosts`);
  }
  const only = `${href("journal")}?${optionsOf({ host: hosts[0] })}`;
  return (
    hosts.length > 0 && h("span", { class: "muted" }, " on ", h("a", { href: only }, hosts[0]))
  );
}

/** @param {Step[]} entries */
function timeline(entries, style = "compact") {
  let shownDay = day(Date.now());
  const items = entries.map(({ time, plugin, version, state, reason, by, outcome = "", hosts }) => {
    const divider = day(time) !== shownDay && h("li", { class: "day" }, day(time));
    shownDay = day(time);
    const { tone = toneOf(state), alarming } = outcomes[outcome] ?? {};
    const subject = plugin && [
      ui.pluginLink(plugin),
      " ",
      ui.muted(version),
      " ",
      h("em", { class: toneOf(state) }, state),
      " ",
    ];
    const entry = h(
      "li",
      { class: `${tone} ${alarming ? "alarming" : ""}`, "data-key": time + plugin },
      h("time", { datetime: time, title: dateTime(time) }, clock(time)),
      h("span", { class: "dot" }),
      h(
        "p",
        {},
        subject,
        outcome && [ui.tag(inWords(outcome), tone), " "],
        by && h("span", { class: "by muted" }, `by ${by}`),
        where(hosts),
      ),
      h("p", { class: "reason" }, reason),
    );
    return [divider, entry];
  });
  return h("ol", { class: `timeline ${style}` }, items);
}
