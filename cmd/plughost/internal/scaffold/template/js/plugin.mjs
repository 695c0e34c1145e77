// A tool is an export that tool() has made. A hook is the exported function of an event that
// manifest.json lists.

import { Deny, tool } from "plughost";

export const greet = tool(
  {
    description: "Greet someone by name.",
    readOnly: true,
    // After `npm install zod`, this can be z.object({ name: z.string() }), which types the handler.
    parameters: {
      type: "object",
      properties: { name: { type: "string", description: "Whom to greet." } },
      required: ["name"],
    },
  },
  (ctx, { name }) => ({ text: `${ctx.config.greeting}, ${name}!` }),
);

/**
 * Runs before each of this plugin's tools. Return the event to change it.
 * @param {import("plughost").Context} _ctx
 * @param {{tool: string, args: Record<string, unknown>}} event
 */
export function preToolCall(_ctx, event) {
  if (event.args.name === "") throw new Deny("the name is empty");
}
