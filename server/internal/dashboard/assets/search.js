// Filters and pages of what the host keeps in its history. All of them are in the address.

/** @import { Child } from "./dom.js" */

import { Refusal } from "./api.js";
import { h } from "./dom.js";
import { moment } from "./format.js";
import { hrefWith, setQuery } from "./route.js";
import * as ui from "./ui.js";

/** @type {[since: string, label: string][]} */
const periods = [
  ["15m", "Last 15 minutes"],
  ["1h", "Last hour"],
  ["6h", "Last 6 hours"],
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
];

/**
 * A menu that sets one key of the address. It also offers what the address holds.
 * @param {URLSearchParams} query
 * @param {string} key
 * @param {string} label
 * @param {[value: string, label: string][]} choices
 */
export function menu(query, key, label, choices) {
  const chosen = query.get(key) ?? "";
  const all = new Map(choices);
  if (!all.has(chosen)) all.set(chosen, chosen);
  return select(label, all, chosen, (value) => setQuery({ [key]: value }));
}

/**
 * @param {string} label
 * @param {Map<string, string>} choices
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
function select(label, choices, chosen, choose) {
  const options = [...choices].map(([value, text]) =>
    h("option", { value, selected: value === chosen }, text),
  );
  return h(
    "select",
    { "aria-label": label, oninput: (event) => choose(event.target.value) },
    options,
  );
}

/** @param {URLSearchParams} query */
export function periodMenu(query) {
  const [since, until] = [query.get("since") ?? "", query.get("until")];
  const choices = new Map([["", "All time"], ...periods]);
  const chosen = until || !choices.has(since) ? "other" : since;
  /** @param {string} end */
  const named = (end) => (/^\d{4}-/.test(end) && Date.parse(end) ? moment(end) : `${end} ago`);
  if (chosen === "other") {
    choices.set(chosen, `${since ? named(since) : "Up"} to ${until ? named(until) : "now"}`);
  }
  return select(
    "Time",
    choices,
    chosen,
    (value) => value !== "other" && setQuery({ since: value, until: "" }),
  );
}

/**
 * The options of a request, without those that are empty.
 * @param {Record<string, string | number | null | undefined>} options
 */
export function optionsOf(options) {
  const given = Object.entries(options).filter(([, value]) => value);
  return new URLSearchParams(given.map(([name, value]) => [name, String(value).trim()]));
}

/**
 * The address has the cursor of each page on the way from the newest, so that there is a way back.
 * @param {URLSearchParams} query
 */
const cursorsIn = (query) => query.get("before")?.split("_") ?? [];

/** @param {URLSearchParams} query */
export const cursorOf = (query) => cursorsIn(query).at(-1);

/**
 * @param {URLSearchParams} query
 * @param {string} [previous] The cursor of the next older page, if there is one.
 */
export function pager(query, previous) {
  const cursors = cursorsIn(query);
  /** @type {(label: string, way: string[]) => Child} */
  const link = (label, way) =>
    h(
      "a",
      { class: "button", href: hrefWith({ before: way.join("_") }), "data-key": label },
      label,
    );
  const links = [
    cursors.length > 1 && link("Newest", []),
    cursors.length > 0 && link("Newer", cursors.slice(0, -1)),
    previous && link("Older", [...cursors, previous]),
  ];
  return (
    links.some(Boolean) &&
    h("footer", {}, ui.muted(`Page ${cursors.length + 1}`), ui.controls(links))
  );
}

/** @param {string} [partial] Why an answer is not that of the whole fleet, if it is not. */
export const partialNotice = (partial) =>
  partial && h("p", { class: "notice warn", role: "status" }, `This is not all: ${partial}.`);

/**
 * The filter by host has no box until a click on a host's name has set it.
 * @param {URLSearchParams} query
 */
export const hostFilter = (query) => query.has("host") && ui.filterBox(query, "Host", "host");

/**
 * Shows a refusal below the filters and not in their place, since one of them may be the cause.
 * @param {unknown} error
 */
export function searchFailure(error) {
  if (!(error instanceof Refusal) || error.code === "unauthorized") throw error;
  return ui.failure("The host refused", error.message);
}
