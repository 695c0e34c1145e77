// Runs a plugin for a host: node run_plugin.mjs ENTRY, with the protocol on descriptors 3 and 4.

import { createRequire } from "node:module";

/** @param {string} message */
function exitWith(message) {
  console.error(message);
  process.exit(1);
}

if (Number.parseInt(process.versions.node, 10) < 20) {
  exitWith(`plugins need Node 20 or later, and this is ${process.version}: install a newer one`);
}

// An import would come before the check above, and would first scan each file for its exports.
const require = createRequire(import.meta.url);
if (!require("./channel.js").isConnected()) {
  exitWith(
    "a host starts this: put the plugin's folder in the plugins directory of `plughost serve`",
  );
}
require("./server.js")
  .serve(process.argv[2])
  .then(() => process.exit(0));
