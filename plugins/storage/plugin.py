"""Keeps JSON values in SQLite. The file is in data_dir, so it outlives every version.

A value is stored and returned as JSON text, so that no number loses a digit.
"""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from plughost import Context, RawJSON, ToolError

UNNAMED = ("", "admin", "default")  # all the callers of a host that names none: they are one user


def on_load(ctx: Context, state: None) -> None:
    query(ctx, "PRAGMA journal_mode = WAL")
    query(ctx, "CREATE TABLE IF NOT EXISTS items (owner, key, value, PRIMARY KEY (owner, key))")


def get(ctx: Context, args: dict[str, Any]) -> Any:
    sql = "SELECT value FROM items WHERE owner = ? AND key = ?"
    rows, _ = query(ctx, sql, owner(ctx, args), args["key"])
    return RawJSON(rows[0][0]) if rows else None


def put(ctx: Context, args: dict[str, Any]) -> dict[str, str]:
    value, limit = ctx.raw("value").text, ctx.config["max_value_kb"]
    if len(value.encode()) > limit * 1024:
        raise ToolError(f"the value is over {limit} KB: raise max_value_kb in storage's config")
    query(ctx, "REPLACE INTO items VALUES (?, ?, ?)", owner(ctx, args), args["key"], value)
    return {"stored": args["key"]}


def delete(ctx: Context, args: dict[str, Any]) -> dict[str, bool]:
    sql = "DELETE FROM items WHERE owner = ? AND key = ?"
    _, changed = query(ctx, sql, owner(ctx, args), args["key"])
    return {"deleted": changed > 0}


def scan(ctx: Context, args: dict[str, Any]) -> dict[str, Any]:
    sql = "SELECT key, value FROM items WHERE owner = ? AND instr(key, ?) = 1 ORDER BY key"
    rows, _ = query(ctx, sql, owner(ctx, args), args.get("prefix", ""))
    return {key: RawJSON(value) for key, value in rows}


def owner(ctx: Context, args: dict[str, Any]) -> str:
    """The host sets the source and the caller, so none can pose as another. Doors count as one."""
    plugin = ctx.source if ctx.source.startswith("plugin:") else ""
    if args.get("shared") and not plugin:
        raise ToolError('only a plugin has keys that all its callers share: leave out "shared"')
    if args.get("shared") or ctx.caller in UNNAMED:
        return plugin
    return f"{plugin} {ctx.caller}"  # no plugin has a space in its name


def query(ctx: Context, sql: str, *values: str) -> tuple[list[Any], int]:
    """Returns the rows found and the number changed. Calls run in threads, so each connects."""
    with closing(sqlite3.connect(Path(ctx.data_dir, "storage.db"), timeout=20)) as db, db:
        cursor = db.execute(sql, values)
        return cursor.fetchall(), cursor.rowcount
