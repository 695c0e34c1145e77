// The journal, as a timeline with the newest entry on top.

/** @import { JournalEntry, Plugin, ViewData } from "./types.js" */

import { get, signedIn } from "./api.js";
import { h } from "./dom.js";
import { clock, count, dateTime, day, relative } from "./format.js";
import { toneOf } from "./health.js";
import { href } from "./route.js";
import { signInPrompt } from "./signin.js";
import * as ui from "./ui.js";

const maxEntries = 2000;
const none = "Nothing has happened yet.";

/**
 * @param {number} last
 * @param {Plugin[]} plugins
 * @param {string} plugin
 * @returns {Promise<JournalEntry[]>}
 */
async function read(last, plugins, plugin) {
  /** @type {{entries: JournalEntry[]}} */
  const { entries } = await get(`v1/journal?last=${last}&plugin=${encodeURIComponent(plugin)}`);
  const byName = new Map(plugins.map((each) => [each.name, each]));
  return entries.reverse().map((e) => ({ ...e, reason: relative(e.reason, byName.get(e.plugin)) }));
}

/** @param {ViewData} data */
export async function journalView({ plugins, path: [plugin = ""], query }) {
  if (!signedIn()) return signInPrompt("read the journal");
  const all = await read(maxEntries, plugins, plugin);
  const entries = all.filter((e) => ui.matches(query, e.plugin, e.version, e.state, e.reason));
  const scope = all.length < maxEntries ? "Every change" : `The last ${count(maxEntries)} changes`;
  return [
    ui.heading(
      plugin ? ["Journal of ", ui.pluginLink(plugin)] : "Journal",
      `${scope} of state since the host started, newest first`,
      ui.filterBox(query, "Filter the journal"),
    ),
    ui.card(ui.paged(query, entries, (page) => timeline(page, "roomy"), none)),
  ];
}

/** @param {JournalEntry} entry */
function isOutcome({ state, reason }) {
  return (toneOf(state) !== "busy" && reason !== "the old version ends") || isRefusal(reason);
}

/** @param {string} reason */
const isRefusal = (reason) => reason.startsWith("a change was refused");

/**
 * Shows what came of the last changes, without the steps on the way.
 * @param {Plugin[]} plugins
 * @param {string} [plugin] Without it, the entries of all plugins are shown.
 */
export async function recentJournal(plugins, plugin = "") {
  if (!signedIn()) return ui.panel("Recent changes", signInPrompt("see more, and to act"));
  const entries = (await read(100, plugins, plugin)).filter(isOutcome).slice(0, 7);
  const all = h("a", { href: plugin ? href("journal", plugin) : href("journal") }, "Journal");
  return ui.panel("Recent changes", entries.length ? timeline(entries) : ui.empty(none), all);
}

/** @param {JournalEntry[]} entries */
function timeline(entries, style = "compact") {
  let shownDay = day(Date.now());
  const items = entries.map(({ time, plugin, version, state, reason }) => {
    const divider = day(time) !== shownDay && h("li", { class: "day" }, day(time));
    shownDay = day(time);
    const tone = isRefusal(reason) ? "warn" : toneOf(state);
    const entry = h(
      "li",
      { class: tone, "data-key": time + plugin },
      h("time", { datetime: time, title: dateTime(time) }, clock(time)),
      h("span", { class: "dot" }),
      h("p", {}, ui.pluginLink(plugin), " ", ui.muted(version), " ", h("em", {}, state)),
      h("p", { class: "reason" }, reason),
    );
    return [divider, entry];
  });
  return h("ol", { class: `timeline ${style}` }, items);
}
