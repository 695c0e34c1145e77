"""Makes a handler and a manifest's entry of a function that plughost.tool has marked."""

from __future__ import annotations

import inspect
import json
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, get_args

from . import _docstring, _pydantic
from ._context import Context
from ._describe import NO_DEFAULT, Describer
from ._errors import Answer, Error, Retry
from ._hints import Scope, names_in, resolve
from ._json import to_json
from ._scalars import plain
from ._shapes import Mismatch, Shape, record
from ._tool import Mark

_EMPTY = inspect.Parameter.empty


class TypedTool:
    """A handler of JSON. run is the marked function, or what other decorators made of it."""

    def __init__(self, mark: Mark, run: Callable[..., Any], name: str | None = None) -> None:
        self._run = run
        inner = defined(mark.function)
        self.name: str = name or mark.fields.get("name") or getattr(inner, "__name__", "")
        self._scope = Scope(getattr(inner, "__globals__", names_in(inner.__module__)), {})
        doc = _docstring.parse(mark.function.__doc__ if inner is mark.function else inner.__doc__)
        self._context: str | None = None  # the parameter that gets it
        self._factories: dict[str, Callable[[], Any]] = {}  # for the defaults in pydantic's Field
        try:
            if inspect.isasyncgenfunction(inner):
                raise TypeError(
                    "a tool has one result: return it, and send progress with ctx.chunk"
                )
            self._signature = inspect.signature(mark.function)
            self._arguments = self._describe_arguments(doc)
            self._result = self._describe_result()
            self.entry = self._make_entry(doc, mark.fields)
        except Exception as error:  # noqa: BLE001 - an annotation is code, and pydantic has its own
            code = getattr(inner, "__code__", None)
            place = f" ({code.co_filename}:{code.co_firstlineno})" if code else ""
            message = f"the tool {self.name!r} cannot be described: {error}{place}"
            raise Error(message, code="invalid") from None

    def __call__(self, ctx: Context, args: Any) -> Any:
        try:
            given = self._arguments.convert(args)
        except Mismatch as mismatch:
            message = f"the arguments of {self.name} do not fit: {mismatch}"
            raise Error(message, code="invalid") from None
        given.update((name, make()) for name, make in self._factories.items() if name not in given)
        if self._context is not None:
            given[self._context] = ctx
        # A first ctx goes by position too, as the wrappers of other decorators expect.
        leading = [
            given.pop(p.name, p.default)
            for i, p in enumerate(self._signature.parameters.values())
            if p.kind is p.POSITIONAL_ONLY
            or (i == 0 and p.name == self._context and p.kind is not p.KEYWORD_ONLY)
        ]
        result = self._run(*leading, **given)
        return self._awaited(result) if inspect.isawaitable(result) else self._in_json(result)

    async def _awaited(self, result: Awaitable[Any]) -> Any:
        return self._in_json(await result)

    def _in_json(self, result: Any) -> Any:
        if isinstance(result, (Answer, Retry, Error)):
            raise result
        try:
            return self._result.convert(result)
        except Mismatch as mismatch:
            raise Error(f"its result does not fit its annotation: {mismatch}") from None

    def _describe_arguments(self, doc: _docstring.Docstring) -> Shape:
        describer = Describer(reading=True)
        members, required, others = {}, [], None
        for p in self._signature.parameters.values():
            hint = Any if p.annotation is _EMPTY else p.annotation
            default = NO_DEFAULT if p.default is _EMPTY else p.default
            try:
                if p.name in ("ctx", "_ctx") or self._is_context(hint):
                    self._context = p.name
                    continue
                _refuse_if_misplaced(p)
                if p.kind is p.VAR_KEYWORD:
                    others = describer.shape(hint, self._scope)
                    continue
                if _pydantic.is_field(default):
                    hint, default = self._take_field(p.name, hint, default)
                members[p.name] = describer.member(
                    hint, self._scope, default, doc.names.get(p.name)
                )
            except TypeError as error:
                raise TypeError(f"the parameter {p.name!r}: {error}") from None
            if default is NO_DEFAULT and p.name not in self._factories:
                required.append(p.name)
        return describer.whole(record(members, required, others))

    def _is_context(self, hint: Any) -> bool:
        kind = resolve(hint, self._scope)[0]
        return kind is Context or get_args(kind) in ((Context, type(None)), (type(None), Context))

    def _take_field(self, name: str, hint: Any, field: Any) -> tuple[Any, Any]:
        """Returns the hint and the default of a parameter such as `n: int = Field(3, gt=0)`."""
        if not field.is_required():
            self._factories[name] = lambda: field.get_default(call_default_factory=True)
        shown = NO_DEFAULT if field.is_required() or field.default_factory else field.default
        notes = [*field.metadata, *filter(None, [field.description])]
        hint = resolve(hint, self._scope)[0]
        return Annotated[(hint, *notes)] if notes else hint, shown

    def _describe_result(self) -> Shape:
        hint, describer = self._signature.return_annotation, Describer(reading=False)
        if hint is _EMPTY:
            return Shape({}, plain)
        try:
            return describer.whole(describer.shape(hint, self._scope))
        except TypeError as error:
            raise TypeError(f"its result: {error}") from None

    def _make_entry(self, doc: _docstring.Docstring, fields: dict[str, Any]) -> dict[str, Any]:
        entry = {"description": doc.text, "parameters": self._arguments.schema}
        if self._result.schema not in ({}, {"type": "null"}):
            said = {"description": doc.returns} if doc.returns else {}
            entry["returns"] = {**self._result.schema, **said}
        entry.update(fields, name=self.name)
        if isinstance(timeout := entry.get("timeout"), (int, float)):
            entry["timeout"] = f"{timeout:f}s"
        return json.loads(to_json(entry))  # type: ignore[no-any-return]


def defined(function: Callable[..., Any]) -> Any:
    """Returns the function as its author wrote it, below any decorators and partials."""
    inner = inspect.unwrap(function)
    return defined(inner.func) if hasattr(inner, "func") and hasattr(inner, "keywords") else inner


def _refuse_if_misplaced(p: inspect.Parameter) -> None:
    if p.kind is p.VAR_POSITIONAL:
        raise TypeError("arguments come by name, so take a list")
    if p.annotation is not _EMPTY:
        return
    if p.name in ("self", "cls"):
        raise TypeError("a method needs its object: call plughost.tool(service.method) instead")
    if p.name == "args":
        raise TypeError("each argument is a parameter of its own, as in (ctx, city: str)")
