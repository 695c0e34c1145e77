"""How the values of one type look in JSON, and the way there and back."""

from __future__ import annotations

from collections.abc import Callable, Coroutine, Iterable, Mapping
from typing import Any, NamedTuple

from ._json import AWAIT_IT, to_json

Keywords = dict[str, Any]
Convert = Callable[[Any], Any]


class Shape(NamedTuple):
    """A shape is made for one direction, so convert goes either from JSON or to it."""

    schema: Keywords
    convert: Convert
    classes: tuple[type, ...] = ()  # it has every field of these, which it need not of a subclass

    def with_keywords(self, keywords: Mapping[str, Any]) -> Shape:
        return self._replace(schema={**self.schema, **keywords})


class Mismatch(Exception):
    """A value is not of its type. The message does not quote it, since it may be a secret."""

    def __init__(self, message: str) -> None:
        super().__init__()
        self.message = message
        self.path = ""

    def __str__(self) -> str:
        return f"{self.path.lstrip('.')}: {self.message}" if self.path else self.message


def wrong_type(value: object, want: str) -> Mismatch:
    if isinstance(value, Coroutine):
        return Mismatch(AWAIT_IT)
    return Mismatch(f"found {'None' if value is None else type(value).__name__}, want {want}")


def convert_at(step: str | int, convert: Convert, value: Any) -> Any:
    """Converts a member or an item, and says which if it does not fit."""
    try:
        return convert(value)
    except Mismatch as mismatch:
        mismatch.path = (f"[{step}]" if isinstance(step, int) else f".{step}") + mismatch.path
        raise


def choice(values: list[Any], results: list[Any], in_json: list[Any]) -> Shape:
    """One of some values, each of which converts to the result in its place."""

    def convert(value: Any) -> Any:
        for allowed, result in zip(values, results):
            if value == allowed and isinstance(value, bool) == isinstance(allowed, bool):
                return result
        raise Mismatch("want one of " + ", ".join(map(to_json, in_json)))

    names = {str: "string", int: "integer", bool: "boolean", float: "number"}
    kind, *others = {names.get(type(value)) for value in in_json}
    return Shape({**({"type": kind} if kind and not others else {}), "enum": in_json}, convert)


def _items_of(value: Any) -> Iterable[Any]:
    if isinstance(value, (str, bytes, Mapping)) or not isinstance(value, Iterable):
        raise wrong_type(value, "a list")
    return value


def array(item: Shape, make: Callable[[list[Any]], Any]) -> Shape:
    def convert(value: Any) -> Any:
        return make([convert_at(i, item.convert, one) for i, one in enumerate(_items_of(value))])

    return Shape({"type": "array", "items": item.schema}, convert)


def fixed_array(items: list[Shape], make: Callable[[list[Any]], Any]) -> Shape:
    def convert(value: Any) -> Any:
        given = list(_items_of(value))
        if len(given) != len(items):
            raise Mismatch(f"found {len(given)} items, want {len(items)}")
        return make([convert_at(i, items[i].convert, one) for i, one in enumerate(given)])

    schema: Keywords = {"type": "array", "minItems": len(items), "maxItems": len(items)}
    if items:
        schema["prefixItems"] = [item.schema for item in items]
    return Shape(schema, convert)


def convert_members(value: Mapping[Any, Any], key: Convert, item: Convert) -> dict[Any, Any]:
    converted = {}
    for name, one in value.items():
        new_name = convert_at(str(name), key, name)
        if new_name in converted:
            raise Mismatch(f"two keys become {new_name!r}, so one would be lost")
        converted[new_name] = convert_at(str(name), item, one)
    return converted


def mapping(key: Shape, item: Shape) -> Shape:
    def convert(value: Any) -> Any:
        if not isinstance(value, Mapping):
            raise wrong_type(value, "an object")
        return convert_members(value, key.convert, item.convert)

    schema: Keywords = {"type": "object"}
    if item.schema:
        schema["additionalProperties"] = item.schema
    if key.schema not in ({}, {"type": "string"}):
        schema["propertyNames"] = key.schema
    return Shape(schema, convert)


def record(members: dict[str, Shape], required: list[str], others: Shape | None) -> Shape:
    """An object with known members, which converts to a dict. Without others it has no more."""

    def convert(value: Any) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            raise wrong_type(value, "an object")
        for name in required:
            if name not in value:
                raise Mismatch(f"{name!r} is missing")
        converted = {}
        for name, one in value.items():
            shape = members.get(name, others)
            if shape is None:
                raise Mismatch(f"{name!r} is not one of {', '.join(members)}")
            converted[name] = convert_at(name, shape.convert, one)
        return converted

    properties = {name: member.schema for name, member in members.items()}
    schema: Keywords = {"type": "object", "properties": properties}
    if required:
        schema["required"] = required
    if others is None or others.schema:
        schema["additionalProperties"] = others.schema if others else False
    return Shape(schema, convert)
