"""Counts its calls in its state and in its data folder."""

from pathlib import Path

calls = 0


def on_load(ctx, state):
    global calls
    calls = state["calls"] if state else 0


def on_unload(ctx):
    return {"calls": calls}


def count(ctx, args):
    global calls
    calls += 1
    log = Path(ctx.data_dir) / "calls.txt"
    with log.open("a") as lines:
        lines.write("2.0.0\n")
    packages = Path(__file__).parent.glob("node_modules/*/*")
    return {
        "code": "2.0.0",
        "label": ctx.config["label"],
        "calls": calls,
        "data": log.read_text().split(),
        "packages": [file.read_text() for file in packages],
    }
