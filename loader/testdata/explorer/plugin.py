"""Tries to reach what a test names. plugin.mjs and main.go do the same."""

import json
import socket
import sys
import tempfile
from pathlib import Path

hoard = []


def read(ctx, args):
    return Path(args["at"]).read_text()


def write(ctx, args):
    Path(args["at"] or tempfile.gettempdir(), "written").write_text("x")


def send(ctx, args):
    kind = socket.SOCK_DGRAM if args["over"] == "udp" else socket.SOCK_STREAM
    if args["over"] == "unix":
        family, address = socket.AF_UNIX, args["at"]
    else:
        family, address = socket.AF_INET, ("127.0.0.1", int(args["at"]))
    with socket.socket(family, kind) as connection:
        connection.connect(address)
        connection.send(b"x")


def leak(ctx, args):
    for _ in range(args["mb"]):
        hoard.append(b"x" * 2**20)


if __name__ == "__main__":  # as a command, with no SDK
    for line in sys.stdin:
        request = json.loads(line)
        reply = {"jsonrpc": "2.0", "id": request["id"], "result": {"protocol": 1}}
        try:
            if request["method"] != "hello":
                tool = globals()[request["method"].removeprefix("tool/")]
                reply["result"] = tool(None, request["params"]["input"])
        except (OSError, MemoryError) as error:
            del reply["result"]
            reply["error"] = {"code": -32000, "message": repr(error)}
        print(json.dumps(reply), flush=True)
