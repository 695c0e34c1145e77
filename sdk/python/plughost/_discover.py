"""Finds the tools that a plugin's modules have marked with plughost.tool."""

from __future__ import annotations

import os
from types import ModuleType

from ._entry import Handler, spellings
from ._errors import Error, is_plugin_file
from ._hints import names_in
from ._log import Log
from ._tool import Mark, mark_of
from ._typed import TypedTool, defined


def find_tools(
    entry: ModuleType, marks: list[Mark], listed: list[str], log: Log
) -> dict[str, TypedTool]:
    """Returns the tools by name. listed has the names in the manifest.

    Those of an installed package count only if the entry imports them by name, so
    that a dependency cannot offer a tool unasked.
    """
    imported = {mark_of(value) for value in vars(entry).values() if callable(value)}
    tools: dict[str, TypedTool] = {}
    for mark in marks:
        own_name = getattr(defined(mark.function), "__name__", "")
        if not is_plugin_file(os.path.abspath(mark.file)) and mark not in imported:
            log.info(f"{own_name} of {mark.file} is no tool, since the entry does not import it")
            continue
        # The manifest's "get-user" is the function get_user, and must amend it, not stand beside it.
        spelled = [name for name in listed if own_name in spellings(name)]
        for name in spelled if spelled and "name" not in mark.fields else [None]:
            tool = TypedTool(mark, _outermost(mark), name)
            if tools.setdefault(tool.name, tool) is not tool:
                raise Error(
                    f"two tools are named {tool.name!r}: give one another name, with name=",
                    code="invalid",
                )
    return tools


def _outermost(mark: Mark) -> Handler:
    """Returns the function with the decorators above plughost.tool, which may be its guards."""
    inner = defined(mark.function)
    bound = names_in(inner.__module__).get(getattr(inner, "__qualname__", ""))
    if not callable(bound) or bound is inner:
        return mark.function
    return bound if mark_of(bound) in (mark, None) else mark.function
