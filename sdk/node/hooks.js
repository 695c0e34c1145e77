// Registers module hooks in the way that this Node has.
"use strict";

const Module = require("node:module");

/** @import { Json } from "./index.js" */

/**
 * Before 22.15, hooks run in a thread of their own, and each next() gives a promise.
 * @param {string} name a file of the SDK that exports initialize, and resolve or load
 * @param {string} preload the URL whose query holds their settings
 */
function registerHooks(name, preload) {
  const inThread = /** @type {Json} */ (Module).registerHooks;
  if (!inThread) return Module.register(name, preload, { data: preload });
  const { initialize, ...hooks } = require(name);
  initialize(preload);
  inThread(hooks);
}

/**
 * Goes on with what a hook's next() gives, whether or not that is a promise.
 * @param {() => Json} next
 * @param {(result: Json) => Json} then
 * @param {(error: Json) => Json} [recover] gives another result
 */
function after(next, then, recover = rethrow) {
  let result;
  try {
    result = next();
  } catch (error) {
    result = recover(error);
  }
  return result instanceof Promise ? result.catch(recover).then(then) : then(result);
}

/** @param {unknown} error */
function rethrow(error) {
  throw error;
}

module.exports = { after, registerHooks };
