// A graph as boxes and arrows.

/** @import { Graph } from "./graph-data.js" */
/** @import { Cell } from "./layout.js" */

import { div, svg } from "./dom.js";
import { focusOn, lookOf } from "./graph-data.js";
import { layOut, within } from "./layout.js";
import { href } from "./route.js";

const box = { width: 190, height: 48, across: 260, down: 64, margin: 20 };

/** @param {Cell} cell */
const corner = ({ column, row }) => ({
  x: box.margin + column * box.across,
  y: box.margin + row * box.down,
});

/**
 * Returns nothing if the picture would not fit in the room.
 * @param {Graph} graph
 * @param {Set<string>} names
 * @param {{width: number, rows: number}} room
 * @param {string} [focus]
 */
export function picture(graph, names, room, focus) {
  if (names.size > room.rows * Math.ceil(room.width / box.across)) return undefined;
  const { nodes, edges } = layOut(within(graph.needs, names));
  const corners = [...nodes.map(({ cell }) => cell), ...edges.flatMap((e) => e.cells)].map(corner);
  const width = corners.reduce((most, { x }) => Math.max(most, x), 0) + box.width + box.margin;
  const height = corners.reduce((most, { y }) => Math.max(most, y), 0) + box.height + box.margin;
  if (width > room.width || height > room.rows * box.down + 2 * box.margin) return undefined;
  const drawing = svg(
    "svg",
    { width, height, "aria-label": "Dependency graph" },
    edges.map(({ from, to, cells }) => arrow(cells, graph.dependents.get(to)?.includes(from))),
    nodes.map(({ name, cell }) => node(graph, name, corner(cell), name === focus)),
  );
  return div("graph", drawing);
}

/**
 * @param {Cell[]} cells From the plugin, leftwards to what it needs.
 * @param {boolean} [required]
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
 * @param {Graph} graph
 * @param {string} name
 * @param {{x: number, y: number}} corner
 * @param {boolean} focused
 */
function node(graph, name, { x, y }, focused) {
  const { style, status, title } = lookOf(graph, name);
  return svg(
    "a",
    {
      class: style,
      href: focused && graph.plugins.has(name) ? href("plugins", name) : focusOn(name),
      transform: `translate(${x} ${y})`,
      "aria-current": focused,
      "data-key": name,
    },
    svg("title", {}, title),
    svg("rect", { width: box.width, height: box.height, rx: 8 }),
    svg("circle", { cx: 16, cy: 17, r: 4 }),
    svg("text", { x: 28, y: 21 }, name.length > 19 ? `${name.slice(0, 18)}…` : name),
    svg("text", { x: 28, y: 38, class: "status" }, status),
  );
}
