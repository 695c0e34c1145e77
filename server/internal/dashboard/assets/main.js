// The frame of the page, and the one loop that keeps it current.

/** @import { Child } from "./dom.js" */
/** @import { Plugin, Scene } from "./types.js" */

import { get, NoAnswer, Refusal, signedIn } from "./api.js";
import { byId, h, patch } from "./dom.js";
import { eventsView } from "./events.js";
import { clock, messageOf } from "./format.js";
import { graphView } from "./graph.js";
import { troubleOf } from "./health.js";
import { journalView } from "./journal.js";
import { overview } from "./overview.js";
import { empty, failure, toast } from "./parts.js";
import { pluginView } from "./plugin.js";
import { currentRoute, href } from "./route.js";
import { followSignInLink, locked, signInButton } from "./signin.js";
import { toolsView } from "./tools.js";

/** @type {Map<string, (scene: Scene) => Child | Promise<Child>>} */
const views = new Map(
  Object.entries({
    plugins: (/** @type {Scene} */ scene) => (scene.path[0] ? pluginView(scene) : overview(scene)),
    graph: graphView,
    events: eventsView,
    tools: toolsView,
    journal: journalView,
  }),
);

let round = 0;
let timer = 0;
let lastHeard = Date.now();
let wasSignedIn = false;

/** Reads the host and draws the page. A later call overtakes an earlier one. */
async function update() {
  const mine = ++round;
  const began = performance.now();
  clearTimeout(timer);
  const { view, path, query } = currentRoute();
  const page = await load(view, path, query);
  if (mine !== round) return;

  if (page) {
    lastHeard = Date.now();
    patch(
      byId("view"),
      h("div", { class: "stack", "data-key": href(view, ...path) }, page.content),
    );
    const troubled = page.plugins.filter(troubleOf).length;
    document.title = `${troubled ? `(${troubled}) ` : ""}${path.join("/") || view} · plughost`;
  }
  patch(byId("bar"), bar(view, Boolean(page)));
  document.body.classList.toggle("stale", !page);
  if (wasSignedIn && !signedIn()) toast("You are signed out.");
  wasSignedIn = signedIn();

  // A host that is slow to answer is asked less often.
  const pause = Math.min(Math.max(1000, 5 * (performance.now() - began)), 10_000);
  timer = window.setTimeout(update, document.hidden ? 30_000 : pause);
}

/**
 * @param {string} view
 * @param {string[]} path
 * @param {URLSearchParams} query
 * @returns {Promise<{plugins: Plugin[], content: Child} | undefined>} nothing if the host is gone
 */
async function load(view, path, query) {
  const hadPass = signedIn();
  try {
    const { plugins } = await get("v1/plugins");
    const draw = views.get(view) ?? (() => empty("There is no such page."));
    return { plugins, content: await draw({ plugins, path, query }) };
  } catch (error) {
    if (error instanceof NoAnswer) return undefined;
    if (!(error instanceof Refusal)) {
      reportError(error);
      return { plugins: [], content: failure("This page could not be drawn", messageOf(error)) };
    }
    if (hadPass && !signedIn()) return load(view, path, query);
    const content =
      error.code === "unauthorized"
        ? locked("see this host")
        : failure("The host refused", error.message);
    return { plugins: [], content };
  }
}

/**
 * @param {string} current
 * @param {boolean} live
 */
function bar(current, live) {
  const links = [...views.keys()].map((view) =>
    h("a", { href: href(view), "aria-current": view === current && "page" }, view),
  );
  const logo = h("img", { src: "assets/icon.svg", alt: "", width: 22, height: 22 });
  const access = signedIn() ? "Live" : "Read only";
  const status = live ? access : `No answer since ${clock(lastHeard)}`;
  return [
    h("a", { class: "brand", href: href("plugins") }, logo, "plughost"),
    h("nav", { class: "tabs", "aria-label": "Views" }, links),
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

async function navigate() {
  await followSignInLink();
  await update();
}

addEventListener("hashchange", async () => {
  await navigate();
  scrollTo(0, 0);
  if (document.activeElement === document.body) byId("view").focus({ preventScroll: true });
});
addEventListener("refresh", update);
addEventListener("keydown", focusFilter);
document.addEventListener("visibilitychange", update);
navigate();
