// The tools, and a form to try one and see its trace.

/** @import { Child } from "./dom.js" */
/** @import { Confirmation, ViewData, Tool, TraceEntry } from "./types.js" */

import { get, NoAnswer, Refusal, send, signedIn } from "./api.js";
import { isAdmin, offersActions } from "./caller.js";
import { ask } from "./dialog.js";
import { div, h, patch } from "./dom.js";
import { argumentsOf } from "./exact.js";
import { fieldsFor } from "./form.js";
import { duration, messageOf, moment, pretty } from "./format.js";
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
    ui.heading(
      "Tools",
      offersActions() ? "Choose one to try it" : "Choose one to see its parameters",
      ui.filterBox(query, "Filter tools"),
    ),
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
const riskTag = ({ risk, read_only }) => ui.riskTag(risk, read_only ? ", read-only" : "");

/**
 * @param {string} name
 * @param {Tool[]} tools
 */
function toolPage(name, tools) {
  const tool = tools.find((other) => other.name === name);
  if (!tool) return ui.empty(`The tool ${name} cannot be called from outside now.`);
  const title = [ui.pluginLink(tool.plugin), name.slice(tool.plugin.length), " ", riskTag(tool)];
  const content = isAdmin()
    ? callForm(tool)
    : signedIn()
      ? schemaOf(tool)
      : signInPrompt("try a tool");
  return [ui.heading(title, tool.description), content];
}

/** @param {Tool} tool */
function schemaOf({ parameters }) {
  const schema = parameters ? ui.output(pretty(parameters)) : ui.empty("It describes none.");
  return div("narrow", ui.panel("Parameters", schema, ui.muted("An admin can call it from here")));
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
 * @returns {Promise<void>}
 */
async function post(path, body, outcome) {
  patch(outcome, noResult("Calling…"));
  const began = performance.now();
  try {
    const { result, trace } = await send("POST", path, { body });
    const took = ui.muted(duration(performance.now() - began));
    patch(outcome, ui.panel("Result", ui.output(pretty(result)), took), tracePanel(trace));
  } catch (error) {
    if (error instanceof Refusal && error.approval) {
      const again = () =>
        post(path, body, outcome).catch((error) => patch(outcome, callFailure(error)));
      return patch(outcome, approvalNotice(error.approval, again), tracePanel(error.trace));
    }
    const waiting = error instanceof Refusal ? error.confirmation : undefined;
    if (!waiting?.id || !signedIn()) throw error;
    patch(outcome, noResult("The call waits for your answer."));
    await post(`v1/confirmations/${waiting.id}`, { approve: await approves(waiting) }, outcome);
  }
}

/**
 * Says that a call waits for an approver, and follows the request while it is on the page.
 * @param {{id: string, expires: string}} approval
 * @param {() => void} again Makes exactly the same call.
 */
function approvalNotice({ id, expires }, again) {
  const island = h("div", { "data-island": `${id} ${performance.now()}` });
  /** @type {(tone: string, title: string, ...rest: Child[]) => void} */
  const say = (tone, title, ...rest) =>
    patch(island, div(`notice stack tight ${tone}`, h("strong", {}, title), rest));
  const follow = async () => {
    if (!island.isConnected) return;
    const { state, answered_by } = await get(`v1/approvals/${encodeURIComponent(id)}`).catch(
      (error) => ({ state: error.code === "not_found" ? "gone" : "pending" }),
    );
    if (state === "pending") setTimeout(follow, 1000);
    else if (state === "denied") say("bad", `Denied by ${answered_by}`);
    else if (state === "gone") say("quiet", "The request has expired, or has been used");
    else
      say(
        "good",
        `Approved by ${answered_by}`,
        ui.controls(ui.button("Run the approved call", again, "primary")),
      );
  };
  const link = h("a", { href: `${href("approvals")}?q=${encodeURIComponent(id)}` }, id);
  const text = ["It has not run. Someone else must approve ", link, ` before ${moment(expires)}.`];
  say("warn", "The call waits for an approver", h("p", {}, text));
  setTimeout(follow, 1000);
  return island;
}

/**
 * @param {Confirmation} confirmation
 * @returns {Promise<boolean>}
 */
function approves({ tool, args, risk, redirected_by }) {
  const redirected = `The plugin ${redirected_by} chose this tool in place of the one that you called.`;
  const why = `This call of ${risk} risk needs your confirmation. After all hooks, its arguments are:`;
  return new Promise((resolve) =>
    ask({
      title: `Call ${tool}?`,
      verb: "Confirm",
      content: [
        redirected_by && h("p", { class: "notice warn" }, redirected),
        h("p", {}, why),
        argumentsOf(args),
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
    ["Time", (hook) => duration(hook.duration_ms), "number wide"],
  ]);
  return ui.panel("Trace", table);
}
