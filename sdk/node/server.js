// Serves the host's calls.
"use strict";

const { setImmediate: nextTurn } = require("node:timers/promises");
const { isGeneratorObject } = require("node:util").types;
const { Channel, encode } = require("./channel.js");
const { Call, Context, freeze } = require("./context.js");
const { findHandlers, findTools, load } = require("./entry.js");
const { CallError, toFailure, failure } = require("./errors.js");
const { stringify } = require("./json.js");
const { createLog } = require("./log.js");
const { formatStack, summarize } = require("./stack.js");

/** @import { Plugin } from "./context.js" */
/** @import { Handler, Json } from "./index.js" */

const PROTOCOL = 1;

/**
 * Runs the plugin until the host hangs up.
 * @param {string} entry
 */
function serve(entry) {
  const channel = new Channel();
  const log = createLog(channel);
  const server = new Server({ channel, log, dataDir: "", writes: [] });
  // One forgotten await must not end the other calls.
  process.on("unhandledRejection", (why) => log.error(`unhandled rejection: ${formatStack(why)}`));
  process.removeAllListeners("warning").on("warning", (/** @type {Json} */ warning) => {
    // A plugin needs no package.json, and this warning would name the host's own.
    if (warning.code !== "MODULE_TYPELESS_PACKAGE_JSON") log.warn(String(warning));
  });
  return channel.listen(({ id, method, params }) => {
    if (method === "hello") server.handshake(id, params, entry);
    else if (method === "cancel") server.cancel(params.id);
    else if (id !== undefined) server.dispatch(id, method, params);
  });
}

class Server {
  #plugin;
  /** @type {Map<string, Handler>} */
  #declared = new Map();
  #handlers = this.#declared; // the declared ones, and the tools that on_load added
  /** @type {Map<number, Call>} */
  #running = new Map();
  #config = {};
  #lastReload = { id: 0, replaced: {} };
  /** @type {(value: unknown) => string} */
  #stringifyState = stringify;

  /** @param {Plugin} plugin */
  constructor(plugin) {
    this.#plugin = plugin;
  }

  /**
   * @param {number} id
   * @param {Json} hello
   * @param {string} entry
   */
  handshake(id, hello, entry) {
    Object.assign(this.#plugin, { dataDir: hello.data_dir, writes: hello.writes });
    this.#config = freeze(hello.config);
    this.#reply(new Call(id, "hello", this.#config), async () => {
      const holders = await load(entry);
      this.#handlers = this.#declared = findHandlers(holders, hello);
      const tools = findTools(holders, hello.tools).map(({ entry, handler }) => {
        this.#declared.set(`tool/${entry.name}`, handler);
        return entry;
      });
      const handlers = [...this.#declared.keys()];
      return { protocol: PROTOCOL, handlers, dialect: "javascript", tools };
    });
  }

  /**
   * @param {number} id
   * @param {string} method
   * @param {Json} params
   */
  dispatch(id, method, params) {
    const call = new Call(id, method, method === "on_reload" ? freeze(params.input) : this.#config);
    this.#running.set(id, call);
    this.#plugin.channel.scheduler.start(() => this.#reply(call, () => this.#run(call, params)));
  }

  /** @param {number} id */
  cancel(id) {
    // If it is for the last on_reload, that reply came too late for the host.
    if (id === this.#lastReload.id) this.#config = this.#lastReload.replaced;
    this.#running.get(id)?.cancel();
  }

  /**
   * @param {Call} call
   * @param {Json} params
   */
  async #run(call, params) {
    if (call.cancelled) throw new CallError("the call was cancelled before it began");
    call.noteInput(params);
    const { method } = call;
    const handler = this.#handlers.get(method);
    if (!handler) throw new CallError(`there is no handler "${method}"`);
    if (method === "on_load") {
      call.added = new Map();
      this.#stringifyState = call.stringify;
    }
    if (method === "on_unload") call.stringify = this.#stringifyState;
    const ctx = new Context(this.#plugin, call, params);
    let result = await handler(ctx, params.input);
    if (method.startsWith("model/") && isGeneratorObject(result))
      result = await sendChunks(ctx, result);
    if (toFailure(result)) throw result;
    if (method === "on_load") return this.#applyTools(call);
    if (method === "on_reload") return this.#applyConfig(call);
    return result;
  }

  /** @param {Call} call */
  #applyConfig(call) {
    if (call.cancelled) return;
    this.#lastReload = { id: call.id, replaced: this.#config };
    this.#config = call.config;
  }

  /**
   * Puts an on_load's tools in force, and returns its result.
   * @param {Call} call
   */
  #applyTools({ added = new Map() }) {
    this.#handlers = new Map(this.#declared);
    for (const [name, { handler }] of added) this.#handlers.set(`tool/${name}`, handler);
    return added.size > 0 ? { tools: [...added.values()].map(({ entry }) => entry) } : null;
  }

  /**
   * Replies to a call with what work returns or throws.
   * @param {Call} call
   * @param {() => Promise<unknown>} work
   */
  async #reply(call, work) {
    let line;
    try {
      line = encodeReply(call, "result", (await work()) ?? null);
    } catch (error) {
      const deliberate = toFailure(error);
      if (!deliberate && !call.cancelled) this.#plugin.log.error(error);
      line = encodeReply(call, "error", deliberate ?? failure(summarize(error)));
    }
    call.added = undefined;
    this.#running.delete(call.id);
    this.#plugin.channel.send(line);
  }
}

/**
 * @param {Call} call
 * @param {"result" | "error"} member
 * @param {unknown} value
 */
function encodeReply({ id, event, stringify }, member, value) {
  try {
    if (typeof value === "function") throw new TypeError("it is a function");
    return encode({ id, [member]: value }, stringify);
  } catch (error) {
    const why = error instanceof TypeError ? error.message : error;
    return encode({ id, error: failure(`the result of ${event} is not JSON: ${why}`) });
  }
}

/**
 * Sends what a generator yields as chunks, and returns what it returns.
 * @param {Context} ctx
 * @param {Generator | AsyncGenerator} chunks
 */
async function sendChunks(ctx, chunks) {
  try {
    for (;;) {
      ctx.signal.throwIfAborted();
      const { done, value } = await chunks.next();
      if (done) return value;
      ctx.chunk(value);
      await nextTurn(); // lets other calls and a cancellation in, even if the generator never waits
    }
  } finally {
    await chunks.return(undefined);
  }
}

module.exports = { serve };
