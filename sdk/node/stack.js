// Formats an exception for the plugin's author.
"use strict";

const { findSourceMap } = require("node:module");
const path = require("node:path");
const querystring = require("node:querystring");
const { inspect } = require("node:util");

const SDK_DIR = __dirname + path.sep;
const PLUGIN_DIR = process.cwd() + path.sep;

/**
 * Formats an exception with its causes, without the frames of Node and the SDK.
 * @param {unknown} error
 */
function formatStack(error) {
  return inspect(error)
    .replace(/file:\/\/(\/\S*)/g, (_, file) => querystring.unescape(file))
    .split("\n")
    .filter((line) => !isInternalFrame(line) || line.endsWith("{"))
    .map((line) => (isInternalFrame(line) ? "{" : line))
    .join("\n");
}

/** @param {string} line */
function isInternalFrame(line) {
  return /^\s+at /.test(line) && (line.includes(SDK_DIR) || /[ (]node:/.test(line));
}

/**
 * Gives an exception's type and text, and where in the plugin it arose.
 * @param {unknown} error
 */
function summarize(error) {
  if (!(error instanceof Error)) return `the plugin threw ${inspect(error)}`;
  const location = formatStack(error)
    .split("\n")
    .map(locationInPlugin)
    .find((found) => found && !found.startsWith(`node_modules${path.sep}`));
  const place = location ? ` (${PLUGIN_DIR}${location})` : "";
  return `${error.name}: ${error.message}${place}${howToInstall(error)}`;
}

/** @param {NodeJS.ErrnoException} error */
function howToInstall({ code, message }) {
  const name = /^Cannot find (?:package|module) '(@[^/']+\/[^/']+|\w[^/':]*)'/.exec(message)?.[1];
  if (!name || !String(code).endsWith("MODULE_NOT_FOUND")) return "";
  return `; list "${name}" under "dependencies" in the plugin's package.json`;
}

/**
 * Returns "file:line" if a frame, or the heading of a syntax error, lies in the plugin's folder.
 * @param {string} line
 */
function locationInPlugin(line) {
  const start = line.indexOf(PLUGIN_DIR);
  if (start < 0 || (start > 0 && !/^\s+at /.test(line))) return undefined;
  return /^.+?:\d+/.exec(line.slice(start + PLUGIN_DIR.length))?.[0];
}

/**
 * Node keeps the location of an ES module's syntax error out of its stack, until the error leaves a
 * script. So this throws it through one.
 * @param {SyntaxError} error
 */
function addLocation(error) {
  if (!error.stack?.startsWith("SyntaxError") || formatStack(error).includes(PLUGIN_DIR)) return;
  try {
    require("node:vm").runInNewContext("throw error", { error });
  } catch {}
  error.stack = error.stack.replace(/^(file:.*):(\d+)\n.*\n( *)\^+$/m, inSource);
}

/**
 * Moves the heading of a syntax error from transpiled code to its source.
 * @type {(heading: string, url: string, line: string, indent: string) => string}
 */
function inSource(heading, url, line, indent) {
  const found = findSourceMap(url)?.findEntry(Number(line) - 1, indent.length);
  return found && "originalLine" in found ? `${url}:${found.originalLine + 1}` : heading;
}

module.exports = { formatStack, addLocation, summarize };
