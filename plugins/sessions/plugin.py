"""Keeps conversations in storage. Choose it in the settings with `slots: {session: sessions}`."""

import json
from typing import Any

from plughost import Context

Turn = list[dict[str, Any]]

CUT_MARK = "\n[shortened]"


def session(ctx: Context, args: dict[str, Any]) -> Any:
    if args["action"] == "load":
        return ctx.call_tool("storage/get", {"key": args["session"]})
    turns = split(args["messages"])[-ctx.config["max_turns"] :]
    room = ctx.shared_config("storage")["max_value_kb"] * 1024
    # Long turns are shortened before any is forgotten, and the last keeps the most.
    if size(turns) > room:
        turns[-1] = fit(turns[-1], room // 2)
    if size(turns) > room:
        turns[:-1] = [fit(turn, room // 8) for turn in turns[:-1]]
    while len(turns) > 1 and size(turns) > room:
        del turns[0]
    messages = [message for turn in turns for message in turn]
    return ctx.call_tool("storage/put", {"key": args["session"], "value": messages})


def split(messages: Turn) -> list[Turn]:
    """Cuts only before a user's message: a model refuses a tool's result without its call."""
    turns: list[Turn] = []
    for message in messages:
        if message.get("role") == "user" or not turns:
            turns.append([])
        turns[-1].append(message)
    return turns


def fit(turn: Turn, room: int) -> Turn:
    """Shortens the longest texts, or else keeps only the question and its answer."""
    fitted, longest = turn, room // 2
    while size(fitted) > room and longest >= 256:
        fitted, longest = shorten("", fitted, longest), longest // 2
    return fit([turn[0], turn[-1]], room) if size(fitted) > room and len(turn) > 2 else fitted


def shorten(key: str, value: Any, limit: int) -> Any:
    """The arguments of a call must stay JSON, and an image cannot be cut."""
    if isinstance(value, list):
        return [shorten(key, item, limit) for item in value]
    if isinstance(value, dict):
        if key == "content" and value.get("type") != "text" and size(value) > limit:
            return {"type": "text", "text": "[an attachment was left out]"}
        return {name: shorten(name, member, limit) for name, member in value.items()}
    if not isinstance(value, str) or len(value) <= limit:
        return value
    if key == "arguments":
        return json.dumps({"shortened": value[: limit // 4] + CUT_MARK})
    return value[: limit - len(CUT_MARK)] + CUT_MARK


def size(value: Any) -> int:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return len(text.encode(errors="backslashreplace"))
