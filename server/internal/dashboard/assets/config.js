// The form that edits a plugin's config.

/** @import { Change } from "./form-values.js" */
/** @import { Plugin } from "./types.js" */

import { exchange, getWithHeaders, NoAnswer, pluginPath, Refusal, signedIn } from "./api.js";
import { isAdmin } from "./caller.js";
import { byId, div, h, patch } from "./dom.js";
import { fieldsFor } from "./form.js";
import { at, same, withAdditions } from "./form-values.js";
import { messageOf, pretty, relative } from "./format.js";
import { refresh } from "./route.js";
import { signInPrompt } from "./signin.js";
import * as ui from "./ui.js";

/**
 * @typedef {{config?: unknown, tag?: string | null}} LoadedConfig Empty if no config is in force.
 * @typedef {{in_force: boolean, reason?: string, tag?: string | null}} Saved
 */

const nothingInForce =
  "No config is in force, so this form starts empty. Saving sets the fields that you fill in, " +
  "and keeps all else that config.json holds.";

/** @type {Map<string, HTMLFormElement>} The forms with unsaved edits, which outlast their tab. */
const drafts = new Map();
/** @type {Map<string, Saved & {state?: string}>} Each plugin's last save, and its state then. */
const saves = new Map();
addEventListener("signout", () => {
  drafts.clear();
  saves.clear();
});

/** @param {Plugin} plugin */
export async function configTab(plugin) {
  if (!signedIn()) return signInPrompt("see and edit the config");
  const loaded = await read(plugin);
  if (!isAdmin()) {
    const text =
      loaded.config !== undefined
        ? ui.output(pretty(loaded.config))
        : ui.empty("No config is in force.");
    return div("narrow stack", ui.panel("Config in force", text));
  }
  // patch keeps a draft that is on the page, since it has data-edited.
  const draft = drafts.get(plugin.name);
  const form = draft && !draft.isConnected ? draft : formFor(plugin, loaded);
  const saved = saves.get(plugin.name);
  if (saved) saved.state ??= plugin.state;
  const notInForce = saved?.reason && saved.tag === loaded.tag && saved.state === plugin.state;
  const why = `Saved, but not in force: ${relative(saved?.reason ?? "", plugin)}`;
  return div(
    "narrow stack",
    notInForce && h("p", { class: "notice warn", role: "status" }, why),
    ui.panel("Config in force", form),
  );
}

/**
 * @param {Plugin} plugin
 * @returns {Promise<LoadedConfig>}
 */
async function read({ name }) {
  try {
    const { answer, headers } = await getWithHeaders(`${pluginPath(name)}/config`);
    return { config: answer, tag: headers.get("ETag") };
  } catch (error) {
    if (isConflict(error)) return { tag: null };
    throw error;
  }
}

/** @param {unknown} error */
const isConflict = (error) => error instanceof Refusal && error.code === "conflict";

/**
 * @param {Plugin} plugin
 * @param {LoadedConfig} loaded
 */
function formFor(plugin, { config }) {
  const { name, config_schema: schema } = plugin;
  const fields = fieldsFor(schema, config, "config.json");
  const outcome = h("div");
  const seen = { first: config, config };

  const startOver = () => {
    drafts.delete(name);
    form.removeAttribute("data-edited");
    form.dataset.island = "";
    refresh();
  };
  const submit = async () => {
    patch(outcome);
    byId("toast").replaceChildren(); // it may tell of the last save
    try {
      const changes = fields.changes();
      ui.toast(changes.length > 0 ? await save(plugin, changes, seen) : "Nothing was changed.");
      startOver();
    } catch (error) {
      const title =
        error instanceof Unconfirmed ? "The config may be saved" : "The config was not saved";
      const outdated = error instanceof Refusal && seen.config !== seen.first;
      const advice = outdated ? "\nOr discard your edits, to start from the present config." : "";
      patch(outcome, ui.failure(title, relative(messageOf(error), plugin) + advice));
      outcome.scrollIntoView({ block: "nearest" });
    }
  };
  /** @type {HTMLFormElement} */
  const form = h(
    "form",
    {
      class: "stack padded",
      "data-island": JSON.stringify([schema, config]),
      oninput() {
        form.setAttribute("data-edited", "");
        drafts.set(name, form);
      },
      onsubmit: ui.submitting(submit),
    },
    config === undefined && h("p", { class: "notice warn" }, nothingInForce),
    fields.element,
    outcome,
    ui.controls(h("button", { class: "primary" }, "Save"), ui.button("Discard edits", startOver)),
    h("small", {}, "Saving changes the values that you edited in config.json, and nothing else."),
  );
  // What is typed during a save would go with the form.
  form.addEventListener("beforeinput", (event) => form.ariaBusy && event.preventDefault());
  return form;
}

