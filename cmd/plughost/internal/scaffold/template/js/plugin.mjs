// A tool or hook is the exported function of its name. manifest.json lists them.

import { Deny } from "plughost";

/** @typedef {import("plughost").Context<{greeting: string}>} Context */

/**
 * The host has checked args against the manifest, and the config against its schema.
 * @param {Context} ctx
 * @param {{name: string}} args
 */
export function greet(ctx, args) {
  return { text: `${ctx.config.greeting}, ${args.name}!` };
}

/**
 * Runs before each of this plugin's tools. Return the event to change it.
 * @param {Context} _ctx
 * @param {{tool: string, args: Record<string, unknown>}} event
 */
export function preToolCall(_ctx, event) {
  if (event.args.name === "") throw new Deny("the name is empty");
}
