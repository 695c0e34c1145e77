// The form that edits a plugin's config.

/** @import { Plugin } from "./types.js" */

import { get, pluginPath, send, signedIn } from "./api.js";
import { h, patch } from "./dom.js";
import { fieldsFor } from "./form.js";
import { messageOf, relative } from "./format.js";
import * as ui from "./parts.js";
import { refresh } from "./route.js";
import { locked } from "./signin.js";

const nothingInForce =
  "No config is in force, so this form starts empty. Saving it replaces all that config.json " +
  "holds, secrets included. To keep those, edit the file instead.";

/**
 * @param {string} path
 * @returns {Promise<unknown>} undefined if the plugin has no config in force
 */
function inForce(path) {
  return get(path, { exact: true }).catch((error) => {
    if (error.code !== "conflict") throw error;
  });
}

/** @param {Plugin} plugin */
export async function configTab(plugin) {
  const { name, config_schema: schema } = plugin;
  if (!signedIn()) return locked("see and edit the config");
  const path = `${pluginPath(name)}/config`;
  const config = await inForce(path);
  const fields = fieldsFor(schema, config, "config.json");
  const outcome = h("div");

  const startOver = () => {
    form.removeAttribute("data-edited");
    form.dataset.island = "";
    refresh();
  };
  const save = async () => {
    patch(outcome);
    try {
      // Read again, so that what someone else has changed meanwhile is kept.
      const latest = await inForce(path);
      await send("PUT", path, { body: fields.read(latest) ?? {} });
      ui.toast(`The new config of ${name} is in force.`);
      startOver();
    } catch (error) {
      patch(outcome, ui.failure("The config was not saved", relative(messageOf(error), plugin)));
      outcome.scrollIntoView({ block: "nearest" });
    }
  };
  /** @type {HTMLFormElement} */
  const form = h(
    "form",
    {
      class: "stack padded",
      "data-island": JSON.stringify([schema, config]),
      oninput: () => form.setAttribute("data-edited", ""),
      onsubmit: ui.submitting(save),
    },
    !config && h("p", { class: "notice warn" }, nothingInForce),
    fields.element,
    outcome,
    h(
      "div",
      { class: "controls" },
      h("button", { class: "primary" }, config ? "Save" : "Replace config.json"),
      ui.button("Discard edits", startOver),
    ),
    h("small", {}, "Saving rewrites config.json with these values, and without its comments."),
  );
  return h("div", { class: "narrow" }, ui.panel("Config in force", form));
}
