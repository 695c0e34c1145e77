"""Reads the notes. That is done for each call, so a search never misses an edit."""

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
    files = sorted(list_notes(folder))
    if sum(file.stat().st_size for file in files) > MAX_MB << 20:
        raise ToolError(f'the notes in {folder} are over {MAX_MB} MB: set "folder" to a part')
    return [paragraph for file in files for paragraph in split(file, folder)]


def list_notes(folder: Path) -> Iterator[Path]:
    """Leaves out hidden files, and links, which could lead out of the folder."""
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for file in (Path(parent, name) for name in names if not name.startswith(".")):
            if file.suffix.lower() in (".md", ".txt") and file.is_file() and not file.is_symlink():
                yield file


def split(file: Path, folder: Path) -> Iterator[Paragraph]:
    lines = enumerate(file.read_text(encoding="utf-8-sig", errors="replace").split("\n"), 1)
    for has_text, group in groupby(lines, key=lambda line: bool(line[1].strip())):
        if has_text:
            numbers, texts = zip(*group, strict=True)
            yield {
                "file": str(file.relative_to(folder)),
                "line": numbers[0],
                "text": "\n".join(texts),
            }
