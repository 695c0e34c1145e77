import { execSync } from "node:child_process";
import { Answer, CallError, Deny, Retry, ToolError } from "plughost";

let loaded;
let open;

export function onLoad(ctx, state) {
  loaded = { state, state_version: ctx.stateVersion ?? "" };
  ctx.addTool("added", (ctx, { n }) => ({ event: ctx.event, n }), {
    description: "Known only at run time",
    parameters: { type: "object", required: ["n"] },
  });
}

export function on_reload(ctx) {
  if (ctx.config.greeting === "rude") throw new Error("mind your manners");
}

export function onUnload() {
  return { before: loaded.state };
}

export function echo(_ctx, { value }) {
  return value;
}

export function dashedName(_ctx, { value }) {
  return value;
}

export function describe({ config, dataDir, taskId, event, source, caller, traceHeaders }) {
  const renamed = { data_dir: dataDir, task_id: taskId, trace_headers: traceHeaders };
  return { ...loaded, ...renamed, config, event, source, caller };
}

export function refuse(_ctx, { deny }) {
  throw deny ? new Deny("not you") : new ToolError("no such city");
}

export function crash() {
  throw new Error("boom");
}

export function relay(ctx, { tool, args }) {
  return ctx.callTool(tool, args);
}

export async function rescue(ctx, { tool, args }) {
  try {
    return await ctx.callTool(tool, args);
  } catch (error) {
    if (!(error instanceof CallError)) throw error;
    return { code: error.code, plugin: error.plugin, message: error.message };
  }
}

export async function announce(ctx, args) {
  const { payload, answer = null } = await ctx.emit("decide", args);
  return { payload, answer };
}

export async function peers(ctx) {
  return (await ctx.plugins()).map(({ name, version, state }) => `${name} ${version} ${state}`);
}

export function shared(ctx) {
  return ctx.sharedConfig("peer");
}

export function useSkill(ctx, args) {
  return ctx.callSkill("summarize", args);
}

export async function swap(ctx, args) {
  ctx.set(args.set, args.value);
  await ctx.callTool("peer/copy");
  return ctx.get(args.get);
}

export function talk(ctx, { print }) {
  ctx.log.warn("careful", { n: 1 });
  if (print) {
    console.log('{"jsonrpc":"2.0","method":"printed"}');
    execSync("cat; echo from a child", { stdio: "inherit" });
  }
}

export async function wait(ctx, { tag }) {
  ctx.log(`waiting ${tag}`);
  await new Promise((resolve) => {
    open = resolve;
    ctx.signal.addEventListener("abort", () => resolve(ctx.log(`cancelled ${tag}`)));
  });
  return ctx.config.greeting;
}

export function release() {
  open();
}

export function decide(_ctx, event) {
  switch (event.verdict) {
    case "change":
      return { ...event, changed: true };
    case "deny":
      throw new Deny("not this");
    case "answer":
      return new Answer(event.value);
    case "retry":
      return new Retry({ tool: "peer/echo", args: { again: true } });
    case "crash":
      throw new RangeError("boom in a hook");
  }
}

export function handle(ctx) {
  return { handled: ctx.event };
}

export async function* chat(ctx, { words }) {
  yield* words;
  return { model: ctx.event };
}

export function summarize(_ctx, { text }) {
  return { summary: text.slice(0, 5) };
}

export function canHandle(_ctx, { input }) {
  return input.includes("summar");
}

export function session(ctx) {
  return { slot: ctx.event };
}
