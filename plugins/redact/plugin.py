"""Takes secrets and personal data out of what leaves a tool or a run.

Hooks on post_* and after_* run in reverse, so a high priority gives it the last word. On errors it
has a low one, so that a retry comes first.
"""

import re
from fnmatch import fnmatchcase
from typing import Any

from detectors import SECRET_NAME, clean_text
from plughost import Context, Error


def on_load(ctx: Context, state: None) -> None:
    on_reload(ctx)


def on_reload(ctx: Context) -> None:
    for name, pattern in ctx.config["patterns"].items():
        try:
            re.compile(pattern)
        except re.error as error:
            raise ValueError(f"config.json: patterns.{name}: {error}") from None


def post_tool_call(ctx: Context, event: dict[str, Any]) -> dict[str, Any] | None:
    if any(fnmatchcase(event["tool"], glob) for glob in ctx.config["except"]):
        return None
    return with_clean(ctx, event, "result")


def after_run(ctx: Context, event: dict[str, Any]) -> dict[str, Any] | None:
    return with_clean(ctx, event, "output")


def on_tool_error(ctx: Context, event: dict[str, Any]) -> None:
    error = event["error"]
    message = clean_text(error["message"], ctx.config)
    if message != error["message"]:
        # An error that names its plugin is passed on, and is not held against this one.
        raise Error(message, code=error["code"], plugin=error.get("plugin"))


def with_clean(ctx: Context, event: dict[str, Any], field: str) -> dict[str, Any] | None:
    cleaned = clean(ctx, event.get(field))
    return None if cleaned == event.get(field) else {**event, field: cleaned}


def clean(ctx: Context, value: Any) -> Any:
    if isinstance(value, str):
        return clean_text(value, ctx.config)
    if isinstance(value, list):
        return [clean(ctx, item) for item in value]
    if not isinstance(value, dict):
        return value
    cleaned: dict[str, Any] = {}
    for name in value:
        clean_name = clean_text(name, ctx.config)
        if clean_name != name:  # numbered, since two addresses get the same label
            clean_name += f" {len(cleaned) + 1}"
        cleaned[clean_name] = clean_member(ctx, value, name)
    return cleaned


def clean_member(ctx: Context, parent: dict[str, Any], name: str) -> Any:
    value = parent[name]
    is_media = name == "data" and parent.get("type") in ("image", "audio")
    if is_media or (name == "blob" and "uri" in parent):
        return value  # base64 in an MCP result, which a chance match would ruin
    if "password" in ctx.config["kinds"] and isinstance(value, str) and SECRET_NAME.search(name):
        return "[password]"
    return clean(ctx, value)
