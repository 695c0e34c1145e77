// What a plugin's status means, and what to do about it.

/** @import { Plugin } from "./types.js" */

/** @typedef {"good" | "warn" | "bad" | "busy" | "quiet"} Tone */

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
 * @typedef {object} Trouble
 * @property {Tone} tone
 * @property {string} headline Follows the plugin's name.
 * @property {string} advice
 * @property {string} [detail] The host's own words.
 */

/**
 * @param {Plugin} plugin
 * @returns {Trouble | undefined}
 */
export function troubleOf({ state, error, reason, version, pinned, history }) {
  const detail = error || reason;
  const orBack = history.length ? ", or roll back" : "";
  switch (state) {
    case "disabled":
      return undefined;
    case "failed":
      return {
        tone: "bad",
        headline: "is not serving",
        advice: `Fix its folder and it loads by itself. Reload to try again now${orBack}.`,
        detail,
      };
    case "blocked":
      return {
        tone: "warn",
        headline: "is waiting to start",
        advice: "It starts by itself once it has what it needs.",
        detail,
      };
    case "degraded":
      return {
        tone: "warn",
        headline: "keeps faulting",
        advice: `It is still called, and one success heals it. Read its log${orBack}.`,
        detail: reason,
      };
  }
  if (pinned) {
    return {
      tone: "warn",
      headline: `was rolled back to ${version}`,
      advice: "It stays there until you edit its code, or reload what its folder holds.",
      detail: error,
    };
  }
  if (!error) return undefined;
  if (state === "active") {
    const advice = "Calls are being answered. Fix its folder, and it is loaded again by itself.";
    return { tone: "warn", headline: `still serves ${version}, but has an error`, advice, detail };
  }
  return { tone: "warn", headline: "has an error", advice: "Read its log.", detail };
}

/**
 * Returns the plugins that need this one to run.
 * @param {Plugin[]} plugins
 * @param {string} name
 */
export function dependentsOf(plugins, name) {
  return plugins.filter((plugin) => Object.hasOwn(plugin.dependencies, name));
}
