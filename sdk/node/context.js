// The first argument of every handler.
"use strict";

const { fromFailure } = require("./errors.js");
const { containsInfinity, stringify, stringifyInfinity } = require("./json.js");
const { fieldsOf, toEntry, tool } = require("./tool.js");

/** @import { Channel } from "./channel.js" */
/** @import * as api from "./index.js" */

/**
 * @typedef {object} Plugin What all of a process's calls share.
 * @property {Channel} channel
 * @property {api.Log} log
 * @property {string} dataDir
 * @property {string[] | undefined} writes undefined allows any namespace
 */

/** One request of the host's, while it is being served. */
class Call {
  /** @type {AbortController | undefined} made on demand, since that takes microseconds */
  #controller;
  cancelled = false;
  /** @type {Map<string, {entry: object, handler: api.Handler}> | undefined} on_load's tools */
  added;
  /** @type {(value: unknown) => string} for all that the call sends */
  stringify = stringify;

  /**
   * @param {number} id
   * @param {string} method
   * @param {api.Json} config
   */
  constructor(id, method, config) {
    this.id = id;
    this.method = method;
    this.event = method.slice(method.indexOf("/") + 1);
    this.config = config;
  }

  get signal() {
    this.#controller ??= new AbortController();
    if (this.cancelled) this.#controller.abort();
    return this.#controller.signal;
  }

  /** @param {unknown} given what the host sent; if it has Infinity, the call may send that back */
  noteInput(given) {
    if (containsInfinity(given)) this.stringify = stringifyInfinity;
  }

  cancel() {
    this.cancelled = true;
    this.#controller?.abort();
  }
}

/** @implements {api.Context} */
class Context {
  #plugin;
  #call;
  /** @type {Record<string, unknown>} */
  #values;

  /**
   * @param {Plugin} plugin
   * @param {Call} call
   * @param {api.Json} params
   */
  constructor(plugin, call, params) {
    this.#plugin = plugin;
    this.#call = call;
    this.#values = params.context ?? {};
    this.config = call.config;
    this.log = plugin.log;
    this.dataDir = plugin.dataDir;
    this.stateVersion = params.state_version;
    this.taskId = params.task_id;
    this.source = params.source;
    this.caller = params.caller ?? "";
    /** @type {Record<string, string>} */
    this.traceHeaders = {};
    if (params.traceparent) this.traceHeaders.traceparent = params.traceparent;
    if (params.tracestate) this.traceHeaders.tracestate = params.tracestate;
    this.event = call.event;
  }

  get signal() {
    return this.#call.signal;
  }

  /** @type {api.Context["get"]} */
  get(key, fallback) {
    return Object.hasOwn(this.#values, key) ? this.#values[key] : fallback;
  }

  /** @type {api.Context["set"]} */
  set(key, value) {
    const { channel, writes } = this.#plugin;
    const [namespace, rest] = key.split(".");
    if (rest === undefined) {
      const form = `"namespace.key", with a namespace from ${JSON.stringify(writes)}`;
      throw new Error(`cannot set "${key}": write the key as ${form}`);
    }
    if (writes && !writes.includes(namespace)) {
      throw new Error(`cannot set "${key}": add "${namespace}" to context.writes in manifest.json`);
    }
    channel.notify("set", { parent: this.#call.id, key, value }, this.#call.stringify);
    this.#values[key] = JSON.parse(this.#call.stringify([value]))[0];
  }

  /** @type {api.Context["chunk"]} */
  chunk(value) {
    this.#plugin.channel.notify("chunk", { parent: this.#call.id, value }, this.#call.stringify);
  }

  /** @type {api.Context["callTool"]} */
  callTool(tool, args = {}) {
    return this.#ask("call_tool", { tool, args });
  }

  /** @type {api.Context["callSkill"]} */
  callSkill(skill, args = {}) {
    return this.#ask("call_skill", { skill, args });
  }

  /** @type {api.Context["emit"]} */
  emit(event, payload = {}) {
    return this.#ask("emit", { event, payload });
  }

  /** @type {api.Context["plugins"]} */
  plugins() {
    return this.#ask("plugins", {});
  }

  /** @type {api.Context["sharedConfig"]} */
  sharedConfig(plugin) {
    return this.#ask("shared_config", { plugin });
  }

  /** @type {api.Context["addTool"]} */
  addTool(name, handler, fields) {
    const { added } = this.#call;
    if (!added) throw new Error("tools can be added only in onLoad");
    if (typeof handler !== "function") {
      throw new TypeError(`the tool "${name}" needs a function: addTool(name, handler, fields)`);
    }
    if (added.has(name)) throw new Error(`the tool "${name}" was added already`);
    const described = fieldsOf(handler);
    const entry = toEntry(name, { ...described, ...fields });
    const { parameters, returns } = fields ?? {};
    const parses = [parameters, returns].some((schema) => "~standard" in Object(schema));
    added.set(name, { entry, handler: parses ? tool({ parameters, returns }, handler) : handler });
  }

  /**
   * @param {string} method
   * @param {object} input
   */
  async #ask(method, input) {
    const params = { parent: this.#call.id, input };
    const { channel } = this.#plugin;
    const { result, error } = await channel.request(method, params, this.#call.stringify);
    this.#call.noteInput(result);
    Object.assign(this.#values, (error?.data ?? result).context);
    if (error) throw fromFailure(error);
    return result.value;
  }
}

/** @param {api.Json} value */
function freeze(value) {
  if (typeof value === "object" && value !== null) Object.values(value).forEach(freeze);
  return Object.freeze(value);
}

exports.Call = Call;
exports.Context = Context;
exports.freeze = freeze;
