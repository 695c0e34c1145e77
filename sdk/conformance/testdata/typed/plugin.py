from __future__ import annotations

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

import chores  # noqa: F401 - for its tools
import plughost


@plughost.tool(read_only=True, timeout=5)
async def forecast(ctx, city: str, start: date, unit: Literal["C", "F"] = "C") -> Forecast:
    """Tomorrow's weather.

    Args:
        city: Where.
    """
    if city == "Atlantis":
        raise plughost.ToolError("it has sunk")
    return Forecast(f"{city} in {unit} for {ctx.event}", start + timedelta(days=1))


@dataclass
class Forecast:
    text: str
    day: date


def on_load(ctx, state):
    ctx.add_tool("added", plughost.tool(double))


def double(n: int) -> int:
    return 2 * n
