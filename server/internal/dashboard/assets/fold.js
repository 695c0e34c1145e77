// In a fleet each host journals the same change. Here they become one step again.

/** @import { JournalEntry } from "./types.js" */

/** @typedef {JournalEntry & {hosts: string[]}} Step */

const togetherMs = 10_000;

/**
 * @param {JournalEntry[]} entries Oldest first.
 * @returns {Step[]}
 */
export function folded(entries) {
  /** @type {Map<string, Step>} */
  const latest = new Map();
  return entries.flatMap((entry) => {
    const { time, host, ...what } = entry;
    const key = JSON.stringify(what);
    const step = latest.get(key);
    const recent = step && Date.parse(time) - Date.parse(step.time) <= togetherMs;
    if (host && recent && !step.hosts.includes(host)) {
      step.hosts.push(host);
      return [];
    }
    const next = { ...entry, hosts: host ? [host] : [] };
    latest.set(key, next);
    return [next];
  });
}
