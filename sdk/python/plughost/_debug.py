"""What breakpoint() does, since standard input and output are not the user's."""

from __future__ import annotations

import os
import sys
import threading
from types import FrameType
from typing import Any

# Under `plughost test --debug` the host connects these to the user's terminal.
_TYPED, _SHOWN = 3, 4


def set_up(source_dir: str | None = None) -> None:
    """Takes the author's folder if the plugin is being debugged."""
    if source_dir is not None:
        _connect_pdb(source_dir)
    elif "PYTHONBREAKPOINT" not in os.environ:
        sys.breakpointhook = _pass_by


def _pass_by(*_args: object, **_options: object) -> None:
    caller = sys._getframe(1)
    place = f"{caller.f_code.co_filename}:{caller.f_lineno}"
    print(f"{place}: breakpoint() stops only under `plughost test --debug`", file=sys.stderr)


def _connect_pdb(source_dir: str) -> None:
    import linecache
    import pdb  # noqa: T100 - only a debugged plugin gets here

    copy_dir, sdk_dir = os.getcwd() + os.sep, os.path.dirname(__file__) + os.sep
    typed = os.fdopen(_TYPED, encoding="utf-8", errors="replace")
    shown = os.fdopen(_SHOWN, "w", 1, encoding="utf-8", errors="backslashreplace")
    os.set_inheritable(_TYPED, False)
    os.set_inheritable(_SHOWN, False)
    prompt = threading.RLock()  # calls run in threads, and several may stop at once

    def is_in_plugin(frame: FrameType | None) -> bool:
        """Reports whether a frame is the plugin's code, or what that has called outside the SDK."""
        while frame is not None and not frame.f_code.co_filename.startswith(sdk_dir):
            if frame.f_code.co_filename.startswith(copy_dir):
                return True
            frame = frame.f_back
        return False

    class Pdb(pdb.Pdb):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **{**options, "stdin": typed, "stdout": shown})

        def canonic(self, filename: str) -> str:
            """Names the author's file in place of its copy, in listings and in breakpoints."""
            path = super().canonic(filename)
            original = os.path.join(source_dir, path.removeprefix(copy_dir))
            if original == path or not os.path.isfile(original):
                return path
            # The lines that run are the copy's, and a confined plugin can read no others.
            linecache.cache[original] = (0, None, linecache.getlines(path), original)
            return original

        def stop_here(self, frame: FrameType) -> bool:
            return super().stop_here(frame) and is_in_plugin(frame)

        def do_quit(self, arg: str) -> bool:
            """From 3.14 on pdb's own asks on standard input, and then exits."""
            self.set_quit()
            return True

        do_q = do_exit = do_quit

        def interaction(self, *args: Any) -> None:
            with prompt:
                super().interaction(*args)

    # Through this name breakpoint(), pdb.set_trace() and pdb.post_mortem() all find it.
    pdb.Pdb = Pdb  # type: ignore[misc]
