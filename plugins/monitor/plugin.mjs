// Reports on the other plugins. It is lazy, so Node is needed only once the report is asked for.

/** @import { Context, PluginInfo } from "plughost" */
/** @typedef {{min_calls: number, failing_percent: number, slow_ms: number}} Config */

const UNHEALTHY = ["degraded", "blocked", "failed"];

/** @param {Context<Config>} ctx */
export async function report(ctx) {
  /** @type {Record<string, number>} */
  const states = {};
  const problems = [];
  for (const plugin of await ctx.plugins()) {
    if (plugin.name === "monitor") continue;
    states[plugin.state] = (states[plugin.state] ?? 0) + 1;
    for (const problem of problemsOf(plugin, ctx.config)) {
      problems.push({ plugin: plugin.name, problem });
    }
  }
  return { healthy: problems.length === 0, states, problems };
}

/**
 * @param {PluginInfo} plugin
 * @param {Config} config
 * @returns {Generator<string>}
 */
function* problemsOf(plugin, config) {
  if (UNHEALTHY.includes(plugin.state)) {
    yield `${plugin.state}: ${plugin.error ?? plugin.reason}`;
  } else if (plugin.error) {
    yield `its last change did not go through: ${plugin.error}`;
  }
  if (plugin.pinned) yield `rolled back to ${plugin.version}`;
  if (plugin.last_crash) yield `crashed: ${plugin.last_crash}`;

  for (const { kind, name, calls, failures, p95_ms } of plugin.usage) {
    if (calls < config.min_calls) continue;
    if (failures * 100 >= calls * config.failing_percent) {
      yield `${kind} ${name} failed in ${failures} of ${calls} calls`;
    }
    if (p95_ms > config.slow_ms) yield `${kind} ${name} is slow: p95 is ${Math.round(p95_ms)} ms`;
  }
}
