"""Chooses the member of a union that converts a value, so that none of its fields is lost."""

from __future__ import annotations

from typing import Any

from ._shapes import Mismatch, Shape


def union(members: list[Shape], reading: bool) -> Shape:
    """Of members that keep as much, the first is taken, but float takes no int from another."""
    ranks = {"null": -1, "number": 1}
    in_order = sorted(members, key=lambda member: ranks.get(str(member.schema.get("type")), 0))

    def read(value: Any) -> Any:
        mismatches = []
        for member in sorted(in_order, key=lambda member: _unknown_keys(member, value)):
            try:
                return member.convert(value)
            except Mismatch as mismatch:
                mismatches.append(mismatch)
        raise _most_telling(mismatches)

    def write(value: Any) -> Any:
        results: list[Any] = []
        mismatches = []
        for member in [one for one in in_order if type(value) in one.classes] or in_order:
            try:
                result = member.convert(value)
            except Mismatch as mismatch:
                mismatches.append(mismatch)
                continue
            if not results and not isinstance(result, (dict, list)):
                return result
            if type(result) is type(value) and result == value:
                return result
            results.append(result)
        if not results:
            raise _most_telling(mismatches)
        return max(results, key=_size) if len(results) > 1 else results[0]

    schema = {"anyOf": [member.schema for member in members]}
    classes = tuple(kind for member in members for kind in member.classes)
    return Shape(schema, read if reading else write, classes)


def _unknown_keys(member: Shape, value: Any) -> int:
    """A pydantic model takes keys that it does not know, and drops them."""
    known = member.schema.get("properties")
    return len(value.keys() - known) if known is not None and isinstance(value, dict) else 0


def _size(value: Any) -> int:
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(_size, parts))


def _most_telling(mismatches: list[Mismatch]) -> Mismatch:
    """The one that got furthest says most, and that of None says least."""
    return max(reversed(mismatches), key=lambda mismatch: len(mismatch.path))
