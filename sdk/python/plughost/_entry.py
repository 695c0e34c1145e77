"""Imports a plugin's entry file and finds its handlers."""

from __future__ import annotations

import importlib.util
import keyword
import os
import sys
from collections.abc import Callable
from importlib import machinery
from types import ModuleType
from typing import Any

from ._tool import mark_of

Handler = Callable[..., Any]


def load(entry: str, bytecode_dir: str) -> ModuleType:
    """Imports the entry file so that the modules beside it can be imported too."""
    _redirect_bytecode(os.getcwd(), bytecode_dir)
    path = os.path.abspath(entry)
    folder, name = os.path.dirname(path), os.path.splitext(os.path.basename(path))[0]
    sys.argv = [path]
    if name in sys.modules or (name.isidentifier() and importlib.util.find_spec(name)):
        name = "plughost_entry"  # an entry called email.py must not hide the library's email
        sys.path.append(folder)
    else:
        name = name.replace(".", "_")
        sys.path.insert(0, folder)
    if folder != os.getcwd():
        sys.path.append(os.getcwd())
    loader = machinery.SourceFileLoader(name, path)
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec is not None  # since the loader is given
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def _redirect_bytecode(root: str, cache: str) -> None:
    """Keeps the bytecode of modules below root in cache, since root is a copy that a reload replaces.

    sys.pycache_prefix will not do: it goes by absolute path, which differs for
    each copy, and it would have the standard library compiled anew.
    """

    def relocate(path: str) -> str:
        is_own = path.endswith(".pyc") and path.startswith(root + os.sep)
        return cache + path[len(root) :] if is_own else path

    class Loader(machinery.SourceFileLoader):
        def get_data(self, path: str) -> bytes:
            return super().get_data(relocate(path))

        def set_data(self, path: str, data: Any, *, _mode: int = 0o666) -> None:
            super().set_data(relocate(path), data, _mode=_mode)

    finder = machinery.FileFinder.path_hook(
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (Loader, machinery.SOURCE_SUFFIXES),
        (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
    )
    sys.path_hooks.insert(0, finder)
    sys.path_importer_cache.clear()


def find_handlers(module: ModuleType, hello: dict[str, Any]) -> dict[str, Handler]:
    """Returns the module's functions by the protocol's handler names."""
    found = {name: _find(module, name) for name in ("on_load", "on_reload", "on_unload")}
    for tool in hello["tools"]:
        found["tool/" + tool] = _find(module, tool)
    for event in hello["events"]:
        found["hook/" + event] = _find(module, event) or _find(module, "handle")
    for offer in hello["offers"]:
        kind, _, name = offer.partition("/")
        found[offer] = _find(module, "chat" if kind == "model" else name)
        if kind == "skill":
            own = _find(module, "can_handle_" + name)
            found["can_handle/" + name] = own or _find(module, "can_handle")
    return {name: handler for name, handler in found.items() if handler is not None}


def _find(module: ModuleType, name: str) -> Handler | None:
    """Passes over a function with plughost.tool, which takes other parameters."""
    found = (getattr(module, spelling, None) for spelling in spellings(name))
    return next((one for one in found if callable(one) and not mark_of(one)), None)


def spellings(name: str) -> list[str]:
    """Lists the names of the functions that may stand for a declared name."""
    spelled = "".join(char if ("_" + char).isidentifier() else "_" for char in name)
    if keyword.iskeyword(spelled):
        return [spelled, spelled + "_"]
    if not spelled.isidentifier():  # it starts with a digit
        return [spelled, "_" + spelled[1:], "_" + spelled]
    return [spelled]
