// The page of one plugin.

/** @import { Child } from "./dom.js" */
/** @import { Plugin, ViewData, Usage } from "./types.js" */

import {
  enableOrDisableButton,
  obstacleNote,
  reloadButton,
  rollbackButton,
  undeployButton,
} from "./actions.js";
import { get, pluginPath, signedIn } from "./api.js";
import { configTab } from "./config.js";
import { div, h } from "./dom.js";
import { clock, count, dateTime, duration, plural, relative, short } from "./format.js";
import { focusOn, graphOf, wouldStop } from "./graph-data.js";
import { whyPinned } from "./health.js";
import { recentJournal } from "./journal.js";
import { logTab } from "./log.js";
import { problemNotice } from "./overview.js";
import { candidateTag, rolloutPanels } from "./rollout.js";
import { href } from "./route.js";
import * as ui from "./ui.js";

/** @type {Map<string, (plugin: Plugin, data: ViewData) => Promise<Child>>} */
const tabs = new Map(Object.entries({ status: statusTab, config: configTab, log: logTab }));

const notDeployed =
  "This plugin is not deployed, so each host has its own, and a change here reaches one host only. " +
  "Deploy its folder, and changes hold on all.";

/** @param {ViewData} data */
export async function pluginView(data) {
  const [name, current = "status"] = data.path;
  const listed = data.plugins.find((other) => other.name === name);
  if (!listed) return ui.empty(`${data.host ?? "The host"} has no plugin named ${name}.`);
  // In a fleet, a second request may reach a host that has another, or none.
  const sameOnAll = !data.host || (listed.deployed && !listed.host);
  const wantsFiles = current === "status" && signedIn() && sameOnAll;
  /** @type {Plugin} The list says nothing of its files. */
  const plugin = wantsFiles ? await get(pluginPath(name)) : listed;
  const links = [...tabs.keys()].map((tab) =>
    h("a", { href: href("plugins", name, tab), "aria-current": tab === current && "page" }, tab),
  );
  return [
    ui.heading(
      [name, " ", ui.muted(plugin.version), " ", ui.badge(plugin.state), tags(plugin)],
      plugin.description,
      rollbackButton(plugin),
      plugin.state !== "disabled" && reloadButton(plugin),
      enableOrDisableButton(plugin),
      undeployButton(plugin),
    ),
    data.host && !plugin.deployed && h("p", { class: "notice warn" }, notDeployed),
    problemNotice(plugin),
    h("nav", { class: "tabs ruled", "aria-label": name }, links),
    (await tabs.get(current)?.(plugin, data)) ?? ui.empty("There is no such page."),
  ];
}

/** @param {Plugin} plugin */
const tags = (plugin) => [
  plugin.deployed && [" ", ui.tag("deployed")],
  plugin.guard && [" ", ui.tag("guard", "busy")],
  plugin.required && [" ", ui.tag("required", "busy")],
  candidateTag(plugin),
];

/**
 * @param {Plugin} plugin
 * @param {ViewData} data
 */
async function statusTab(plugin, { plugins, host }) {
  const { usage, last_crash } = plugin;
  const main = [
    rolloutPanels(plugin),
    counters(plugin),
    host && h("small", {}, "Counts, latency and the process are those of the host that answers."),
    usage.length > 0 && ui.panel("Calls and latency", usageTable(plugin)),
    ui.panel("Versions", versionTable(plugin)),
    last_crash && ui.panel("Last crash", ui.output(last_crash)),
    filesPanel(plugin),
    ui.panel("Details", details(plugin, plugins)),
  ];
  return div("columns", div("stack", main), await recentJournal(plugins, plugin.name));
}

/** @param {Plugin} plugin */
function counters({ counts }) {
  const items = Object.entries(counts).map(([name, value]) => {
    const alarming = value > 0 && (name === "faults" || name === "crashes");
    const counter = h("dd", { class: alarming && "toned bad" }, count(value));
    return h("div", {}, h("dt", {}, name), counter);
  });
  return h("dl", { class: "panel figures" }, items);
}

