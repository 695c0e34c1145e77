"""The first argument of every handler."""

from __future__ import annotations

import json
from collections.abc import Mapping
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, cast

from ._channel import Channel, Message
from ._entry import Handler
from ._errors import from_failure
from ._json import RawJSON, exact_member, to_json, typed_to_json
from ._log import Log
from ._tool import Mark, mark_of
from ._workers import SharedLoop

if TYPE_CHECKING:
    import asyncio


class Plugin:
    """What all of a process's calls share."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.log = Log(channel)
        self.loop = SharedLoop()
        self.data_dir = ""
        self.writes: list[str] | None = []  # None allows any namespace


class Call:
    """One request of the host's, while it is being served."""

    cancelled = False
    line = b""  # as the host wrote it
    task: asyncio.Task[Any] | None = None  # of an async handler
    added: dict[str, tuple[Message, Handler]] | None = None  # while on_load runs, its tools

    def __init__(self, call_id: int, method: str, config: Mapping[str, Any]) -> None:
        self.id = call_id
        self.method = method
        self.event = method.split("/", 1)[-1]
        self.config = config


class Context:
    """What a handler knows of its plugin and its caller.

    config: the plugin's config. It is read-only, and the same throughout a call.
    log: the plugin's log.
    data_dir: the folder for durable data, which all versions share.
    state_version: in on_load, the version that wrote the state.
    task_id, source: the task that the call belongs to, and the door or plugin that caused it.
    caller: whom the task works for, in nested calls too, or "" if it has no caller.
    event: the name of the event, tool, model, skill, slot or lifecycle handler being run.
    """

    def __init__(self, plugin: Plugin, call: Call, params: Message) -> None:
        self.config = call.config
        self.log = plugin.log
        self.data_dir = plugin.data_dir
        self.state_version: str | None = params.get("state_version")
        self.task_id: str = params["task_id"]
        self.source: str = params["source"]
        self.caller: str = params.get("caller", "")
        self.event = call.event
        self._plugin = plugin
        self._call = call
        self._params = params
        self._values: dict[str, Any] = params.get("context") or {}

    @property
    def cancelled(self) -> bool:
        """Whether the caller has stopped waiting. An async handler is also cancelled as a task."""
        return self._call.cancelled

    @property
    def trace_headers(self) -> dict[str, str]:
        """The W3C headers that continue the call's trace, or {} if it is in none."""
        names = ("traceparent", "tracestate")
        return {name: self._params[name] for name in names if name in self._params}

    def raw(self, *path: str | int) -> RawJSON:
        """Returns the input, or the part of it that the keys lead to, with every digit it came with."""
        return exact_member(self._call.line, ("params", "input", *path))

    def get(self, key: str, default: Any = None) -> Any:
        """Returns a value of the task context, or default if it is not set or may not be read."""
        return self._values.get(key, default)

    def set(self, key: str, value: Any) -> None:
        """Stores a JSON value in the task context, under "namespace.key"."""
        namespace, dot, _ = key.partition(".")
        writes = self._plugin.writes
        if not dot:
            raise ValueError(
                f'cannot set {key!r}: write the key as "namespace.key", with a namespace from {writes}'
            )
        if writes is not None and namespace not in writes:
            raise ValueError(
                f"cannot set {key!r}: add {namespace!r} to context.writes in manifest.json"
            )
        self._plugin.channel.notify("set", {"parent": self._call.id, "key": key, "value": value})
        self._values[key] = json.loads(typed_to_json(value))

    def chunk(self, value: Any) -> None:
        """Sends one piece of a streamed result ahead of the result itself."""
        self._plugin.channel.notify("chunk", {"parent": self._call.id, "value": value})

    def call_tool(self, tool: str, args: object = None) -> Any:
        """Calls one of the plugin's own tools, or a dependency's. In an async handler, await it.

        args is a dict, a dataclass or a model, and may hold what a typed tool may return.
        """
        return self._ask("call_tool", {"tool": tool, "args": args or {}})

    def call_skill(self, skill: str, args: object = None) -> Any:
        """Runs a skill with the given arguments. In an async handler, await it."""
        return self._ask("call_skill", {"skill": skill, "args": args or {}})

    def emit(self, event: str, payload: Any = None) -> Any:
        """Runs an event's hooks, and returns {"payload", "answer"}. In an async handler, await it."""
        return self._ask("emit", {"event": event, "payload": {} if payload is None else payload})

    def plugins(self) -> list[dict[str, Any]]:
        """Lists the status of the host's plugins, in load order."""
        return cast("list[dict[str, Any]]", self._wait("plugins", {}))

    def shared_config(self, plugin: str) -> dict[str, Any]:
        """Returns the settings that another plugin lists in its shared_config."""
        return cast("dict[str, Any]", self._wait("shared_config", {"plugin": plugin}))

    def add_tool(self, name: str, function: Handler, **fields: Any) -> None:
        """In on_load, offers a tool that the manifest does not list, until the next on_load.

        The fields are those of a tool in a manifest: description, parameters, risk and so on.
        They override those of a function that has passed through plughost.tool.
        """
        added = self._call.added
        if added is None:
            raise RuntimeError("tools can be added only in on_load")
        if not callable(function):
            raise TypeError(f"the tool {name!r} needs a function: add_tool(name, function, ...)")
        if name in added:
            raise ValueError(f"the tool {name!r} was added already")
        if mark := mark_of(function):
            from ._typed import TypedTool

            function = TypedTool(Mark(mark.function, {**mark.fields, **fields}), function, name)
            fields = function.entry
        added[name] = json.loads(to_json({"name": name, **fields})), function

    def _ask(self, method: str, request: Message) -> Any:
        ask = self._await if self._plugin.loop.is_current() else self._wait
        return ask(method, request)

    def _wait(self, method: str, request: Message) -> Any:
        replies: SimpleQueue[Message] = SimpleQueue()
        params = {"parent": self._call.id, "input": request}
        self._plugin.channel.request(method, params, replies.put)
        return self._unwrap(method, replies.get())

    async def _await(self, method: str, request: Message) -> Any:
        import asyncio

        replies: asyncio.Queue[Message] = asyncio.Queue()
        loop, params = self._plugin.loop.get(), {"parent": self._call.id, "input": request}
        self._plugin.channel.request(
            method, params, lambda reply: loop.call_soon_threadsafe(replies.put_nowait, reply)
        )
        return self._unwrap(method, await replies.get())

    def _unwrap(self, method: str, reply: Message) -> Any:
        if "error" in reply:
            self._values.update(reply["error"]["data"].get("context", {}))
            raise from_failure(reply["error"])
        self._values.update(reply["result"].get("context", {}))
        value = reply["result"]["value"]
        return {"answer": None, **value} if method == "emit" else value
