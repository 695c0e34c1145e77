"""Remembers facts in storage, and brings them up when their words come up again.

Storage keeps callers apart, also in the calls that a plugin makes for them.
"""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from typing import Any

from plughost import Context

STOP_WORDS = r"an?|and|are|do(es)?|for|how|i|in|is|it|me|my|of|on|s|that|the|to|was|what|with|you"


def remember(ctx: Context, args: dict[str, Any]) -> dict[str, str]:
    text = " ".join(args["text"].split())
    key = hashlib.sha256(text.encode()).hexdigest()[:12]  # a fact told twice is kept once
    ctx.call_tool("storage/put", {"key": key, "value": text})
    return {"id": key}


def forget(ctx: Context, args: dict[str, Any]) -> Any:
    return ctx.call_tool("storage/delete", {"key": args["id"]})


def recall(ctx: Context, args: dict[str, Any]) -> dict[str, list[dict[str, str]]]:
    facts, wanted = ctx.call_tool("storage/scan"), words(args["query"])
    shared = {key: found for key, text in facts.items() if (found := words(text) & wanted)}
    # A word that fewer facts have counts for more.
    frequency = Counter(word for found in shared.values() for word in found)
    best = sorted(shared, key=lambda key: -sum(1 / frequency[word] for word in shared[key]))
    return {"facts": [{"id": key, "text": facts[key]} for key in best[: ctx.config["limit"]]]}


def before_build_messages(ctx: Context, event: dict[str, Any]) -> dict[str, Any] | None:
    query = event["input"]
    if isinstance(query, list):
        query = " ".join(part.get("text", "") for part in query)
    # As a tool call, so that guards and redaction apply to what the model is told.
    facts = ctx.call_tool("memory/recall", {"query": query})["facts"]
    if not facts:
        return None
    lines = "".join(f"\n- {fact['text']}" for fact in facts)
    return {**event, "system": f"{event['system']}\n\nYou remember:{lines}".lstrip()}


def words(text: str) -> set[str]:
    return {
        word for word in re.findall(r"\w+", text.casefold()) if not re.fullmatch(STOP_WORDS, word)
    }
