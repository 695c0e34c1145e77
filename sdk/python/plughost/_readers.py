"""The threads that read the host's calls. To run a call where it was read saves waking another."""

from __future__ import annotations

import select
import sys
import threading
from queue import SimpleQueue

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ._channel import Channel

    Job = Callable[[], None]

# One runs a call, one may still be returning from the call before, and one always reads.
_READERS = 3

if sys.platform == "linux":

    class _Turn:
        """The right to read. Passing it on wakes nobody until there is input."""

        def __init__(self, descriptor: int) -> None:
            self._descriptor = descriptor
            self._poll = select.epoll()
            self._poll.register(descriptor, select.EPOLLIN | select.EPOLLONESHOT)

        def acquire(self) -> None:
            self._poll.poll(None, 1)

        def release(self) -> None:
            self._poll.modify(self._descriptor, select.EPOLLIN | select.EPOLLONESHOT)

else:

    def _Turn(_descriptor: int) -> threading.Lock:
        return threading.Lock()


def read_in_turns(channel: Channel, take: Callable[[bool], Job | None]) -> None:
    """Has several threads call take, one at a time, and raises what it first raises.

    take reads once. If it is passed True it may return a job, which its thread
    runs while the others read on.
    """
    turn = _Turn(channel.input)
    working: list[None] = []  # an item for each reader that runs a job
    ended: SimpleQueue[BaseException] = SimpleQueue()

    def read() -> None:
        try:
            while not channel.forked:
                turn.acquire()
                job = take(len(working) < _READERS - 1)
                if job is None:
                    turn.release()
                    continue
                working.append(None)
                turn.release()
                job()
                del job  # an idle thread must not keep a call's input alive
                working.pop()
        except BaseException as error:  # noqa: BLE001 - the main thread raises it
            ended.put(error)

    for _ in range(_READERS):
        threading.Thread(target=read, daemon=True).start()
    raise ended.get()
