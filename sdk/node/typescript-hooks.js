// The hooks through which `import` finds and loads a plugin's TypeScript.
"use strict";

const { fileURLToPath, pathToFileURL } = require("node:url");
const { after } = require("./hooks.js");
const { Project, TYPESCRIPT, complete } = require("./transpiled.js");

const OURS = "plughost"; // the format by which resolve tells load what is its to do
const MADE_UP = "\n//# sourceURL=plughost:interop"; // keeps a debugger from taking it for the file
const NAMES = "?plughost-names=";

/** @type {InstanceType<typeof Project>} */
let project;

/** @param {string} preload */
function initialize(preload) {
  project = new Project(new URL(preload).searchParams);
}

/** @type {(url?: string) => string} */
const fileOf = (url) => (url?.startsWith("file:") ? fileURLToPath(url) : "");

/** @type {(file: string) => {url: string}} */
const foundAt = (file) => ({ url: pathToFileURL(file).href });

/**
 * @param {string} specifier
 * @param {{parentURL?: string, conditions: Iterable<string>}} context
 * @param {Function} next
 */
function resolve(specifier, context, next) {
  if (![...context.conditions].includes("import")) return next(specifier, context);
  const importer = fileOf(context.parentURL);
  const script = project.script(importer);
  const own = project.find(specifier, importer);
  return after(
    () => (own ? foundAt(own) : next(specifier, context)),
    ({ url, format, ...rest }) => {
      const { names, members } = script?.imports?.[specifier] ?? {};
      if (script && (names || members) && format !== "module" && fileOf(url)) {
        const wanted = { names, members, specifier, importer, nodeDefaults: script.nodeDefaults };
        [url, format] = [url + NAMES + encodeURIComponent(JSON.stringify(wanted)), OURS];
      } else if (TYPESCRIPT.test(fileOf(url)) || fileOf(url).endsWith(".json")) {
        format = OURS;
      }
      return { ...rest, url, format, shortCircuit: true };
    },
    (error) => {
      const completed = script && fileOf(error.url) && complete(fileOf(error.url)); // "lodash/chunk"
      if (!completed) throw error;
      return foundAt(completed);
    },
  );
}

/**
 * @param {string} url
 * @param {{format?: string}} context
 * @param {Function} next
 */
function load(url, context, next) {
  if (context.format !== OURS) return next(url, context);
  return { format: "module", source: sourceOf(url), shortCircuit: true };
}

/** @param {string} url */
function sourceOf(url) {
  const [target, wanted] = url.split(NAMES);
  if (wanted) return withNames(target, JSON.parse(decodeURIComponent(wanted))) + MADE_UP;
  const file = fileOf(url);
  if (file.endsWith(".json")) return required(file, []) + MADE_UP;
  const { code, commonjs, exports = [] } = project.transpiled(file);
  return commonjs ? required(file, exports) + MADE_UP : code;
}

const quote = JSON.stringify;

/** @type {(names: string[], value: (quoted: string) => string) => string} */
const exportEach = (names, value) =>
  [...new Set(names)]
    .filter((name) => name !== "default")
    .map((name, i) => `const e${i} = ${value(quote(name))}; export { e${i} as ${quote(name)} };`)
    .join("\n");

/** The code of a function that gives the default export of what may once have been an ES module. */
const DEFAULT_OF = `((all) => (all?.__esModule && "default" in all ? all.default : all))`;

/**
 * Returns an ES module that stands for a file of CommonJS or JSON.
 * @param {string} file
 * @param {string[]} names
 */
function required(file, names) {
  return `import { createRequire } from "node:module";
    const all = createRequire(import.meta.url)(${quote(file)});
    export default ${DEFAULT_OF}(all);
    ${exportEach(names, (name) => `all[${name}]`)}`;
}

/**
 * Returns an ES module with the names that an importer wants of CommonJS, which Node may not see.
 * @param {string} url
 * @param {object} wanted
 * @param {string[]} [wanted.names] must be there
 * @param {string[]} [wanted.members] may be
 * @param {string} wanted.specifier
 * @param {string} wanted.importer
 * @param {boolean} [wanted.nodeDefaults]
 */
function withNames(url, { names = [], members = [], specifier, importer, nodeDefaults }) {
  return `import * as seen from ${quote(url)};
    export * from ${quote(url)};
    const all = seen.default;
    function get(name) {
      if (name in seen) return seen[name];
      if (name in Object(all) || !${quote(names)}.includes(name)) return all?.[name];
      const error = new SyntaxError(${quote(`${importer} imports "`)} + name + ${quote(`", which "${specifier}" does not export`)});
      throw Object.assign(error, { stack: String(error) });
    }
    export default ${nodeDefaults ? "" : DEFAULT_OF}(all);
    ${exportEach([...names, ...members], (name) => `get(${name})`)}`;
}

module.exports = { initialize, load, resolve };
