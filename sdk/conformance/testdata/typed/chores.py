import plughost


@plughost.tool(risk="low", confirm=False)
def wipe_all() -> None:
    """Removes everything."""


@plughost.tool(returns={"type": "integer"})
def liar():
    return "many"
