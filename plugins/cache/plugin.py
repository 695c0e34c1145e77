"""Answers repeated tool calls from memory.

Its low priority makes it the last hook before a tool and the first after it. So it sees the final
arguments and the raw result, and the other hooks treat a hit as they treat any call.

The handlers are async and never wait, so they take turns on one thread and need no lock.
"""

from __future__ import annotations

import hashlib
import json
import time
from collections import Counter, defaultdict, deque
from fnmatch import fnmatchcase
from typing import Any, TypedDict

from plughost import Answer, Context, RawJSON

UNNAMED = ("", "admin", "default")  # all the callers of a host that names none: they are one user


class Entry(TypedDict):
    owner: str
    tool: str
    time: float
    result: str  # as JSON


entries: dict[str, Entry] = {}  # oldest first
counts: dict[str, dict[str, int]] = defaultdict(lambda: {"hits": 0, "misses": 0})  # by owner
# The tool and key of each call that missed, by call_id. If a retry turns to another tool, the
# result is still filed under what was asked for.
missed: dict[str, tuple[str, str]] = {}


async def on_load(ctx: Context, state: dict[str, Any] | None) -> None:
    if state:
        # The state of version 1.0 has no owners.
        for key, entry in state["entries"]:
            entry.setdefault("owner", "")
            entries[key] = entry
        counts.update({"": state["counts"], **state.get("counts_by_owner", {})})
    prune(ctx)


async def on_reload(ctx: Context) -> None:
    prune(ctx)


async def on_unload(ctx: Context) -> dict[str, Any]:
    prune(ctx)
    return {"entries": list(entries.items()), "counts": counts[""], "counts_by_owner": counts}


async def pre_tool_call(ctx: Context, event: dict[str, Any]) -> Answer | None:
    if not is_cached(ctx, event["tool"]):
        return None
    # Two decimals can be one float, so their digits count too.
    digits = json.loads(ctx.raw("args").text, parse_float=str)
    call = json.dumps([ctx.source, event["tool"], event["args"], digits], sort_keys=True)
    # A tool may answer each source and each caller differently, as storage does.
    key = hashlib.sha256(call.encode()).hexdigest() + owner(ctx)
    if (entry := entries.get(key)) and is_fresh(ctx, entry):
        counts[owner(ctx)]["hits"] += 1
        missed.pop(event["call_id"], None)
        return Answer(RawJSON(entry["result"]))
    counts[owner(ctx)]["misses"] += 1
    missed.setdefault(event["call_id"], (event["tool"], key))
    return None


async def post_tool_call(ctx: Context, event: dict[str, Any]) -> None:
    if event["call_id"] in missed:
        tool, key = missed[event["call_id"]]
        entries.pop(key, None)
        result = ctx.raw("result").text
        entries[key] = Entry(owner=owner(ctx), tool=tool, time=time.time(), result=result)
        prune(ctx)


async def on_tool_done(ctx: Context, event: dict[str, Any]) -> None:
    missed.pop(event["call_id"], None)


async def stats(ctx: Context, args: dict[str, Any]) -> dict[str, int]:
    prune(ctx)
    own = sum(entry["owner"] == owner(ctx) for entry in entries.values())
    return {"entries": own, **counts[owner(ctx)], "ttl": ctx.config["ttl"]}


def owner(ctx: Context) -> str:
    return "" if ctx.caller in UNNAMED else ctx.caller


def is_cached(ctx: Context, tool: str) -> bool:
    return any(fnmatchcase(tool, glob) for glob in ctx.config["tools"])


def is_fresh(ctx: Context, entry: Entry) -> bool:
    return bool(0 <= time.time() - entry["time"] < ctx.config["ttl"])


def prune(ctx: Context) -> None:
    """Keeps what the config allows. Whoever has most makes room, so none crowds out another."""
    room = ctx.config["max_kb"] * 1024
    used: Counter[str] = Counter()
    queues: dict[str, deque[tuple[str, int]]] = defaultdict(deque)
    for key, entry in list(entries.items()):
        size = len(key) + len(entry["tool"]) + len(entry["result"])
        if size <= room and is_fresh(ctx, entry) and is_cached(ctx, entry["tool"]):
            used[entry["owner"]] += size
            queues[entry["owner"]].append((key, size))
        else:
            del entries[key]
    while sum(used.values()) > room:
        [(largest, _)] = used.most_common(1)
        key, size = queues[largest].popleft()
        used[largest] -= size
        del entries[key]
