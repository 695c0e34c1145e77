// The dependencies, as a picture.

/** @import { Cell, Needs } from "./layout.js" */
/** @import { Plugin, Scene } from "./types.js" */

import { h, svg } from "./dom.js";
import { count } from "./format.js";
import { toneOf } from "./health.js";
import { layOut, reach, reversed } from "./layout.js";
import * as ui from "./parts.js";
import { href } from "./route.js";

const mostNodes = 150;
const box = { width: 190, height: 48, across: 280, down: 64, margin: 20 };

/** @param {Scene} scene */
export function graphView({ plugins, query }) {
  const byName = new Map(plugins.map((plugin) => [plugin.name, plugin]));
  const needs = needsOf(plugins);
  const users = reversed(needs);
  const found = [...needs.keys()].filter((name) => ui.matches(query, name));
  /** @param {string} name */
  const isLinked = (name) => Boolean(needs.get(name)?.length || users.get(name)?.length);
  const start = found.filter(isLinked);
  const related = [...new Set([...reach(needs, start), ...reach(users, start)])];
  const drawn = new Set(related.slice(0, mostNodes));
  const part = new Map(
    [...drawn].map((name) => [name, (needs.get(name) ?? []).filter((other) => drawn.has(other))]),
  );
  const cut = `${count(drawn.size)} of ${count(related.length)} are drawn. Filter to see the others.`;
  const alone = found.filter((name) => !isLinked(name));
  /** @param {string[]} names */
  const chips = (names) =>
    h(
      "div",
      { class: "controls padded" },
      names.map((name) => chip(name, byName.get(name)?.state ?? "")),
    );
  return [
    ui.heading(
      "Dependencies",
      "An arrow points at what a plugin needs. A dashed one is optional.",
      ui.filterBox(query, "Focus on a plugin"),
    ),
    h(
      "section",
      { class: "panel" },
      drawn.size ? picture(part, byName) : ui.empty("There are no dependencies to draw."),
      related.length > drawn.size && h("footer", {}, ui.muted(cut)),
    ),
    alone.length > 0 && ui.panel("On their own", ui.paged(query, alone, chips, "")),
  ];
}

/**
 * @param {string} name
 * @param {string} state
 */
function chip(name, state) {
  const link = { class: `button chip ${toneOf(state)}`, href: href("plugins", name) };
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
  const corners = new Map([...layOut(needs)].map(([name, cell]) => [name, corner(cell)]));
  const width = Math.max(...[...corners.values()].map(({ x }) => x)) + box.width + box.margin;
  const height = Math.max(...[...corners.values()].map(({ y }) => y)) + box.height + box.margin;
  const arrows = [...corners].flatMap(([name, from]) =>
    (needs.get(name) ?? []).map((other) => {
      const required = Object.hasOwn(byName.get(name)?.dependencies ?? {}, other);
      return arrow(from, corners.get(other) ?? from, required);
    }),
  );
  const nodes = [...corners].map(([name, at]) => node(name, at, byName.get(name)));
  const drawing = svg("svg", { width, height, "aria-label": "Dependency graph" }, arrows, nodes);
  return h("div", { class: "graph" }, drawing);
}

/**
 * @param {{x: number, y: number}} from
 * @param {{x: number, y: number}} to
 * @param {boolean} required
 */
function arrow(from, to, required) {
  const [fromY, toY] = [from.y + box.height / 2, to.y + box.height / 2];
  const [tip, bend] = [to.x + box.width + 1, (box.across - box.width) / 2];
  const curve = `M${from.x} ${fromY} C${from.x - bend} ${fromY} ${tip + bend} ${toY} ${tip + 6} ${toY}`;
  return svg(
    "g",
    { class: required ? "arrow" : "arrow optional" },
    svg("path", { d: curve }),
    svg("polygon", { points: `${tip},${toY} ${tip + 8},${toY - 4} ${tip + 8},${toY + 4}` }),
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
      class: `node ${plugin ? toneOf(plugin.state) : "bad missing"}`,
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
