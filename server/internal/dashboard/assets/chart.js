// Rate, errors and latency over time, with the changes to plugins marked.
// The pointer or the arrow keys choose a step, whose figures then stand above each plot.

/** @import { Bucket, JournalEntry, Summary } from "./types.js" */

import { axis, bars, lines, marks, plot, roundUp } from "./chart-shapes.js";
import { div, h, patch } from "./dom.js";
import { count, duration, moment, plural, span } from "./format.js";
import { markedOutcomes, outcomes } from "./outcomes.js";
import { hrefWith } from "./route.js";
import * as ui from "./ui.js";

const hint = "Point, or use the arrow keys. A click or Enter zooms in.";

/** @type {number | undefined} A time within the chosen step. */
let chosenTime;
addEventListener("hashchange", () => {
  chosenTime = undefined;
});

/**
 * @param {Summary} summary
 * @param {JournalEntry[]} entries
 * @param {boolean} cut Whether there are older entries than these.
 */
export function chart(summary, entries, cut) {
  const { buckets, step_ms: step } = summary;
  const start = Date.parse(buckets[0].time);
  /** @param {number} time */
  const stepAt = (time) => Math.floor((time - start) / step);
  const changes = buckets.map(() => /** @type {JournalEntry[]} */ ([]));
  for (const entry of entries) changes[stepAt(Date.parse(entry.time))]?.push(entry);
  const chosen = () => (chosenTime && buckets[stepAt(chosenTime)] ? stepAt(chosenTime) : undefined);

  /** @type {(event: Event, index?: number) => void} */
  const choose = ({ currentTarget }, index) => {
    const within = index === undefined ? index : Math.max(0, Math.min(index, buckets.length - 1));
    if (within === chosen()) return;
    chosenTime = within === undefined ? within : start + within * step;
    const panel = currentTarget instanceof Element && currentTarget.closest(".chart");
    if (panel) patch(panel, content());
  };
  /** @param {PointerEvent} event */
  const point = (event) => {
    const { left, width } = /** @type {Element} */ (event.currentTarget).getBoundingClientRect();
    choose(event, Math.floor(((event.clientX - left) / width) * buckets.length));
  };
  const zoomed = (index = 0) => {
    const [since, until] = [index - 2, index + 3].map((i) =>
      new Date(start + i * step).toISOString(),
    );
    return hrefWith({ since, until });
  };
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    const at = chosen() ?? buckets.length;
    const marked = changes.flatMap((some, i) => (some.length ? i : []));
    /** @type {Record<string, number | undefined>} */
    const moves = {
      ArrowLeft: at - 1,
      ArrowRight: at + 1,
      Home: 0,
      End: buckets.length,
      PageUp: marked.findLast((i) => i < at) ?? chosen(),
      PageDown: marked.find((i) => i > at) ?? chosen(),
      Escape: undefined,
    };
    if (event.key === "Enter" && buckets[at]) location.hash = zoomed(at);
    if (!Object.hasOwn(moves, event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    choose(event, moves[event.key]);
  };

  const content = () => {
    const at = chosen();
    const rows = plots(summary, at);
    const when = at === undefined ? "All steps" : moment(buckets[at].time);
    const told = at === undefined ? [] : changes[at].map(describe);
    const slider = {
      class: "plots",
      role: "slider",
      tabindex: 0,
      "aria-label": "Calls over time",
      "aria-valuemin": 0,
      "aria-valuemax": buckets.length - 1,
      "aria-valuenow": at ?? buckets.length - 1,
      "aria-valuetext": [
        when,
        ...rows.map(({ title, figure }) => `${title}: ${figure}`),
        ...told,
      ].join(". "),
      onkeydown,
      onpointerdown: point,
      onpointermove: point,
      onpointerleave: (/** @type {PointerEvent} */ event) =>
        event.pointerType === "mouse" && choose(event),
      onclick: (/** @type {PointerEvent} */ event) => {
        // A finger has no other way to point, so it zooms by the link.
        if (event.pointerType !== "mouse" || chosen() === undefined) return;
        location.hash = zoomed(chosen());
      },
    };
    const drawn = rows.map(({ title, figure, top, shapes }) => [
      div("caption", h("h2", {}, title), h("span", {}, figure), h("small", {}, top)),
      plot(shapes, changes, at),
    ]);
    const period = h(
      "strong",
      {},
      at === undefined ? `Steps of ${span(step)}` : `${when}, for ${span(step)}`,
    );
    const zoom = at !== undefined && [
      h("a", { href: zoomed(at) }, "Zoom in"),
      h("button", { type: "button", class: "plain", onclick: (event) => choose(event) }, "Totals"),
    ];
    return [
      h("header", {}, period, h("small", { class: "wide" }, hint), zoom && ui.controls(zoom)),
      h("div", slider, marks(changes), drawn, axis(start, step, buckets.length)),
      h(
        "footer",
        {},
        told.length
          ? h("p", { title: told.join("\n") }, told.join("; "))
          : key(changes.flat(), cut),
      ),
    ];
  };
  return h("section", { class: "panel chart", "data-key": "chart" }, content());
}

/**
 * @param {Summary} summary
 * @param {number} [at] The chosen step. Without one, the figures are of all.
 */
function plots({ buckets, step_ms: step }, at) {
  const part = at === undefined ? buckets : [buckets[at]];
  /** @param {"calls" | "errors"} key */
  const sum = (key) => part.reduce((total, bucket) => total + bucket[key], 0);
  /** @type {(some: Bucket[], key: "calls" | "errors" | "p50_ms" | "p95_ms") => number} */
  const most = (some, key) => Math.max(...some.map((bucket) => bucket[key]));
  const [calls, errors] = [sum("calls"), sum("errors")];
  const [topCalls, topErrors] = [
    roundUp(most(buckets, "calls") || 1),
    roundUp(most(buckets, "errors") || 1),
  ];
  const topLatency = roundUp(most(buckets, "p95_ms") || 1);
  const [median, p95] = [most(part, "p50_ms"), most(part, "p95_ms")].map(duration);
  /** @param {"p50_ms" | "p95_ms"} key */
  const latencies = (key) => buckets.map((b) => (b.calls ? b[key] / topLatency : undefined));
  return [
    {
      title: "Rate",
      figure: `${plural(calls, "call")}, ${rate(calls, step * part.length)}`,
      top: rate(topCalls, step),
      shapes: bars(
        buckets.map((bucket) => bucket.calls / topCalls),
        "quiet",
      ),
    },
    {
      title: "Errors",
      figure: errors ? `${count(errors)}, ${rounded((100 * errors) / calls)}% of calls` : "none",
      top: rate(topErrors, step),
      shapes: bars(
        buckets.map((bucket) => bucket.errors / topErrors),
        "bad",
      ),
    },
    {
      title: "Latency",
      figure: !calls
        ? "no calls"
        : at === undefined
          ? `p95 up to ${p95}`
          : `p95 ${p95}, median ${median}`,
      top: duration(topLatency),
      shapes: [lines(latencies("p50_ms"), "median"), lines(latencies("p95_ms"), "p95")],
    },
  ];
}

/** @param {number} n */
const rounded = (n) => count(n < 10 ? Number(n.toPrecision(2)) : Math.round(n));

/**
 * @param {number} n
 * @param {number} ms
 */
function rate(n, ms) {
  const units = Object.entries({ s: 1e3, min: 6e4, h: 36e5, day: 864e5 });
  const [unit, length] = units.find(([, length]) => !n || n * length >= ms) ?? units[3];
  return `${rounded((n * length) / ms)}/${unit}`;
}

/** @param {JournalEntry} entry */
function describe({ plugin, version, outcome = "", by }) {
  const { label } = outcomes[outcome];
  const words =
    outcome === "rolled_back" ? [plugin, label, "to", version] : [plugin, version, label];
  return [...words, by && `by ${by}`].filter(Boolean).join(" ");
}

/**
 * @param {JournalEntry[]} entries
 * @param {boolean} cut
 */
function key(entries, cut) {
  const kinds = markedOutcomes.flatMap((outcome) => {
    const { sign, tone, label } = outcomes[outcome];
    const { length } = entries.filter((entry) => entry.outcome === outcome);
    return length
      ? h("span", {}, h("span", { class: `toned ${tone}` }, sign), ` ${count(length)} ${label}`)
      : [];
  });
  const note = cut
    ? "Older changes are not marked"
    : !kinds.length && "No plugin changed in this time";
  const styles = ["p95", "median"].map((style) => h("span", { class: `sample ${style}` }, style));
  return div("key", styles, kinds, note && ui.muted(note));
}
