"""The measured hook, as a Python plugin."""

from typing import Any

import plughost


def work(ctx: plughost.Context, event: dict[str, Any]) -> dict[str, Any]:
    event["attempt"] += 1
    return event
