// The risky calls that wait for an approver.

/** @import { Approval, ViewData } from "./types.js" */

import { get, NoAnswer, send, signedIn } from "./api.js";
import { mayApprove, whoIsIn } from "./caller.js";
import { div, h } from "./dom.js";
import { argumentsOf, speltOut } from "./exact.js";
import { dateTime, messageOf, moment, span } from "./format.js";
import { refresh } from "./route.js";
import { signInPrompt } from "./signin.js";
import * as ui from "./ui.js";

/**
 * The requests that this visit has shown, in that order. Each keeps its place and its height
 * whatever becomes of it, and new ones go below, so that a click cannot land on another.
 * @type {Map<string, Approval & {gone?: boolean}>}
 */
const shown = new Map();
/** @type {Set<string>} Those whose answer is on its way. */
const answering = new Set();
addEventListener("hashchange", () => shown.clear());
addEventListener("signout", () => shown.clear());

/** Every view shows this number, so a queue that cannot be read is no error here. */
export async function countWaiting() {
  const answer = signedIn() && (await get("v1/approvals").catch(() => undefined));
  return answer ? answer.approvals.length : 0;
}

/** @param {ViewData} data */
export async function approvalsView({ query }) {
  if (!signedIn()) return signInPrompt("see the calls that wait for approval");
  /** @type {{approvals: Approval[]}} */
  const { approvals } = await get("v1/approvals?state=all");
  if (!signedIn()) return undefined; // meanwhile
  for (const request of shown.values()) request.gone = true;
  for (const request of approvals) {
    if (request.state === "pending" || shown.has(request.id)) shown.set(request.id, request);
  }
  const requests = [...shown.values()].filter((a) => ui.matches(query, a.id, a.caller, a.tool));
  const earlier = approvals.filter(({ id }) => !shown.has(id)).reverse();
  const filter = ui.filterBox(query, "Filter requests");
  const list = ui.paged(query, requests, (page) => page.map(card), "No call waits for approval.");
  return [
    ui.heading("Approvals", "An approval is good for exactly that call, once", filter),
    div("stack", requests.length ? list : ui.card(list)),
    earlier.length > 0 && ui.panel("Answered earlier", answeredTable(earlier)),
  ];
}

/** @param {Approval & {gone?: boolean}} request */
function card(request) {
  const { id, caller, tool, risk, args, plugin, redirected_by, time } = request;
  const waits = request.state === "pending" && !request.gone;
  const title = [caller, ui.muted(" asks to call "), speltOut(tool), " ", ui.riskTag(risk)];
  const redirected = `The plugin ${redirected_by} chose this tool in place of the one that was called.`;
  return h(
    "section",
    { class: `panel request ${waits ? "" : "settled"}`, "data-key": id, tabindex: -1 },
    h(
      "div",
      { class: "stack tight padded" },
      h("h2", {}, title),
      h(
        "small",
        {},
        `${id} · asked ${dateTime(time)}`,
        plugin && ` · through the plugin ${plugin}`,
      ),
      redirected_by && h("p", { class: "notice warn" }, redirected),
      argumentsOf(args),
    ),
    h("footer", {}, waits ? choices(request) : verdict(request)),
  );
}

/** @param {Approval} request */
function choices(request) {
  const { caller, expires } = request;
  const left = span(Math.max(0, Date.parse(expires) - Date.now()));
  const expiry = h("small", { title: dateTime(expires) }, `Expires ${moment(expires)}, in ${left}`);
  if (!mayApprove()) return expiry;
  /** @type {(label: string, approve: boolean, style?: string) => HTMLElement} */
  const choice = (label, approve, style) =>
    ui.button(label, (event) => answer(event, request, approve), style);
  const own = caller === whoIsIn()?.caller;
  const buttons = own
    ? [h("small", {}, "Your own"), choice("Withdraw", false)]
    : [choice("Deny", false), choice("Approve", true, "primary")];
  return [expiry, ui.controls(buttons)];
}

/** @param {Approval} request */
function verdict({ state, answered_by, expires }) {
  const expired = Date.parse(expires) <= Date.now();
  const [text, tone] = {
    approved: [`Approved by ${answered_by}`, "good"],
    denied: [`Denied by ${answered_by}`, "bad"],
    pending: [expired ? "Expired" : "No longer waits", "quiet"],
  }[state];
  return h("span", { class: `badge ${tone}`, role: "status" }, text);
}

/**
 * @param {Event} event
 * @param {Approval} request
 * @param {boolean} approve
 */
async function answer({ target }, { id }, approve) {
  if (answering.has(id)) return;
  answering.add(id);
  // Its buttons are about to go, and the Tab key should go on from here.
  if (target instanceof Element) target.closest("section")?.focus({ preventScroll: true });
  try {
    const answered = await send("POST", `v1/approvals/${encodeURIComponent(id)}`, {
      body: { approve },
    });
    if (shown.has(id)) shown.set(id, answered);
  } catch (error) {
    ui.toast(
      error instanceof NoAnswer ? error.message : `Your answer was not taken: ${messageOf(error)}`,
    );
  }
  answering.delete(id);
  refresh();
}

/** @param {Approval[]} requests */
function answeredTable(requests) {
  return ui.table(requests, ({ id }) => id, [
    ["Caller", ({ caller }) => caller],
    ["Tool", ({ tool }) => speltOut(tool), "grow"],
    ["Answer", verdict],
    ["Expires", ({ expires }) => moment(expires), "number wide"],
  ]);
}
