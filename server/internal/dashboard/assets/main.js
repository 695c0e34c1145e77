// The frame of the page, and the one loop that keeps it current.

/** @import { Child } from "./dom.js" */
/** @import { ViewData } from "./types.js" */

import { alertNotices, headlineOf } from "./alerts.js";
import { get, NoAnswer, Refusal, signedIn } from "./api.js";
import { approvalsView, countWaiting } from "./approvals.js";
import { bar } from "./bar.js";
import { readCaller } from "./caller.js";
import { callsView } from "./calls.js";
import { closeDialog } from "./dialog.js";
import { byId, h, patch } from "./dom.js";
import { eventsView } from "./events.js";
import { messageOf } from "./format.js";
import { graphView } from "./graph.js";
import { problemOf } from "./health.js";
import { hostsView } from "./hosts.js";
import { journalView } from "./journal.js";
import { overview } from "./overview.js";
import { pluginView } from "./plugin.js";
import { currentRoute, href } from "./route.js";
import { followSignInLink, signInPrompt, signOutNotice } from "./signin.js";
import { steady } from "./steady.js";
import { toolsView } from "./tools.js";
import { empty, failure } from "./ui.js";

/** @type {Record<string, (data: ViewData) => Child | Promise<Child>>} */
const views = {
  plugins: (data) => (data.path[0] ? pluginView(data) : overview(data)),
  hosts: hostsView,
  graph: graphView,
  events: eventsView,
  tools: toolsView,
  calls: callsView,
  approvals: approvalsView,
  journal: journalView,
};

/** How long the host may leave a request unanswered before the page says so, in ms. */
const noAnswerAfter = 2000;

let round = 0;
let timer = 0;
let watchdog = 0;
let lastAnswerAt = Date.now();
/** @type {boolean | undefined} Whether the host answers; undefined at first. */
let live;
/** Whether the host shows this tab anything. */
let admitted = signedIn();
let waiting = 0;
let inFleet = false;

/** Reads the host and draws the page. A later call supersedes an earlier one. */
async function update() {
  const thisRound = ++round;
  const began = performance.now();
  clearTimeout(timer);
  watchdog ||= window.setTimeout(showNoAnswer, noAnswerAfter);
  drawFrame();
  const data = { plugins: [], alerts: [], waiting: 0, admitted: true, ...currentRoute() };
  const content = await load(data);
  if (thisRound !== round) return;

  clearTimeout(watchdog);
  watchdog = 0;
  if (content) show(content, data);
  else showNoAnswer();

  // A host that is slow to answer is asked less often.
  const pause = Math.min(Math.max(1000, 5 * (performance.now() - began)), 10_000);
  timer = window.setTimeout(update, document.hidden ? 30_000 : content ? pause : 1000);
}

/**
 * @param {Child} content
 * @param {ViewData} data
 */
function show(content, data) {
  const { plugins, alerts, view, path } = data;
  [live, lastAnswerAt, admitted, waiting] = [true, Date.now(), data.admitted, data.waiting];
  inFleet ||= Boolean(data.host);
  const focused = document.activeElement;
  const key = href(view, ...path);
  const notices = key !== href("plugins") && alertNotices(alerts); // the overview has them below its headline
  // Above the requests, an alert would move them under the pointer.
  const parts = view === "approvals" ? [content, notices] : [notices, content];
  patch(byId("view"), h("div", { class: "stack", "data-key": key }, parts));
  if (!focused?.isConnected) focusView();
  const withProblems = plugins.filter(problemOf).length;
  const title = [
    headlineOf(alerts),
    admitted ? path.join("/") || view : "Sign in",
    "plughost",
  ].filter(Boolean);
  document.title = `${withProblems ? `(${withProblems}) ` : ""}${title.join(" · ")}`;
  drawFrame();
}

const focusView = () => byId("view").focus({ preventScroll: true });

function showNoAnswer() {
  live = false;
  document.title = "No answer · plughost";
  drawFrame();
}

/** Draws what does not wait for the host. */
function drawFrame() {
  const offered = Object.keys(views).filter((view) => admitted && (view !== "hosts" || inFleet));
  patch(byId("bar"), bar({ views: offered, waiting, live, lastAnswerAt }));
  patch(byId("session"), signOutNotice());
  document.body.classList.toggle("stale", live === false);
}

/** Takes all that needed the pass off the page at once, whether or not the host answers. */
function clearPage() {
  const focused = document.activeElement;
  closeDialog();
  byId("view").replaceChildren();
  if (!byId("bar").contains(focused)) focusView();
  [admitted, waiting] = [false, 0];
  update();
}

/**
 * Reads what every view needs into data, and builds its view.
 * @param {ViewData} data
 * @returns {Promise<Child>} nothing if the host is gone
 */
async function load(data) {
  try {
    const [status, waiting] = await Promise.all([get("v1/plugins"), countWaiting(), readCaller()]);
    Object.assign(data, steady(status), { waiting });
    if (!Object.hasOwn(views, data.view)) return empty("There is no such page.");
    return await views[data.view](data);
  } catch (error) {
    if (error instanceof NoAnswer) return undefined;
    if (!(error instanceof Refusal)) {
      reportError(error);
      return failure("This page could not be drawn", messageOf(error));
    }
    data.admitted = error.code !== "unauthorized";
    return data.admitted
      ? failure("The host refused", error.message)
      : signInPrompt("see this host");
  }
}

/** @param {KeyboardEvent} event */
function focusFilter(event) {
  const typing = event.target instanceof Element && event.target.matches("input, textarea, select");
  const filter = document.querySelector("input[type=search]");
  if (event.key !== "/" || typing || !(filter instanceof HTMLElement)) return;
  event.preventDefault();
  filter.focus();
}

addEventListener("hashchange", async ({ oldURL }) => {
  await followSignInLink(new URL(oldURL).hash);
  await update();
  scrollTo(0, 0);
  if (document.activeElement === document.body) focusView();
});
addEventListener("refresh", update);
addEventListener("signout", clearPage);
addEventListener("keydown", focusFilter);
document.addEventListener("visibilitychange", update);
followSignInLink("").then(update);
