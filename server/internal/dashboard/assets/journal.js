// The journal, as a timeline with the newest entry on top.

/** @import { JournalEntry, Plugin, ViewData } from "./types.js" */

import { get, signedIn } from "./api.js";
import { h } from "./dom.js";
import { clock, dateTime, day, relative } from "./format.js";
import { toneOf } from "./health.js";
import { outcomes } from "./outcomes.js";
import { href } from "./route.js";
import { cursorOf, menu, optionsOf, pager, periodMenu, searchFailure } from "./search.js";
import { signInPrompt } from "./signin.js";
import * as ui from "./ui.js";

const pageSize = 50;
const none = "Nothing has happened yet.";

/**
 * @param {Plugin[]} plugins
 * @param {Parameters<typeof optionsOf>[0]} options
 */
async function read(plugins, options) {
  /** @type {{entries: JournalEntry[], previous?: string}} */
  const { entries, previous } = await get(
    `v1/journal?${optionsOf({ last: pageSize, ...options })}`,
  );
  const byName = new Map(plugins.map((each) => [each.name, each]));
  const shortened = entries.map((e) => ({
    ...e,
    reason: relative(e.reason, byName.get(e.plugin)),
  }));
  return { entries: shortened.reverse(), previous };
}

/** @param {ViewData} data */
export async function journalView({ plugins, path: [plugin = ""], query }) {
  if (!signedIn()) return signInPrompt("read the journal");
  const { q: search, outcome, since, until } = Object.fromEntries(query);
  const filters = { search, outcome, since, until };
  const list = await read(plugins, { ...filters, plugin, before: cursorOf(query) }).then(
    ({ entries, previous }) => {
      const nothing = ui.empty(optionsOf(filters).size ? "Nothing matches the filters." : none);
      return ui.card(entries.length ? timeline(entries, "roomy") : nothing, pager(query, previous));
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
  const entries = (await read(plugins, { plugin, last: 100 })).entries
    .filter(isOutcome)
    .slice(0, 7);
  const all = h("a", { href: plugin ? href("journal", plugin) : href("journal") }, "Journal");
  return ui.panel("Recent changes", entries.length ? timeline(entries) : ui.empty(none), all);
}

/** @param {JournalEntry[]} entries */
function timeline(entries, style = "compact") {
  let shownDay = day(Date.now());
  const items = entries.map(({ time, plugin, version, state, reason, by, outcome = "" }) => {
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
      ),
      h("p", { class: "reason" }, reason),
    );
    return [divider, entry];
  });
  return h("ol", { class: `timeline ${style}` }, items);
}
