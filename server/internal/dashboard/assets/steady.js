// Behind a balancer each reading may come from another host. What only one
// of them has would come and go with every reading, so it is held for a while.

/** @import { Alert, Plugin } from "./types.js" */

/** @typedef {{plugins: Plugin[], alerts?: Alert[], host?: string}} Reading */

/** How long a host's reading counts, in ms. */
const heldFor = 10_000;

/** @type {Map<string, Reading & {at: number}>} By the host's name. */
const held = new Map();
addEventListener("signout", () => held.clear());
addEventListener("refresh", () => held.clear()); // an action may have mended them all

/**
 * Returns a reading with the other hosts' alerts, errors and own plugins.
 * @param {Reading} reading
 */
export function steady(reading) {
  if (!reading.host) return reading;
  held.set(reading.host, { ...reading, at: Date.now() });
  const plugins = new Map(reading.plugins.map((p) => [p.name, p]));
  /** @type {Map<string, Alert>} */
  const alerts = new Map();
  for (const [host, other] of [...held].sort(([a], [b]) => b.localeCompare(a))) {
    if (Date.now() - other.at > heldFor) {
      held.delete(host);
      continue;
    }
    for (const alert of other.alerts ?? []) alerts.set(alert.message, alert);
    for (const p of other.plugins) {
      if (plugins.has(p.name) ? p.error : !p.deployed) plugins.set(p.name, { ...p, host });
    }
  }
  return { ...reading, plugins: [...plugins.values()], alerts: [...alerts.values()] };
}
