// A stand-in for the host, for a plugin's unit tests.
"use strict";

const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { Call, Context, freeze } = require("./context.js");
const { CallError } = require("./errors.js");
const { stringify } = require("./json.js");
const { createLog } = require("./log.js");

/** @import { Json } from "./index.js" */
/** @import * as api from "./testing.js" */

/** @type {(value: unknown) => Json} as the way to a host and back changes it */
const copy = (value) => JSON.parse(stringify(value ?? null));

/** @type {typeof api.fakeContext} */
function fakeContext(options = {}) {
  /** @type {api.Records} */
  const records = { logs: [], chunks: [], calls: [], events: [] };
  /** @type {Json} */
  const channel = {
    /** @type {(method: string, params: Json) => void} */
    notify(method, params) {
      if (method === "log") records.logs.push({ fields: {}, ...copy(params) });
      if (method === "chunk") records.chunks.push(copy(params.value));
    },
    /** @type {(method: string, params: Json) => Promise<object>} */
    async request(method, { input }) {
      return { result: { value: copy(await answer(method, copy(input), options, records)) } };
    },
  };
  const call = new Call(1, "test", freeze(copy(options.config ?? {})));
  const added = new Map();
  call.added = added;
  const plugin = { channel, log: createLog(channel), dataDir: "", writes: undefined };
  const params = {
    task_id: "test",
    source: options.source ?? "test",
    caller: options.caller,
    ...options.traceHeaders,
    context: copy(options.values),
  };
  let { dataDir } = options;
  /** @type {Json} */
  const ctx = Object.assign(new Context(plugin, call, params), records);
  return Object.defineProperties(ctx, {
    cancel: { value: () => call.cancel() },
    dataDir: { get: () => (dataDir ??= temporaryFolder()) },
    added: { get: () => Object.fromEntries([...added].map(([name, one]) => [name, one.handler])) },
  });
}

/**
 * @param {string} method
 * @param {Json} input
 * @param {api.FakeOptions<Json>} options
 * @param {api.Records} records
 */
async function answer(method, input, options, { calls, events }) {
  if (method === "plugins") return options.plugins ?? [];
  if (method === "shared_config") return give("plugin", options.sharedConfig, input.plugin);
  if (method === "emit") {
    const { event, payload } = input;
    events.push({ name: event, args: payload });
    const hooks = { [event]: undefined, ...options.hooks };
    return { payload: (await give("hook", hooks, event, payload)) ?? payload };
  }
  const [kind, answers] = "tool" in input ? ["tool", options.tools] : ["skill", options.skills];
  calls.push({ name: input[kind], args: input.args });
  return give(kind, answers, input[kind], input.args);
}

/**
 * @param {string} kind
 * @param {Record<string, unknown> | undefined} answers
 * @param {string} name
 * @param {unknown} [args]
 */
function give(kind, answers, name, args) {
  if (!answers || !Object.hasOwn(answers, name)) {
    throw new CallError(`the fake context was given no ${kind} "${name}"`, { code: "not_found" });
  }
  const given = answers[name];
  if (given instanceof Error) throw given;
  return typeof given === "function" ? given(args) : given;
}

/** @type {string | undefined} */
let root;

/** Makes a folder that goes when the process ends. */
function temporaryFolder() {
  if (!root) {
    const made = fs.mkdtempSync(path.join(os.tmpdir(), "plughost-test-"));
    process.once("exit", () => fs.rmSync(made, { recursive: true, force: true }));
    root = made;
  }
  return fs.mkdtempSync(root + path.sep);
}

module.exports = { fakeContext };
