// Lets Node run the TypeScript that the host has transpiled: node --import typescript.mjs?modules=FILE&root=DIR

import Module from "node:module";
import { isMainThread } from "node:worker_threads";

if (!("dirname" in import.meta)) {
  console.error(
    `TypeScript plugins need Node 20.11 or later, and this is ${process.version}: install a newer one`,
  );
  process.exit(1);
}

const require = Module.createRequire(import.meta.url);
const { Project } = require("./transpiled.js");
const { registerHooks } = require("./hooks.js");

const project = new Project(new URL(import.meta.url).searchParams);
if (isMainThread) for (const warning of project.warnings) console.error(warning);

// Node 20 has no hooks for require but these.
const commonJS = /** @type {import("./index.js").Json} */ (Module);
const resolveFilename = commonJS._resolveFilename;
/** @type {(request: string, parent?: {filename?: string}, ...rest: unknown[]) => string} */
commonJS._resolveFilename = (request, parent, ...rest) =>
  project.find(request, parent?.filename ?? "") ??
  resolveFilename.call(Module, request, parent, ...rest);

for (const extension of [".ts", ".mts", ".cts", ".tsx"]) {
  commonJS._extensions[extension] = (
    /** @type {{_compile(code: string, file: string): void}} */ module,
    /** @type {string} */ file,
  ) => {
    const { code, commonjs } = project.transpiled(file);
    if (!commonjs) throw new Error(`${file} cannot be required: load it with import`);
    module._compile(code, file);
  };
}

registerHooks("./typescript-hooks.js", import.meta.url);
