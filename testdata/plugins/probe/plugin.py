"""A plugin that tests can watch and steer.

It appends what happens to it to a file of notes, and waits at a gate until the
test opens it. e2e/internal/rig makes variants by appending code to this file.
"""

import os
import threading
import time

NAME, VERSION, STAGE = "probe", "1.0.0", "."

lock = threading.Lock()
count = 0
running = 0
state_version = None


def note(text):
    with open(f"{STAGE}/notes", "a") as notes:
        notes.write(f"{NAME} {VERSION} {text}\n")


def wait(gate):
    note(f"waits at {gate}")
    while not any(os.path.exists(f"{STAGE}/{name}.open") for name in (gate, "all")):
        time.sleep(0.01)


def restore(ctx, state):
    global count, state_version
    count = state["count"] if state else 0
    state_version = ctx.state_version
    note("on_load")


on_load = restore


def hand_over(ctx):
    """Becomes on_unload in a stateful variant."""
    note(f"on_unload with {running} running")
    return {"count": count}


def take_config(ctx):
    """Becomes on_reload in a live variant."""
    if ctx.config.get("refuse"):
        raise ValueError("this config will not do")
    note("on_reload")


def info(ctx, args):
    global count
    with lock:
        count += 1
        return {
            "version": VERSION,
            "pid": os.getpid(),
            "config": dict(ctx.config),
            "count": count,
            "state_version": state_version,
        }


def hold(ctx, args):
    """Runs until a gate opens, or else for a moment."""
    global running
    with lock:
        running += 1
    try:
        if "gate" in args:
            wait(args["gate"])
        else:
            time.sleep(0.005)
        return info(ctx, args)
    finally:
        with lock:
            running -= 1


def relay(ctx, args):
    """Calls another tool, after a gate if one is named."""
    if "gate" in args:
        wait(args["gate"])
    return ctx.call_tool(args["tool"], args.get("args", {}))


def crash(ctx, args):
    os._exit(3)
