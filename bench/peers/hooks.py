"""Prints the nanoseconds that pluggy takes to run no-op hooks.

Arguments: the number of hooks, the seconds to measure for, and the payload.
"""

import json
import sys
import time

import pluggy


class Plugin:
    @pluggy.HookimplMarker("bench")
    def work(self, event: object) -> None:
        pass


hooks, seconds, payload = map(json.loads, sys.argv[1:])
manager = pluggy.PluginManager("bench")
for _ in range(hooks):
    manager.register(Plugin())

start, calls = time.perf_counter(), 0
while time.perf_counter() - start < seconds:
    for _ in range(100):
        manager.hook.work(event=payload)
    calls += 100
print((time.perf_counter() - start) * 1e9 / calls)
