// A plugin's log, with the newest line at the bottom.

/** @import { LogEntry, Plugin, ViewData } from "./types.js" */

import { get, pluginPath, signedIn } from "./api.js";
import { h } from "./dom.js";
import { clock, dateTime } from "./format.js";
import { signInPrompt } from "./signin.js";
import * as ui from "./ui.js";

/**
 * @param {Plugin} plugin
 * @param {ViewData} data
 */
export async function logTab({ name }, { query, host }) {
  if (!signedIn()) return signInPrompt("read the log");
  /** @type {{entries: LogEntry[]}} */
  const { entries } = await get(`${pluginPath(name)}/logs`);
  const shown = entries.filter((e) => ui.matches(query, e.level, e.message, fieldsOf(e)));
  const none = entries.length ? "Nothing matches the filter." : "It has logged nothing.";
  const content = shown.length
    ? h("div", { class: "log", tabindex: 0 }, h("ol", {}, shown.map(line)))
    : ui.empty(none);
  return ui.panel(
    host ? "Log of the host that answers" : "Log",
    content,
    ui.filterBox(query, "Filter the log"),
  );
}

/** @param {LogEntry} entry */
function fieldsOf({ fields }) {
  const pairs = Object.entries(fields ?? {});
  return pairs.map(([key, value]) => ` ${key}=${JSON.stringify(value)}`).join("");
}

/** @param {LogEntry} entry */
function line(entry) {
  const { time, version, level, message } = entry;
  return h(
    "li",
    { class: { warn: "warn", error: "bad" }[level] ?? "quiet", "data-key": time },
    h("time", { datetime: time, title: `${dateTime(time)}, version ${version}` }, clock(time)),
    h("span", { class: "toned" }, level),
    h("pre", {}, message, ui.muted(fieldsOf(entry))),
  );
}
