def bump(ctx, event):
    event["count"] += 1
    return event
