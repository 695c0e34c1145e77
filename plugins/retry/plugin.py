"""Tries a failed tool call again. Each attempt passes the guards anew."""

from __future__ import annotations

import asyncio
from fnmatch import fnmatchcase
from typing import Any

from plughost import Context, Retry

LAST_ATTEMPT = 3  # the host makes no more


async def on_tool_error(ctx: Context, event: dict[str, Any]) -> Retry | None:
    tool, code, attempt = event["tool"], event["error"]["code"], event["attempt"]
    if attempt >= LAST_ATTEMPT:
        return None
    for rule in ctx.config["rules"]:
        if fnmatchcase(tool, rule["tool"]) and code in rule["on"]:
            next_tool = rule.get("fallback", tool)
            ctx.log("trying again", tool=tool, code=code, next=next_tool)
            if next_tool == tool:
                await asyncio.sleep(ctx.config["delay_ms"] * 2 ** (attempt - 1) / 1000)
            return Retry(tool=next_tool)
    return None
