// What a plugin's status means, and what to do about it.

/** @import { Plugin } from "./types.js" */

import { clock, dateTime } from "./format.js";

const statesByTone = {
  good: ["active"],
  warn: ["degraded", "blocked"],
  bad: ["failed"],
  busy: ["starting", "stopping", "draining", "unloading", "reloading"],
  quiet: ["idle", "stopped", "disabled"],
};

/** @param {string} word */
export const isState = (word) => Object.values(statesByTone).flat().includes(word);

/** @param {string} state */
export const toneOf = (state) =>
  Object.entries(statesByTone).find(([, states]) => states.includes(state))?.[0] ?? "busy";

/**
 * @typedef {object} Problem
 * @property {"warn" | "bad"} tone
 * @property {string} headline Follows the plugin's name.
 * @property {string} advice
 * @property {string} [detail] The host's own words.
 */

/**
 * @param {Plugin} plugin
 * @returns {Problem | undefined}
 */
export function problemOf(plugin) {
  const { state, error, reason, version, pinned, refusing, retry_at, not_restored = [] } = plugin;
  const detail = error || reason;
  const orBack = restorable(plugin).length ? ", or roll back" : "";
  const next = retry_at
    ? `The host tries again by itself at ${clock(retry_at)}.`
    : plugin.deployed
      ? "Deploy a fix."
      : "Fix its folder, and it loads by itself.";
  const tone = refusing ? "bad" : "warn";
  if (state === "disabled") {
    const advice = "Enable it, or take it out of plugins.required in the settings.";
    return refusing ? { tone, headline: "is disabled, but required", advice, detail } : undefined;
  }
  if (state === "failed") {
    const advice = `${next} Reload to try again now${orBack}.`;
    return { tone: "bad", headline: "is not serving", advice, detail };
  }
  if (state === "blocked") {
    const advice = "It starts by itself once it has what it needs.";
    return { tone, headline: "is waiting to start", advice, detail };
  }
  if (state === "degraded") {
    const advice = `It is still called, and one success heals it. Read its log${orBack}.`;
    return { tone, headline: "keeps faulting", advice, detail: reason };
  }
  if (pinned) {
    const headline = `is pinned to ${version}${not_restored.length ? ", but not all was restored" : ""}`;
    const advice = plugin.deployed
      ? "It stays there until you deploy a fix, or reload what was deployed last."
      : "It stays there until you edit its code, or reload what its folder holds.";
    const lines = [
      whyPinned(plugin),
      ...not_restored.map((what) => `Not restored: ${what}`),
      error ?? "",
    ];
    return { tone: "warn", headline, advice, detail: [...new Set(lines)].join("\n").trim() };
  }
  if (!error) {
    const detail = plugin.warnings?.join("\n");
    if (!detail) return undefined;
    return { tone: "warn", headline: "has a warning", advice: "Check that this is meant.", detail };
  }
  if (state === "active") {
    const advice = `Calls are being answered. ${next}`;
    return { tone: "warn", headline: `still serves ${version}, but has an error`, advice, detail };
  }
  const advice = state === "idle" ? next : "Read its log.";
  return { tone: "warn", headline: "has an error", advice, detail };
}

/** @param {Plugin} plugin */
export function whyPinned({ pin }) {
  const origin = [pin?.time && dateTime(pin.time), pin?.by && `by ${pin.by}`].filter(Boolean);
  return [origin.join(", "), pin?.reason].filter(Boolean).join(": ");
}

/**
 * Returns the versions to which a rollback would not be refused.
 * @param {Plugin} plugin
 */
export const restorable = ({ history }) => history.filter((past) => !past.obstacle);
