import subprocess
import threading

import plughost

released = threading.Event()
loaded = {}


def on_load(ctx, state):
    loaded.update(state=state, state_version=ctx.state_version or "")
    ctx.add_tool(
        "added",
        lambda ctx, args: {"event": ctx.event, "n": args["n"]},
        description="Known only at run time",
        parameters={"type": "object", "required": ["n"]},
    )


def on_reload(ctx):
    if ctx.config["greeting"] == "rude":
        raise ValueError("mind your manners")


def on_unload(ctx):
    return {"before": loaded["state"]}


def echo(ctx, args):
    return args.get("value")


dashed_name = echo


def describe(ctx, args):
    facts = ("config", "data_dir", "task_id", "event", "source", "caller", "trace_headers")
    return {**loaded, **{fact: getattr(ctx, fact) for fact in facts}}


def refuse(ctx, args):
    raise plughost.Deny("not you") if args.get("deny") else plughost.ToolError("no such city")


def crash(ctx, args):
    raise RuntimeError("boom")


def relay(ctx, args):
    return ctx.call_tool(args["tool"], args["args"])


async def rescue(ctx, args):
    try:
        return await ctx.call_tool(args["tool"], args["args"])
    except plughost.Error as error:
        return {"code": error.code, "plugin": error.plugin, "message": error.message}


async def announce(ctx, args):
    outcome = await ctx.emit("decide", args)
    return {"payload": outcome["payload"], "answer": outcome["answer"]}


def peers(ctx, args):
    return [f"{peer['name']} {peer['version']} {peer['state']}" for peer in ctx.plugins()]


def shared(ctx, args):
    return ctx.shared_config("peer")


def use_skill(ctx, args):
    return ctx.call_skill("summarize", args)


def swap(ctx, args):
    ctx.set(args["set"], args["value"])
    ctx.call_tool("peer/copy")
    return ctx.get(args["get"])


def talk(ctx, args):
    ctx.log.warning("careful", n=1)
    if args.get("print"):
        print('{"jsonrpc":"2.0","method":"printed"}')
        subprocess.run(["sh", "-c", "cat; echo from a child"], check=True)


def wait(ctx, args):
    released.clear()
    ctx.log("waiting " + args["tag"])
    while not released.wait(0.01):
        if ctx.cancelled:
            ctx.log("cancelled " + args["tag"])
            break
    return ctx.config["greeting"]


def release(ctx, args):
    released.set()


def decide(ctx, event):
    verdict = event["verdict"]
    if verdict == "deny":
        raise plughost.Deny("not this")
    if verdict == "crash":
        crash(ctx, event)
    return {
        "change": {**event, "changed": True},
        "answer": plughost.Answer(event.get("value")),
        "retry": plughost.Retry("peer/echo", {"again": True}),
    }.get(verdict)


def handle(ctx, event):
    return {"handled": ctx.event}


def chat(ctx, request):
    yield from request["words"]
    return {"model": ctx.event}


def summarize(ctx, args):
    return {"summary": args["text"][:5]}


def can_handle_summarize(ctx, task):
    return "summar" in task["input"]


def session(ctx, request):
    return {"slot": ctx.event}
