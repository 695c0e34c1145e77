import time


def tell(ctx, args):
    return "told"


def erase(ctx, args):
    time.sleep(20)
