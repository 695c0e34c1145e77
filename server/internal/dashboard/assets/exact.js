// Text that someone decides by. Nothing in it may be invisible, or reorder what is read.

import { h } from "./dom.js";
import { pretty } from "./format.js";

// Controls, formats, separators, and what else is drawn as nothing or as a blank.
const unseen = /((?:(?![ \n])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])+)/u;

/**
 * Writes such characters as JSON would escape them, and marks them.
 * @param {string} text
 */
export function speltOut(text) {
  /** @param {string} unit */
  const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text
    .split(unseen)
    .map((part, i) =>
      i % 2 ? h("mark", { class: "warn" }, part.split("").map(escaped).join("")) : part,
    );
}

/**
 * A sentence of the host's, in which names stand between backticks.
 * @param {string} text
 */
export const withNames = (text) =>
  text
    .split(/`([^`]+)`/)
    .map((part, i) => (i % 2 ? h("code", {}, speltOut(part)) : speltOut(part)));

/**
 * The whole of a call's arguments, with nothing out of sight.
 * @param {unknown} args
 */
export const argumentsOf = (args) => h("pre", { class: "arguments" }, speltOut(pretty(args)));
