// The frame of the page, and the one loop that keeps it current.

/** @import { Child } from "./dom.js" */
/** @import { Alert, Plugin, ViewData } from "./types.js" */

import { alertNotices, headlineOf } from "./alerts.js";
import { get, NoAnswer, Refusal, signedIn } from "./api.js";
import { closeDialog } from "./dialog.js";
import { byId, h, patch } from "./dom.js";
import { eventsView } from "./events.js";
import { clock, messageOf } from "./format.js";
import { graphView } from "./graph.js";
import { problemOf } from "./health.js";
import { journalView } from "./journal.js";
import { overview } from "./overview.js";
import { pluginView } from "./plugin.js";
import { currentRoute, href } from "./route.js";
import { followSignInLink, signInButton, signInPrompt, signOutNotice } from "./signin.js";
import { toolsView } from "./tools.js";
import { empty, failure, toast } from "./ui.js";

/** @type {Map<string, (data: ViewData) => Child | Promise<Child>>} */
const views = new Map(
  Object.entries({
    plugins: (/** @type {ViewData} */ data) => (data.path[0] ? pluginView(data) : overview(data)),
    graph: graphView,
    events: eventsView,
    tools: toolsView,
    journal: journalView,
  }),
);

/**
 * @typedef {object} Page
 * @property {Plugin[]} plugins
 * @property {Alert[]} alerts
 * @property {Child} content
 */

/** How long the host may leave a request unanswered before the page says so, in ms. */
const noAnswerAfter = 2000;

let round = 0;
let timer = 0;
let watchdog = 0;
let lastAnswerAt = Date.now();
/** @type {boolean | undefined} Whether the host answers; undefined at first. */
let live;

/** Reads the host and draws the page. A later call supersedes an earlier one. */
async function update() {
  const thisRound = ++round;
  const began = performance.now();
  clearTimeout(timer);
  watchdog ||= window.setTimeout(showNoAnswer, noAnswerAfter);
  drawFrame();
  const { view, path, query } = currentRoute();
  const page = await load(view, path, query);
  if (thisRound !== round) return;

  clearTimeout(watchdog);
  watchdog = 0;
  if (page) show(page, view, path);
  else showNoAnswer();

  // A host that is slow to answer is asked less often.
  const pause = Math.min(Math.max(1000, 5 * (performance.now() - began)), 10_000);
  timer = window.setTimeout(update, document.hidden ? 30_000 : page ? pause : 1000);
}

/**
 * @param {Page} page
 * @param {string} view
 * @param {string[]} path
 */
function show({ plugins, alerts, content }, view, path) {
  [live, lastAnswerAt] = [true, Date.now()];
  const focused = document.activeElement;
  const key = href(view, ...path);
  const notices = key !== href("plugins") && alertNotices(alerts); // the overview has them below its headline
  patch(byId("view"), h("div", { class: "stack", "data-key": key }, notices, content));
  if (!focused?.isConnected) focusView();
  const withProblems = plugins.filter(problemOf).length;
  const title = [headlineOf(alerts), path.join("/") || view, "plughost"].filter(Boolean);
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
  patch(byId("bar"), bar(currentRoute().view));
  patch(byId("session"), signOutNotice());
  document.body.classList.toggle("stale", live === false);
}

/** Takes all that an admin saw off the page at once, whether or not the host answers. */
function clearPage() {
  const focused = document.activeElement;
  closeDialog();
  byId("view").replaceChildren();
  if (!byId("bar").contains(focused)) focusView();
  toast("You are signed out.");
  update();
}

/**
 * @param {string} view
 * @param {string[]} path
 * @param {URLSearchParams} query
 * @returns {Promise<Page | undefined>} nothing if the host is gone
 */
async function load(view, path, query) {
  /** @type {{plugins: Plugin[], alerts: Alert[]}} */
  const host = { plugins: [], alerts: [] };
  try {
    Object.assign(host, await get("v1/plugins"));
    const draw = views.get(view) ?? (() => empty("There is no such page."));
    return { ...host, content: await draw({ ...host, path, query }) };
  } catch (error) {
    if (error instanceof NoAnswer) return undefined;
    if (!(error instanceof Refusal)) {
      reportError(error);
      return { ...host, content: failure("This page could not be drawn", messageOf(error)) };
    }
    const content =
      error.code === "unauthorized"
        ? signInPrompt("see this host")
        : failure("The host refused", error.message);
    return { ...host, content };
  }
}

/** @param {string} current */
function bar(current) {
  const links = [...views.keys()].map((view) =>
    h("a", { href: href(view), "aria-current": view === current && "page" }, view),
  );
  const logo = h("img", { src: "assets/icon.svg", alt: "", width: 22, height: 22 });
  const access = signedIn() ? "Live" : "Read only";
  const status = live ? access : `No answer since ${clock(lastAnswerAt)}`;
  return [
    h("a", { class: "brand", href: href("plugins") }, logo, "plughost"),
    h("nav", { class: "tabs", "aria-label": "Views" }, links),
    live !== undefined &&
      h("span", { class: `badge ${live ? "good" : "bad"}`, role: "status" }, status),
    signInButton(),
  ];
}

/** @param {KeyboardEvent} event */
function focusFilter(event) {
  const typing = event.target instanceof Element && event.target.matches("input, textarea, select");
  const filter = document.querySelector("input[type=search]");
  if (event.key !== "/" || typing || !(filter instanceof HTMLElement)) return;
  event.preventDefault();
  filter.focus();
}

/** @param {string} before The fragment that the address had. */
async function navigate(before) {
  await followSignInLink(before);
  await update();
}

addEventListener("hashchange", async ({ oldURL }) => {
  await navigate(new URL(oldURL).hash);
  scrollTo(0, 0);
  if (document.activeElement === document.body) focusView();
});
addEventListener("refresh", update);
addEventListener("signout", clearPage);
addEventListener("keydown", focusFilter);
document.addEventListener("visibilitychange", update);
navigate("");
