"""Runs a plugin for a host: run_plugin.py ENTRY BYTECODE_DIR."""

import sys

if __name__ == "__main__":
    if sys.hexversion < 0x03090000:
        found = sys.version.split()[0]
        sys.exit("plugins need Python 3.9 or later, and this is " + found + ": install a newer one")

    from plughost._server import serve

    serve(sys.argv[1], sys.argv[2])
