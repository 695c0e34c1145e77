"""A skill with two tools in one role: if search fails, the host tries grep."""

import re
import sqlite3
from contextlib import closing
from typing import Any

from folder import Paragraph, read_paragraphs
from plughost import Context, ToolError

# Words that ask for a search, and do not say what for.
STOP_WORDS = r"""about|an?|and|do(es)?|find|for|how|i|in|is|me|my|notes?|of|on|s|says?|search
    |the|to|what|when|where"""


def find_notes(ctx: Context, args: dict[str, Any]) -> dict[str, Any]:
    # A result without matches passes the task on, to another skill or to the model.
    return {"matches": ctx.call_tool("lookup", args)["matches"] or None}


def search(ctx: Context, args: dict[str, Any]) -> dict[str, list[Paragraph]]:
    paragraphs = read_paragraphs(ctx)
    query = " OR ".join(f'"{term}"' for term in terms(args["query"]))
    with closing(sqlite3.connect(":memory:")) as db:
        try:
            db.execute("CREATE VIRTUAL TABLE notes USING fts5(text, tokenize = porter)")
        except sqlite3.OperationalError as error:
            raise ToolError(f"this SQLite has no full-text search: {error}") from None
        db.executemany("INSERT INTO notes VALUES (:text)", paragraphs)
        sql = "SELECT rowid FROM notes(?) ORDER BY rank LIMIT ?"
        rows = db.execute(sql, (query, ctx.config["limit"])).fetchall()
    if not rows:
        raise ToolError("no note has any of these words")
    return {"matches": [paragraphs[rowid - 1] for (rowid,) in rows]}


def grep(ctx: Context, args: dict[str, Any]) -> dict[str, list[Paragraph]]:
    wanted = terms(args["query"])

    def hits(paragraph: Paragraph) -> int:
        text = paragraph["text"].lower()
        return sum(term in text for term in wanted)

    found = sorted(filter(hits, read_paragraphs(ctx)), key=hits, reverse=True)
    return {"matches": found[: ctx.config["limit"]]}


def terms(query: str) -> list[str]:
    words = re.findall(r"\w+", query.lower())
    if search_terms := [word for word in words if not re.fullmatch(STOP_WORDS, word, re.VERBOSE)]:
        return search_terms
    raise ToolError("the query has no word to search for")
