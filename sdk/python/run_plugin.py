"""Runs a plugin for a host: run_plugin.py ENTRY BYTECODE_DIR [SOURCE_DIR, to debug it]."""

import gc
import sys

if __name__ == "__main__":
    if sys.hexversion < 0x03090000:
        found = sys.version.split()[0]
        sys.exit("plugins need Python 3.9 or later, and this is " + found + ": install a newer one")

    # What the SDK imports lives as long as the process, so the collector need never look at it.
    gc.disable()
    from plughost._debug import set_up
    from plughost._server import serve

    gc.freeze()
    gc.enable()
    set_up(*sys.argv[3:])
    serve(sys.argv[1], sys.argv[2])
