"""Each kind of type, with annotations as text. It uses pydantic where that is installed."""

# ruff: noqa: F401, RUF012 - some imports are used only in text
from __future__ import annotations

import enum
import functools
import sys
import unittest
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, NamedTuple, NewType, TypedDict, TypeVar
from uuid import UUID

import plughost
from plughost._docstring import parse
from plughost._tool import mark_of
from plughost._typed import TypedTool
from plughost.testing import FakeContext

if sys.version_info >= (3, 11):
    from typing import NotRequired
try:
    import pydantic
except ImportError:
    pydantic = None

T = TypeVar("T")
UserId = NewType("UserId", int)


class Color(enum.Enum):
    RED = "red"
    GREEN = "green"


@dataclass
class Point:
    """A place.

    Attributes:
        x: How far east.
    """

    x: int
    y: float = 0.5
    tags: list[Color] = field(default_factory=list)

    def __post_init__(self):
        if self.x < 0:
            raise ValueError("x is negative")


@dataclass
class Tree:
    children: list[Tree]
    parent: Tree = None


@dataclass
class Page(Generic[T]):
    items: list[T]


class Options(TypedDict, total=False):
    when: date


class Pair(NamedTuple):
    left: int
    right: Color


class Opaque:
    pass


@dataclass
class Holder:
    thing: Opaque


def echo_of(hint, seen):
    def echo(value):
        seen.append(value)
        return value

    echo.__annotations__ = {"value": hint, "return": hint}
    return plughost.tool(echo)


def entry_of(function):
    return TypedTool(mark_of(function), function).entry


def schema_of(hint):
    return entry_of(echo_of(hint, []))["parameters"]["properties"]["value"]


DAY, ID = date(2030, 1, 31), "123e4567-e89b-12d3-a456-426614174000"
POINT = {"x": 1, "y": 2.0, "tags": ["red"]}


