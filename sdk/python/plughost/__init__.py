"""The SDK for plughost plugins written in Python.

A tool or hook is the function of its name in the plugin's entry file. It takes
a Context and the arguments or payload, and may be async.
"""

from ._context import Context
from ._errors import Answer, Deny, Error, Retry, ToolError
from ._json import RawJSON

__all__ = ["Answer", "Context", "Deny", "Error", "RawJSON", "Retry", "ToolError"]
