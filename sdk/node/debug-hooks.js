// The hook through which a debugger sees a plugin's ES modules under the author's paths.
"use strict";

const path = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");
const { after } = require("./hooks.js");

/** @type {Record<string, string>} */
let settings;

/** @param {string} preload */
function initialize(preload) {
  settings = Object.fromEntries(new URL(preload).searchParams);
}

/**
 * Adds to a script, and moves none of its lines.
 * @param {string} code
 * @param {string} file
 */
function asAuthors(code, file) {
  const { root, source, entry } = settings;
  if (!file.startsWith(root + path.sep) || /^\/\/# sourceURL=/m.test(code)) return code;
  const name = path.relative(root, file);
  // Not every debugger can set breakpoints in a script before it is loaded.
  const pause = name === entry ? "\n;debugger; // loaded: set breakpoints, and continue" : "";
  return `${code}${pause}\n//# sourceURL=${pathToFileURL(path.join(source, name))}\n`;
}

/**
 * @param {string} url
 * @param {object} context
 * @param {Function} next
 */
function load(url, context, next) {
  return after(
    () => next(url, context),
    (loaded) =>
      loaded.format === "module" && url.startsWith("file:")
        ? {
            ...loaded,
            source: asAuthors(Buffer.from(loaded.source).toString(), fileURLToPath(url)),
          }
        : loaded,
  );
}

module.exports = { asAuthors, initialize, load };
