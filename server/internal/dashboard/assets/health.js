// What a plugin's status means, and what to do about it.

/** @import { PastVersion, Plugin } from "./types.js" */

import { clock } from "./format.js";

/** @typedef {"good" | "warn" | "bad" | "busy" | "quiet"} Tone */

const states = (
  "idle starting active stopping draining unloading reloading " +
  "stopped degraded blocked failed disabled"
).split(" ");

/** @param {string} word */
export const isState = (word) => states.includes(word);

/**
 * @param {string} state
 * @returns {Tone}
 */
export function toneOf(state) {
  if (state === "active") return "good";
  if (state === "failed") return "bad";
  if (state === "degraded" || state === "blocked") return "warn";
  return ["idle", "stopped", "disabled"].includes(state) ? "quiet" : "busy";
}

/**
 * @typedef {object} Problem
 * @property {Tone} tone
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
    : "Fix its folder, and it loads by itself.";
  switch (state) {
    case "disabled":
      if (!refusing) return undefined;
      return {
        tone: "bad",
        headline: "is disabled, but required",
        advice: "Enable it, or take it out of plugins.required in the settings.",
        detail,
      };
    case "failed":
      return {
        tone: "bad",
        headline: "is not serving",
        advice: `${next} Reload to try again now${orBack}.`,
        detail,
      };
    case "blocked":
      return {
        tone: refusing ? "bad" : "warn",
        headline: "is waiting to start",
        advice: "It starts by itself once it has what it needs.",
        detail,
      };
    case "degraded":
      return {
        tone: refusing ? "bad" : "warn",
        headline: "keeps faulting",
        advice: `It is still called, and one success heals it. Read its log${orBack}.`,
        detail: reason,
      };
  }
  if (pinned) {
    return {
      tone: "warn",
      headline: `was rolled back to ${version}${not_restored.length ? ", but not wholly" : ""}`,
      advice: "It stays there until you edit its code, or reload what its folder holds.",
      detail: [...not_restored.map((what) => `Not restored: ${what}`), error ?? ""]
        .join("\n")
        .trim(),
    };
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

/**
 * Returns the versions to which a rollback would not be refused.
 * @param {Plugin} plugin
 * @returns {PastVersion[]}
 */
export function restorable({ history }) {
  return history.filter((past) => !past.obstacle);
}

/**
 * Returns the plugins that need this one to run.
 * @param {Plugin[]} plugins
 * @param {string} name
 */
export function dependentsOf(plugins, name) {
  return plugins.filter((plugin) => Object.hasOwn(plugin.dependencies, name));
}