class Types(unittest.TestCase):
    def round_trip(self, hint, given, arrives, returned=...):
        with self.subTest(hint):
            seen = []
            result = FakeContext().run(echo_of(hint, seen), {"value": given})
            self.assertEqual(repr(seen), repr([arrives]))
            self.assertEqual(result, given if returned is ... else returned)

    def refused(self, hint, given, message):
        with self.subTest(hint), self.assertRaises(plughost.Error) as raised:
            FakeContext().run(echo_of(hint, []), {"value": given})
        self.assertEqual(raised.exception.code, "invalid")
        self.assertIn(message, raised.exception.message)

    def test_values_arrive_in_their_types_and_go_back(self):
        moment = datetime(2030, 1, 31, 9, 30, 0, 500000, timezone.utc)
        for case in [
            ("int", 3.0, 3),
            ("float", 3, 3.0),
            ("float | int", 2**70, 2**70),
            ("UserId", 7, 7),
            ("Any", {"a": [None]}, {"a": [None]}),
            ("date | None", None, None),
            ("date | datetime", "2030-01-31T00:00:00", datetime.fromisoformat("2030-01-31")),
            ("datetime", "2030-01-31T09:30:00.5Z", moment, moment.isoformat()),
            ("time", "09:30", time(9, 30), "09:30:00"),
            ("timedelta", "-P1DT1M0.5S", -timedelta(1, 60.5), "-P1DT60.5S"),
            ("UUID", ID, UUID(ID)),
            ("Decimal", "19.90", Decimal("19.90")),
            ("Path", "a/b", Path("a/b")),
            ("bytes", "aGk=", b"hi"),
            ("Literal[1, True, 'a']", True, True),
            ("Literal[Color.RED]", "red", Color.RED),
            ("Sequence[Color]", ["green"], [Color.GREEN]),
            ("frozenset[int]", [2, 1, 2], frozenset([1, 2]), [1, 2]),
            ("tuple[int, date]", [1, "2030-01-31"], (1, DAY)),
            ("tuple[int, ...]", [1, 2], (1, 2)),
            ("Pair", [1, "red"], Pair(1, Color.RED)),
            ("dict[int, date]", {"-5": "2030-01-31"}, {-5: DAY}),
            ("Mapping[Color, int]", {"red": 1}, {Color.RED: 1}),
            ("Options", {"when": "2030-01-31"}, {"when": DAY}),
            ("Options | Point", POINT, Point(1, 2.0, [Color.RED])),
            ("Page[date]", {"items": ["2030-01-31"]}, Page([DAY])),
            ("Annotated[int, plughost.Schema(minimum=1)] | None", 2, 2),
            (
                "Tree",
                {"children": [{"children": [], "parent": None}], "parent": None},
                Tree([Tree([])]),
            ),
        ]:
            self.round_trip(*case)

    def test_what_does_not_fit_is_invalid(self):
        self.refused("int", True, "value: found bool, want an integer")
        self.refused("date", "2030-02-31", "want a date, such as")
        self.refused("timedelta", "P1M", "without years or months")
        self.refused("Decimal", "NaN", "a number in quotes")
        self.refused("dict[int, int]", {"01": 1}, "value.01: want an integer as the key")
        self.refused("list[Point] | None", [{"x": 1, "tags": ["blue"]}], "value[0].tags[0]: want")
        self.refused("Point", {"x": -1}, "x is negative")

    def test_schemas(self):
        self.assertEqual(
            schema_of("Point"),
            {
                "type": "object",
                "properties": {
                    "x": {"type": "integer", "description": "How far east."},
                    "y": {"type": "number", "default": 0.5},
                    "tags": {
                        "type": "array",
                        "items": {"type": "string", "enum": ["red", "green"]},
                    },
                },
                "required": ["x"],
                "additionalProperties": False,
            },
        )
        self.assertEqual(
            schema_of("Annotated[int, 'How many.', plughost.Schema(minimum=1), object()]"),
            {"type": "integer", "description": "How many.", "minimum": 1},
        )
        tree = entry_of(echo_of("Tree", []))["parameters"]
        inner = tree["properties"]["value"]["properties"]["children"]["items"]
        self.assertEqual(inner, {"$ref": "#/$defs/" + next(iter(tree["$defs"]))})

    @unittest.skipIf(sys.version_info < (3, 11), "it needs NotRequired")
    def test_not_required(self):
        class Some(TypedDict):
            a: int
            b: NotRequired[int]

        self.assertEqual(schema_of(Some)["required"], ["a"])

    def test_what_cannot_be_described(self):
        def old_style(ctx, args): ...
        def spread(*names: str): ...
        def method(self, n: int): ...

        for function, message in [
            (echo_of("Holder", []), "parameter 'value': Holder.thing: JSON has no form for Opaque"),
            (echo_of("Nowhere", []), "name 'Nowhere' is not defined"),
            (echo_of("dict[float, int]", []), "keys of a dict"),
            (plughost.tool(old_style), "each argument is a parameter of its own"),
            (plughost.tool(spread), "take a list"),
            (plughost.tool(method), "a method needs its object"),
        ]:
            with self.subTest(message), self.assertRaises(plughost.Error) as raised:
                entry_of(function)
            self.assertIn(message, raised.exception.message)
            self.assertIn("test_types.py:", raised.exception.message)

    def test_kinds_of_parameter(self):
        def twice(function):
            @functools.wraps(function)
            def wrapper(*args, **kwargs):
                return [function(*args, **kwargs)] * 2

            return wrapper

        @plughost.tool
        @twice
        def mixed(a, /, b: int = None, *, c: plughost.Context | None = None, **more: date):  # noqa: RUF013
            return [a, b, c.source, more]

        got = FakeContext().run(mixed, {"a": 1, "b": None, "z": "2030-01-31"})
        self.assertEqual(got, [[1, None, "test", {"z": "2030-01-31"}]] * 2)
        self.assertEqual(list(entry_of(mixed)["parameters"]["properties"]), ["a", "b"])

    def test_docstrings(self):
        for style in [
            "Args:\n  a (int): One\n    more.\n  b: Two: too.\n\nReturns:\n  It.",
            "Parameters\n---\na : int\n  One\n  more.\nb\n  Two: too.\n\nReturns\n---\nint\n  It.",
            ":param int a: One\n  more.\n:type a: int\n:param b: Two: too.\n:returns: It.",
        ]:
            want = ("Adds.\n\nNote: slowly.", {"a": "One more.", "b": "Two: too."}, "It.")
            self.assertEqual(parse("Adds.\n\nNote: slowly.\n\n" + style), want)

    @unittest.skipIf(pydantic is None, "it needs pydantic")
    def test_pydantic(self):
        class User(pydantic.BaseModel, strict=True):
            born: date = pydantic.Field(alias="bornOn")
            friends: list[User] = []

        class Admin(User):
            password: str

        user = {"bornOn": "2030-01-31", "friends": []}
        self.round_trip(list[User], [user], [User(bornOn=DAY)])
        self.refused(User, {"bornOn": "soon"}, "value: bornOn: Input should be a valid date")
        self.refused("Annotated[int, pydantic.Field(gt=0)]", 0, "greater than 0")
        self.assertEqual(entry_of(echo_of(User, []))["returns"]["type"], "object")

        def count(n: int = pydantic.Field(3, gt=0, description="How many.")):
            return Admin(bornOn=DAY + timedelta(n - 3), password="hunter2")

        count.__annotations__["return"] = User
        self.assertEqual(FakeContext().run(plughost.tool(count)), user)
        self.assertEqual(
            entry_of(count)["parameters"]["properties"]["n"],
            {"type": "integer", "exclusiveMinimum": 0, "description": "How many.", "default": 3},
        )
