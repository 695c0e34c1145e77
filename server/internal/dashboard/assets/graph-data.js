// Which plugin needs which, and what follows from that.

/** @import { Needs } from "./layout.js" */
/** @import { Plugin } from "./types.js" */

import { problemOf, toneOf } from "./health.js";
import { reachable, reversed } from "./layout.js";
import { href } from "./route.js";

/**
 * @typedef {object} Graph A dependency that is missing is a node too.
 * @property {Map<string, Plugin>} plugins
 * @property {Needs} needs Optional ones included.
 * @property {Needs} users The reverse of needs.
 * @property {Needs} dependents The users that cannot do without it.
 */

/**
 * @param {Plugin[]} list
 * @returns {Graph}
 */
export function graphOf(list) {
  const plugins = new Map(list.map((plugin) => [plugin.name, plugin]));
  const names = [...new Set(list.flatMap((p) => [p.name, ...Object.keys(rangesOf(p))]))];
  /** @type {(ranges: (plugin?: Plugin) => object) => Needs} */
  const edges = (ranges) =>
    new Map(names.map((name) => [name, Object.keys(ranges(plugins.get(name)))]));
  const needs = edges(rangesOf);
  const dependents = reversed(edges((plugin) => plugin?.dependencies ?? {}));
  return { plugins, needs, users: reversed(needs), dependents };
}

/** @param {Plugin} [plugin] */
const rangesOf = (plugin) => ({ ...plugin?.dependencies, ...plugin?.optional_dependencies });

/**
 * Returns the plugins that serve now and need this one, directly or not.
 * @param {Graph} graph
 * @param {string} name
 */
export function wouldStop({ plugins, dependents }, name) {
  return [...reachable(dependents, [name])]
    .flatMap((other) => (other !== name && plugins.get(other)) || [])
    .filter(({ state }) => !["disabled", "blocked", "failed"].includes(state));
}

/** @param {string} name */
export const focusOn = (name) => `${href("graph")}?q=${encodeURIComponent(name)}`;

/**
 * How a node looks, in a picture or an outline.
 * @param {Graph} graph
 * @param {string} name
 */
export function lookOf({ plugins }, name) {
  const plugin = plugins.get(name);
  if (!plugin) return { style: "node bad missing", status: "missing", title: name };
  const status = `${plugin.version} · ${plugin.state}`;
  const needs = Object.entries(rangesOf(plugin)).map(([other, range]) => {
    const verb = Object.hasOwn(plugin.dependencies, other) ? "needs" : "can use";
    return `${verb} ${other} ${range}`;
  });
  const style = `node ${problemOf(plugin)?.tone ?? toneOf(plugin.state)}`;
  return { style, status, title: [`${name} ${status}`, ...needs].join("\n") };
}
