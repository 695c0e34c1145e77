// A graph as nested lists, which hold any number of plugins at any width.

/** @import { Child } from "./dom.js" */
/** @import { Graph } from "./graph-data.js" */
/** @import { Needs } from "./layout.js" */

import { div, h } from "./dom.js";
import { focusOn, lookOf } from "./graph-data.js";
import { forest } from "./layout.js";

/** Deeper levels stay at this one, or a long chain would leave the screen. */
const maxDepth = 4;

/**
 * Lists each node of edges once, below the first that leads to it.
 * @param {Graph} graph
 * @param {Needs} edges
 * @param {string[]} first The nodes at the top.
 * @param {(name: string) => string} noteOn
 */
export function outline(graph, edges, first, noteOn) {
  const { roots, children } = forest(edges, first);
  /** @type {(name: string) => string[]} */
  const below = (name) => children.get(name) ?? [];
  /** @type {(name: string) => string[]} */
  const allBelow = (name) => below(name).flatMap((child) => [child, ...allBelow(child)]);

  /** @type {(names: string[], depth: number) => Child} */
  const level = (names, depth) => {
    const sorted = names.toSorted((a, b) => a.localeCompare(b, "en", { numeric: true }));
    const branches = sorted.filter((name) => depth < maxDepth && below(name).length > 0);
    const leaves = sorted.filter((name) => !branches.includes(name));
    const items = leaves.map((name) =>
      h("li", { "data-key": name }, node(graph, name, noteOn(name))),
    );
    return [
      items.length > 0 && h("ul", {}, items),
      branches.map((name) => {
        const inner = level(depth + 1 < maxDepth ? below(name) : allBelow(name), depth + 1);
        const head = div("controls", node(graph, name, noteOn(name)));
        return h("div", { "data-key": name }, head, div("branch", inner));
      }),
    ];
  };
  return div("outline padded", level(roots, 0));
}

/**
 * @param {Graph} graph
 * @param {string} name
 * @param {string} note
 */
function node(graph, name, note) {
  const { style, title } = lookOf(graph, name);
  const state = graph.plugins.get(name)?.state ?? "missing";
  const unusual = state !== "active" && state !== "idle";
  return h(
    "a",
    { class: style, href: focusOn(name), title },
    h("span", { class: "dot" }),
    h(
      "span",
      {},
      name,
      " ",
      unusual && [h("small", { class: "toned" }, state), " "],
      note && h("small", {}, note),
    ),
  );
}
