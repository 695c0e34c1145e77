"""Runs a chat function that is a generator."""

from __future__ import annotations

from types import AsyncGeneratorType, GeneratorType

from ._context import Context
from ._errors import Error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import AsyncGenerator, Generator
    from typing import Any


def stream(ctx: Context, result: Any) -> Any:
    """Sends what a generator yields as chunks, and returns what it returns, or an awaitable."""
    if isinstance(result, GeneratorType):
        return _send_chunks(ctx, result)
    if isinstance(result, AsyncGeneratorType):
        return _send_chunks_async(ctx, result)
    return result


def _send_chunks(ctx: Context, chunks: Generator[Any, None, Any]) -> Any:
    try:
        while not ctx.cancelled:
            ctx.chunk(next(chunks))
    except StopIteration as end:
        return end.value
    finally:
        chunks.close()
    raise Error("the call was cancelled")


async def _send_chunks_async(ctx: Context, chunks: AsyncGenerator[Any, None]) -> None:
    """Python lets no async generator return a value, so the chunks are all there is."""
    import asyncio

    try:
        async for chunk in chunks:
            ctx.chunk(chunk)
            await asyncio.sleep(0)  # lets a cancellation in, even if the generator never waits
    finally:
        await chunks.aclose()
