"""Keeps conversations in storage. Choose it in the settings with `slots: {session: sessions}`."""

from typing import Any

from plughost import Context

Message = dict[str, Any]


def session(ctx: Context, args: dict[str, Any]) -> Any:
    if args["action"] == "load":
        return ctx.call_tool("storage/get", {"key": args["session"]})
    messages = latest(args["messages"], ctx.config["max_turns"])
    return ctx.call_tool("storage/put", {"key": args["session"], "value": messages})


def latest(messages: list[Message], turns: int) -> list[Message]:
    """Cuts only before a user's message: a model refuses a tool's result without its call."""
    starts = [i for i, message in enumerate(messages) if message.get("role") == "user"]
    return messages[starts[-turns] :] if len(starts) > turns else messages
