// What an operator can do to a plugin. Each action first says what will happen.

/** @import { Plugin } from "./types.js" */

import { get, pluginPath, send, signedIn } from "./api.js";
import { ask } from "./dialog.js";
import { h, patch } from "./dom.js";
import { count, messageOf, moment, short } from "./format.js";
import { dependentsOf } from "./health.js";
import { button, empty, failure, muted, tag } from "./parts.js";
import { askToSignIn } from "./signin.js";

/**
 * @param {string} label
 * @param {() => void} open
 */
const action = (label, open) => button(label, () => (signedIn() ? open() : askToSignIn()));

/**
 * @param {string} name
 * @param {string} verb
 * @param {object} [body]
 */
async function command(name, verb, body) {
  /** @type {Plugin} */
  const { version, state } = await send("POST", `${pluginPath(name)}/${verb}`, { body });
  return `${name} ${version} is ${state}.`;
}

function forceOption() {
  const box = h("input", { type: "checkbox" });
  const text = "Cancel running calls instead of waiting for them";
  return { box, label: h("label", { class: "choice" }, box, text) };
}

/** @param {Plugin} plugin */
export function reloadButton({ name, pinned }) {
  return action("Reload", () => {
    const force = forceOption();
    const effect = pinned
      ? "This undoes the rollback, and loads what the folder holds."
      : "This loads what the folder holds, or restarts the plugin if nothing has changed.";
    ask({
      title: `Reload ${name}`,
      verb: "Reload",
      content: [h("p", {}, effect), force.label],
      act: () => command(name, "reload", { force: force.box.checked }),
    });
  });
}

/**
 * @param {Plugin} plugin
 * @param {Plugin[]} plugins
 */
export function switchButton({ name, state }, plugins) {
  const verb = state === "disabled" ? "Enable" : "Disable";
  return action(verb, () => {
    const names = dependentsOf(plugins, name).map((dependent) => dependent.name);
    const others = names.length > 8 ? ` and ${count(names.length - 8)} more` : "";
    const warning = `What depends on it stops too: ${names.slice(0, 8).join(", ")}${others}.`;
    const effect = {
      Enable: h("p", {}, "It starts, and so do the plugins that wait for it."),
      Disable: [
        h("p", {}, "Its tools and hooks stop until you enable it, also over a restart."),
        names.length > 0 && h("p", { class: "notice warn" }, warning),
      ],
    };
    const act = () => command(name, verb.toLowerCase());
    ask({ title: `${verb} ${name}`, verb, content: effect[verb], act });
  });
}

/**
 * @param {Plugin} plugin
 * @param {number} [first] The place in its history of the version to propose.
 */
export function rollbackButton(plugin, first = 0) {
  return plugin.history.length > 0 && action("Roll back", () => askToRollBack(plugin, first));
}

/**
 * @param {Plugin} plugin
 * @param {number} first
 */
function askToRollBack({ name, version, history }, first) {
  const files = h("div", { class: "files", "aria-live": "polite" });
  const force = forceOption();
  let chosen = "";

  /** @param {string} digest */
  async function choose(digest) {
    chosen = digest;
    patch(files, empty("Comparing…"));
    const content = await get(`${pluginPath(name)}/diff?to=${digest}`).then(
      ({ changes }) => changeList(changes),
      (error) => failure("The versions could not be compared", messageOf(error)),
    );
    if (chosen === digest) patch(files, content);
  }

  const choices = history.map(({ version, digest, time, proven }, i) =>
    h(
      "label",
      { class: "choice" },
      h("input", {
        type: "radio",
        name: "to",
        checked: i === first,
        autofocus: i === first,
        oninput: () => choose(digest),
      }),
      h("strong", {}, version),
      h("code", {}, short(digest)),
      muted(moment(time)),
      proven && tag("proven", "good"),
    ),
  );
  choose(history[first].digest);
  ask({
    title: `Roll back ${name} from ${version}`,
    verb: "Roll back",
    content: [
      h("fieldset", { class: "stack tight" }, h("legend", {}, "Restore"), choices),
      h("div", { class: "stack tight" }, h("h3", {}, "Files that differ"), files),
      muted("Your folder is not touched. The plugin stays there until you edit or reload it."),
      force.label,
    ],
    act: () => command(name, "rollback", { to: chosen, force: force.box.checked }),
  });
}

/** @param {{path: string, kind: "added" | "removed" | "changed"}[]} changes */
function changeList(changes) {
  if (!changes.length) return empty("No file differs.");
  const most = 200;
  const tones = { added: "good", removed: "bad", changed: "busy" };
  const rows = changes
    .slice(0, most)
    .map(({ path, kind }) => h("li", {}, tag(kind, tones[kind]), h("code", {}, path)));
  const rest = changes.length > most && h("li", {}, `and ${count(changes.length - most)} more`);
  return h("ul", {}, rows, rest);
}
