"""The plugin's log: ctx.log, and the standard library's logging."""

from __future__ import annotations

import logging
import sys

from ._channel import Channel
from ._errors import format_traceback
from ._json import to_json

_MAX_TEXT = 1 << 16  # the host shows less, so more is not worth sending


class Log:
    """Writes to the plugin's log. Keyword arguments become fields; calling it logs at info."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    def debug(self, message: object, /, *args: object, **fields: object) -> None:
        self._write("debug", message, args, fields)

    def info(self, message: object, /, *args: object, **fields: object) -> None:
        self._write("info", message, args, fields)

    def warning(self, message: object, /, *args: object, **fields: object) -> None:
        self._write("warn", message, args, fields)

    def error(self, message: object, /, *args: object, **fields: object) -> None:
        self._write("error", message, args, fields)

    def exception(self, message: object, /, *args: object, **fields: object) -> None:
        """Logs at error, with the traceback of the exception being handled."""
        error = sys.exc_info()[1]
        self.error(message, *args, **fields, traceback=format_traceback(error) if error else None)

    __call__ = info
    warn = warning

    def _write(
        self, level: str, message: object, args: tuple[object, ...], fields: dict[str, object]
    ) -> None:
        text = str(message)
        try:
            text = text % args if args else text
        except (TypeError, ValueError):
            text = " ".join([text, *map(str, args)])
        params: dict[str, object] = {"level": level, "message": text[:_MAX_TEXT]}
        if fields:
            params["fields"] = {key: _loggable(value) for key, value in fields.items()}
        self._channel.notify("log", params)


def _loggable(value: object) -> object:
    try:
        if len(to_json(value)) <= _MAX_TEXT:
            return value
    except (TypeError, ValueError):
        pass
    return str(value)[:_MAX_TEXT]


class _Forwarder(logging.Handler):
    def __init__(self, log: Log) -> None:
        super().__init__()
        self._log = log

    def emit(self, record: logging.LogRecord) -> None:
        log, number = self._log, record.levelno
        levels = {logging.ERROR: log.error, logging.WARNING: log.warning, logging.INFO: log.info}
        write = next((write for least, write in levels.items() if number >= least), log.debug)
        try:
            write(self.format(record), logger=record.name)
        except (TypeError, ValueError):
            self.handleError(record)


def capture_logging(log: Log) -> None:
    """Sends the standard library's logging, from info up, to the plugin's log."""
    logging.basicConfig(level=logging.INFO, format="%(message)s", handlers=[_Forwarder(log)])
