"""Where handlers run: a thread for each call, and one event loop for all that are async."""

from __future__ import annotations

import contextlib
import sys
import threading
import time
from collections.abc import Callable
from queue import SimpleQueue
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import asyncio

Job = Callable[[], None]

_MAX_IDLE = 32


class Threads:
    """Gives every job a thread, in order. There is no limit: a call may wait for a nested one.

    The thread that takes a job starts the one for the next. So threads come only as fast as
    the interpreter has time for them, and the readers stay free for cancellations and replies.
    """

    def __init__(self) -> None:
        self._jobs: SimpleQueue[Job] = SimpleQueue()
        self._counting = threading.Lock()
        self._idle = 0
        self._started = False

    def run(self, job: Job) -> None:
        """Queues a job. Only one thread at a time may call this."""
        self._jobs.put(job)
        if not self._started:
            self._started = self._add_thread()

    def has_queue(self) -> bool:
        return not self._jobs.empty()

    def _count_idle(self, change: int) -> int:
        with self._counting:
            self._idle += change
            return self._idle

    def _add_thread(self) -> bool:
        self._count_idle(1)
        try:
            threading.Thread(target=self._work, daemon=True).start()
        except RuntimeError:  # the system has no thread to give, so jobs wait for one to be free
            self._count_idle(-1)
            return False
        return True

    def _work(self) -> None:
        _yield_to_busy_threads()
        while True:
            job = self._jobs.get()
            if self._count_idle(-1) == 0:
                self._add_thread()
            job()
            del job  # an idle thread must not keep a call's input alive
            with self._counting:
                if self._idle >= _MAX_IDLE:
                    return
                self._idle += 1


def _yield_to_busy_threads() -> None:
    """Delays a new thread while others compute. If hundreds ran at once, none would finish."""
    for _ in range(10):
        began = time.monotonic()
        time.sleep(0)
        if time.monotonic() - began < 0.001:
            return


class SharedLoop:
    """The event loop. It starts on first use, because asyncio is slow to import."""

    def __init__(self) -> None:
        self._starting = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread: threading.Thread | None = None

    def reuse_import_loop(self) -> None:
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
