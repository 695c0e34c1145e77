"""An ordinary plugin with all three lifecycle handlers."""

import os
import threading

import plughost

SKY = "sunny"

lock = threading.Lock()
calls = 0
reloads = 0


def on_load(ctx, state):
    global calls
    calls = state["calls"] if state else 0
    ctx.log.info("the station is open")


def on_reload(ctx):
    global reloads
    reloads += 1


def on_unload(ctx):
    return {"calls": calls}


def forecast(ctx, args):
    global calls
    if args["city"] == "Atlantis":
        raise plughost.ToolError("no such city")
    with lock:
        calls += 1
        return {
            "sky": SKY,
            "ttl": ctx.config["ttl"],
            "calls": calls,
            "reloads": reloads,
            "pid": os.getpid(),
        }
