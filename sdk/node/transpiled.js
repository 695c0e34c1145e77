// What the host has made of a plugin's TypeScript, and how its imports find their files.
"use strict";

const fs = require("node:fs");
const path = require("node:path");

/**
 * @typedef {object} Script One of the plugin's files. JavaScript has no code.
 * @property {string} code
 * @property {{file: string, line: number, text: string}} [error]
 * @property {string} [unread]
 * @property {boolean} [commonjs]
 * @property {string[]} [exports]
 * @property {boolean} [nodeDefaults]
 * @property {Record<string, {file?: string, names?: string[], members?: string[]}>} [imports]
 */

const TYPESCRIPT = /\.(?:[cm]?ts|tsx)$/;
const IMPLIED = [".ts", ".tsx", ".js", ".json"];

class Project {
  #root;
  /** @type {Map<string, Script>} */
  #scripts = new Map();

  /** @param {URLSearchParams} settings */
  constructor(settings) {
    this.#root = settings.get("root") ?? "";
    const { modules, warnings } = JSON.parse(
      fs.readFileSync(settings.get("modules") ?? "", "utf8"),
    );
    for (const [name, script] of Object.entries(modules)) {
      this.#scripts.set(path.resolve(this.#root, name), script);
    }
    /** @type {string[]} */
    this.warnings = warnings ?? [];
  }

  /** @param {string} file */
  script(file) {
    return this.#scripts.get(file);
  }

  /**
   * Returns a TypeScript file as JavaScript, or throws why there is none.
   * @param {string} file
   */
  transpiled(file) {
    const script = this.script(file);
    if (!script) {
      throw new Error(
        `${file} is not transpiled: TypeScript must be in the plugin's folder, outside node_modules, when the plugin starts`,
      );
    }
    if (script.unread) throw new Error(`cannot read ${file}: ${script.unread}`);
    if (!script.error) return script;
    const error = new SyntaxError(script.error.text);
    error.stack = `${error}\n    at ${path.resolve(this.#root, script.error.file)}:${script.error.line}`;
    throw error;
  }

  /**
   * Returns the plugin's own file that one of its scripts means by a specifier.
   * @param {string} specifier
   * @param {string} importer
   */
  find(specifier, importer) {
    const script = this.script(importer);
    const known = script?.imports?.[specifier]?.file;
    if (known) return path.resolve(this.#root, known);
    if (script && /^\.\.?(?:\/|$)/.test(specifier)) {
      return complete(path.resolve(path.dirname(importer), specifier)); // it was computed
    }
  }
}

/**
 * Returns the file that TypeScript means by a path with no extension, or with that of its output.
 * @param {string} file
 */
function complete(file) {
  const found = [
    file.replace(/\.([cm]?)js$/, ".$1ts"),
    file.replace(/\.jsx?$/, ".tsx"),
    file,
    ...IMPLIED.map((extension) => file + extension),
    ...IMPLIED.map((extension) => path.join(file, `index${extension}`)),
  ].find((candidate) => fs.existsSync(candidate) && fs.statSync(candidate).isFile());
  return found && fs.realpathSync(found);
}

module.exports = { Project, TYPESCRIPT, complete };
