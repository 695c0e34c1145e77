"""Where handlers run: a thread for each call, and one event loop for all that are async."""

from __future__ import annotations

import contextlib
import sys
import threading
from queue import SimpleQueue

TYPE_CHECKING = False
if TYPE_CHECKING:
    import asyncio
    from collections.abc import Callable

_MAX_IDLE = 32


class Threads:
    """Gives every job a thread at once. With a cap, calls that wait for nested calls could starve them."""

    def __init__(self) -> None:
        self._idle: list[SimpleQueue[Callable[[], None]]] = []

    def run(self, job: Callable[[], None]) -> None:
        """Starts a job. Only one thread at a time may call this."""
        if self._idle:
            mailbox = self._idle.pop()
        else:
            mailbox = SimpleQueue()
            threading.Thread(target=self._work, args=(mailbox,), daemon=True).start()
        mailbox.put(job)

    def _work(self, mailbox: SimpleQueue[Callable[[], None]]) -> None:
        mailbox.get()()
        while len(self._idle) < _MAX_IDLE:
            self._idle.append(mailbox)
            mailbox.get()()


class SharedLoop:
    """The event loop. It starts on first use, because asyncio is slow to import."""

    def __init__(self) -> None:
        self._starting = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread: threading.Thread | None = None

    def adopt_module_loop(self) -> None:
        """Python 3.9 binds a lock or queue made during import to the main thread's loop, so use that."""
        if sys.hexversion < 0x030A0000 and "asyncio" in sys.modules:
            with contextlib.suppress(RuntimeError):
                self._loop = sys.modules["asyncio"].get_event_loop()

    def is_current(self) -> bool:
        return self._thread is threading.current_thread()

    def get(self) -> asyncio.AbstractEventLoop:
        import asyncio

        with self._starting:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, args=(self._loop,), daemon=True)
                self._thread.start()
            return self._loop

    @staticmethod
    def _run(loop: asyncio.AbstractEventLoop) -> None:
        while True:
            # A task that raises one of these also stops the loop, which other calls still need.
            with contextlib.suppress(SystemExit, KeyboardInterrupt):
                loop.run_forever()
