// What an operator can do to a plugin. Each action first says what will happen.

/** @import { Child } from "./dom.js" */
/** @import { Candidate, Effect, PastVersion, Plugin } from "./types.js" */

import { get, pluginPath, send, signedIn } from "./api.js";
import { isAdmin, offersActions } from "./caller.js";
import { ask } from "./dialog.js";
import { div, h, patch } from "./dom.js";
import { count, dateTime, messageOf, short } from "./format.js";
import { restorable } from "./health.js";
import { href } from "./route.js";
import { askToSignIn } from "./signin.js";
import { button, empty, failure, muted, tag } from "./ui.js";

/** @typedef {{to?: string, candidate?: string, reason?: string, force?: boolean}} Options */

/**
 * @param {string} label
 * @param {() => void} open
 */
const action = (label, open) =>
  offersActions() && button(label, () => (signedIn() ? open() : askToSignIn()));

/**
 * Opens an action's dialog, which shows what the host says the action will stop
 * or discard, and asks again whenever the options change.
 * @param {string} name The plugin's.
 * @param {string} verb
 * @param {Child} content
 * @param {() => Options} options
 */
async function confirmAction(name, verb, content, options = () => ({}), title = `${verb} ${name}`) {
  const route = verb === "Drop" ? "rollback" : verb.toLowerCase().replace(" ", "");
  const effects = h("div", { class: "stack tight effects", "aria-live": "polite" });
  const query = () => {
    const { to = "", candidate = "", force = false } = options();
    return `action=${route}&to=${to}&candidate=${candidate}&force=${force}`;
  };
  let asked = "";
  const preview = async () => {
    if (asked === query()) return;
    asked = query();
    const own = asked;
    patch(effects, muted("Asking the host what this does…"));
    const notices = await get(`${pluginPath(name)}/effects?${asked}`).then(
      (answer) => answer.effects.map(effectNotice),
      (error) => failure("The host did not say what this does", messageOf(error)),
    );
    if (own === asked) patch(effects, notices);
  };
  const act = async () => {
    if (route === "undeploy") {
      await send("DELETE", `v1/deployments/${encodeURIComponent(name)}`);
      location.hash = href("plugins");
      return `${name} is undeployed.`;
    }
    /** @type {Plugin} */
    const plugin = await send("POST", `${pluginPath(name)}/${route}`, { body: options() });
    const partly = route === "rollback" && plugin.not_restored ? " Not all was restored." : "";
    return `${name} ${plugin.version} is ${plugin.state}.${partly}`;
  };
  await preview(); // before the dialog opens, so that nobody confirms unwarned
  if (!signedIn()) return;
  const choices = h("div", { class: "stack", oninput: preview }, content);
  ask({ title, verb, content: [choices, effects], act });
}

/** @param {Effect} effect */
function effectNotice({ kind, message }) {
  const severe = kind === "refuses" || kind === "unguards";
  return h("p", { class: `notice ${severe ? "bad" : "warn"}` }, message);
}

function forceOption() {
  const box = h("input", { type: "checkbox" });
  const text = "Cancel running calls instead of waiting for them";
  return { box, label: h("label", { class: "choice" }, box, text) };
}

function reasonOption() {
  const field = h("input", { type: "text", maxlength: 160 });
  const text = "Why? The journal keeps this.";
  return { field, label: h("label", { class: "stack tight" }, text, field) };
}

/** @param {Plugin} plugin */
export function reloadButton({ name, deployed, candidate }) {
  return action("Reload", () => {
    const force = forceOption();
    const source = deployed ? "on every host what was deployed last" : "what the folder holds";
    const text = candidate
      ? `This tries again ${source}. It does not skip the rollout.`
      : `This loads ${source}, or restarts the plugin if nothing has changed.`;
    const content = [h("p", {}, text), force.label];
    confirmAction(name, "Reload", content, () => ({ force: force.box.checked }));
  });
}

/** @param {Plugin} plugin */
export function enableOrDisableButton({ name, state }) {
  const [verb, text] =
    state === "disabled"
      ? ["Enable", "It starts, and so do the plugins that wait for it."]
      : ["Disable", "Its tools and hooks stop until you enable it, also over a restart."];
  return action(verb, () => confirmAction(name, verb, h("p", {}, text)));
}

