// Where a candidate answers differently. All of it is text from plugins and their callers.

/** @import { Candidate, Difference, Example } from "./types.js" */

import { div, h } from "./dom.js";
import { argumentsOf, speltOut, withNames } from "./exact.js";
import * as ui from "./ui.js";

/**
 * The differences that this visit has shown, in that order. The host sorts them by
 * a count that changes, and one that moved would lose the focus and the selection.
 * @type {Set<string>}
 */
const shown = new Set();
addEventListener("hashchange", () => shown.clear());
addEventListener("signout", () => shown.clear());

/** @param {Candidate} candidate */
export function differencesPanel({ digest, differences, noise = [] }) {
  const byKey = new Map(differences.map((d) => [JSON.stringify([digest, d.tool, d.field]), d]));
  for (const key of byKey.keys()) shown.add(key);
  const items = [...shown]
    .filter((key) => byKey.has(key))
    .map((key, i) => {
      const content = describe(/** @type {Difference} */ (byKey.get(key)));
      return h("details", { class: "difference", "data-key": key, open: i === 0 }, content);
    });
  if (!items.length && !noise.length) return undefined;
  const ignored = h(
    "div",
    { class: "controls noise" },
    ui.muted("Ignored, since two runs of the serving version differ there too:"),
    noise.map((field) => h("code", { "data-key": field }, speltOut(field))),
  );
  const none = h("p", { class: "padded" }, "No answer differs, but for noise.");
  return ui.panel("Differences", [items.length ? items : none, noise.length > 0 && ignored]);
}

/** @param {Difference} difference */
function describe({ tool, summary, examples }) {
  return [
    h("summary", {}, h("strong", {}, speltOut(tool)), ": ", withNames(summary)),
    div("stack", examples.map(example)),
  ];
}

/** @param {Example} example */
function example(example) {
  const parts = { Arguments: example.args, Serving: example.old, Candidate: example.new };
  const columns = Object.entries(parts).map(([term, value]) => {
    const text = value === undefined ? h("p", { class: "arguments muted" }, "absent") : null;
    return h("div", {}, h("dt", {}, term), h("dd", {}, text ?? argumentsOf(value)));
  });
  return h("dl", { class: "example", "data-key": JSON.stringify(example.args) }, columns);
}
