// The tools, and a form to try one and see its trace.

/** @import { Child } from "./dom.js" */
/** @import { Confirmation, ViewData, Tool, TraceEntry } from "./types.js" */

import { get, NoAnswer, Refusal, send, signedIn } from "./api.js";
import { ask } from "./dialog.js";
import { h, patch } from "./dom.js";
import { fieldsFor } from "./form.js";
import { duration, messageOf, pretty } from "./format.js";
import { href } from "./route.js";
import { signInPrompt } from "./signin.js";
import * as ui from "./ui.js";

/** @param {ViewData} data */
export async function toolsView({ path, query }) {
  /** @type {{tools: Tool[]}} */
  const { tools } = await get("v1/tools");
  if (path[0]) return toolPage(path.join("/"), tools);
  const shown = tools.filter((tool) => ui.matches(query, tool.name, tool.description));
  /** @param {Tool[]} page */
  const draw = (page) => ui.table([["Tool", "grow"], ["Risk"]], page.map(toolRow));
  return [
    ui.heading("Tools", "Choose one to try it", ui.filterBox(query, "Filter tools")),
    ui.card(ui.paged(query, shown, draw, "No plugin offers a tool.")),
  ];
}

/** @param {Tool} tool */
function toolRow(tool) {
  const link = h("a", { class: "name", href: href("tools", ...tool.name.split("/")) }, tool.name);
  return { key: tool.name, cells: [ui.withNote(link, tool.description), riskTag(tool)] };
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
  return [
    ui.heading(title, tool.description),
    signedIn() ? callForm(tool) : signInPrompt("try a tool"),
  ];
}

/** @param {Tool} tool */
function callForm(tool) {
  const fields = fieldsFor(tool.parameters, {}, "arguments");
  const path = `v1/tools/${tool.name.split("/").map(encodeURIComponent).join("/")}`;
  const outcome = h(
    "div",
    { class: "stack", "aria-live": "polite" },
    ui.panel("Result", ui.empty("The result appears here, with every hook that ran.")),
  );

  /** @param {Child[]} content */
  const show = (...content) => patch(outcome, content);
  const call = async () => {
    try {
      await post(`${path}?trace=true&confirm=ask`, fields.read({}) ?? {}, show);
    } catch (error) {
      show(callFailure(error));
    }
  };

  const form = h(
    "form",
    { class: "stack padded", onsubmit: ui.submitting(call) },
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

/**
 * Makes a call and shows its result. At a risky tool the call waits in the host,
 * which then runs exactly what the user was shown.
 * @param {string} path
 * @param {unknown} body
 * @param {(...content: Child[]) => void} show
 */
async function post(path, body, show) {
  show(ui.panel("Result", ui.empty("Calling…")));
  const began = performance.now();
  try {
    const { result, trace } = await send("POST", path, { body });
    const took = ui.muted(duration(performance.now() - began));
    show(ui.panel("Result", ui.output(pretty(result)), took), tracePanel(trace));
  } catch (error) {
    const waiting = error instanceof Refusal ? error.confirmation : undefined;
    if (!waiting?.id || !signedIn()) throw error;
    show(ui.panel("Result", ui.empty("The call waits for your answer.")));
    await post(`v1/confirmations/${waiting.id}`, { approve: await approves(waiting) }, show);
  }
}

/**
 * @param {Confirmation} confirmation
 * @returns {Promise<boolean>}
 */
function approves({ tool, args, risk, redirected_by }) {
  // Spelt out, these characters cannot reorder what is read.
  const shown = pretty(args).replace(
    /\p{Bidi_Control}/gu,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  const redirected = `The plugin ${redirected_by} chose this tool in place of the one that you called.`;
  return new Promise((resolve) =>
    ask({
      title: `Call ${tool}?`,
      verb: "Confirm",
      content: [
        redirected_by && h("p", { class: "notice warn" }, redirected),
        h(
          "p",
          {},
          `This call of ${risk} risk needs your confirmation. After all hooks, its arguments are:`,
        ),
        h("pre", {}, shown),
      ],
      act: async () => resolve(true),
      closed: () => resolve(false),
    }),
  );
}

/** @param {unknown} error */
function callFailure(error) {
  if (error instanceof Refusal) {
    const title = [error.code, error.plugin].filter(Boolean).join(" · ");
    return [ui.failure(title, error.message), tracePanel(error.trace)];
  }
  const title = error instanceof NoAnswer ? "The call got no answer" : "No result";
  return ui.failure(title, messageOf(error));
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
