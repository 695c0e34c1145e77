"""The ways in which a handler can end, other than with a result."""

from __future__ import annotations

import os
import sys
import traceback
from typing import Any


class Error(Exception):
    """A failed call. `code` classifies it, and `plugin` names where it came from.

    One that ctx.call_tool or ctx.emit raised can be left uncaught: it is passed
    on to the caller, and is not held against this plugin.
    """

    code = "plugin_fault"

    def __init__(
        self, message: object = "", *, code: str | None = None, plugin: str | None = None
    ) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.message = str(message) or self.code.replace("_", " ")
        self.plugin = plugin


class Deny(Error):
    """Refuses a call. A denial is final."""

    code = "denied"


class ToolError(Error):
    """Says that a tool could not do what was asked. It is no fault of the plugin."""

    code = "tool_error"


class Answer(Exception):
    """Returned or raised by a hook: ends the chain, and stands in for the default action."""

    def __init__(self, value: Any) -> None:
        super().__init__(value)
        self.value = value


class Retry(Exception):
    """Returned or raised by a hook: asks for another attempt. What is left out stays as it was."""

    def __init__(self, tool: str | None = None, args: dict[str, Any] | None = None) -> None:
        super().__init__()
        self.changes = {
            key: value for key, value in (("tool", tool), ("args", args)) if value is not None
        }


def from_failure(failure: dict[str, Any]) -> Error:
    """Makes the exception for a JSON-RPC error from the host."""
    data = failure["data"]
    kind = {Deny.code: Deny, ToolError.code: ToolError}.get(data.get("code"), Error)
    return kind(failure["message"], code=data.get("code"), plugin=data.get("plugin"))


def to_failure(error: BaseException) -> dict[str, Any]:
    """Makes the JSON-RPC error for an exception. A fault has no data."""
    data: dict[str, Any] = {}
    if isinstance(error, Answer):
        message, data = "an answer was given", {"answer": error.value}
    elif isinstance(error, Retry):
        message, data = "a retry was requested", {"retry": error.changes}
    elif isinstance(error, Error):
        message, data = error.message, {"code": error.code, "plugin": error.plugin}
    else:
        message = summarize(error)
    return {"code": -32000, "message": message, "data": data}


def summarize(error: BaseException) -> str:
    """Gives an exception's type and text, and where in the plugin it arose."""
    name = type(error).__name__
    if isinstance(error, SyntaxError) and error.filename and os.path.isfile(error.filename):
        return f"{name}: {error.msg} ({error.filename}:{error.lineno})"
    if isinstance(error, SystemExit):
        text = f"{name}: the plugin called sys.exit({error.code!r})"
    else:
        text = "".join(traceback.format_exception_only(type(error), error)).strip()
    frames = _without_sdk(traceback.extract_tb(error.__traceback__))
    frames = [frame for frame in frames if is_plugin_file(frame.filename)] or frames
    place = f" ({frames[-1].filename}:{frames[-1].lineno})" if frames else ""
    return text + place + _how_to_install(error)


def _how_to_install(error: BaseException) -> str:
    if not isinstance(error, ModuleNotFoundError) or "." in (error.name or "."):
        return ""
    has_project = os.path.exists(_PLUGIN_DIR + "pyproject.toml")
    listing = "pyproject.toml" if has_project else "requirements.txt"
    advice = f"; if that is from a package, list the package in the plugin's {listing}"
    if os.path.basename(sys.prefix) == ".venv" and os.path.exists(_PLUGIN_DIR + ".venv"):
        advice += ": a plugin with packages of its own no longer sees those of the host's Python"
    return advice


def format_traceback(error: BaseException) -> str:
    """Formats a traceback without the frames of the SDK and the import system."""
    report = traceback.TracebackException.from_exception(error)
    current: traceback.TracebackException | None = report
    while current is not None:
        current.stack[:] = _without_sdk(current.stack)
        current = current.__cause__ or current.__context__
    return "".join(report.format()).rstrip()


_SDK_DIR = os.path.dirname(__file__) + os.sep
_PLUGIN_DIR = os.getcwd() + os.sep


def _without_sdk(stack: traceback.StackSummary) -> list[traceback.FrameSummary]:
    hidden = (_SDK_DIR, "<frozen importlib")
    return [frame for frame in stack if not frame.filename.startswith(hidden)]


def is_plugin_file(name: str) -> bool:
    return name.startswith(_PLUGIN_DIR) and not name.startswith(_PLUGIN_DIR + ".venv" + os.sep)
