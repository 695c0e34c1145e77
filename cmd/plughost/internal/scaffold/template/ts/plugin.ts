// A tool is an export that tool() has made. A hook is the exported function of an event that
// manifest.json lists. There is no build step.

import { type Context, Deny, tool } from "plughost";

interface Config {
  greeting: string;
}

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
  (ctx: Context<Config>, { name }: { name: string }) => ({
    text: `${ctx.config.greeting}, ${name}!`,
  }),
);

/** Runs before each of this plugin's tools. Return the event to change it. */
export function preToolCall(_ctx: Context, event: { tool: string; args: Record<string, unknown> }) {
  if (event.args.name === "") throw new Deny("the name is empty");
}
