"""Finds the shape of a type hint."""

from __future__ import annotations

import dataclasses
import enum
import functools
import json
import re
import types
from collections import abc
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from . import _docstring, _pydantic
from ._hints import Scope, names_in, resolve
from ._scalars import as_key, plain, scalar
from ._shapes import (
    Keywords,
    Mismatch,
    Shape,
    array,
    choice,
    fixed_array,
    mapping,
    record,
    wrong_type,
)
from ._tool import Schema
from ._unions import union

NO_DEFAULT: Any = dataclasses.MISSING

_LISTS = (list, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable)
_SETS = {set: set, abc.Set: set, abc.MutableSet: set, frozenset: frozenset}
_MAPPINGS = (dict, abc.Mapping, abc.MutableMapping)
_QUALIFIERS = ("Required", "NotRequired", "ReadOnly", "Final")


class Describer:
    """Makes the shapes of one schema: that of the arguments if reading, or else of the result.

    A type that has no shape raises TypeError.
    """

    def __init__(self, reading: bool) -> None:
        self._reading = reading
        self._any = Shape({}, (lambda value: value) if reading else plain)
        self._defs: dict[str, Keywords] = {}
        self._open: dict[Any, list[Shape]] = {}  # for each, its shape once that is made
        self._recursive: dict[Any, str] = {}  # their names in _defs

    def whole(self, shape: Shape) -> Shape:
        """Adds to the outermost shape what it refers to."""
        return shape.with_keywords({"$defs": self._defs} if self._defs else {})

    def member(self, hint: Any, scope: Scope, default: Any, description: str | None) -> Shape:
        """Describes a parameter or a field."""
        shape = self.shape(hint, scope)
        if default is None and shape.schema and not _takes(shape, None):  # as in `n: int = None`
            shape = union([shape, self.shape(None, scope)], self._reading)
        if description:
            shape = shape.with_keywords({"description": description})
        if default is NO_DEFAULT or not self._reading:
            return shape
        try:
            shown = Describer(reading=False).shape(hint, scope).convert(default)
            shape.convert(json.loads(json.dumps(shown, allow_nan=False)))
        except (Mismatch, ValueError):  # a sentinel, which says nothing to a caller
            return shape
        return shape.with_keywords({"default": shown})

    def shape(self, hint: Any, scope: Scope) -> Shape:
        hint, scope = resolve(type(None) if hint is None else hint, scope)
        origin, arguments = get_origin(hint) or hint, get_args(hint)
        if hint is None or hint is Any or hint is object:
            return self._any if hint else self.shape(type(None), scope)
        if isinstance(hint, TypeVar):
            return self.shape(*scope.variables.get(hint, (hint.__bound__ or Any, scope)))
        if origin is Annotated:
            return self._annotated(hint, scope)
        if qualifier_of(hint):
            return self.shape(arguments[0], scope)
        if origin is Union or origin is getattr(types, "UnionType", Union):
            return union([self.shape(argument, scope) for argument in arguments], self._reading)
        if origin is Literal or getattr(origin, "_name", None) == "Literal":
            return self._choice(list(arguments))
        if hasattr(hint, "__supertype__"):  # a NewType
            return self.shape(hint.__supertype__, scope)
        if _pydantic.owns_type(origin):
            return _pydantic.shape(hint, self._reading, self._defs)
        shape = scalar(origin, self._reading) if isinstance(origin, type) else None
        shape = shape or self._container(origin, arguments, scope) or self._named(hint, scope)
        if shape is None:
            name = hint.__name__ if origin is hint and isinstance(hint, type) else repr(hint)
            raise TypeError(
                f"JSON has no form for {name}: use str, int, float, bool, a list, a dict,"
                " a dataclass, a TypedDict, an enum, a date or a pydantic model"
            )
        return shape

    def _annotated(self, hint: Any, scope: Scope) -> Shape:
        inner, *notes = get_args(hint)
        if theirs := [note for note in notes if _pydantic.owns_note(note)]:
            resolved = Annotated[(resolve(inner, scope)[0], *theirs)]  # type: ignore[valid-type]
            shape = _pydantic.shape(resolved, self._reading, self._defs)
        else:
            shape = self.shape(inner, scope)
        for note in notes:
            note = getattr(note, "documentation", note)  # that of typing_extensions.Doc
            if isinstance(note, str):
                shape = shape.with_keywords({"description": note})
            elif isinstance(note, Schema):
                shape = shape.with_keywords(note.keywords)
        return shape

    def _choice(self, values: list[Any]) -> Shape:
        try:
            in_json = plain(values)
        except Mismatch as mismatch:
            raise TypeError(str(mismatch)) from None
        if not values:
            raise TypeError("an enum needs a member")
        if self._reading:
            return choice(in_json, values, in_json)
        return choice(values + in_json, in_json + in_json, in_json)

    def _container(self, origin: Any, arguments: tuple[Any, ...], scope: Scope) -> Shape | None:
        def argument(i: int) -> Shape:
            return self.shape(arguments[i], scope) if arguments else self._any

        if origin is tuple and arguments and arguments[-1] is not ...:
            items = [self.shape(item, scope) for item in arguments if item != ()]
            return fixed_array(items, tuple if self._reading else list)
        if origin is tuple:
            return array(argument(0), tuple if self._reading else list)
        if origin in _LISTS or (origin in (abc.Iterator, abc.Generator) and not self._reading):
            return array(argument(0), list)
        if origin in _SETS:
            if argument(0).schema.get("type") == "object":
                raise TypeError("a set holds strings, numbers and tuples: use a list for objects")
            return array(argument(0), _SETS[origin] if self._reading else _in_order)
        if origin in _MAPPINGS:
            return mapping(self._as_key(argument(0)), argument(1))
        return None

    def _as_key(self, key: Shape) -> Shape:
        """JSON's keys are strings, so an integer is spelled out."""
        if not key.schema and not self._reading:
            return Shape({}, as_key)
        if not key.schema or key.schema.get("type") == "string":
            return key
        if key.schema.get("type") != "integer":
            raise TypeError("the keys of a dict must be strings or integers in JSON")

        def read(text: str) -> Any:
            if not re.fullmatch("0|-?[1-9][0-9]*", text):
                raise Mismatch("want an integer as the key")
            return key.convert(int(text))

        convert = read if self._reading else lambda value: str(key.convert(value))
        return Shape({"pattern": "^(0|-?[1-9][0-9]*)$"}, convert)

    def _named(self, hint: Any, scope: Scope) -> Shape | None:
        """Describes a class or an alias, which may contain itself."""
        origin = get_origin(hint) or hint
        if hint in self._open:
            made = self._open[hint]
            name = self._recursive.setdefault(hint, f"{origin.__name__}{len(self._recursive) + 1}")
            return Shape({"$ref": "#/$defs/" + name}, functools.partial(_convert_later, made))
        variables = getattr(origin, "__parameters__", ())
        inside = Scope(
            names_in(getattr(origin, "__module__", None)),
            dict(
                zip(variables, [(one, scope) for one in get_args(hint) or [Any] * len(variables)])
            ),
        )
        self._open[hint] = []
        shape = self._definition(origin, inside)
        made = self._open.pop(hint)
        if shape is not None:
            made.append(shape)
            if hint in self._recursive:
                self._defs[self._recursive[hint]] = shape.schema
        return shape

    def _definition(self, kind: Any, scope: Scope) -> Shape | None:
        if type(kind).__name__ == "TypeAliasType":
            return self.shape(kind.__value__, scope)
        if not isinstance(kind, type):
            return None
        if issubclass(kind, enum.Enum):
            return self._choice(list(kind))
        if dataclasses.is_dataclass(kind):
            return self._dataclass(kind, scope)
        if hasattr(kind, "__required_keys__"):
            return self._typed_dict(kind, scope)
        if issubclass(kind, tuple) and hasattr(kind, "_fields"):
            hints = getattr(kind, "__annotations__", {})
            items = [self._field(kind, name, hints.get(name, Any), scope) for name in kind._fields]
            return fixed_array(items, (lambda values: kind(*values)) if self._reading else list)
        return None

    def _field(
        self, kind: type, name: str, hint: Any, scope: Scope, default: Any = NO_DEFAULT
    ) -> Shape:
        docs = (_docstring.parse(vars(base).get("__doc__")).names for base in kind.__mro__[:-1])
        description = next((names[name] for names in docs if name in names), None)
        try:
            return self.member(hint, scope, default, description)
        except TypeError as error:
            raise TypeError(f"{kind.__name__}.{name}: {error}") from None

    def _typed_dict(self, kind: Any, scope: Scope) -> Shape:
        members, required = {}, []
        for name, hint in kind.__annotations__.items():
            members[name] = self._field(kind, name, hint, scope)
            said = qualifier_of(resolve(hint, scope)[0])  # the class cannot see it in text
            if said == "Required" or (said != "NotRequired" and name in kind.__required_keys__):
                required.append(name)
        fields = record(members, required, None if self._reading else self._any)

        def write(value: Any) -> Any:
            if isinstance(value, abc.Mapping):
                value = {name: one for name, one in value.items() if name in members}
            return fields.convert(value)

        return fields if self._reading else Shape(fields.schema, write)

    def _dataclass(self, kind: Any, scope: Scope) -> Shape:
        members, required = {}, []
        for field in dataclasses.fields(kind):
            if self._reading and not field.init:
                continue
            bases = (base for base in kind.__mro__ if field in _own_fields(base))
            home = Scope(names_in([*bases][-1].__module__), scope.variables)
            members[field.name] = self._field(kind, field.name, field.type, home, field.default)
            if not self._reading or field.default is field.default_factory is NO_DEFAULT:
                required.append(field.name)
        fields = record(members, required, None if self._reading else self._any)

        def read(value: Any) -> Any:
            given = fields.convert(value)
            try:
                return kind(**given)
            except ValueError as error:  # from its __post_init__
                raise Mismatch(str(error)) from None

        def write(value: Any) -> Any:
            if not isinstance(value, kind):
                raise wrong_type(value, kind.__name__)
            return fields.convert({name: getattr(value, name) for name in members})

        return Shape(fields.schema, read if self._reading else write, (kind,))


def qualifier_of(hint: Any) -> str | None:
    """Goes by name, since typing_extensions has its own NotRequired and the like."""
    while get_origin(hint) is Annotated:
        hint = get_args(hint)[0]
    name = getattr(get_origin(hint), "_name", None)
    return name if name in _QUALIFIERS else None


def _own_fields(kind: type) -> abc.Iterable[Any]:
    return vars(kind).get("__dataclass_fields__", {}).values()  # type: ignore[no-any-return]


def _convert_later(made: list[Shape], value: Any) -> Any:
    if not made:  # only a default is converted this early
        raise Mismatch("its type is not yet described")
    return made[0].convert(value)


def _takes(shape: Shape, value: Any) -> bool:
    try:
        shape.convert(value)
    except Mismatch:
        return False
    return True


def _in_order(items: list[Any]) -> list[Any]:
    """A set's own order changes from one process to the next."""
    try:
        return sorted(items)
    except TypeError:
        return items
