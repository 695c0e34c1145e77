"""The types that are a string, a number, a boolean or null in JSON."""

from __future__ import annotations

import base64
import dataclasses
import enum
import numbers
import re
from collections.abc import Coroutine, Iterator, KeysView, Mapping, ValuesView
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path, PurePath
from typing import Any, NamedTuple
from uuid import UUID

from . import _pydantic
from ._json import AWAIT_IT, RawJSON, to_json
from ._shapes import Convert, Keywords, Mismatch, Shape, convert_members, wrong_type


def scalar(kind: type, reading: bool) -> Shape | None:
    """Returns the shape of one of these types, for arguments if reading and else for results."""
    if kind in _NATIVE:
        return _NATIVE[kind]
    if kind is RawJSON:
        return Shape({}, (lambda value: RawJSON(to_json(value))) if reading else plain)
    text = _TEXTS.get(kind)
    if text is None:
        return None

    def read(value: Any) -> Any:
        try:
            return text.parse(_string(value))
        except (ValueError, ArithmeticError):
            raise Mismatch(f"want {text.wanted}") from None

    def write(value: Any) -> Any:
        if not isinstance(value, kind) or (kind is date and isinstance(value, datetime)):
            raise wrong_type(value, kind.__name__)
        return text.write(value)

    return Shape({"type": "string", **text.keywords}, read if reading else write)


def plain(value: Any, strict: bool = False) -> Any:
    """Turns a value that has no declared type into JSON, by the type that it has.

    If strict, it uses up no iterator, which may be an open file or have no end, and masks no secret.
    """
    if isinstance(value, enum.Enum):
        return plain(value.value, strict)
    if value is None or isinstance(value, (str, int, float, RawJSON)):
        return value
    if dataclasses.is_dataclass(type(value)) and not _pydantic.owns_type(type(value)):
        value = {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return convert_members(value, as_key, lambda item: plain(item, strict))
    if isinstance(value, Iterator) and strict:
        raise Mismatch(f"found {type(value).__name__}, which is an iterator: use a list")
    if isinstance(value, (list, tuple, set, frozenset, Iterator, ValuesView, KeysView)):
        return [plain(item, strict) for item in value]
    for kind, text in _TEXTS.items():
        if isinstance(value, kind):
            return text.write(value)
    if isinstance(value, Coroutine):
        raise Mismatch(AWAIT_IT)
    return _pydantic.plain(value, strict)


def as_key(value: Any) -> str:
    key = plain(value)
    if isinstance(key, (list, dict)):
        raise Mismatch(f"a {type(value).__name__} cannot be a key in JSON: use a string")
    return key if isinstance(key, str) else to_json(key)


def _exactly(kind: type, wanted: str) -> Convert:
    def convert(value: Any) -> Any:
        if not isinstance(value, kind):
            raise wrong_type(value, wanted)
        return value

    return convert


_string = _exactly(str, "a string")


def _integer(value: Any) -> int:
    is_whole = isinstance(value, float) and value.is_integer()  # to JSON, 3.0 is an integer
    if isinstance(value, bool) or not (is_whole or isinstance(value, (int, numbers.Integral))):
        raise wrong_type(value, "an integer")
    return int(value)


def _number(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, (float, numbers.Real)):
        raise wrong_type(value, "a number")
    try:
        return float(value)
    except OverflowError:
        raise Mismatch("the number is too large for a float") from None


_NATIVE = {
    type(None): Shape({"type": "null"}, _exactly(type(None), "null")),
    bool: Shape({"type": "boolean"}, _exactly(bool, "true or false")),
    int: Shape({"type": "integer"}, _integer),
    float: Shape({"type": "number"}, _number),
    str: Shape({"type": "string"}, _string),
}


def _strict_iso(text: str) -> str:
    """Before 3.11, fromisoformat reads no "Z", no "+0100", and only 3 or 6 digits of a fraction."""
    text = re.sub(r"[.,](\d+)", lambda match: "." + match[1][:6].ljust(6, "0"), text.upper())
    return re.sub(r"(:.*[-+]\d\d)(\d\d)$", r"\1:\2", text.replace("Z", "+00:00"))


def _parse_duration(text: str) -> timedelta:
    weeks, days, hours, minutes, seconds = (rf"(?:([\d.]+){unit})?" for unit in "WDHMS")
    match = re.fullmatch(rf"([-+]?)P(?=.){weeks}{days}(?:T(?=.){hours}{minutes}{seconds})?", text)
    if match is None:
        raise ValueError(text)
    w, d, h, m, s = (float(amount or 0) for amount in match.groups()[1:])
    length = timedelta(weeks=w, days=d, hours=h, minutes=m, seconds=s)
    return -length if match[1] == "-" else length


def _write_duration(value: timedelta) -> str:
    length = abs(value)
    seconds = f"{length.seconds}.{length.microseconds:06}".rstrip("0").rstrip(".")
    return f"{'-' * (value != length)}P{f'{length.days}D' if length.days else ''}T{seconds}S"


def _parse_decimal(text: str) -> Decimal:
    if not (number := Decimal(text)).is_finite():
        raise ValueError(text)
    return number


class _Text(NamedTuple):
    keywords: Keywords
    wanted: str
    parse: Convert
    write: Convert


# datetime comes before date, its base class.
_TEXTS: dict[type, _Text] = {
    datetime: _Text(
        {"format": "date-time"},
        "a date and a time, such as 2030-01-31T09:30:00Z",
        lambda text: datetime.fromisoformat(_strict_iso(text)),
        datetime.isoformat,
    ),
    date: _Text(
        {"format": "date"}, "a date, such as 2030-01-31", date.fromisoformat, date.isoformat
    ),
    time: _Text(
        {"format": "time"},
        "a time, such as 09:30:00",
        lambda text: time.fromisoformat(_strict_iso(text)),
        time.isoformat,
    ),
    timedelta: _Text(
        {"format": "duration"},
        "a duration without years or months, such as P1DT2H30M",
        _parse_duration,
        _write_duration,
    ),
    UUID: _Text({"format": "uuid"}, "a UUID", UUID, str),
    Decimal: _Text({}, 'a number in quotes, such as "19.99"', _parse_decimal, str),
    Path: _Text({}, "a path", Path, str),
    PurePath: _Text({}, "a path", PurePath, str),
    bytes: _Text(
        {"contentEncoding": "base64"},
        "base64",
        lambda text: base64.b64decode(text, validate=True),
        lambda value: base64.b64encode(value).decode(),
    ),
}
