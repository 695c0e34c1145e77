"""What becomes of the values that a plugin gives to the host."""

import unittest
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypedDict  # noqa: F401 - Any is used only in text

import plughost
from plughost.testing import FakeContext
from test_types import DAY, POINT, Color, Point


@dataclass
class SecretPoint(Point):
    password: str = "hunter2"


@dataclass
class TopSecretPoint(SecretPoint):
    code: int = 7


class Row(TypedDict):
    id: int


class WideRow(Row):
    name: str


def returned_as(hint, value):
    def give():
        return value

    give.__annotations__ = {"return": hint}
    return FakeContext().run(plughost.tool(give))


class Results(unittest.TestCase):
    def test_a_result_has_only_the_declared_fields(self):
        @plughost.tool
        def points() -> Iterator[Point]:
            yield SecretPoint(1)

        @plughost.tool
        def forgetful() -> Point: ...

        self.assertEqual(FakeContext().run(points), [{"x": 1, "y": 0.5, "tags": []}])
        with self.assertRaisesRegex(plughost.Error, "found None, want Point"):
            FakeContext().run(forgetful)

    def test_a_union_loses_no_declared_field(self):
        point = {"x": 1, "y": 0.5, "tags": []}
        secret, wide = {**point, "password": "hunter2"}, {"id": 1, "name": "a"}
        for hint, value, want in [
            ("Point | SecretPoint", SecretPoint(1), secret),
            ("SecretPoint | Point", Point(1), point),
            ("Point | SecretPoint", TopSecretPoint(1), secret),
            ("Point | None", SecretPoint(1), point),
            ("list[Point] | list[SecretPoint]", [SecretPoint(1)], [secret]),
            ("Row", wide, {"id": 1}),
            ("Row | WideRow", {**wide, "password": "hunter2"}, wide),
        ]:
            with self.subTest(hint):
                self.assertEqual(returned_as(hint, value), want)

    def test_a_result_that_json_cannot_hold(self):
        async def unawaited(): ...

        coroutine = unawaited()
        self.addCleanup(coroutine.close)
        for hint, value, message in [
            ("Any", {1: "a", "1": "b"}, "two keys become '1'"),
            ("dict", {DAY: "a", "2030-01-31": "b"}, "two keys become '2030-01-31'"),
            ("Any", [coroutine], "await the call"),
            ("list[int]", [coroutine], "await the call"),
        ]:
            with self.subTest(hint), self.assertRaisesRegex(plughost.Error, message):
                returned_as(hint, value)

    def test_typed_values_go_to_the_host(self):
        ctx = FakeContext(tools={"t": Color.RED})
        self.assertEqual(ctx.call_tool("t", Point(1, 2.0, [Color.RED])), "red")
        ctx.call_tool("t", {"on": DAY})
        ctx.set("a.day", DAY)
        self.assertEqual([call.args for call in ctx.calls], [POINT, {"on": "2030-01-31"}])
        self.assertEqual(ctx.get("a.day"), "2030-01-31")
        with self.assertRaisesRegex(TypeError, "iterator"):
            ctx.call_tool("t", {"ids": iter([1])})
