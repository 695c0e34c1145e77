// The journal, as a timeline with the newest entry on top.

/** @import { JournalEntry, Scene } from "./types.js" */

import { get, signedIn } from "./api.js";
import { h } from "./dom.js";
import { clock, count, day, moment } from "./format.js";
import { toneOf } from "./health.js";
import * as ui from "./parts.js";
import { href } from "./route.js";
import { locked } from "./signin.js";

const mostEntries = 2000;
const none = "Nothing has happened yet.";

/**
 * @param {number} last
 * @param {string} plugin
 * @returns {Promise<JournalEntry[]>}
 */
async function read(last, plugin) {
  const { entries } = await get(`v1/journal?last=${last}&plugin=${encodeURIComponent(plugin)}`);
  return entries.reverse();
}

/** @param {Scene} scene */
export async function journalView({ path: [plugin = ""], query }) {
  if (!signedIn()) return locked("read the journal");
  const all = await read(mostEntries, plugin);
  const entries = all.filter((e) => ui.matches(query, e.plugin, e.version, e.state, e.reason));
  const scope =
    all.length < mostEntries ? "Every change" : `The last ${count(mostEntries)} changes`;
  return [
    ui.heading(
      plugin ? ["Journal of ", ui.pluginLink(plugin)] : "Journal",
      `${scope} of state since the host started, newest first`,
      ui.filterBox(query, "Filter the journal"),
    ),
    h(
      "section",
      { class: "panel" },
      ui.paged(query, entries, (page) => timeline(page, "roomy"), none),
    ),
  ];
}

/** @param {string} [plugin] Without it, the entries of all plugins are shown. */
export async function recentJournal(plugin = "") {
  if (!signedIn()) return ui.panel("Recent changes", locked("see more, and to act"));
  const entries = await read(7, plugin);
  const all = h("a", { href: plugin ? href("journal", plugin) : href("journal") }, "Journal");
  return ui.panel("Recent changes", entries.length ? timeline(entries) : ui.empty(none), all);
}

/** @param {JournalEntry[]} entries */
function timeline(entries, style = "compact") {
  let shownDay = day(Date.now());
  const items = entries.map(({ time, plugin, version, state, reason }) => {
    const divider = day(time) !== shownDay && h("li", { class: "day" }, day(time));
    shownDay = day(time);
    const tone = reason.startsWith("a change was refused") ? "warn" : toneOf(state);
    const entry = h(
      "li",
      { class: tone, "data-key": time + plugin },
      h("time", { datetime: time, title: moment(time) }, clock(time)),
      h("span", { class: "dot" }),
      h("p", {}, ui.pluginLink(plugin), " ", ui.muted(version), " ", h("em", {}, state)),
      h("p", { class: "reason" }, reason),
    );
    return [divider, entry];
  });
  return h("ol", { class: `timeline ${style}` }, items);
}
