// The dependencies: of all plugins, or of the one in focus.

/** @import { Child } from "./dom.js" */
/** @import { Graph } from "./graph-data.js" */
/** @import { Needs } from "./layout.js" */
/** @import { ViewData } from "./types.js" */

import { byId, h } from "./dom.js";
import { count, plural } from "./format.js";
import { graphOf, wouldStop } from "./graph-data.js";
import { outline } from "./graph-outline.js";
import { picture } from "./graph-picture.js";
import { reachable, reversed, within } from "./layout.js";
import * as ui from "./ui.js";

/** A taller picture is lines that run off the screen. One in focus must fit on the first. */
const maxRows = { all: 24, focused: 9 };

/** @param {ViewData} data */
export function graphView({ plugins, query }) {
  const graph = graphOf(plugins);
  const typed = query.get("q")?.trim() ?? "";
  const names = [...graph.needs.keys()].filter((name) => ui.matches(query, name));
  const focus = graph.needs.has(typed) ? typed : typed && names.length === 1 ? names[0] : "";
  const filter = ui.filterBox(query, "Focus on a plugin");
  if (focus) {
    const [title, subtitle] = impact(graph, focus);
    return [ui.heading(title, subtitle, filter), around(graph, focus)];
  }
  const hint = "Choose a plugin to see what would stop with it";
  return [ui.heading("Dependencies", hint, filter), whole(graph, names, Boolean(typed))];
}

/**
 * @param {Graph} graph
 * @param {string} name
 */
function impact(graph, name) {
  const plugin = graph.plugins.get(name);
  const dependents = reachable(graph.dependents, [name]).size - 1;
  if (!plugin) {
    const waiting = `${plural(dependents, "plugin")} cannot start without it`;
    return [[name, " ", ui.tag("missing", "bad")], waiting];
  }
  const stopping = wouldStop(graph, name);
  const direct = stopping.filter((other) => Object.hasOwn(other.dependencies, name)).length;
  const [indirect, down] = [stopping.length - direct, dependents - stopping.length];
  const how = indirect ? `: ${count(direct)} directly and ${count(indirect)} through others` : "";
  return [
    [ui.pluginLink(name), " ", ui.muted(plugin.version), " ", ui.badge(plugin.state)],
    [
      h(
        "strong",
        { class: "name" },
        stopping.length ? plural(stopping.length, "plugin") : "Nothing",
      ),
      ` would stop with it${how}.`,
      down > 0 && ` Not serving even now: ${count(down)}.`,
    ],
  ];
}

/**
 * @param {Graph} graph
 * @param {string} focus
 */
function around(graph, focus) {
  const [needed, users] = [reachable(graph.needs, [focus]), reachable(graph.users, [focus])];
  const related = new Set([...needed, ...users]);
  if (related.size === 1) return ui.card(ui.empty("It needs no plugin, and none needs it."));
  const drawing = drawn(graph, related, maxRows.focused, focus);
  if (drawing) return drawing;
  const bound = reachable(graph.dependents, [focus]);
  const spared = [...users].filter((name) => !bound.has(name));
  const required = reachable(reversed(graph.dependents), [focus]);
  /** @param {string} name */
  const optional = (name) => (required.has(name) ? "" : "optional");

  /** @type {(title: string, all: Needs, names: Iterable<string>, from: Iterable<string>, noteOn: (name: string) => string) => Child} */
  const part = (title, all, names, from, noteOn) => {
    const edges = within(all, new Set([...names].filter((name) => name !== focus)));
    const first = [...from].flatMap((name) => all.get(name) ?? []);
    const total = ui.muted(plural(edges.size, "plugin"));
    return edges.size > 0 && ui.panel(title, outline(graph, edges, first, noteOn), total);
  };
  return [
    part("It needs", graph.needs, needed, [focus], optional),
    part("Needed by", graph.dependents, bound, [focus], (name) => reach(graph, name)),
    part("Can do without it", graph.users, spared, bound, () => ""),
  ];
}

/**
 * @param {Graph} graph
 * @param {string} name
 */
function reach(graph, name) {
  const { length } = wouldStop(graph, name);
  return length ? `${count(length)} would stop` : "";
}

/**
 * The plugins that match the filter, with all that they need and all that needs them.
 * @param {Graph} graph
 * @param {string[]} names
 * @param {boolean} filtered
 */
function whole(graph, names, filtered) {
  if (!names.length)
    return ui.card(ui.empty(filtered ? "Nothing matches the filter." : "No plugins yet."));
  const { needs, users, dependents } = graph;
  const alone = new Set(
    names.filter((name) => !needs.get(name)?.length && !users.get(name)?.length),
  );
  const linked = names.filter((name) => !alone.has(name));
  const related = new Set([...reachable(needs, linked), ...reachable(users, linked)]);
  /** @param {string} name */
  const noteOn = (name) => reach(graph, name);
  /** @param {Iterable<string>} some */
  const list = (some) => outline(graph, new Map([...some].map((name) => [name, []])), [], noteOn);
  const trees = () => {
    const edges = within(dependents, related);
    const below = new Set([...edges.values()].flat());
    const roots = [...related].filter((name) => !below.has(name));
    return ui.panel("Each plugin is below one that it needs", outline(graph, edges, roots, noteOn));
  };
  return [
    filtered && ui.panel("Matches", list(names)),
    related.size > 0 && (drawn(graph, related, maxRows.all) ?? trees()),
    !filtered && alone.size > 0 && ui.panel("On their own", list(alone)),
  ];
}

/**
 * Returns a card with a picture, if that fits.
 * @param {Graph} graph
 * @param {Set<string>} names
 * @param {number} rows
 * @param {string} [focus]
 */
function drawn(graph, names, rows, focus) {
  const view = byId("view");
  const width = view.clientWidth - 2 * Number.parseFloat(getComputedStyle(view).paddingLeft);
  const drawing = picture(graph, names, { width, rows }, focus);
  const key = ui.muted("An arrow points at what a plugin needs. A dashed one is optional.");
  return drawing && ui.card(drawing, h("footer", {}, key));
}
