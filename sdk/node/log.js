// The plugin's log.
"use strict";

const { stringify } = require("./json.js");
const { formatStack } = require("./stack.js");

/** @import { Channel } from "./channel.js" */
/** @import { Log, LogFunction } from "./index.js" */

const MAX_TEXT = 1 << 16; // the host shows less, so more is not worth sending

/**
 * @param {Channel} channel
 * @returns {Log}
 */
function createLog(channel) {
  /** @type {(level: string) => LogFunction} */
  const at = (level) => (message, fields) => {
    channel.notify("log", { level, message: toText(message), fields: toFields(fields) });
  };
  const levels = { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
  return Object.assign(at("info"), levels);
}

/** @param {unknown} value */
function toText(value) {
  return (typeof value === "string" ? value : formatStack(value)).slice(0, MAX_TEXT);
}

/** @param {unknown} fields An object, or, from one who is used to console.log, any value. */
function toFields(fields) {
  if (fields === undefined) return undefined;
  const named = fields?.constructor === Object ? fields : { value: fields };
  return Object.fromEntries(Object.entries(named).map(([key, value]) => [key, loggable(value)]));
}

/** @param {unknown} value */
function loggable(value) {
  try {
    if (stringify(value).length <= MAX_TEXT) return value;
  } catch {} // it is not JSON
  return toText(value);
}

module.exports = { createLog };
