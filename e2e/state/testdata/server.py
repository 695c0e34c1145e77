"""An MCP server whose tool `do` runs Python, and returns the variable `result`."""

import json
import sys

scope = {}
for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    answer = {"jsonrpc": "2.0", "id": request["id"]}
    if request["method"] == "initialize":
        answer["result"] = {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "scribe", "version": "1"},
        }
    elif request["method"] == "tools/list":
        answer["result"] = {"tools": [{"name": "do", "inputSchema": {"type": "object"}}]}
    elif request["method"] == "tools/call":
        exec(request["params"]["arguments"]["code"], scope)  # noqa: S102
        answer["result"] = {"content": [{"type": "text", "text": str(scope.pop("result", ""))}]}
    else:
        answer["error"] = {"code": -32601, "message": "no such method"}
    print(json.dumps(answer), flush=True)