/** @param {Plugin} plugin */
export function undeployButton({ name, deployed }) {
  const text = "This removes it from every host. To stop it for a while, disable it.";
  return deployed && action("Undeploy", () => confirmAction(name, "Undeploy", h("p", {}, text)));
}

/** @param {boolean} deployed */
const pinNote = (deployed) =>
  muted(
    deployed
      ? "This holds on every host, until you deploy a fix or reload the plugin."
      : "Your folder is not touched. The plugin stays pinned until you edit or reload it.",
  );

/**
 * Both name the candidate that was shown, so the host refuses them if it has gone or been replaced.
 * @param {Plugin} plugin
 * @param {Candidate} candidate
 */
export function candidateButtons({ name, deployed, digest: serving }, { version, digest }) {
  const subject = `${name} ${version} (${short(digest)})`;
  const drop = () => {
    const reason = reasonOption();
    const options = () => ({ to: serving, candidate: digest, reason: reason.field.value });
    confirmAction(name, "Drop", [reason.label, pinNote(deployed)], options, `Drop ${subject}`);
  };
  const promote = () => {
    const text = `It takes all tasks${deployed ? ", on every host" : ""}. A rollback undoes that.`;
    const options = () => ({ candidate: digest });
    confirmAction(name, "Promote", h("p", {}, text), options, `Promote ${subject}`);
  };
  return isAdmin() && [button("Drop", drop), button("Promote", promote)];
}

/**
 * Returns no button where a rollback would be refused.
 * @param {Plugin} plugin
 * @param {PastVersion} [first] The version that is selected at first.
 */
export function rollbackButton(plugin, first = restorable(plugin)[0]) {
  const possible = restorable(plugin).includes(first);
  return possible && action("Roll back", () => askToRollBack(plugin, first));
}

/**
 * @param {Plugin} plugin
 * @param {PastVersion} first
 */
function askToRollBack({ name, version, history, deployed, host }, first) {
  const files = h("div", { class: "files", "aria-live": "polite" });
  const force = forceOption();
  let chosen = "";

  /** @param {string} digest */
  async function choose(digest) {
    chosen = digest;
    patch(files, empty("Comparing…"));
    const list = await get(`${pluginPath(name)}/diff?to=${digest}`).then(
      ({ changes }) => changeList(changes),
      (error) => failure("The versions could not be compared", messageOf(error)),
    );
    if (chosen === digest) patch(files, list);
  }

  const choices = history.map((past) => [
    h(
      "label",
      { class: "choice" },
      h("input", {
        type: "radio",
        name: "to",
        checked: past === first,
        autofocus: past === first,
        disabled: Boolean(past.obstacle),
        oninput: () => choose(past.digest),
      }),
      h("strong", {}, past.version),
      h("code", {}, short(past.digest)),
      muted(dateTime(past.time)),
      past.proven && tag("proven", "good"),
    ),
    obstacleNote(past),
  ]);
  choose(first.digest);
  const reason = reasonOption();
  const content = [
    h("fieldset", { class: "stack tight" }, h("legend", {}, "Restore"), choices),
    div("stack tight", h("h3", {}, "Files that differ"), files),
    reason.label,
    pinNote(deployed),
    force.label,
  ];
  const options = () => ({ to: chosen, reason: reason.field.value, force: force.box.checked });
  const from = deployed && host ? "" : ` from ${version}`; // a host in trouble may have another than the fleet
  confirmAction(name, "Roll back", content, options, `Roll back ${name}${from}`);
}

/** @param {PastVersion} past */
export const obstacleNote = ({ obstacle }) =>
  obstacle && h("small", { class: "obstacle" }, `Cannot be restored: ${obstacle}`);

/** @param {{path: string, kind: "added" | "removed" | "changed"}[]} changes */
function changeList(changes) {
  if (!changes.length) return empty("No file differs.");
  const maxFiles = 200;
  const tones = { added: "good", removed: "bad", changed: "busy" };
  const rows = changes
    .slice(0, maxFiles)
    .map(({ path, kind }) => h("li", {}, tag(kind, tones[kind]), h("code", {}, path)));
  const rest =
    changes.length > maxFiles && h("li", {}, `and ${count(changes.length - maxFiles)} more`);
  return h("ul", {}, rows, rest);
}
