"""JSON values: numbers that Python has no exact type for, and read-only copies."""

from __future__ import annotations

import json
import math
import os
from types import CoroutineType
from typing import Any, NoReturn


class RawJSON:
    """JSON text that goes out as it is. It can stand wherever a handler gives a value."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text


_SETTINGS: dict[str, Any] = {"ensure_ascii": False, "allow_nan": False, "separators": (",", ":")}
AWAIT_IT = "found a coroutine: await the call that made it"
_plain = json.JSONEncoder(**_SETTINGS).encode


def to_json(value: Any) -> str:
    try:
        return _plain(value)
    except (TypeError, ValueError):
        return _with_raw(value)


def typed_to_json(value: Any) -> str:
    """Also takes dataclasses, enums, dates and all else that a typed tool may return."""
    try:
        return to_json(value)
    except TypeError:
        pass
    from ._scalars import plain  # slow to import, so only for those who need it
    from ._shapes import Mismatch

    try:
        return to_json(plain(value, strict=True))
    except Mismatch as mismatch:
        raise TypeError(str(mismatch)) from None


def exact_member(line: bytes, path: tuple[str | int, ...]) -> RawJSON:
    """Finds a value in a line of the protocol, without converting any number."""
    value = json.loads(line.decode("utf-8", "replace"), parse_float=RawJSON, parse_int=RawJSON)
    for step in path:
        value = value[step]
    return RawJSON(_with_raw(value).encode("utf-8", "backslashreplace").decode())


def _with_raw(value: Any) -> str:
    """The encoder cannot write text as it is, so each RawJSON is a random mark until the end."""
    mark = os.urandom(8).hex()
    texts: list[str] = []

    def write_mark(raw: object) -> str:
        if isinstance(raw, CoroutineType):
            raise TypeError(AWAIT_IT)
        if not isinstance(raw, RawJSON):
            raise TypeError(f"Object of type {type(raw).__name__} is not JSON serializable")
        texts.append(raw.text.replace("\n", " "))
        return mark

    try:
        encoded = json.dumps(value, default=write_mark, **_SETTINGS)
    except ValueError:
        texts.clear()
        encoded = json.dumps(_infinity_as_raw(value), default=write_mark, **_SETTINGS)
    *heads, last = encoded.split(f'"{mark}"')
    return "".join(head + texts[i] for i, head in enumerate(heads)) + last


def _infinity_as_raw(value: Any) -> Any:
    """Python reads 1e400 as infinity. For 1e999 the host puts back the number that it sent."""
    if isinstance(value, dict):
        return {key: _infinity_as_raw(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_infinity_as_raw(item) for item in value]
    if isinstance(value, float) and math.isinf(value):
        return RawJSON("1e999" if value > 0 else "-1e999")
    return value


def _read_only(*_args: object, **_kwargs: object) -> NoReturn:
    raise TypeError(
        "ctx.config is read-only: use copy.deepcopy(ctx.config) for a copy that you can change"
    )


class FrozenDict(dict[str, object]):
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _read_only

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class FrozenList(list[object]):
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _read_only
    append = clear = extend = insert = pop = remove = reverse = sort = _read_only

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def freeze(value: Any) -> Any:
    """Makes a read-only copy, of real dicts and lists, which serialize and compare as usual."""
    if isinstance(value, dict):
        return FrozenDict({key: freeze(item) for key, item in value.items()})
    if isinstance(value, list):
        return FrozenList(map(freeze, value))
    return value
