// The dependencies, as a picture.

/** @import { Cell, Needs } from "./layout.js" */
/** @import { Plugin, ViewData } from "./types.js" */

import { div, h, svg } from "./dom.js";
import { count } from "./format.js";
import { problemOf, toneOf } from "./health.js";
import { layOut, reachable, reversed } from "./layout.js";
import { href } from "./route.js";
import * as ui from "./ui.js";

const maxNodes = 150;
const box = { width: 190, height: 48, across: 280, down: 64, margin: 20 };

/** @param {ViewData} data */
export function graphView({ plugins, query }) {
  const byName = new Map(plugins.map((plugin) => [plugin.name, plugin]));
  const needs = needsOf(plugins);
  const users = reversed(needs);
  /** @param {string} name */
  const isLinked = (name) => Boolean(needs.get(name)?.length || users.get(name)?.length);
  const start = [...needs.keys()].filter((name) => isLinked(name) && ui.matches(query, name));
  const related = [...new Set([...reachable(needs, start), ...reachable(users, start)])];
  const drawn = new Set(related.slice(0, maxNodes));
  const part = new Map(
    [...drawn].map((name) => [name, (needs.get(name) ?? []).filter((other) => drawn.has(other))]),
  );
  const cut = `${count(drawn.size)} of ${count(related.length)} are drawn. Filter to see the others.`;
  const alone = plugins.filter(({ name }) => !isLinked(name) && ui.matches(query, name));
  /** @param {Plugin[]} page */
  const chips = (page) => div("controls padded", page.map(chip));
  return [
    ui.heading(
      "Dependencies",
      "An arrow points at what a plugin needs. A dashed one is optional.",
      ui.filterBox(query, "Focus on a plugin"),
    ),
    ui.card(
      drawn.size ? picture(part, byName) : ui.empty("There are no dependencies to draw."),
      related.length > drawn.size && h("footer", {}, ui.muted(cut)),
    ),
    alone.length > 0 && ui.panel("On their own", ui.paged(query, alone, chips, "")),
  ];
}

/** @param {Plugin} plugin */
const toneOfPlugin = (plugin) => problemOf(plugin)?.tone ?? toneOf(plugin.state);

/** @param {Plugin} plugin */
function chip(plugin) {
  const { name, state } = plugin;
  const link = { class: `button chip ${toneOfPlugin(plugin)}`, href: href("plugins", name) };
  return h("a", link, h("span", { class: "dot" }), name, state !== "active" && ui.muted(state));
}

/**
 * A dependency that is missing is a node too.
 * @param {Plugin[]} plugins
 */
function needsOf(plugins) {
  /** @type {Needs} */
  const needs = new Map();
  for (const { name, dependencies, optional_dependencies } of plugins) {
    const needed = Object.keys({ ...dependencies, ...optional_dependencies });
    for (const other of needed) if (!needs.has(other)) needs.set(other, []);
    needs.set(name, needed);
  }
  return needs;
}

/** @param {Cell} cell */
const corner = ({ column, row }) => ({
  x: box.margin + column * box.across,
  y: box.margin + row * box.down,
});

/**
 * @param {Needs} needs
 * @param {Map<string, Plugin>} byName
 */
function picture(needs, byName) {
  const { nodes, edges } = layOut(needs);
  const corners = [...nodes.map(({ cell }) => cell), ...edges.flatMap((e) => e.cells)].map(corner);
  const width = corners.reduce((most, { x }) => Math.max(most, x), 0) + box.width + box.margin;
  const height = corners.reduce((most, { y }) => Math.max(most, y), 0) + box.height + box.margin;
  const drawing = svg(
    "svg",
    { width, height, "aria-label": "Dependency graph" },
    edges.map(({ from, to, cells }) =>
      arrow(cells, Object.hasOwn(byName.get(from)?.dependencies ?? {}, to)),
    ),
    nodes.map(({ name, cell }) => node(name, corner(cell), byName.get(name))),
  );
  return div("graph", drawing);
}

/**
 * @param {Cell[]} cells From the plugin, leftwards to what it needs.
 * @param {boolean} required
 */
function arrow(cells, required) {
  const stops = cells.map(corner).map(({ x, y }) => ({ x, y: y + box.height / 2 }));
  const bend = (box.across - box.width) / 2;
  const legs = stops.slice(1).map(({ x, y }, i) => {
    const [from, side] = [stops[i], x + box.width];
    return `L${from.x} ${from.y} C${from.x - bend} ${from.y} ${side + bend} ${y} ${side + 8} ${y}`;
  });
  const { x, y } = stops[stops.length - 1];
  return svg(
    "g",
    { class: required ? "arrow" : "arrow optional" },
    svg("path", { d: `M${stops[0].x} ${stops[0].y} ${legs.join(" ")}` }),
    svg("path", { class: "head", d: `M${x + box.width + 1} ${y} l8 -4 v8 z` }),
  );
}

/**
 * @param {string} name
 * @param {{x: number, y: number}} corner
 * @param {Plugin} [plugin] Absent if it is missing.
 */
function node(name, { x, y }, plugin) {
  const ranges = Object.entries({ ...plugin?.dependencies, ...plugin?.optional_dependencies });
  const title = [name, ...ranges.map(([other, range]) => `needs ${other} ${range}`)].join("\n");
  const status = plugin ? `${plugin.version} · ${plugin.state}` : "missing";
  return svg(
    "a",
    {
      class: `node ${plugin ? toneOfPlugin(plugin) : "bad missing"}`,
      href: plugin && href("plugins", name),
      transform: `translate(${x} ${y})`,
      "data-key": name,
    },
    svg("title", {}, title),
    svg("rect", { width: box.width, height: box.height, rx: 8 }),
    svg("circle", { cx: 16, cy: 17, r: 4 }),
    svg("text", { x: 28, y: 21 }, name.length > 19 ? `${name.slice(0, 18)}…` : name),
    svg("text", { x: 28, y: 38, class: "status" }, status),
  );
}