/** The answer to a save was lost, and the config does not show what became of it. */
class Unconfirmed extends Error {
  message =
    "The host did not answer, so the outcome is unknown. Your edits are still here, " +
    "and saving them again does no harm.";
}

/**
 * Saves changes beside those that others have made meanwhile to other fields, and
 * beside the items that they have added to a list.
 * @param {Plugin} plugin
 * @param {Change[]} edits
 * @param {{first: unknown, config: unknown}} seen The config in the form, and as the user knows it.
 * @returns {Promise<string>} what happened
 */
async function save(plugin, edits, seen) {
  const { name } = plugin;
  let latest = await read(plugin);
  for (let tries = 1; ; tries++) {
    const { config } = latest;
    const merged = edits.map(({ path, value }) =>
      withAdditions(at(seen.first, path), at(config, path), value),
    );
    const unmerged = edits.filter((_, i) => !merged[i]);
    checkConflicts(unmerged, seen, config);
    const changes = edits.map(({ path, value }, i) => ({ path, value: merged[i] ?? value }));
    try {
      const { answer, headers } = await exchange("PATCH", `${pluginPath(name)}/config`, {
        body: patchOf(changes, config),
        headers: latest.tag ? { "If-Match": latest.tag } : {},
      });
      saves.set(name, { ...answer, tag: headers.get("ETag") });
      const effect = answer.in_force ? " and in force" : ", but is not in force";
      /** @type {{message: string}[]} The hosts that it has not reached. */
      const gaps = answer.effects ?? [];
      return [`The config of ${name} is saved${effect}.`, ...gaps.map((e) => e.message)].join(" ");
    } catch (error) {
      if (error instanceof NoAnswer) return verifySaved(plugin, changes);
      const before = latest;
      if (isConflict(error)) latest = await read(plugin);
      if (latest.tag === before.tag || tries === 3) throw error;
    }
  }
}

/**
 * Throws, once, if someone else has given one of the changed fields another value.
 * @param {Change[]} changes
 * @param {{config: unknown}} seen
 * @param {unknown} config
 */
function checkConflicts(changes, seen, config) {
  const conflicts = changes.flatMap(({ path, value }) => {
    const theirs = at(config, path);
    if (same(theirs, at(seen.config, path)) || same(theirs, value)) return [];
    return `${path.join(".") || "The config"} is now ${JSON.stringify(theirs) ?? "not set"}.`;
  });
  if (conflicts.length === 0) return;
  seen.config = config;
  const advice = "Your edits are still here. Save again to overwrite that, or discard them.";
  throw new Error(["Someone else changed what you edited.", ...conflicts, advice].join("\n"));
}

/**
 * @param {Change[]} changes
 * @param {unknown} config
 */
function patchOf(changes, config) {
  /** @param {string} key */
  const step = (key) => `/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`;
  return changes
    .filter(({ path, value }) => value !== undefined || at(config, path) !== undefined)
    .map(({ path, value }) => ({
      op: value === undefined ? "remove" : "add",
      path: path.map(step).join(""),
      value,
    }));
}

/**
 * Checks whether a save whose answer was lost took effect. A redacted value cannot confirm it.
 * @param {Plugin} plugin
 * @param {Change[]} changes
 */
async function verifySaved(plugin, changes) {
  const { config } = await read(plugin).catch(() => /** @type {LoadedConfig} */ ({}));
  if (config === undefined || !changes.every(({ path, value }) => same(at(config, path), value))) {
    throw new Unconfirmed();
  }
  return `The answer was lost, but the config of ${plugin.name} is saved.`;
}
