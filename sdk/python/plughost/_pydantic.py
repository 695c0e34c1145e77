"""Leaves pydantic's own types to pydantic, which is imported only if the plugin uses it."""

from __future__ import annotations

import dataclasses
import importlib
import json
import sys
from typing import Any

from . import _aliases
from ._json import to_json
from ._shapes import Keywords, Mismatch, Shape, wrong_type

_PACKAGES = ("pydantic", "pydantic_core", "annotated_types")


def owns_type(kind: Any) -> bool:
    marks = ("__get_pydantic_core_schema__", "__pydantic_fields__", "__get_validators__")
    return any(hasattr(kind, mark) for mark in marks)


def owns_note(note: object) -> bool:
    """Tells whether an argument of Annotated is for pydantic, such as Field(gt=0)."""
    return type(note).__module__.partition(".")[0] in _PACKAGES or owns_type(note)


def is_field(default: object) -> bool:
    return type(default).__name__ == "FieldInfo" and owns_note(default)


def shape(hint: Any, reading: bool, defs: dict[str, Keywords]) -> Shape:
    """Returns the shape of a type, and adds what its schema refers to to defs."""
    try:
        pydantic = importlib.import_module("pydantic")
        adapter = pydantic.TypeAdapter(hint)
    except (ImportError, AttributeError):
        raise TypeError(f"{hint!r} needs pydantic 2 or later: install that") from None
    mode = "validation" if reading else "serialization"
    prefix = ""
    while True:  # until no name in defs is taken by another type
        schema = adapter.json_schema(mode=mode, ref_template=f"#/$defs/{prefix}{{model}}")
        own = {prefix + name: part for name, part in schema.pop("$defs", {}).items()}
        if all(defs.get(name, part) == part for name, part in own.items()):
            break
        prefix += "_"
    defs.update(own)
    if "$ref" in schema:
        schema = {**own[schema.pop("$ref").rpartition("/")[2]], **schema}
    refuse_other_names = _aliases.checker(adapter) if reading else None

    def read(value: Any) -> Any:
        if refuse_other_names:
            refuse_other_names(value)
        try:
            return adapter.validate_json(to_json(value))  # a strict model takes a date only so
        except pydantic.ValidationError as error:
            raise Mismatch("; ".join(map(_explain, error.errors()))) from None

    def write(value: Any) -> Any:
        is_model = isinstance(hint, type) and hasattr(hint, "__pydantic_validator__")
        if is_model and isinstance(value, dict):
            try:
                value = adapter.validate_python(value)
            except pydantic.ValidationError as error:
                raise Mismatch("; ".join(map(_explain, error.errors()))) from None
        elif is_model and not isinstance(value, hint):
            raise wrong_type(value, hint.__name__)
        return json.loads(adapter.dump_json(value, by_alias=True))

    return Shape(schema, read if reading else write, (hint,) if isinstance(hint, type) else ())


def plain(value: Any, strict: bool) -> Any:
    """Turns a model that has no declared type into JSON."""
    if "pydantic_core" not in sys.modules or not owns_type(type(value)):
        raise Mismatch(f"JSON has no form for a {type(value).__name__}")
    if strict:
        _refuse_losses(value)
    return sys.modules["pydantic_core"].to_jsonable_python(value, by_alias=True)


def _refuse_losses(value: Any) -> None:
    if hasattr(value, "get_secret_value"):
        raise Mismatch("pydantic would write a secret as stars: use its get_secret_value()")
    kind = type(value)
    fields = getattr(kind, "model_fields", None) or getattr(kind, "__pydantic_fields__", None)
    if fields:
        for name, field in fields.items():
            if field.exclude:
                raise Mismatch(f"pydantic would leave out {kind.__name__}.{name}: pass a dict")
        extra = getattr(value, "__pydantic_extra__", None)
        value = [extra, *(getattr(value, name, None) for name in fields)]
    elif dataclasses.is_dataclass(value):
        value = [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, (list, tuple, set, frozenset)):
        for item in value:
            _refuse_losses(item)


def _explain(problem: dict[str, Any]) -> str:
    return ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"]]))
