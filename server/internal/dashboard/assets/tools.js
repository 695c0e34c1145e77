// The tools, and a form to try one and see its trace.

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
  return [
    ui.heading("Tools", "Choose one to try it", ui.filterBox(query, "Filter tools")),
    ui.card(ui.paged(query, shown, toolTable, "No plugin offers a tool.")),
  ];
}

/** @param {Tool[]} tools */
function toolTable(tools) {
  return ui.table(tools, (tool) => tool.name, [
    ["Tool", (tool) => ui.withNote(toolLink(tool), tool.description), "grow"],
    ["Risk", riskTag],
  ]);
}

/** @param {Tool} tool */
const toolLink = ({ name }) =>
  h("a", { class: "name", href: href("tools", ...name.split("/")) }, name);

/** @param {Tool} tool */
const riskTag = ({ risk, read_only }) =>
  ui.tag(`${risk} risk${read_only ? ", read-only" : ""}`, { medium: "warn", high: "bad" }[risk]);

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
  const outcome = h("div", { class: "stack", "aria-live": "polite" });
  patch(outcome, noResult("The result appears here, with every hook that ran."));
  const call = async () => {
    try {
      await post(`${path}?trace=true&confirm=ask`, fields.read({}) ?? {}, outcome);
    } catch (error) {
      patch(outcome, callFailure(error));
    }
  };

  const form = h(
    "form",
    { class: "stack padded", onsubmit: ui.submitting(call) },
    fields.element,
    ui.controls(
      h("button", { class: "primary" }, "Call"),
      h("small", {}, "This is a real call, with all its effects."),
    ),
  );
  const island = { class: "columns bench", "data-island": JSON.stringify(tool.parameters ?? {}) };
  return h("div", island, ui.panel("Arguments", form), outcome);
}

/** @param {string} why */
const noResult = (why) => ui.panel("Result", ui.empty(why));

/**
 * Makes a call and shows its result. At a risky tool the call waits in the host,
 * which then runs exactly what the user was shown.
 * @param {string} path
 * @param {unknown} body
 * @param {Element} outcome Where to show it.
 */
async function post(path, body, outcome) {
  patch(outcome, noResult("Calling…"));
  const began = performance.now();
  try {
    const { result, trace } = await send("POST", path, { body });
    const took = ui.muted(duration(performance.now() - began));
    patch(outcome, ui.panel("Result", ui.output(pretty(result)), took), tracePanel(trace));
  } catch (error) {
    const waiting = error instanceof Refusal ? error.confirmation : undefined;
    if (!waiting?.id || !signedIn()) throw error;
    patch(outcome, noResult("The call waits for your answer."));
    await post(`v1/confirmations/${waiting.id}`, { approve: await approves(waiting) }, outcome);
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
  const why = `This call of ${risk} risk needs your confirmation. After all hooks, its arguments are:`;
  return new Promise((resolve) =>
    ask({
      title: `Call ${tool}?`,
      verb: "Confirm",
      content: [
        redirected_by && h("p", { class: "notice warn" }, redirected),
        h("p", {}, why),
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
  const table = ui.table(trace, (_, i) => String(i), [
    ["Event", (hook) => h("code", {}, hook.event)],
    ["Hook", (hook) => [ui.pluginLink(hook.plugin), " ", ui.muted(hook.version)]],
    ["Outcome", (hook) => ui.tag(hook.outcome, tones[hook.outcome] ?? "bad")],
    ["Time", (hook) => duration(hook.duration_ms), "number"],
  ]);
  return ui.panel("Trace", table);
}
