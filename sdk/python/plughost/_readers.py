"""The threads that read the host's calls. Each may run a call itself, which wakes no other.

A plain lock in place of epoll, or a pool that runs every call, adds 30 µs to a hook of about 100.
"""

from __future__ import annotations

import select
import sys
import threading
from collections.abc import Callable
from queue import SimpleQueue

from ._channel import Channel
from ._workers import Job

# One runs a call, one may still be returning from the call before, and one always reads.
_READERS = 3

if sys.platform == "linux":

    class _ReadLock:
        """Lets one thread read. Releasing it wakes no other thread until there is input."""

        def __init__(self, descriptor: int) -> None:
            self._descriptor = descriptor
            self._poll = select.epoll()
            self._poll.register(descriptor, select.EPOLLIN | select.EPOLLONESHOT)

        def acquire(self) -> None:
            self._poll.poll(None, 1)

        def release(self) -> None:
            self._poll.modify(self._descriptor, select.EPOLLIN | select.EPOLLONESHOT)

else:

    def _ReadLock(_descriptor: int) -> threading.Lock:
        return threading.Lock()


def run_readers(channel: Channel, read_once: Callable[[bool], Job | None]) -> None:
    """Has several threads call read_once, one at a time, and raises what it first raises.

    If read_once is passed True it may return a job, which its thread runs while
    the others go on reading.
    """
    lock = _ReadLock(channel.input)
    working: list[None] = []  # an item for each reader that runs a job
    ended: SimpleQueue[BaseException] = SimpleQueue()

    def read() -> None:
        try:
            while not channel.forked:
                lock.acquire()
                job = read_once(len(working) < _READERS - 1)
                if job is None:
                    lock.release()
                    continue
                working.append(None)
                lock.release()
                job()
                del job  # an idle thread must not keep a call's input alive
                working.pop()
        except BaseException as error:  # noqa: BLE001 - the main thread raises it
            ended.put(error)

    for _ in range(_READERS):
        threading.Thread(target=read, daemon=True).start()
    raise ended.get()
