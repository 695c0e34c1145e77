let state = "";

export function onLoad(_ctx, given) {
  state = given ?? "";
}

export const onUnload = () => state;

export function grow(_ctx, args) {
  state = "x".repeat(args.size);
}

export const size = () => state.length;

export const pick = (_ctx, args) => ({ picked: args.id });

export const forward = async (ctx, args) =>
  (await ctx.callTool("peer/echo", { moved: args.id })).args;

export function serial(_ctx, args) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 15);
  return args.n;
}

export const preToolCall = (_ctx, event) =>
  "moved" in event.args ? event : { ...event, args: { ...event.args, "~added": true } };

export const postToolCall = (_ctx, event) => ({ result: structuredClone(event.result) });
