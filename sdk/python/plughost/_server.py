"""Serves the host's calls."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import AsyncGenerator, Awaitable, Generator
from functools import partial
from types import AsyncGeneratorType, GeneratorType
from typing import TYPE_CHECKING, Any

from ._channel import Channel, Message, encode
from ._context import Call, Context, Plugin
from ._entry import Handler, find_handlers, load
from ._errors import Answer, Error, Retry, format_traceback, to_failure
from ._json import freeze, to_json, typed_to_json
from ._log import capture_logging
from ._readers import run_readers
from ._tool import recording
from ._workers import Job, Threads

if TYPE_CHECKING:
    import asyncio

PROTOCOL = 1

_DELIBERATE = (Answer, Retry, Error)  # ways to end a call that log no traceback
_NOT_BEGUN = "the call was cancelled before it began"


def serve(entry: str, bytecode_dir: str) -> None:
    """Runs the plugin until the host hangs up."""
    channel = Channel()
    server = _Server(Plugin(channel), entry, bytecode_dir)
    capture_logging(server.plugin.log)
    with contextlib.suppress(EOFError):
        while not server.has_hello:  # the entry file is imported on the main thread
            server.read_once(False)
        run_readers(channel, server.read_once)


class _Server:
    def __init__(self, plugin: Plugin, entry: str, bytecode_dir: str) -> None:
        self.plugin = plugin
        self.has_hello = False
        self._load = partial(load, entry, bytecode_dir)
        self._threads = Threads()
        self._declared: dict[str, Handler] = {}
        self._handlers = self._declared  # with the tools that on_load added
        self._running: dict[int, Call] = {}
        self._tasks: set[asyncio.Task[None]] = set()  # the loop itself holds them only weakly
        # Makes an on_reload end wholly before or wholly after its cancel notice.
        self._reloading = threading.Lock()
        self._config: Any = None
        self._last_reload: tuple[int, Any] = (0, None)  # its id, and the config that it replaced

    def read_once(self, may_return_job: bool) -> Job | None:
        """Acts on what the host has sent. It may return one call, for this thread to run."""
        own_job = None
        for message in self.plugin.channel.receive():
            if message["method"] == "hello":
                self._handshake(message)
            elif message["method"] == "cancel":
                self._cancel(message["params"]["id"])
            elif "id" in message:
                call = self._accept(message)
                job = partial(self._run, call, message["params"])
                if may_return_job and own_job is None and not self._threads.has_queue():
                    own_job = job
                else:
                    self._threads.run(job)
        return own_job

    def _handshake(self, message: Message) -> None:
        hello, self.has_hello = message["params"], True
        self.plugin.data_dir, self.plugin.writes = hello["data_dir"], hello["writes"]
        self._config = freeze(hello["config"])
        call = Call(message["id"], "hello", self._config)
        try:
            tools = self._import(hello)
        except BaseException as error:  # noqa: BLE001 - whatever the import raised goes to the host
            self._fail(call, error)
        else:
            self.plugin.loop.reuse_import_loop()
            result = {"protocol": PROTOCOL, "handlers": list(self._handlers), "dialect": "python"}
            self._succeed(call, {**result, "tools": tools})

    def _import(self, hello: Message) -> list[Message]:
        """Finds the handlers, and returns the entries of the tools that the code describes."""
        with recording() as marks:
            module = self._load()
        self._declared.update(find_handlers(module, hello))
        if not marks:
            return []
        from ._discover import find_tools  # slow to import, so only for those who need it

        tools = find_tools(module, marks, hello["tools"], self.plugin.log)
        for name, tool in tools.items():
            self._declared["tool/" + name] = tool
            if "skill/" + name in hello["offers"]:
                self._declared["skill/" + name] = tool
        return [tool.entry for tool in tools.values()]

    def _accept(self, message: Message) -> Call:
        method, params = message["method"], message["params"]
        config = freeze(params["input"]) if method == "on_reload" else self._config
        call = Call(message["id"], method, config)
        call.line = message["line"]
        self._running[call.id] = call
        return call

    def _cancel(self, call_id: int) -> None:
        with self._reloading:
            if call_id == self._last_reload[0]:
                self._config = self._last_reload[1]  # the reply came too late for the host
            call = self._running.get(call_id)
            if call is None:
                return
            call.cancelled = True
        if call.task is not None:
            self.plugin.loop.get().call_soon_threadsafe(call.task.cancel)

    def _run(self, call: Call, params: Message) -> None:
        ctx, method = Context(self.plugin, call, params), call.method
        if method == "on_load":
            call.added = {}
        try:
            if call.cancelled:
                raise Error(_NOT_BEGUN)
            handler = self._handlers.get(method)
            if handler is None:
                raise Error(f"there is no handler {method!r}")
            if method in ("on_reload", "on_unload"):
                result = handler(ctx)
            else:
                result = handler(ctx, params["input"])
            if method.startswith("model/"):
                result = _stream(ctx, result)
        except BaseException as error:  # noqa: BLE001 - even sys.exit ends only this call
            self._fail(call, error)
            return
        if hasattr(result, "__await__"):
            self.plugin.loop.get().call_soon_threadsafe(self._start_task, call, result)
        else:
            self._succeed(call, result)

    def _start_task(self, call: Call, result: Awaitable[Any]) -> None:
        task = self.plugin.loop.get().create_task(self._await(call, result))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _await(self, call: Call, result: Awaitable[Any]) -> None:
        import asyncio

        # Only a task that has begun may be cancelled, or it would never reply.
        call.task = asyncio.current_task()
        try:
            if call.cancelled:
                if asyncio.iscoroutine(result):
                    result.close()
                raise Error(_NOT_BEGUN)
            self._succeed(call, await result)
        except BaseException as error:  # noqa: BLE001 - as in _run
            self._fail(call, error)

    def _succeed(self, call: Call, result: Any) -> None:
        if isinstance(result, _DELIBERATE):
            self._fail(call, result)
            return
        if call.method == "on_reload":
            self._apply_config(call)
            result = None
        elif call.method == "on_load":
            result = self._apply_tools(call)
        self._reply(call, "result", result)

    def _apply_config(self, call: Call) -> None:
        with self._reloading:
            if not call.cancelled:
                self._last_reload, self._config = (call.id, self._config), call.config

    def _apply_tools(self, call: Call) -> Message | None:
        """Puts an on_load's tools in force, and returns its result."""
        added = call.added or {}
        functions = {"tool/" + name: function for name, (_, function) in added.items()}
        self._handlers = {**self._declared, **functions}
        return {"tools": [entry for entry, _ in added.values()]} if added else None

    def _fail(self, call: Call, error: BaseException) -> None:
        if type(error).__name__ == "BdbQuit":
            error = Error("it was quit in the debugger")  # the host knows these words
        if not isinstance(error, _DELIBERATE) and not call.cancelled:
            self.plugin.log.error(format_traceback(error))
        self._reply(call, "error", to_failure(error))

    def _reply(self, call: Call, member: str, value: Any) -> None:
        write = typed_to_json if call.method == "on_unload" or member == "error" else to_json
        try:
            line = encode({"id": call.id, member: value}, write)
        except (TypeError, ValueError, RuntimeError) as error:
            fault = Error(f"the result of {call.event} is not JSON: {error}")
            line = encode({"id": call.id, "error": to_failure(fault)})
        # A plugin may keep its ctx, which must not keep the input alive.
        call.added, call.line = None, b""
        self._running.pop(call.id, None)
        self.plugin.channel.send(line)


def _stream(ctx: Context, result: Any) -> Any:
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
