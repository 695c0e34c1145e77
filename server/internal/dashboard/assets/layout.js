// Places a graph on a grid, with each node to the right of those it needs.

/** @typedef {Map<string, string[]>} Needs Every node, with the nodes that it needs. */
/** @typedef {{column: number, row: number}} Cell */

/**
 * Returns the start nodes, and all that can be reached from them.
 * @param {Needs} edges
 * @param {string[]} start
 */
export function reachable(edges, start) {
  const found = new Set(start);
  for (const node of found) for (const next of edges.get(node) ?? []) found.add(next);
  return found;
}

/**
 * @param {Needs} needs
 * @returns {Needs} every node, with the nodes that need it
 */
export function reversed(needs) {
  /** @type {Needs} */
  const users = new Map([...needs.keys()].map((node) => [node, []]));
  for (const [node, needed] of needs) for (const other of needed) users.get(other)?.push(node);
  return users;
}

/**
 * Returns the part of a graph that has only these nodes.
 * @param {Needs} edges
 * @param {Set<string>} nodes
 * @returns {Needs}
 */
export const within = (edges, nodes) =>
  new Map([...nodes].map((node) => [node, (edges.get(node) ?? []).filter((to) => nodes.has(to))]));

/**
 * Gives each node one place in a tree, as near to the first nodes as it can be.
 * A node that those do not lead to, as in a cycle, begins a tree of its own.
 * @param {Needs} edges
 * @param {string[]} first
 */
export function forest(edges, first) {
  /** @type {Needs} */
  const children = new Map();
  /** @param {string[]} nodes */
  const place = (nodes) =>
    nodes.filter((node) => edges.has(node) && !children.has(node) && children.set(node, []));
  /** @param {string[]} nodes */
  const grow = (nodes) => {
    const roots = place(nodes);
    const queue = [...roots];
    for (const node of queue) {
      const next = place(edges.get(node) ?? []);
      children.set(node, next);
      queue.push(...next);
    }
    return roots;
  };
  return {
    roots: [...grow(first), ...[...edges.keys()].flatMap((node) => grow([node]))],
    children,
  };
}

/**
 * Returns each node's cell, and each edge with the cells on its way. An edge that
 * skips a column is given a free cell there, so that it runs behind no node.
 * @param {Needs} needs
 */
export function layOut(needs) {
  const columns = columnsOf(needs);
  const edges = [...needs].flatMap(([from, needed]) =>
    needed.map((to) => {
      const path = [from];
      for (let column = (columns.get(from) ?? 0) - 1; column > (columns.get(to) ?? 0); column--) {
        path.push(`${to}/${column}`); // all edges to one node share it
        columns.set(`${to}/${column}`, column);
      }
      return { from, to, path: [...path, to] };
    }),
  );
  /** @type {Needs} */
  const steps = new Map([...columns.keys()].map((node) => [node, []]));
  for (const { path } of edges) {
    for (const [i, next] of path.slice(1).entries()) steps.get(path[i])?.push(next);
  }
  const cells = placeNodes(steps, columns);
  /** @param {string} node */
  const cellOf = (node) => /** @type {Cell} */ (cells.get(node));
  return {
    nodes: [...needs.keys()].map((name) => ({ name, cell: cellOf(name) })),
    edges: edges.map(({ from, to, path }) => ({ from, to, cells: path.map(cellOf) })),
  };
}

/**
 * Nodes that are connected stay together, each group below the one before.
 * @param {Needs} needs
 * @param {Map<string, number>} columns
 */
function placeNodes(needs, columns) {
  const users = reversed(needs);
  const links = new Map([...needs].map(([node, to]) => [node, to.concat(users.get(node) ?? [])]));
  /** @type {Map<string, Cell>} */
  const cells = new Map();
  /** @param {string} node */
  const meanRowOfNeeds = (node) => {
    const rows = (needs.get(node) ?? []).flatMap((other) => cells.get(other)?.row ?? []);
    return rows.reduce((sum, row) => sum + row, 0) / (rows.length || 1);
  };

  let top = 0;
  for (const first of needs.keys()) {
    if (cells.has(first)) continue;
    /** @type {string[][]} */
    const group = [];
    for (const node of reachable(links, [first])) {
      const column = columns.get(node) ?? 0;
      group[column] = [...(group[column] ?? []), node];
    }
    const height = Math.max(...group.flatMap((nodes) => nodes.length));
    group.forEach((nodes, column) => {
      const start = top + (height - nodes.length) / 2;
      nodes.sort((a, b) => meanRowOfNeeds(a) - meanRowOfNeeds(b));
      for (const [i, node] of nodes.entries()) cells.set(node, { column, row: start + i });
    });
    top += height + 0.25;
  }
  return cells;
}

/** @param {Needs} needs */
function columnsOf(needs) {
  /** @type {Map<string, number>} */
  const columns = new Map();
  /** @type {(node: string) => number} */
  const columnOf = (node) => {
    if (!columns.has(node)) {
      columns.set(node, -1); // ends a cycle
      columns.set(node, 1 + Math.max(-1, ...(needs.get(node) ?? []).map(columnOf)));
    }
    return columns.get(node) ?? 0;
  };
  for (const node of needs.keys()) columnOf(node);
  return columns;
}
