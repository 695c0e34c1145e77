// JSON.parse reads 1e400 as Infinity, which JSON.stringify writes as null.
"use strict";

/** @param {unknown} json */
function containsInfinity(json) {
  for (const rest = [json]; rest.length > 0; ) {
    const value = rest.pop();
    if (value === Infinity || value === -Infinity) return true;
    if (typeof value === "object" && value !== null) {
      for (const part of Object.values(value)) rest.push(part);
    }
  }
  return false;
}

/**
 * Writes Infinity as 1e999, for which the host puts back the number that it sent.
 * @param {unknown} json
 */
function stringifyInfinity(json) {
  const mark = require("node:crypto").randomUUID();
  const text = JSON.stringify(json, (_, value) =>
    value === Infinity || value === -Infinity ? mark + value : value,
  );
  return text.replaceAll(`"${mark}Infinity"`, "1e999").replaceAll(`"${mark}-Infinity"`, "-1e999");
}

module.exports = { containsInfinity, stringifyInfinity };
