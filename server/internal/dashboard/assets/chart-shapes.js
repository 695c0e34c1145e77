// The parts of a chart. They stretch to any width, and their text does not.

/** @import { Child } from "./dom.js" */
/** @import { JournalEntry } from "./types.js" */

import { svg } from "./dom.js";
import { markedOutcomes, outcomes } from "./outcomes.js";

/**
 * Returns the next round number from n up.
 * @param {number} n
 */
export function roundUp(n) {
  const unit = 10 ** Math.floor(Math.log10(n));
  return unit * ([1, 2, 3, 4, 6, 8].find((times) => times * unit >= n) ?? 10);
}

/**
 * @param {number[]} heights From 0 to 1.
 * @param {string} tone
 */
export function bars(heights, tone) {
  // One error among thousands must still show.
  const parts = heights.map((y, x) => (y ? `M${x + 0.1} 1v${-Math.max(y, 0.03)}h0.8V1z` : ""));
  return svg("path", { class: `bars ${tone}`, d: parts.join("") });
}

/**
 * @param {(number | undefined)[]} heights The line breaks where there is none.
 * @param {string} style
 */
export function lines(heights, style) {
  const parts = heights.map((y, x) => {
    if (y === undefined) return "";
    return heights[x - 1] === undefined ? `M${x + 0.2} ${1 - y}h0.6` : `L${x + 0.5} ${1 - y}`;
  });
  return svg("path", { class: style, d: parts.join("") });
}

/**
 * Of several changes in one step, the gravest is shown.
 * @param {JournalEntry[]} entries
 */
function gravest(entries) {
  const outcome = markedOutcomes.findLast((each) =>
    entries.some((entry) => entry.outcome === each),
  );
  return outcome ? outcomes[outcome] : undefined;
}

/**
 * @param {Child} shapes With a unit of width for each step, and one of height.
 * @param {JournalEntry[][]} changes Those of each step.
 * @param {number} [chosen]
 */
export function plot(shapes, changes, chosen) {
  const rules = changes.map((entries, x) => {
    const mark = gravest(entries);
    return mark && svg("path", { class: `rule ${mark.tone}`, d: `M${x + 0.5} 0V1` });
  });
  const cursor =
    chosen !== undefined && svg("rect", { class: "cursor", x: chosen, width: 1, height: 1 });
  const frame = { class: "plot", viewBox: `0 0 ${changes.length} 1`, preserveAspectRatio: "none" };
  return svg("svg", frame, cursor, shapes, rules);
}

/**
 * A sign for each step with a change, and where there is room, what has changed.
 * @param {JournalEntry[][]} changes
 */
export function marks(changes) {
  const [chartWidth, letterWidth] = [Math.min(0.8 * innerWidth, 1280), 7];
  const signs = changes.map((entries, i) => {
    const mark = gravest(entries);
    if (!mark) return undefined;
    const place = { x: `${(100 * (i + 0.5)) / changes.length}%`, y: 13 };
    const { plugin, version } = entries[0];
    const name = entries.length > 1 ? `${entries.length} changes` : `${plugin} ${version}`;
    const end = i + Math.ceil(((name.length + 3) * letterWidth * changes.length) / chartWidth);
    const fits = end < changes.length && changes.slice(i + 1, end).flat().length === 0;
    const label = fits && svg("text", { ...place, class: "label", dx: 10 }, name);
    return [svg("text", { ...place, class: mark.tone }, mark.sign), label];
  });
  return svg("svg", { class: "marks" }, signs);
}

/**
 * Labels round local times. A narrow screen leaves out every other one.
 * @param {number} start
 * @param {number} step
 * @param {number} steps
 */
export function axis(start, step, steps) {
  const [minute, hour, day, length] = [6e4, 36e5, 864e5, step * steps];
  const gaps = [
    1e3,
    2e3,
    5e3,
    15e3,
    3e4,
    minute,
    2 * minute,
    5 * minute,
    15 * minute,
    30 * minute,
    hour,
    3 * hour,
    6 * hour,
    12 * hour,
  ];
  const gap = gaps.find((each) => length / each <= 8) ?? Math.ceil(length / 8 / day) * day;
  const clocks = new Intl.DateTimeFormat("en-GB", { timeStyle: gap < minute ? "medium" : "short" });
  const dates = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" });
  /** @param {number} time */
  const offset = (time) => new Date(time).getTimezoneOffset() * minute;
  const labels = [];
  for (let n = Math.ceil((start - offset(start)) / gap); ; n++) {
    const local = n * gap;
    const time = local + offset(local + offset(start));
    const x = (100 * (time - start)) / length;
    if (x > 95) return svg("svg", { class: "axis" }, labels);
    const text = (local % day ? clocks : dates).format(time);
    if (x >= 5) labels.push(svg("text", { class: n % 2 !== 0 && "wide", x: `${x}%`, y: 14 }, text));
  }
}
