"""Refuses the names that pydantic takes for a field, and that its schema does not show.

Guards and the host's check go by the schema, so a value under such a name would get past them.
"""

from __future__ import annotations

import functools
import importlib
from collections.abc import Iterator
from typing import Any

from ._shapes import Convert, Keywords, Mismatch, convert_at

_MARK = "x-other-names"  # in an object's schema: for each such name, the one that is shown or None


def checker(adapter: Any) -> Convert:
    """Returns a function that raises Mismatch for a JSON value with such a name, at any depth."""
    root = adapter.json_schema(schema_generator=_marking_generator())
    defs = root.get("$defs", {})
    if _MARK not in repr(root):
        return lambda _value: None

    def check(schemas: list[Keywords], value: Any) -> None:
        if not schemas or not isinstance(value, (dict, list)):
            return
        applying = _applying(schemas, value, defs)
        if isinstance(value, dict):
            for schema in applying:
                _refuse_other_names(schema, value)
        for step, one in value.items() if isinstance(value, dict) else enumerate(value):
            inner = [part for schema in applying for part in _inside(schema, step)]
            convert_at(step, functools.partial(check, inner), one)

    return functools.partial(check, [root])


def _marking_generator() -> type:
    base: Any = importlib.import_module("pydantic.json_schema").GenerateJsonSchema

    class Generator(base):  # type: ignore[misc]
        config: Any = None  # of the innermost class that has one

        def generate_inner(self, schema: Any) -> Any:
            outer, self.config = self.config, schema.get("config", self.config)
            try:
                return super().generate_inner(schema)
            finally:
                self.config = outer

        def model_fields_schema(self, schema: Any) -> Any:
            return self._marked(super().model_fields_schema(schema), schema["fields"])

        def typed_dict_schema(self, schema: Any) -> Any:
            return self._marked(super().typed_dict_schema(schema), schema["fields"])

        def dataclass_args_schema(self, schema: Any) -> Any:
            fields = {field["name"]: field for field in schema["fields"]}
            return self._marked(super().dataclass_args_schema(schema), fields)

        def _marked(self, described: Keywords, fields: Any) -> Keywords:
            others = dict(_other_names(fields, described.get("properties", {}), self.config or {}))
            return {**described, _MARK: others} if others else described

    return Generator


def _other_names(
    fields: dict[str, Any], shown: Keywords, config: dict[str, Any]
) -> Iterator[tuple[str, str | None]]:
    for name, field in fields.items():
        paths = _paths(field.get("validation_alias", name))
        if config.get("validate_by_alias") is False:
            paths = []
        if config.get("populate_by_name") or config.get("validate_by_name"):
            paths.append([name])
        own = next((path[0] for path in paths if len(path) == 1 and path[0] in shown), None)
        if own is None and name in shown:
            raise TypeError(
                f"the schema shows the field {name!r}, which pydantic reads from elsewhere:"
                " give it a plain alias, or none"
            )
        for path in paths:
            if path[0] != own:
                yield path[0], own
        if name not in shown:  # pydantic would pass over it, and take the default
            yield name, own


def _paths(alias: Any) -> list[list[Any]]:
    """An alias is a name, a path, or a choice of paths."""
    if isinstance(alias, str):
        return [[alias]]
    return list(alias) if isinstance(alias[0], list) else [alias]


def _refuse_other_names(schema: Keywords, value: dict[str, Any]) -> None:
    for other, own in schema.get(_MARK, {}).items():
        if other not in value:
            continue
        if other not in schema.get("properties", {}):
            raise Mismatch(f"{other!r} is not in the schema" + (f": write {own!r}" if own else ""))
        if own not in value:
            raise Mismatch(
                f"{other!r} would set two fields" + (f": give {own!r} too" if own else "")
            )


def _applying(schemas: list[Any], value: Any, defs: Keywords) -> list[Keywords]:
    """Follows references and alternatives, but for those that the value's tag rules out."""
    found: dict[int, Keywords] = {}
    rest = list(schemas)
    while rest:
        schema = rest.pop()
        if not isinstance(schema, dict) or id(schema) in found or _ruled_out(schema, value):
            continue
        found[id(schema)] = schema
        rest.append(defs.get(schema.get("$ref", "").rpartition("/")[2]))
        for keyword in ("anyOf", "oneOf", "allOf"):
            rest.extend(schema.get(keyword, []))
    return list(found.values())


def _ruled_out(schema: Keywords, value: Any) -> bool:
    return isinstance(value, dict) and any(
        "const" in member and name in value and value[name] != member["const"]
        for name, member in schema.get("properties", {}).items()
    )


def _inside(schema: Keywords, step: str | int) -> list[Any]:
    if isinstance(step, int):
        return schema.get("prefixItems", [])[step : step + 1] or [schema.get("items")]
    if step in schema.get("properties", {}):
        return [schema["properties"][step]]
    return [schema.get("additionalProperties"), *schema.get("patternProperties", {}).values()]
