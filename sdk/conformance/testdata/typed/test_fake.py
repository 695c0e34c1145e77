import unittest
from pathlib import Path

import plughost
from plughost.testing import FakeContext


class Fake(unittest.TestCase):
    def test_it_records_and_answers(self):
        async def handler(ctx, args):
            ctx.log.info("began", n=args["n"])
            ctx.chunk((1,))
            ctx.set("any.key", ctx.get("given.key"))
            Path(ctx.data_dir, "file").touch()
            emitted = await ctx.emit("ping", {"a": 1})
            return [await ctx.call_tool("a/b", args), ctx.config["c"], emitted["payload"]]

        ctx = FakeContext({"c": 5}, tools={"a/b": lambda a: a["n"] + 1}, values={"given.key": 9})
        self.assertEqual(ctx.run(handler, {"n": 1}), [2, 5, {"a": 1}])
        self.assertEqual(ctx.logs, [("info", "began", {"n": 1})])
        self.assertEqual((ctx.chunks, ctx.get("any.key")), ([[1]], 9))
        self.assertEqual((ctx.calls, ctx.events), ([("a/b", {"n": 1})], [("ping", {"a": 1})]))
        self.assertEqual((ctx.caller, FakeContext(caller="ada").caller), ("", "ada"))
        traced = FakeContext(trace_headers={"traceparent": "p"})
        self.assertEqual((ctx.trace_headers, traced.trace_headers), ({}, {"traceparent": "p"}))
        with self.assertRaises(plughost.Error) as raised:
            ctx.call_tool("other")
        self.assertEqual(raised.exception.code, "not_found")
        with self.assertRaises(plughost.Deny):
            FakeContext(tools={"t": plughost.Deny("no")}).call_tool("t")
