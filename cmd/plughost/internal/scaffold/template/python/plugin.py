"""A tool is a typed function. A hook is the function of an event that manifest.json lists."""

from dataclasses import dataclass
from typing import Any

from plughost import Context, Deny, tool


@dataclass
class Greeting:
    text: str


@tool(read_only=True)
def greet(ctx: Context, name: str) -> Greeting:
    """Greet someone by name.

    Args:
        name: Whom to greet.
    """
    return Greeting(f"{ctx.config['greeting']}, {name}!")


def pre_tool_call(ctx: Context, event: dict[str, Any]) -> None:
    """Runs before each of this plugin's tools. Return the event to change it."""
    if event["args"].get("name") == "":
        raise Deny("the name is empty")
