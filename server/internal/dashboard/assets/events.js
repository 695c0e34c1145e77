// Each event's hooks, in the order in which they run.

/** @import { Hook, ViewData } from "./types.js" */

import { get } from "./api.js";
import { div, h } from "./dom.js";
import { count, plural } from "./format.js";
import { toneOf } from "./health.js";
import * as ui from "./ui.js";

const maxHooks = 40;

/** @param {ViewData} data */
export async function eventsView({ plugins, query }) {
  /** @type {{events: Record<string, Hook[]>}} */
  const { events } = await get("v1/events");
  const states = new Map(plugins.map(({ name, state }) => [name, state]));
  const chains = Object.entries(events)
    .map(([event, hooks]) => ({
      event,
      length: hooks.length,
      steps: hooks
        .map((hook, i) => ({ ...hook, position: i + 1, state: states.get(hook.plugin) ?? "" }))
        .filter((hook) => ui.matches(query, event, hook.plugin)),
    }))
    .filter(({ steps }) => steps.length > 0);
  return [
    ui.heading(
      "Events",
      "Hooks in running order: highest priority first, and the reverse for after_ and post_ events",
      ui.filterBox(query, "Filter by event or plugin"),
    ),
    ui.card(ui.paged(query, chains, (page) => page.map(chain), "No plugin listens to an event.")),
  ];
}

/** @typedef {Hook & {position: number, state: string}} Step */

/** @param {{event: string, length: number, steps: Step[]}} chain */
function chain({ event, length, steps }) {
  const omitted = steps.length - maxHooks;
  const rest = omitted > 0 && h("li", {}, ui.muted(`${count(omitted)} more: filter to find one`));
  return h(
    "div",
    { class: "chain", "data-key": event },
    h("div", {}, h("h2", {}, h("code", {}, event)), ui.muted(plural(length, "hook"))),
    h("ol", {}, steps.slice(0, maxHooks).map(step), rest),
  );
}

/** @param {Step} step */
function step({ plugin, position, state, priority, guard, tools, kinds, on_failure }) {
  const facts = [`priority ${priority}`, on_failure === "skip" && "skipped on a fault"];
  const hook = div(
    "hook",
    h("span", { class: "place" }, position),
    ui.controls(
      ui.pluginLink(plugin),
      guard && ui.tag("guard", "busy"),
      state !== "active" && ui.tag(state, toneOf(state)),
    ),
    h("small", {}, facts.filter(Boolean).join(", ")),
    kinds && h("small", {}, `sees each ${kinds.join(", ")}`),
    tools && h("small", {}, `only ${tools.join(", ")}`),
  );
  return h("li", {}, hook);
}