/** @param {Plugin} plugin */
function usageTable({ name, usage }) {
  /** @param {Usage} use */
  const label = (use) =>
    use.kind === "tool"
      ? h("a", { class: "name", href: href("tools", name, use.name) }, use.name)
      : [use.name, " ", ui.tag(use.kind)];
  return ui.table(usage, (use) => `${use.kind} ${use.name}`, [
    ["Name", label, "grow"],
    ["Calls", (use) => count(use.calls), "number"],
    ["Failures", (use) => ui.errorCount(use.failures), "number"],
    ["Median", (use) => (use.calls ? duration(use.p50_ms) : ui.muted("–")), "number wide"],
    ["p95", (use) => (use.calls ? duration(use.p95_ms) : ui.muted("–")), "number"],
    ["Timeout", (use) => ui.muted(duration(use.timeout_ms)), "number wide"],
  ]);
}

/** @param {Plugin} plugin */
function versionTable(plugin) {
  const { version, digest, pinned, probation_until: probation, history } = plugin;
  const marks = [
    ui.tag("current", "busy"),
    pinned && ui.tag("pinned", "warn"),
    probation && ui.muted(`on probation until ${clock(probation)}`),
  ];
  /** @type {{version: string, digest: string, notes: Child, action?: Child}[]} */
  const rows = history.map((past) => {
    const notes = [
      past.proven && ui.tag("proven", "good"),
      ui.muted(dateTime(past.time)),
      obstacleNote(past),
    ];
    return { ...past, notes, action: rollbackButton(plugin, past) };
  });
  if (digest) rows.unshift({ version, digest, notes: marks });
  if (!rows.length) return ui.empty("The host has stored no version of it.");
  return ui.table(rows, (row) => row.digest, [
    ["Version", (row) => h("strong", {}, row.version)],
    ["Digest", (row) => h("code", { title: row.digest }, short(row.digest)), "wide"],
    ["Notes", (row) => ui.controls(row.notes), "grow"],
    [rows.some((row) => row.action) ? "Action" : "", (row) => row.action, "number"],
  ]);
}

/** @param {Plugin} plugin */
function filesPanel({ written = [], set_aside = [] }) {
  const rows = [
    ...set_aside.map(({ path, kept_at }) => {
      const where = ui.muted(`, kept at ${kept_at}`);
      return h("li", {}, ui.tag("set aside", "warn"), h("code", {}, path, where));
    }),
    ...written.map((path) => h("li", {}, ui.tag("written"), h("code", {}, path))),
  ];
  const list = h("ul", { class: "files flush", tabindex: 0 }, rows);
  const hostLimit = 100;
  const cut = Math.max(written.length, set_aside.length) >= hostLimit;
  const note = cut && ui.muted(`At most ${hostLimit} of each kind are listed`);
  return rows.length > 0 && ui.panel("Files that it wrote", list, note);
}

/**
 * @param {Plugin} plugin
 * @param {Plugin[]} plugins
 */
function details(plugin, plugins) {
  /** @param {Record<string, string>} ranges */
  const needs = (ranges) =>
    Object.entries(ranges).map(([name, range]) =>
      h("span", {}, ui.pluginLink(name), " ", ui.muted(range)),
    );
  /** @param {string} event */
  const eventLink = (event) =>
    h("a", { href: `${href("events")}?q=${encodeURIComponent(event)}` }, event);
  const dependents = plugins.filter((other) => Object.hasOwn(other.dependencies, plugin.name));
  const stopping = wouldStop(graphOf(plugins), plugin.name).length;
  /** @type {Record<string, Child[]>} */
  const facts = {
    "Last change": [plugin.progress || relative(plugin.reason ?? "", plugin)],
    Pinned: [relative(whyPinned(plugin), plugin)],
    "Next try": [plugin.retry_at && clock(plugin.retry_at)],
    Needs: needs(plugin.dependencies),
    "Can use": needs(plugin.optional_dependencies),
    "Needed by": dependents.map(({ name }) => ui.pluginLink(name)),
    "Would stop": [
      stopping > 0 && h("a", { href: focusOn(plugin.name) }, plural(stopping, "plugin")),
    ],
    Hooks: plugin.events.map(eventLink),
    Category: [plugin.category],
    Process: [plugin.pid],
    Confinement: [plugin.confinement],
    Folder: [!plugin.deployed && plugin.dir && h("code", {}, plugin.dir)],
    Shadows: (plugin.shadowed ?? []).map((dir) => h("code", {}, dir)),
  };
  const rows = Object.entries(facts)
    .filter(([, values]) => values.some(Boolean))
    .map(([term, values]) => [h("dt", {}, term), h("dd", {}, values)]);
  return h("dl", { class: "details padded" }, rows);
}
