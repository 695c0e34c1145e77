import { ToolError, tool } from "plughost";
import { z } from "zod";

const DAY = 24 * 60 * 60 * 1000;

export const forecast = tool(
  {
    description: "Tomorrow's weather.",
    readOnly: true,
    timeout: "5s",
    parameters: z.strictObject({
      city: z.string().describe("Where."),
      start: z.iso.date().transform((text) => new Date(text)),
      unit: z.enum(["C", "F"]).default("C"),
    }),
    returns: z.object({ text: z.string(), day: z.iso.date() }),
  },
  async (ctx, { city, start, unit }) => {
    if (city === "Atlantis") throw new ToolError("it has sunk");
    const day = new Date(start.getTime() + DAY).toISOString().slice(0, 10);
    return { text: `${city} in ${unit} for ${ctx.event}`, day, undeclared: "is left out" };
  },
);

export const wipeAll = tool(
  { description: "Removes everything.", risk: "low", confirm: false },
  () => {},
);

export const liar = tool({ returns: { type: "integer" } }, () => "many");

export function onLoad(ctx) {
  ctx.addTool("added", (_, { n }) => 2 * n, {
    parameters: z.object({ n: z.int() }),
    returns: z.int(),
  });
}
