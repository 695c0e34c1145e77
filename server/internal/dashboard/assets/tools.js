// The tools, and a form to try one and see its trace.

/** @import { Scene, Tool, TraceEntry } from "./types.js" */

import { get, Refusal, send, signedIn } from "./api.js";
import { ask } from "./dialog.js";
import { h, patch } from "./dom.js";
import { fieldsFor } from "./form.js";
import { duration, messageOf, pretty } from "./format.js";
import * as ui from "./parts.js";
import { href } from "./route.js";
import { locked } from "./signin.js";

/** @param {Scene} scene */
export async function toolsView({ path, query }) {
  /** @type {{tools: Tool[]}} */
  const { tools } = await get("v1/tools");
  if (path[0]) return toolPage(path.join("/"), tools);
  const shown = tools.filter((tool) => ui.matches(query, tool.name, tool.description));
  /** @param {Tool[]} page */
  const draw = (page) => ui.table([["Tool", "grow"], ["Risk"]], page.map(toolRow));
  return [
    ui.heading("Tools", "Choose one to try it", ui.filterBox(query, "Filter tools")),
    h("section", { class: "panel" }, ui.paged(query, shown, draw, "No plugin offers a tool.")),
  ];
}

/** @param {Tool} tool */
function toolRow(tool) {
  const link = h("a", { class: "name", href: href("tools", ...tool.name.split("/")) }, tool.name);
  return { key: tool.name, cells: [ui.noted(link, tool.description), riskTag(tool)] };
}

/** @param {Tool} tool */
function riskTag({ risk }) {
  return ui.tag(`${risk} risk`, { medium: "warn", high: "bad" }[risk]);
}

/**
 * @param {string} name
 * @param {Tool[]} tools
 */
function toolPage(name, tools) {
  const tool = tools.find((other) => other.name === name);
  if (!tool) return ui.empty(`The tool ${name} cannot be called from outside now.`);
  const title = [ui.pluginLink(tool.plugin), name.slice(tool.plugin.length), " ", riskTag(tool)];
  return [ui.heading(title, tool.description), signedIn() ? workbench(tool) : locked("try a tool")];
}

/** @param {Tool} tool */
function workbench(tool) {
  const fields = fieldsFor(tool.parameters, {}, "arguments");
  const path = `v1/tools/${tool.name.split("/").map(encodeURIComponent).join("/")}?trace=true`;
  const outcome = h(
    "div",
    { class: "stack", "aria-live": "polite" },
    ui.panel("Result", ui.empty("The result appears here, with every hook that ran.")),
  );

  const call = async (confirmed = false) => {
    const began = performance.now();
    const took = () => ui.muted(duration(performance.now() - began));
    try {
      const body = fields.read({}) ?? {};
      const answer = await send("POST", `${path}&confirm=${confirmed}`, { body });
      const result = ui.output(pretty(answer.result));
      patch(outcome, ui.panel("Result", result, took()), tracePanel(answer.trace));
    } catch (error) {
      const refusal = error instanceof Refusal ? error : undefined;
      const title = [refusal?.code ?? "The call failed", refusal?.plugin].filter(Boolean);
      patch(outcome, ui.failure(title.join(" · "), messageOf(error)), tracePanel(refusal?.trace));
      if (refusal?.code === "confirmation_required" && !confirmed) confirm();
    }
  };
  const confirm = () =>
    ask({
      title: `Call ${tool.name}?`,
      verb: "Confirm",
      content: [
        h("p", {}, "This call needs your confirmation. Its arguments are:"),
        h("pre", {}, pretty(fields.read({}) ?? {})),
      ],
      act: () => call(true),
    });

  const form = h(
    "form",
    { class: "stack padded", onsubmit: ui.submitting(() => call()) },
    fields.element,
    h(
      "div",
      { class: "controls" },
      h("button", { class: "primary" }, "Call"),
      h("small", {}, "This is a real call, with all its effects."),
    ),
  );
  const island = { class: "columns bench", "data-island": JSON.stringify(tool.parameters ?? {}) };
  return h("div", island, ui.panel("Arguments", form), outcome);
}

/** @param {TraceEntry[]} [trace] */
function tracePanel(trace) {
  if (!trace) return undefined;
  if (!trace.length) return ui.panel("Trace", ui.empty("No hook ran."));
  /** @type {Record<string, string>} */
  const tones = { passed: "quiet", changed: "busy", answered: "busy", retry: "warn" };
  const rows = trace.map(({ plugin, version, event, outcome, duration_ms }, i) => ({
    key: String(i),
    cells: [
      h("code", {}, event),
      [ui.pluginLink(plugin), " ", ui.muted(version)],
      ui.tag(outcome, tones[outcome] ?? "bad"),
      duration(duration_ms),
    ],
  }));
  return ui.panel("Trace", ui.table([["Event"], ["Hook"], ["Outcome"], ["Time", "number"]], rows));
}
