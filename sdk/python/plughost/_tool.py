"""The decorator that makes a typed function a tool.

It only takes note. The function is read once its whole module has been imported,
so that its annotations may name what is defined further down.
"""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any, Literal, TypeVar, overload

Function = TypeVar("Function", bound=Callable[..., Any])

_MARK = "__plughost_tool__"


class Schema:
    """Keywords of JSON Schema for the host to check: Annotated[int, Schema(minimum=1)]."""

    def __init__(self, **keywords: Any) -> None:
        self.keywords = keywords


class Mark:
    """What the decorator was given. functools.wraps carries it to an outer decorator's function."""

    def __init__(
        self, function: Callable[..., Any], fields: dict[str, Any], file: str = ""
    ) -> None:
        self.function = function
        self.fields = fields
        self.file = file  # where the decorator was used


_recording: ContextVar[list[Mark]] = ContextVar("plughost.recording")


@contextlib.contextmanager
def recording() -> Iterator[list[Mark]]:
    """Collects the marks that are made meanwhile."""
    marks: list[Mark] = []
    token = _recording.set(marks)
    try:
        yield marks
    finally:
        _recording.reset(token)


def mark_of(function: object) -> Mark | None:
    mark = getattr(function, _MARK, None)
    return mark if isinstance(mark, Mark) else None


@overload
def tool(function: Function, /) -> Function: ...
@overload
def tool(
    *,
    name: str | None = None,
    description: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    returns: Mapping[str, Any] | None = None,
    read_only: bool | None = None,
    risk: Literal["low", "medium", "high"] | None = None,
    confirm: bool | None = None,
    timeout: str | float | None = None,
    concurrent: bool | None = None,
    internal: bool | None = None,
) -> Callable[[Function], Function]: ...
def tool(function: Any = None, /, **fields: Any) -> Any:
    """Makes a function a tool, which needs no entry in the manifest.

    Its name, description, parameters and result schema come from its signature and
    docstring. A parameter named ctx gets the Context. The keywords are the fields
    of a tool in a manifest, and timeout may also be a number of seconds.

    The function stays as it is, so tests and other code call it as usual.
    """
    if function is None:
        return functools.partial(tool, **fields)
    if not callable(function) or isinstance(function, type):
        raise TypeError('plughost.tool takes a function, and keywords such as name="forecast"')
    given = {key: value for key, value in fields.items() if value is not None}
    mark = Mark(function, given, sys._getframe(1).f_code.co_filename)
    _recording.get([]).append(mark)
    if not hasattr(function, "__name__") or hasattr(function, "__self__") or mark_of(function):
        function = functools.wraps(function)(functools.partial(function))  # it cannot take a mark
    setattr(function, _MARK, mark)
    return function
