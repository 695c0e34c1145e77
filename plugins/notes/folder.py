"""Reads the notes. That is done for each call, so a search never misses an edit."""

import codecs
import os
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import TypedDict

from plughost import Context, ToolError

MAX_MB = 20


class Paragraph(TypedDict):
    file: str
    line: int
    text: str


def read_paragraphs(ctx: Context) -> list[Paragraph]:
    folder = Path(ctx.config.get("folder", ctx.data_dir)).expanduser()
    if not folder.is_dir():
        raise ToolError(f'{folder} is not a folder: set "folder" in the config of notes')
    try:
        files = sorted(list_notes(ctx, folder))
        if sum(file.stat().st_size for file in files) > MAX_MB << 20:
            raise ToolError(f'the notes in {folder} are over {MAX_MB} MB: set "folder" to a part')
        return [paragraph for file in files for paragraph in split(file, folder)]
    except OSError as error:
        raise ToolError(f"cannot read {error.filename}: {error.strerror}") from None


def list_notes(ctx: Context, folder: Path) -> Iterator[Path]:
    """Leaves out hidden files, and links, which could lead out of the folder."""
    for parent, folders, names in os.walk(folder, onerror=ctx.log.warning):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for file in (Path(parent, name) for name in names if not name.startswith(".")):
            if file.suffix.lower() in (".md", ".txt") and file.is_file() and not file.is_symlink():
                yield file


def split(file: Path, folder: Path) -> Iterator[Paragraph]:
    lines = enumerate(read_text(file).split("\n"), 1)
    for has_text, group in groupby(lines, key=lambda line: bool(line[1].strip())):
        if has_text:
            numbered = list(group)
            yield {
                "file": str(file.relative_to(folder)),
                "line": numbered[0][0],
                "text": "\n".join(text for _, text in numbered),
            }


def read_text(file: Path) -> str:
    with file.open("rb") as start:
        is_utf16 = start.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    return file.read_text(encoding="utf-16" if is_utf16 else "utf-8-sig", errors="replace")
