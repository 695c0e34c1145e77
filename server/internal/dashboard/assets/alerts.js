// What is wrong with the host as a whole. Every view shows it.

/** @import { Alert } from "./types.js" */

import { h } from "./dom.js";
import { count } from "./format.js";
import { href } from "./route.js";

const maxShown = 5;

/** @type {Record<string, {title: string, tone: string}>} */
const kinds = {
  calls_refused: { title: "Calls are refused", tone: "bad" },
  settings_refused: { title: "The settings are refused", tone: "bad" },
  bad_certificate: { title: "The certificate needs attention", tone: "bad" },
  cut_off: { title: "Cut off from the database", tone: "bad" },
  hosts_lagging: { title: "Hosts lag", tone: "warn" },
  history_failing: { title: "The history is failing", tone: "bad" },
  candidate_held: { title: "A candidate is held", tone: "warn" },
  restart_needed: { title: "The settings need a restart", tone: "warn" },
  not_ready: { title: "Not ready", tone: "warn" },
  shared_store: { title: "Callers share a store", tone: "warn" },
  short_token: { title: "A token is easy to guess", tone: "warn" },
  unmatched_pattern: { title: "A caller's list needs attention", tone: "warn" },
};

/**
 * Returns the words for a heading or a tab's title, or "" if nothing is wrong.
 * @param {Alert[]} alerts
 */
export function headlineOf(alerts) {
  return [...new Set(alerts.map(({ kind }) => kinds[kind].title))].join(". ");
}

/** @param {Alert} alert */
function lineOf({ message, plugin }) {
  if (!plugin || !message.startsWith(plugin)) return [message];
  return [h("a", { href: href("plugins", plugin) }, plugin), message.slice(plugin.length)];
}

/**
 * @param {Alert[]} alerts
 * @param {string} [headline] What stands above them, and need not be said again.
 */
export function alertNotices(alerts, headline) {
  return Object.entries(kinds).map(([kind, { title, tone }]) => {
    const lines = alerts.filter((alert) => alert.kind === kind).map(lineOf);
    const omitted = lines.splice(maxShown).length;
    if (omitted) lines.push([`and ${count(omitted)} more`]);
    const text = lines.map((line, i) => [i > 0 && "\n", line]);
    const content = [title !== headline && h("strong", {}, title), h("p", {}, text)];
    return (
      lines.length > 0 && h("div", { class: `notice alert ${tone}`, "data-key": kind }, content)
    );
  });
}
