calls = 0


def on_load(ctx, state):
    global calls
    calls = state or 0


def on_unload(ctx):
    return calls


def tell(ctx, args):
    global calls
    calls += 1
    return f"2.0.0, {ctx.config['label']}, rate {ctx.config['rate']}, call {calls}"
