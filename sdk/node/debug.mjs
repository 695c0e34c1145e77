// Waits for a debugger, and names each script after the author's file in place of its copy:
// node --import debug.mjs?root=COPY&source=DIR&entry=FILE

import inspector from "node:inspector";
import Module from "node:module";
import { fileURLToPath } from "node:url";

const USUAL_PORT = 9229;
const LOOPBACK = "127.0.0.1";

const require = Module.createRequire(import.meta.url);
const { initialize, asAuthors } = require("./debug-hooks.js");

initialize(import.meta.url);
require("./hooks.js").registerHooks("./debug-hooks.js", import.meta.url);

const commonJS = /** @type {import("./index.js").Json} */ (Module.prototype);
const compile = commonJS._compile;
/** @type {(code: string, file: string, ...rest: unknown[]) => unknown} */
commonJS._compile = function (code, file, ...rest) {
  return compile.call(this, asAuthors(code, file), file, ...rest);
};

// Workers and forked processes run this file too.
if (process.argv[1] === fileURLToPath(new URL("run_plugin.mjs", import.meta.url))) {
  inspector.open(USUAL_PORT, LOOPBACK);
  if (!inspector.url()) inspector.open(0, LOOPBACK);
  const { host } = new URL(inspector.url() ?? "");
  console.error(
    `Waiting for a debugger: run \`node inspect ${host}\`, or attach your editor or chrome://inspect to ${host}.`,
  );
  inspector.waitForDebugger();
}
