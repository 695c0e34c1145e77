"""The JSON-RPC connection to the host."""

from __future__ import annotations

import itertools
import json
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

from ._json import typed_to_json

Message = dict[str, Any]

MAX_MESSAGE = 16 << 20


def encode(message: Message, write: Callable[[Any], str] = typed_to_json) -> bytes:
    """Makes a line of the protocol. A lone surrogate becomes its JSON escape."""
    return (write({"jsonrpc": "2.0", **message}) + "\n").encode("utf-8", "backslashreplace")


class Channel:
    """Takes over standard input and output, so that nothing else can disturb the protocol.

    From then on what the process and its children print goes to standard
    error, which is the plugin's log, and their input is empty.
    """

    def __init__(self) -> None:
        self.input = os.dup(0)
        self._unfinished: list[bytes] = []  # the line that is being read
        self._output = os.dup(1)
        null = os.open(os.devnull, os.O_RDONLY)
        os.dup2(null, 0)
        os.close(null)
        os.dup2(2, 1)
        for stream in (sys.stdout, sys.stderr):
            stream.reconfigure(  # type: ignore[union-attr]
                encoding="utf-8",
                errors="backslashreplace",
                line_buffering=True,
                write_through=False,
            )
        self._writing = threading.Lock()
        self._ids = itertools.count(1)
        self._waiting: dict[int, Callable[[Message], object]] = {}
        self.forked = False
        os.register_at_fork(after_in_child=self._disconnect)

    def _disconnect(self) -> None:
        """Cuts a forked child off from the protocol. What it logs still reaches the log."""
        os.dup2(0, self.input, inheritable=False)
        os.dup2(2, self._output, inheritable=False)
        self._writing = threading.Lock()
        self.forked = True

    def send(self, line: bytes) -> None:
        with self._writing:
            try:
                written = os.write(self._output, line)
                while written < len(line):
                    written += os.write(self._output, memoryview(line)[written:])
            except BrokenPipeError:
                pass  # the host is gone, and the input is about to end

    def notify(self, method: str, params: Message) -> None:
        line = encode({"method": method, "params": params})
        if len(line) > MAX_MESSAGE:
            raise ValueError(
                f"the value is over the limit of {MAX_MESSAGE >> 20} MB for one message"
            )
        self.send(line)

    def request(self, method: str, params: Message, deliver: Callable[[Message], object]) -> None:
        """Sends a request. `deliver` gets the reply on the reading thread, and must not block."""
        if self.forked:
            raise RuntimeError("a forked process cannot call the host")
        request_id = next(self._ids)
        line = encode({"id": request_id, "method": method, "params": params})
        self._waiting[request_id] = deliver
        self.send(line)

    def receive(self) -> list[Message]:
        """Reads once, delivers the host's replies, and returns its requests and notices.

        Each has its text as "line". Only one thread at a time may call it. It raises EOFError
        when the host has hung up.
        """
        data = os.read(self.input, 1 << 16)
        if not data:
            raise EOFError
        *lines, rest = data.split(b"\n")
        if lines and self._unfinished:
            lines[0] = b"".join([*self._unfinished, lines[0]])
            self._unfinished.clear()
        if rest:
            self._unfinished.append(rest)
        messages = []
        for line in lines:
            try:
                message = json.loads(line.decode("utf-8", "replace"))
            except (RecursionError, ValueError) as error:
                message = _unreadable(line, error)
                if "method" in message:
                    self.send(encode({"id": message["id"], "error": message["error"]}))
                    continue
            if "method" in message:
                message["line"] = line
                messages.append(message)
            else:
                self._waiting.pop(message["id"])(message)
        return messages


def _unreadable(line: bytes, error: Exception) -> Message:
    """Makes an error message in place of a line that Python cannot read, such as one nested deeply.

    The host starts each line with jsonrpc and id, and the method if there is one.
    """
    _, id_member, following = line[:100].split(b",", 2)
    failure = {
        "code": -32602,
        "message": f"Python cannot read this JSON: {error}",
        "data": {"code": "invalid"},
    }
    message = {"id": int(id_member.partition(b":")[2]), "error": failure}
    return {**message, "method": None} if following.startswith(b'"method"') else message
