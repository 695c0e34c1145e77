"""A stand-in for the host, for a plugin's unit tests."""

from __future__ import annotations

import asyncio
import inspect
import json
import shutil
import tempfile
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, cast

from ._channel import Channel, Message
from ._context import Call, Context, Plugin
from ._errors import Error
from ._json import freeze, to_json, typed_to_json
from ._tool import mark_of
from ._typed import TypedTool

__all__ = ["FakeContext", "LogLine", "Request"]


class LogLine(NamedTuple):
    level: str
    message: str
    fields: dict[str, Any]


class Request(NamedTuple):
    """A tool or skill that was called, or an event that was emitted, with its input."""

    name: str
    args: Any


class FakeContext(Context):
    """A Context that needs no host, and records what a handler does with it.

    tools, skills and hooks have, by name, what call_tool, call_skill and emit give: a value,
    an exception to raise, or a function of the arguments. Another tool or skill is not_found.
    values is the task context, and data_dir is a new temporary folder unless it is given.

    logs, chunks, calls, events, added: what was logged, sent, called, emitted and added.
    """

    def __init__(
        self,
        config: Mapping[str, Any] | None = None,
        *,
        tools: Mapping[str, Any] | None = None,
        skills: Mapping[str, Any] | None = None,
        hooks: Mapping[str, Any] | None = None,
        values: Mapping[str, Any] | None = None,
        plugins: Sequence[Mapping[str, Any]] = (),
        shared_config: Mapping[str, Any] | None = None,
        data_dir: object = None,
        source: str = "test",
        caller: str = "",
        trace_headers: Mapping[str, str] | None = None,
    ) -> None:
        self.logs: list[LogLine] = []
        self.chunks: list[Any] = []
        self.calls: list[Request] = []
        self.events: list[Request] = []
        self._hooks, self._statuses = hooks or {}, plugins
        self._answers = {"tool": tools or {}, "skill": skills or {}, "plugin": shared_config or {}}
        plugin = Plugin(cast(Channel, _Recorder(self)))
        if data_dir is None:
            data_dir = tempfile.mkdtemp(prefix="plughost-test-")
            weakref.finalize(self, shutil.rmtree, data_dir, ignore_errors=True)
        plugin.data_dir, plugin.writes = str(data_dir), None
        call = Call(1, "test", freeze(_copy(config or {})))
        call.added = {}
        params = {"task_id": "test", "source": source, "caller": caller, **(trace_headers or {})}
        super().__init__(plugin, call, params)
        self._values.update(_copy(values or {}))

    @property
    def added(self) -> dict[str, Callable[..., Any]]:
        return {name: handler for name, (_, handler) in (self._call.added or {}).items()}

    def cancel(self) -> None:
        """Acts as a caller that has stopped waiting."""
        self._call.cancelled = True

    def run(self, handler: Callable[..., Any], args: Any = None) -> Any:
        """Runs a handler from JSON to JSON, and waits for it if it is async.

        A function with plughost.tool gets its arguments in their types, as under a host.
        The keywords of a schema, such as a minimum, are the host's to check, and are not.
        """
        args = _copy({} if args is None else args)
        self._call.line = to_json({"params": {"input": args}}).encode()
        if mark := mark_of(handler):
            handler = TypedTool(mark, handler)
        result = handler(self, args)
        if inspect.iscoroutine(result):
            result = asyncio.run(result)
        if isinstance(result, Exception):
            raise result
        return json.loads(to_json(result))

    def _ask(self, method: str, request: Message) -> Any:
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            return self._wait(method, request)
        return self._await(method, request)

    async def _await(self, method: str, request: Message) -> Any:
        return self._wait(method, request)

    def _wait(self, method: str, request: Message) -> Any:
        request = _copy(request)
        if method == "plugins":
            return _copy(self._statuses)
        if method == "emit":
            event, payload = request["event"], request["payload"]
            self.events.append(Request(event, payload))
            changed = _give(self._hooks.get(event), payload)
            return {"payload": payload if changed is None else changed, "answer": None}
        kind = next(kind for kind in self._answers if kind in request)
        name = request[kind]
        if kind != "plugin":
            self.calls.append(Request(name, request["args"]))
        if name not in self._answers[kind]:
            raise Error(f"the FakeContext was given no {kind} {name!r}", code="not_found")
        return _give(self._answers[kind][name], request.get("args"))


class _Recorder:
    """Takes the place of the channel."""

    def __init__(self, ctx: FakeContext) -> None:
        self._logs, self._chunks = ctx.logs, ctx.chunks

    def notify(self, method: str, params: Message) -> None:
        params = _copy(params)
        if method == "log":
            self._logs.append(LogLine(params["level"], params["message"], params.get("fields", {})))
        elif method == "chunk":
            self._chunks.append(params["value"])


def _give(answer: Any, args: Any) -> Any:
    if isinstance(answer, Exception):
        raise answer
    return _copy(answer(args) if callable(answer) else answer)


def _copy(value: Any) -> Any:
    """Passes a value through JSON, as the way to a host and back does."""
    return json.loads(typed_to_json(value))
