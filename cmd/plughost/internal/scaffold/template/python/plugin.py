"""A tool or hook is the function of its name. manifest.json lists them."""

from typing import Any

from plughost import Context, Deny


def greet(ctx: Context, args: dict[str, Any]) -> dict[str, str]:
    """The host has checked args against the manifest, and the config against its schema."""
    return {"text": f"{ctx.config['greeting']}, {args['name']}!"}


def pre_tool_call(ctx: Context, event: dict[str, Any]) -> None:
    """Runs before each of this plugin's tools. Return the event to change it."""
    if event["args"].get("name") == "":
        raise Deny("the name is empty")
