import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { Deny, tool } from "plughost";
import { fakeContext } from "plughost/testing";
import { z } from "zod";

test("the fake context records and answers", async () => {
  const handler = tool({ parameters: z.object({ n: z.int().default(1) }) }, async (ctx, args) => {
    ctx.log.info("began", args);
    ctx.chunk(new Date(0));
    ctx.set("any.key", ctx.get("given.key"));
    const { payload } = await ctx.emit("ping", { a: 1 });
    return [await ctx.callTool("a/b", args), ctx.config.c, payload];
  });
  const ctx = fakeContext({
    config: { c: 5 },
    tools: { "a/b": ({ n }) => n + 1, no: new Deny("no") },
    values: { "given.key": 9 },
  });
  assert.deepEqual(await handler(ctx), [2, 5, { a: 1 }]);
  assert.deepEqual(ctx.logs, [{ level: "info", message: "began", fields: { n: 1 } }]);
  assert.deepEqual([ctx.chunks, ctx.get("any.key")], [["1970-01-01T00:00:00.000Z"], 9]);
  assert.deepEqual(ctx.calls, [{ name: "a/b", args: { n: 1 } }]);
  assert.ok(existsSync(ctx.dataDir));
  await assert.rejects(handler(ctx, { n: "1" }), { code: "invalid", message: /fit: n: / });
  await assert.rejects(ctx.callTool("no"), Deny);
  await assert.rejects(ctx.callTool("other"), { code: "not_found" });
  ctx.cancel();
  assert.ok(ctx.signal.aborted);
});

test("what JSON would lose is refused", () => {
  class Store {
    #items = [1];
    get size() {
      return this.#items.length;
    }
  }
  const ctx = fakeContext();
  assert.deepEqual([ctx.caller, fakeContext({ caller: "ada" }).caller], ["", "ada"]);
  const traced = fakeContext({ traceHeaders: { traceparent: "p" } });
  assert.deepEqual([ctx.traceHeaders, traced.traceHeaders], [{}, { traceparent: "p" }]);
  for (const [value, message] of [
    [{ m: new Map([["a", 1]]) }, /"m" is a Map: use/],
    [[new Set([1])], /item 0 is a Set/],
    [{ toJSON: () => ({ m: new Map() }) }, /"m" is a Map/],
    [Number.NaN, /NaN/],
    [1 / 0, /Infinity/],
    [new Date("never"), /invalid Date/],
    [Promise.resolve(1), /await it/],
    [new Error("x"), /an Error/],
    [[1].values(), /an iterable/],
    [/a/, /RegExp/],
    [new Store(), /instance of Store/],
  ]) {
    assert.throws(() => ctx.chunk(value), { message });
  }
  ctx.chunk([{}, Object.create(null), new (class {})(), new URL("http://a/"), null]);
  assert.deepEqual(ctx.chunks, [[{}, {}, {}, "http://a/", null]]);
  ctx.log.info("held", { m: new Map([["a", 1]]) });
  assert.equal(ctx.logs[0].fields.m, "Map(1) { 'a' => 1 }");
});

test("only its own name sets an argument", async () => {
  const given = JSON.parse('{"__proto__": {"n": 13}}');
  for (const parameters of [z.looseObject({}), z.record(z.string(), z.any())]) {
    assert.equal(await tool({ parameters }, (_, { n }) => n)(fakeContext(), given), undefined);
  }
});

test("what cannot be described", () => {
  const validatesOnly = { "~standard": { version: 1, vendor: "old", validate: () => ({}) } };
  for (const [parameters, message] of [
    [z.object({ when: z.date() }), /parameters of the tool "t" cannot be described: Date/],
    [{ city: z.string() }, /put its members in one schema/],
    [z.string(), /need an object/],
    [validatesOnly, /this old schema cannot give a JSON Schema/],
  ]) {
    assert.throws(() => fakeContext().addTool("t", () => {}, { parameters }), { message });
  }
});
