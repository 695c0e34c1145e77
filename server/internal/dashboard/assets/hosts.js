// The hosts of a fleet: who lags and why, and what each serves.

/** @import { Host, HostPlugin, ViewData } from "./types.js" */

import { get, signedIn } from "./api.js";
import { h } from "./dom.js";
import { count, moment, plural, short, some } from "./format.js";
import { signInPrompt } from "./signin.js";
import * as ui from "./ui.js";

/** @type {{hosts: Host[], at: number} | undefined} The last whole list. */
let known;
addEventListener("signout", () => {
  known = undefined;
});

/** @param {ViewData} data */
export async function hostsView({ query }) {
  if (!signedIn()) return signInPrompt("see the hosts");
  /** @type {{hosts: Host[], problem?: string}} */
  const answer = await get("v1/hosts");
  if (!answer.problem) known = { hosts: answer.hosts, at: Date.now() };
  // Behind a balancer, a host that is cut off answers in turn with those that know better.
  const whole = known && Date.now() - known.at < 10_000 ? known.hosts : undefined;
  const hosts = whole ?? answer.hosts;
  const shown = hosts
    .filter((host) => ui.matches(query, host.name, stateOf(host)[0]))
    .sort((a, b) => Number(needsAttention(b)) - Number(needsAttention(a)));
  const filter = ui.filterBox(query, "Filter hosts");
  const served = servedBy(shown);
  const hostCount = whole?.length;
  return [
    ui.heading(
      whole ? summary(hosts) : "The other hosts are unknown",
      plural(hosts.length, "host"),
    ),
    !whole && h("p", { class: "notice warn" }, answer.problem),
    ui.panel("Hosts", ui.paged(query, shown, hostTable, "No host has reported."), filter),
    served.length > 0 && ui.panel("What they serve", servedTable(served, hostCount)),
  ];
}

/** @param {Host} host */
const needsAttention = ({ lagging, silent }) => lagging || silent;

/** @param {Host[]} hosts */
function summary(hosts) {
  const lagging = hosts.filter((host) => host.lagging).length;
  const silent = hosts.filter((host) => host.silent).length;
  const parts = [
    lagging && `${plural(lagging, "host")} ${lagging === 1 ? "lags" : "lag"}`,
    silent && `${plural(silent, "host")} ${silent === 1 ? "is" : "are"} silent`,
  ];
  return parts.filter(Boolean).join(", and ") || "No host lags";
}

/**
 * @param {Host} host
 * @returns {[state: string, tone: string]}
 */
function stateOf({ silent, stopping, ready, lagging }) {
  if (silent) return ["silent", "bad"];
  if (stopping) return ["stopping", "quiet"];
  if (!ready) return ["not ready", "busy"];
  return lagging ? ["lagging", "warn"] : ["ready", "good"];
}

/** @param {Host[]} hosts */
function hostTable(hosts) {
  /** @param {Host} host */
  const about = ({ name, silent, seen, reason, plugins }) => [
    h("strong", {}, name),
    silent && h("small", { class: "why" }, `Last heard from at ${moment(seen)}`),
    reason && h("small", { class: "why toned warn" }, `It lags: ${reason}`),
    plugins.map(({ name, lagging, error, progress }) => {
      const why = lagging && (error || progress);
      return why && h("pre", { class: "why", tabindex: 0 }, `${name}: ${why}`);
    }),
  ];
  /** @param {Host} host */
  const badge = (host) => h("span", { class: `badge ${stateOf(host)[1]}` }, stateOf(host)[0]);
  return ui.table(hosts, (host) => host.id, [
    ["Host", about, "grow"],
    ["State", badge],
    ["Revision", (host) => count(host.revision), "number wide"],
    ["Started", (host) => ui.muted(moment(host.started)), "number wide"],
  ]);
}

/** @typedef {HostPlugin & {key: string, hosts: string[]}} Served */

/**
 * Gives one row to all the hosts on which a plugin is the same, so that the odd ones stand out.
 * @param {Host[]} hosts
 */
function servedBy(hosts) {
  /** @type {Map<string, Served>} */
  const rows = new Map();
  for (const host of hosts) {
    for (const p of host.plugins) {
      const key = [p.name, p.digest, p.state, p.deployed, p.pinned, p.lagging, p.candidate].join(
        " ",
      );
      if (!rows.has(key)) rows.set(key, { ...p, key, hosts: [] });
      rows.get(key)?.hosts.push(host.name);
    }
  }
  return [...rows.values()].sort(
    (a, b) => a.name.localeCompare(b.name) || b.hosts.length - a.hosts.length,
  );
}

/**
 * @param {Served[]} rows
 * @param {number} [hostCount] If all the hosts are known.
 */
function servedTable(rows, hostCount) {
  /** @param {Served} row */
  const where = ({ name, hosts }) =>
    ui.withNote(ui.pluginLink(name), hosts.length === hostCount ? "on all" : `on ${some(hosts)}`);
  /** @param {Served} row */
  const version = ({ version, lagging, pinned, deployed, candidate }) => [
    version,
    lagging && [" ", ui.tag("lags", "warn")],
    pinned && [" ", ui.tag("pinned", "warn")],
    !deployed && !lagging && [" ", ui.tag("not deployed")],
    candidate && [" ", ui.tag(`candidate ${candidate}`, "busy")],
  ];
  return ui.table(rows, (row) => row.key, [
    ["Plugin", where, "grow"],
    ["State", (row) => ui.badge(row.state)],
    ["Version", version, "tagged"],
    ["Digest", (row) => h("code", { title: row.digest }, short(row.digest)), "wide"],
  ]);
}
