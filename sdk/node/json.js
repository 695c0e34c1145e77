// JSON.stringify, without its silent losses.
"use strict";

const { isBoxedPrimitive, isMap, isSet, isTypedArray } = require("node:util").types;

/**
 * Throws a TypeError for what JSON.stringify would write as {} or null.
 * @param {unknown} json
 */
function stringify(json) {
  return JSON.stringify(json, refuseLoss);
}

/**
 * JSON.parse reads 1e400 as Infinity. This writes that as 1e999, for which the host puts back the
 * number that it sent.
 * @param {unknown} json
 */
function stringifyInfinity(json) {
  const mark = require("node:crypto").randomUUID();
  const text = JSON.stringify(json, function (key, value) {
    return isInfinite(value) ? mark + value : refuseLoss.call(this, key, value);
  });
  return text.replaceAll(`"${mark}Infinity"`, "1e999").replaceAll(`"${mark}-Infinity"`, "-1e999");
}

/** @param {unknown} json */
function containsInfinity(json) {
  for (const rest = [json]; rest.length > 0; ) {
    const value = rest.pop();
    if (isInfinite(value)) return true;
    if (typeof value === "object" && value !== null) {
      for (const part of Object.values(value)) rest.push(part);
    }
  }
  return false;
}

/** @param {unknown} value */
const isInfinite = (value) => value === Infinity || value === -Infinity;

/**
 * @this {Record<string, unknown>}
 * @param {string} key
 * @param {unknown} value what its toJSON gave, if it has one
 */
function refuseLoss(key, value) {
  const loss = lossOf(value === null && this[key] instanceof Date ? this[key] : value);
  if (!loss) return value;
  const place = Array.isArray(this) ? `item ${key}` : key ? JSON.stringify(key) : "it";
  throw new TypeError(`${place} is ${loss}`);
}

/**
 * Names a value that JSON cannot hold, and says what to send instead.
 * @param {unknown} value
 */
function lossOf(value) {
  if (typeof value === "number") return Number.isFinite(value) ? "" : `${value}: use null or text`;
  if (typeof value !== "object" || value === null || Array.isArray(value)) return "";
  const prototype = Object.getPrototypeOf(value);
  if (prototype === Object.prototype || prototype === null) return "";
  if (isMap(value)) return "a Map: use [...map] or Object.fromEntries(map)";
  if (isSet(value)) return "a Set: use [...set]";
  if (value instanceof Error) return "an Error: throw it, or use its message";
  if (value instanceof Promise) return "a Promise: await it";
  if (value instanceof Date) return "an invalid Date: use null";
  if (Object.keys(value).length > 0 || isBoxedPrimitive(value) || isTypedArray(value)) return "";
  if (Symbol.iterator in value) return "an iterable: use [...iterable]";
  // A class without methods has no way to hidden data, and nor has another realm's Object.
  const isBare = Reflect.ownKeys(prototype).length <= 1 || !Object.getPrototypeOf(prototype);
  const name = prototype.constructor?.name || "a class";
  return isBare ? "" : `an instance of ${name} with no public field: use plain data, or toJSON()`;
}

module.exports = { containsInfinity, stringify, stringifyInfinity };
