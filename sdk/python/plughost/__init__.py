"""The SDK for plughost plugins written in Python.

A tool is a typed function with @plughost.tool. A hook, or a tool that the manifest
describes, is the function of its name in the plugin's entry file: it takes a Context
and the payload or arguments. Any of them may be async.
"""

from ._context import Context
from ._errors import Answer, Deny, Error, Retry, ToolError
from ._json import RawJSON
from ._tool import Schema, tool

__all__ = ["Answer", "Context", "Deny", "Error", "RawJSON", "Retry", "Schema", "ToolError", "tool"]
