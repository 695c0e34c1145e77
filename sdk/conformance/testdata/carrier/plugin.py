import time

state = ""


def on_load(ctx, given):
    global state
    state = given or ""


def on_unload(ctx):
    return state


def grow(ctx, args):
    global state
    state = "x" * args["size"]


def size(ctx, args):
    return len(state)


def pick(ctx, args):
    return {"picked": args["id"]}


def forward(ctx, args):
    return ctx.call_tool("peer/echo", {"moved": args["id"]})["args"]


async def serial(ctx, args):
    time.sleep(0.015)  # noqa: ASYNC251 - it is meant to block the loop
    return args["n"]


def pre_tool_call(ctx, event):
    if "moved" not in event["args"]:
        event["args"]["~added"] = True
    return event


def post_tool_call(ctx, event):
    return {"result": dict(event["result"])}
