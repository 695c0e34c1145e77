// The first page: whether anything is wrong, and then every plugin.

/** @import { Plugin, ViewData } from "./types.js" */

import { enableOrDisableButton, reloadButton, rollbackButton } from "./actions.js";
import { alertNotices, headlineOf } from "./alerts.js";
import { h } from "./dom.js";
import { count, duration, plural, relative } from "./format.js";
import { isState, problemOf, toneOf } from "./health.js";
import { recentJournal } from "./journal.js";
import { candidateTag } from "./rollout.js";
import { href, setQuery } from "./route.js";
import * as ui from "./ui.js";

const maxNotices = 3;

/** @param {ViewData} data */
export async function overview({ plugins, alerts, query, host }) {
  const recent = await recentJournal(plugins);
  const withProblems = plugins.filter(problemOf).sort((a, b) => urgency(b) - urgency(a));
  const omitted = withProblems.length - maxNotices;
  const showProblems = () => setQuery({ state: "attention" });
  const filter = ui.filterBox(query, "Filter plugins");
  const list = ui.panel("Plugins", pluginList(plugins, query), filter);
  return [
    ui.heading(
      headlineOf(alerts) || summary(plugins, withProblems),
      totals(plugins, host),
      stateFilter(plugins, query),
    ),
    alertNotices(alerts, headlineOf(alerts)),
    withProblems.slice(0, maxNotices).map((plugin) => problemNotice(plugin, true)),
    omitted > 0 && ui.button(`List these and ${count(omitted)} more`, showProblems, "plain"),
    h("div", { class: "columns", "data-key": "columns" }, list, recent),
  ];
}

/** @param {Plugin} plugin */
const urgency = ({ state, refusing }) =>
  refusing ? 3 : ["blocked", "degraded", "failed"].indexOf(state);

/**
 * @param {Plugin[]} plugins
 * @param {Plugin[]} withProblems
 */
function summary(plugins, { length }) {
  if (length) return `${plural(length, "plugin")} ${length === 1 ? "needs" : "need"} attention`;
  return plugins.length ? "Nothing needs attention" : "No plugins yet";
}

/**
 * @param {Plugin[]} plugins
 * @param {string} [host]
 */
function totals(plugins, host = "the host") {
  /** @param {keyof Plugin["counts"]} key */
  const sum = (key) => plugins.reduce((total, { counts }) => total + counts[key], 0);
  const [calls, faults] = [plural(sum("calls"), "call"), plural(sum("faults"), "fault")];
  return `${calls}, ${faults} and ${plural(sum("reloads"), "reload")} since ${host} started`;
}

/**
 * @param {Plugin} plugin
 * @param {string} state A state, "attention", or "" for any.
 */
function isIn(plugin, state) {
  return state === "attention" ? Boolean(problemOf(plugin)) : !state || plugin.state === state;
}

/**
 * @param {Plugin[]} plugins
 * @param {URLSearchParams} query
 */
function stateFilter(plugins, query) {
  const chosen = query.get("state") ?? "";
  const states = new Set(["", ...plugins.map(({ state }) => state).sort(), chosen]);
  return [...states].map((state) =>
    h(
      "button",
      {
        class: `chip ${toneOf(state)}`,
        "data-key": state,
        "aria-pressed": String(state === chosen),
        onclick: () => setQuery({ state }),
      },
      state && h("span", { class: "dot" }),
      h("strong", {}, count(plugins.filter((plugin) => isIn(plugin, state)).length)),
      state || "in all",
    ),
  );
}

/**
 * Says what is wrong with a plugin, if anything is.
 * @param {Plugin} plugin
 * @param {boolean} [brief] For a list: short, and with the actions that may help.
 */
export function problemNotice(plugin, brief) {
  const problem = problemOf(plugin);
  if (!problem) return undefined;
  const { name, state, pinned } = plugin;
  const where = plugin.host && ui.muted(` on ${plugin.host}`);
  const remedies = state !== "blocked" && [
    h("a", { class: "button", href: href("plugins", name, "log") }, "Log"),
    state === "disabled"
      ? enableOrDisableButton(plugin)
      : (state === "failed" || pinned) && reloadButton(plugin),
    (state === "failed" || state === "degraded") && rollbackButton(plugin),
  ];
  return h(
    "section",
    { class: `notice trouble ${problem.tone} ${brief ? "brief" : ""}`, "data-key": `! ${name}` },
    h(
      "div",
      {},
      h("h2", {}, brief ? ui.pluginLink(name) : name, ` ${problem.headline}`, where),
      problem.detail && h("pre", {}, relative(problem.detail, plugin)),
      h("p", { class: "muted" }, problem.advice),
    ),
    brief && remedies && ui.controls(remedies),
  );
}

/**
 * @param {Plugin[]} plugins
 * @param {URLSearchParams} query
 */
function pluginList(plugins, query) {
  const state = query.get("state") ?? "";
  if (state && state !== "attention" && !isState(state)) {
    return ui.empty(`There is no state named “${state}”.`);
  }
  const shown = plugins.filter(
    (p) => isIn(p, state) && ui.matches(query, p.name, p.description, p.category),
  );
  const none = plugins.length
    ? "No plugin is in this state."
    : "Put a folder in the plugin directory, or run “plughost new NAME”.";
  return ui.paged(query, shown, pluginTable, none);
}

/** @param {Plugin[]} plugins */
function pluginTable(plugins) {
  return ui.table(plugins, (p) => p.name, [
    ["Plugin", (p) => ui.withNote(ui.pluginLink(p.name), ...noteOn(p)), "grow"],
    ["State", (p) => ui.badge(p.state)],
    ["Version", versionOf, "tagged"],
    ["Calls", (p) => count(p.counts.calls), "number wide"],
    ["Faults", (p) => ui.errorCount(p.counts.faults), "number wide"],
    ["Worst p95", worstLatency, "number wide"],
  ]);
}

/** @param {Plugin} plugin */
const versionOf = (plugin) => [
  plugin.version,
  plugin.deployed && [" ", ui.tag("deployed")],
  plugin.pinned && [" ", ui.tag("pinned", "warn")],
  candidateTag(plugin),
];

/** @param {Plugin} plugin */
function worstLatency({ usage }) {
  const slowest = Math.max(0, ...usage.map((use) => use.p95_ms));
  return slowest ? duration(slowest) : ui.muted("–");
}

/**
 * @param {Plugin} plugin
 * @returns {[note: string, tone: string]}
 */
function noteOn(plugin) {
  const { error, guard, state, progress, description } = plugin;
  if (error) return [relative(error, plugin), problemOf(plugin)?.tone ?? "quiet"];
  if (guard && state === "disabled") return ["This guard checks no call", "warn"];
  return [progress || description, "quiet"];
}
