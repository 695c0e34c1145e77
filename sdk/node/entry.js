// Imports a plugin's entry file and finds its handlers.
"use strict";

const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { CallError } = require("./errors.js");
const { addLocation } = require("./stack.js");
const { fieldsOf, toEntry } = require("./tool.js");

/** @import { Handler, Json } from "./index.js" */

/**
 * Imports an ES module or a CommonJS one.
 * @param {string} entry
 * @returns {Promise<Json[]>} the objects that may hold handlers
 */
async function load(entry) {
  const file = path.resolve(entry);
  process.argv.splice(1, Infinity, file);
  try {
    const namespace = await import(pathToFileURL(file).href);
    return [namespace.default ?? {}, namespace];
  } catch (error) {
    if (error instanceof SyntaxError) addLocation(error);
    throw error;
  }
}

/**
 * Returns the exported functions by the protocol's handler names.
 * @param {Json[]} holders
 * @param {{tools: string[], events: string[], offers: string[]}} hello
 */
function findHandlers(holders, { tools, events, offers }) {
  /** @type {Map<string, Handler>} */
  const handlers = new Map();
  /** @type {(method: string, ...names: string[]) => void} */
  const put = (method, ...names) => {
    for (const name of names.flatMap(spellings)) {
      const holder = holders.find((candidate) => defines(candidate, name));
      if (!holder || (fieldsOf(holder[name]) && !method.startsWith("skill/"))) continue;
      return void handlers.set(method, holder[name].bind(holder));
    }
  };
  for (const stage of ["on_load", "on_reload", "on_unload"]) put(stage, stage);
  for (const tool of tools) put(`tool/${tool}`, tool);
  for (const event of events) put(`hook/${event}`, event, "handle");
  for (const offer of offers) {
    const name = offer.slice(offer.indexOf("/") + 1);
    put(offer, offer.startsWith("model/") ? "chat" : name);
    if (offer.startsWith("skill/")) put(`can_handle/${name}`, `can_handle_${name}`, "can_handle");
  }
  return handlers;
}

/**
 * Returns the exports that tool() has made, each with its entry as a manifest would have it.
 * @param {Json[]} holders
 * @param {string[]} listed the names of the manifest's tools
 */
function findTools(holders, listed) {
  /** @type {Map<string, Handler>} */
  const tools = new Map();
  for (const [key, handler] of holders.flatMap((holder) => Object.entries(holder))) {
    const fields = fieldsOf(handler);
    if (!fields || key === "module.exports") continue;
    if (key === "default" && !fields.name) {
      throw new CallError("a tool that is the default export needs a name", { code: "invalid" });
    }
    // The manifest's "get-user" is the export getUser, and must amend it, not stand beside it.
    const spelled = fields.name ? [] : listed.filter((name) => spellings(name).includes(key));
    for (const name of spelled.length > 0 ? spelled : [fields.name ?? key]) {
      if ((tools.get(name) ?? handler) !== handler) {
        throw new CallError(`two tools are named "${name}": rename one`, { code: "invalid" });
      }
      tools.set(name, handler);
    }
  }
  return [...tools].map(([name, handler]) => ({
    entry: toEntry(name, fieldsOf(handler) ?? {}),
    handler,
  }));
}

/**
 * Lists the names that may stand for a declared one: for "get-user" also get_user and getUser.
 * @param {string} name
 */
function spellings(name) {
  const snake = name.replace(/[^\p{ID_Continue}$]/gu, "_");
  const camel = snake.replace(/(?<=[^_])_+(.)/gu, (_, letter) => letter.toUpperCase());
  // The last three are for a reserved word, such as delete, and a name that starts with a digit.
  return [name, snake, camel, `${snake}_`, snake.replace(/^\d/, "_"), snake.replace(/^\d/, "_$&")];
}

/**
 * Reports whether holder has a function of that name, other than one that every object inherits.
 * @param {Json} holder
 * @param {string} name
 */
function defines(holder, name) {
  const builtIn = name in (typeof holder === "function" ? Function.prototype : Object.prototype);
  return (!builtIn || Object.hasOwn(holder, name)) && typeof holder[name] === "function";
}

module.exports = { findHandlers, findTools, load };
