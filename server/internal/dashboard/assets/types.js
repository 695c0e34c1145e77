// The shapes that the dashboard reads. openapi.json describes them in full.

/**
 * @typedef {object} Plugin
 * @property {string} name
 * @property {string} version
 * @property {string} state
 * @property {string} description
 * @property {string} category
 * @property {boolean} deployed
 * @property {string} [host] Whose reading this is, if other hosts may differ. The page adds it.
 * @property {Candidate} [candidate]
 * @property {boolean} pinned
 * @property {{reason: string, by?: string, time?: string}} [pin]
 * @property {boolean} guard
 * @property {boolean} required
 * @property {string} [refusing]
 * @property {string} [reason]
 * @property {string} [error]
 * @property {string[]} [warnings]
 * @property {string} [last_crash]
 * @property {string} [progress]
 * @property {string} [probation_until]
 * @property {string} [retry_at]
 * @property {string[]} [not_restored]
 * @property {string[]} [written]
 * @property {{path: string, kept_at: string}[]} [set_aside]
 * @property {number} [pid]
 * @property {string} [confinement]
 * @property {string} [digest]
 * @property {string} [dir]
 * @property {string[]} [shadowed]
 * @property {Record<string, string>} dependencies
 * @property {Record<string, string>} optional_dependencies
 * @property {string[]} events
 * @property {string[]} tools
 * @property {Schema} [config_schema]
 * @property {Record<"calls" | "faults" | "running" | "reloads" | "crashes", number>} counts
 * @property {Usage[]} usage
 * @property {PastVersion[]} history
 */

/**
 * @typedef {{kind: string, name: string, calls: number, failures: number, timeouts: number,
 *   p50_ms: number, p95_ms: number, timeout_ms: number}} Usage
 * @typedef {{version: string, digest: string, time: string, proven: boolean,
 *   obstacle?: string}} PastVersion
 * @typedef {{version: string, digest: string, stage: "comparing" | "held" | "canary",
 *   share: number, reason: string, since: string, canary: number[] | null, compared: number,
 *   differences: Difference[], noise?: string[], old: Figures, new: Figures}} Candidate
 * @typedef {{tool: string, field: string, summary: string, examples: Example[]}} Difference
 * @typedef {{args: unknown, old?: unknown, new?: unknown}} Example
 * @typedef {Record<"calls" | "faults" | "errors" | "p50_ms" | "p95_ms", number>} Figures
 * @typedef {{kind: string, message: string, plugin?: string}} Alert
 * @typedef {{kind: string, message: string}} Effect
 * @typedef {{id: string, name: string, started: string, seen: string, silent: boolean,
 *   ready: boolean, stopping: boolean, revision: number, lagging: boolean, reason?: string,
 *   plugins: HostPlugin[]}} Host
 * @typedef {{name: string, version: string, digest: string, state: string, deployed: boolean,
 *   pinned: boolean, lagging: boolean, candidate?: string, progress?: string,
 *   error?: string}} HostPlugin
 * @typedef {{id?: string, tool: string, args: unknown, risk: string,
 *   redirected_by?: string}} Confirmation
 * @typedef {{name: string, plugin: string, description: string, parameters?: Schema,
 *   risk: string, read_only: boolean, confirm: boolean}} Tool
 * @typedef {{plugin: string, version: string, priority: number, guard: boolean,
 *   tools?: string[], kinds?: string[], on_failure: string}} Hook
 * @typedef {{plugin: string, version: string, event: string, outcome: string,
 *   duration_ms: number}} TraceEntry
 * @typedef {{time: string, plugin: string, version: string, state: string,
 *   reason: string, by?: string, outcome?: string, host?: string}} JournalEntry
 * @typedef {{id: string, time: string, caller: string, tool: string, kind: string, source: string,
 *   version: string, outcome: string, duration_ms: number, approved_by?: string,
 *   host?: string}} Call
 * @typedef {{time: string, calls: number, errors: number, p50_ms: number, p95_ms: number}} Bucket
 * @typedef {{step_ms: number, buckets: Bucket[], partial?: string}} Summary
 * @typedef {{id: string, caller: string, tool: string, risk: string, args: unknown,
 *   plugin?: string, redirected_by?: string, state: "pending" | "approved" | "denied",
 *   answered_by?: string, time: string, expires: string}} Approval
 * @typedef {{time: string, version: string, level: string, message: string,
 *   fields?: object}} LogEntry
 */

/**
 * @typedef {object} Schema The part of JSON Schema that a form shows.
 * @property {string | string[]} [type]
 * @property {string} [description]
 * @property {Record<string, Schema>} [properties]
 * @property {string[]} [required]
 * @property {unknown[]} [enum]
 * @property {unknown} [default]
 * @property {number} [minimum]
 * @property {number} [maximum]
 * @property {boolean} [writeOnly]
 */

/**
 * @typedef {object} ViewData What a view is drawn from.
 * @property {Plugin[]} plugins
 * @property {Alert[]} alerts
 * @property {string} [host] In a fleet, the one that gave the plugins and the alerts.
 * @property {number} waiting How many calls wait for an approver.
 * @property {boolean} admitted Whether the host shows this tab anything.
 * @property {string} view
 * @property {string[]} path The parts of the address after the view's name.
 * @property {URLSearchParams} query
 */

export {};
