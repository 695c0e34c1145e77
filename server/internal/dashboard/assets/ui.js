// Small pieces that several views share.

/** @import { Child } from "./dom.js" */

import { byId, div, h } from "./dom.js";
import { count } from "./format.js";
import { toneOf } from "./health.js";
import { href, setQuery } from "./route.js";

/** @param {string} state */
export const badge = (state) => h("span", { class: `badge ${toneOf(state)}` }, state);

/** @param {Child} text */
export const tag = (text, tone = "quiet") => h("span", { class: `tag ${tone}` }, text);

/** @param {string} risk */
export const riskTag = (risk, note = "") =>
  tag(`${risk} risk${note}`, { medium: "warn", high: "bad" }[risk]);

/** @param {Child[]} text */
export const muted = (...text) => h("span", { class: "muted" }, text);

/** @param {Child[]} text */
export const empty = (...text) => h("p", { class: "empty" }, text);

/** @param {Child[]} content */
export const controls = (...content) => div("controls", content);

/** @param {number} n */
export const errorCount = (n) => (n ? h("strong", { class: "toned bad" }, count(n)) : muted(0));

/** @param {string} name */
export const pluginLink = (name) => h("a", { class: "name", href: href("plugins", name) }, name);

/**
 * A name, and beside it a note that is cut to fit.
 * @param {Child} name
 * @param {string} note
 */
export function withNote(name, note, tone = "quiet") {
  return div("noted", name, h("span", { class: `toned ${tone}`, title: note }, note));
}

/**
 * Text that may be long enough to scroll, which the keyboard must be able to do.
 * @param {string} text
 */
export const output = (text) => h("pre", { class: "padded output", tabindex: 0 }, text);

/**
 * @param {string} label
 * @param {(event: Event) => unknown} onclick
 */
export function button(label, onclick, style = "") {
  return h("button", { type: "button", class: style, "data-key": label, onclick }, label);
}

/**
 * @param {Child} title
 * @param {Child} subtitle
 * @param {Child[]} actions
 */
export function heading(title, subtitle, ...actions) {
  const text = h("div", {}, h("h1", {}, title), h("p", { class: "muted" }, subtitle));
  return h("div", { class: "heading", "data-key": "heading" }, text, controls(actions));
}

/** @param {Child[]} content */
export const card = (...content) => h("section", { class: "panel" }, content);

/**
 * A card with a title.
 * @param {string} title
 * @param {Child} content
 * @param {Child[]} actions
 */
export function panel(title, content, ...actions) {
  const header = h("header", {}, h("h2", {}, title), controls(actions));
  return h("section", { class: "panel", "data-key": title }, header, content);
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item, index: number) => string} keyOf
 * @param {[title: string, cell: (item: Item) => Child, style?: string][]} columns
 */
export function table(items, keyOf, columns) {
  const titles = columns.map(([title, , style]) => h("th", { class: style, scope: "col" }, title));
  const rows = items.map((item, i) => {
    const cells = columns.map(([, cell, style]) => h("td", { class: style }, cell(item)));
    return h("tr", { "data-key": keyOf(item, i) }, cells);
  });
  return h("table", {}, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, rows));
}

/**
 * The box whose text `matches` looks for, unless it has another key in the address.
 * @param {URLSearchParams} query
 * @param {string} label
 */
export function filterBox(query, label, key = "q") {
  return h("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    "aria-keyshortcuts": "/",
    autocapitalize: "off",
    value: query.get(key) ?? "",
    oninput: (event) => setQuery({ [key]: event.target.value }),
  });
}

/**
 * @param {URLSearchParams} query
 * @param {string[]} texts
 */
export function matches(query, ...texts) {
  const text = texts.join(" ").toLowerCase();
  const words = (query.get("q") ?? "").toLowerCase().split(" ");
  return words.every((word) => text.includes(word));
}

/**
 * Draws the first items of a long list, and a button for more.
 * @template Item
 * @param {URLSearchParams} query
 * @param {Item[]} items
 * @param {(items: Item[]) => Child} draw
 * @param {string} none What to say if there are no items.
 */
export function paged(query, items, draw, none) {
  const step = 100;
  const shown = Number(query.get("show")) || step;
  if (!items.length) return empty(query.get("q") ? "Nothing matches the filter." : none);
  const showMore = button("Show more", () => setQuery({ show: String(shown + step) }));
  const more = h("footer", {}, muted(`${count(shown)} of ${count(items.length)}`), showMore);
  return [draw(items.slice(0, shown)), items.length > shown && more];
}

/**
 * @param {string} title
 * @param {string} detail
 */
export function failure(title, detail) {
  const content = [h("strong", {}, title), h("pre", {}, detail)];
  return h("div", { class: "notice bad", role: "alert" }, content);
}

/** @param {string} text */
export function toast(text) {
  const note = h("p", {}, text);
  byId("toast").replaceChildren(note);
  setTimeout(() => note.remove(), 5000);
}

/**
 * Returns a form's submit handler. The form is busy while work runs.
 * @param {(form: HTMLFormElement) => Promise<void>} work
 * @returns {(event: SubmitEvent) => Promise<void>}
 */
export function submitting(work) {
  return async (event) => {
    event.preventDefault();
    const form = /** @type {HTMLFormElement} */ (event.currentTarget);
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    await work(form).finally(() => form.removeAttribute("aria-busy"));
  };
}
