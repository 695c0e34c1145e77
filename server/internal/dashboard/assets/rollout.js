// A candidate beside the version that serves: how far it has come, and how both fare.

/** @import { Child } from "./dom.js" */
/** @import { Candidate, Figures, Plugin } from "./types.js" */

import { candidateButtons } from "./actions.js";
import { isAdmin } from "./caller.js";
import { differencesPanel } from "./differences.js";
import { div, h } from "./dom.js";
import { withNames } from "./exact.js";
import { count, duration, moment, percent, plural, short } from "./format.js";
import * as ui from "./ui.js";

/** @param {Candidate} candidate */
const toneOf = ({ stage }) => (stage === "held" ? "warn" : "busy");

/** @param {Candidate} candidate */
const stageOf = ({ stage, share }) => (stage === "canary" ? `canary at ${share}%` : stage);

/** @param {Plugin} plugin */
export const candidateTag = ({ candidate }) =>
  candidate && [" ", ui.tag(`${candidate.version} ${stageOf(candidate)}`, toneOf(candidate))];

/** @param {Plugin} plugin */
export function rolloutPanels(plugin) {
  const { candidate } = plugin;
  if (!candidate) return undefined;
  const content = div("rollout", progress(candidate), sideBySide(plugin, candidate));
  return [
    ui.panel("Rollout", content, candidateButtons(plugin, candidate)),
    isAdmin() && differencesPanel(candidate),
  ];
}

/** @param {Candidate} candidate */
function progress(candidate) {
  const { stage, since, reason, compared } = candidate;
  const badge = h("span", { class: `badge ${toneOf(candidate)}` }, stageOf(candidate));
  const lines = {
    stage: [badge, " ", h("small", {}, `since ${moment(since)}`)],
    reason: isAdmin() && reason && withNames(reason),
    advice: stage === "held" && ui.muted("It takes no task until an admin promotes or drops it."),
    compared: compared > 0 && ui.muted(`${plural(compared, "recent call")} ran on both versions.`),
  };
  const paragraphs = Object.entries(lines).map(
    ([key, line]) => line && h("p", { "data-key": key }, line),
  );
  return div("stack padded", steps(candidate), div("stack tight", paragraphs));
}

/** @param {Candidate} candidate */
function steps(candidate) {
  const { stage, share, compared, canary } = candidate;
  const shares = (canary ?? []).filter((each) => each < 100).map((each) => `${each}%`);
  const compares = stage !== "canary" || compared > 0;
  const names = [...(compares ? ["Compare"] : []), ...shares, "All tasks"];
  const at = stage === "canary" ? names.indexOf(`${share}%`) : 0;
  const items = names.map((name, i) => {
    const tone = i < at ? "good" : i === at && toneOf(candidate);
    return h("li", { class: tone, "aria-current": i === at && "step" }, name);
  });
  return h("ol", { class: "steps", "aria-label": "Steps of the rollout" }, items);
}

/** @typedef {Figures & {version: string, digest: string, share: number}} Side */

/** @typedef {[label: string, cell: (side: Side) => Child]} Row */

/** @type {Row[]} */
const facts = [
  ["Version", ({ version }) => h("strong", {}, version)],
  ["Digest", ({ digest }) => h("code", { title: digest }, short(digest))],
  ["Share of tasks", ({ share }) => `${share}%`],
];

/** @type {Row[]} */
const figures = [
  ["Calls", ({ calls }) => count(calls)],
  ["Faults", ({ faults, calls }) => failures(faults, calls)],
  ["Errors", ({ errors, calls }) => failures(errors, calls)],
  ["Median", ({ p50_ms }) => (p50_ms ? duration(p50_ms) : ui.muted("–"))],
  ["p95", ({ p95_ms }) => (p95_ms ? duration(p95_ms) : ui.muted("–"))],
];

/**
 * The shares differ, so only the rates can be compared.
 * @param {number} n
 * @param {number} calls
 */
const failures = (n, calls) => [n > 0 && ui.muted(`(${percent(n / calls)}) `), ui.errorCount(n)];

/**
 * @param {Plugin} plugin
 * @param {Candidate} candidate
 */
function sideBySide({ version, digest = "" }, candidate) {
  const serving = { version, digest, share: 100 - candidate.share, ...candidate.old };
  const next = { ...candidate, ...candidate.new };
  const rows = candidate.stage === "canary" ? [...facts, ...figures] : facts;
  return ui.table(rows, ([label]) => label, [
    ["", ([label]) => ui.muted(label)],
    ["Serving", ([, cell]) => cell(serving), "number"],
    ["Candidate", ([, cell]) => cell(next), "number"],
  ]);
}
