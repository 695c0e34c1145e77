// Builds elements, and brings a page up to date without disturbing its reader.
// A string is always a text node here: nothing is ever parsed as markup.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | readonly unknown[]} Child A list may hold further children. */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Props */

const handlers = [
  "onclick",
  "oninput",
  "onsubmit",
  "onkeydown",
  "onpointerdown",
  "onpointermove",
  "onpointerleave",
];

/** @param {readonly Child[]} children */
function nodesOf(children) {
  return /** @type {Leaf[]} */ (/** @type {unknown[]} */ (children).flat(9))
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : new Text(String(child))));
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Props} props
 * @param {Child[]} children
 */
function fill(element, props, children) {
  for (const [name, value] of Object.entries(props)) {
    if (handlers.includes(name)) Reflect.set(element, name, value);
    else if (value !== false && value !== undefined) element.setAttribute(name, String(value));
  }
  element.append(...nodesOf(children));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Props} props
 * @param {Child[]} children
 */
export function h(tag, props = {}, ...children) {
  return fill(document.createElement(tag), props, children);
}

/**
 * @param {string} style Its classes.
 * @param {Child[]} children
 */
export const div = (style, ...children) => h("div", { class: style }, children);

/**
 * @param {string} tag
 * @param {Props} props
 * @param {Child[]} children
 */
export function svg(tag, props, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), props, children);
}

/**
 * Makes the content of parent equal to children. It keeps the nodes that are
 * there, and with them the focus, the selection, what has been typed and what has been opened.
 *
 * An element with `data-key` is matched by that key, not by its place. One with
 * `data-island` manages its own content: it is replaced only when that value changes,
 * and not even then while it has `data-edited`.
 *
 * @param {Element} parent
 * @param {Child[]} children
 */
export function patch(parent, ...children) {
  const unused = new Map(withKeys([...parent.childNodes]));
  const wanted = withKeys(nodesOf(children)).map(([key, node]) => {
    const old = unused.get(key);
    if (!old || !update(old, node)) return node;
    unused.delete(key);
    return old;
  });
  for (const node of unused.values()) parent.removeChild(node);
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * @param {Node[]} nodes
 * @returns {[string, Node][]}
 */
function withKeys(nodes) {
  const seen = new Map();
  return nodes.map((node) => {
    const key = node instanceof Element ? node.getAttribute("data-key") : null;
    const kind = `${node.nodeName} ${key}`;
    seen.set(kind, (seen.get(kind) ?? 0) + 1);
    return [`${kind} ${seen.get(kind)}`, node];
  });
}

/**
 * @param {Node} old
 * @param {Node} node
 * @returns {boolean} whether old can stay
 */
function update(old, node) {
  if (!(old instanceof Element && node instanceof Element)) {
    if (old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
    return true;
  }
  const [was, is] = [old, node].map((element) => element.getAttribute("data-island"));
  if (was !== null || is !== null) return was === is || old.hasAttribute("data-edited");
  if (old instanceof HTMLDetailsElement) node.toggleAttribute("open", old.open);
  for (const name of old.getAttributeNames()) {
    if (!node.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of node.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  // Once a field has been typed in, it no longer follows its attribute.
  if (old instanceof HTMLInputElement && !old.matches(":focus")) old.value = old.defaultValue;
  for (const name of handlers) Reflect.set(old, name, Reflect.get(node, name));
  const chosen = node instanceof HTMLSelectElement && node.value;
  patch(old, [...node.childNodes]);
  if (old instanceof HTMLSelectElement && chosen !== false && old.value !== chosen)
    old.value = chosen;
  return true;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
