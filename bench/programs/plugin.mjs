// The plugin that is edited beside its node_modules.
import { readFileSync } from "node:fs";

/** @returns {unknown} which save of the folder is serving */
export function note() {
  return JSON.parse(readFileSync("note.json", "utf8"));
}
