"""Reads docstrings in the styles of Google, NumPy and Sphinx."""

from __future__ import annotations

import inspect
import re
import textwrap
from typing import NamedTuple

_NAMES = {"args", "arguments", "parameters", "params", "keyword args", "keyword arguments"}
_NAMES |= {"other parameters", "attributes"}
_RESULT = {"returns", "return", "yields"}

_FIELD = re.compile(r":(\w+)(?: [^:]*?(\w+))?:(?!`)(.*)", re.DOTALL)
_GOOGLE_ITEM = re.compile(r"[-* ]*`?(\w+)`? *(?:\(.*?\))? *:(.*)", re.DOTALL)
_NUMPY_ITEM = re.compile(r"\**(\w+(?:, *\w+)*)[^\n]*(.*)", re.DOTALL)


class Docstring(NamedTuple):
    text: str  # all but what the next two took
    names: dict[str, str]  # of parameters or attributes
    returns: str


def parse(docstring: str | None) -> Docstring:
    lines = inspect.cleandoc(docstring or "").splitlines()
    kept: list[str] = []
    names: dict[str, str] = {}
    returns, i = "", 0
    while i < len(lines):
        title = lines[i].strip().rstrip(":").lower()
        if title in _NAMES | _RESULT and _is_underlined(lines, i):
            end = next(
                (j for j in range(i + 2, len(lines)) if _is_underlined(lines, j)), len(lines)
            )
            items = _items(lines[i + 2 : end])
            if title in _RESULT:
                returns = " ".join(item.partition("\n")[2] for item in items)
            else:
                for match in filter(None, map(_NUMPY_ITEM.match, items)):
                    names.update(dict.fromkeys(re.split(", *", match[1]), match[2]))
        elif title in _NAMES | _RESULT and lines[i].rstrip().endswith(":"):
            end = _end_of_section(lines, i)
            if title in _RESULT:
                returns = " ".join(lines[i + 1 : end])
            else:
                matches = filter(None, map(_GOOGLE_ITEM.match, _items(lines[i + 1 : end])))
                names.update((match[1], match[2]) for match in matches)
        elif field := _FIELD.match("\n".join(lines[i : _end_of_indent(lines, i)])):
            end = _end_of_indent(lines, i)
            if field[1] in _RESULT:
                returns = field[3]
            elif field[1] in ("param", "parameter", "arg", "keyword", "ivar", "var") and field[2]:
                names[field[2]] = field[3]
        else:
            kept.append(lines[i])
            end = i + 1
        i = end
    names = {name: _one_line(text) for name, text in names.items()}
    return Docstring("\n".join(kept).strip(), names, _one_line(returns))


def _is_underlined(lines: list[str], i: int) -> bool:
    return i + 1 < len(lines) and re.fullmatch(r"-{3,}", lines[i + 1].strip()) is not None


def _end_of_indent(lines: list[str], i: int) -> int:
    return next((j for j in range(i + 1, len(lines)) if lines[j][:1].strip()), len(lines))


def _end_of_section(lines: list[str], i: int) -> int:
    """A section that is not indented ends at the next empty line."""
    end = _end_of_indent(lines, i)
    if end > i + 1:
        return end
    return next((j for j in range(end, len(lines)) if not lines[j].strip()), len(lines))


def _items(lines: list[str]) -> list[str]:
    """Splits a section where a line is indented least."""
    return re.split(r"\n(?=\S)", textwrap.dedent("\n".join(lines)).strip("\n"))


def _one_line(text: str) -> str:
    return " ".join(text.split())
