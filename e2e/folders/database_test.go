package folders

import (
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// databaseServer keeps its SQLite file locked for as long as it runs.
const databaseServer = `
import json, sqlite3, sys
db = sqlite3.connect(sys.argv[1], timeout=0, isolation_level=None)
db.executescript("pragma locking_mode = exclusive; begin exclusive; create table if not exists notes (text); commit")
for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    if request["method"] == "initialize":
        result = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "db", "version": "1"}}
    elif request["method"] == "tools/call":
        db.execute("insert into notes values ('a note')")
        result = {"content": [], "structuredContent": {"text": "%d rows" % db.execute("select count(*) from notes").fetchone()}}
    else:
        result = {"tools": [{"name": "add", "inputSchema": {"type": "object"}}]}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
`

func TestImportedServerKeepsADatabaseThatDidNotExist(t *testing.T) {
	t.Parallel()
	rig.Need(t, "python3")
	h := rig.Start(t)
	h.Write("installed/server.py", databaseServer)
	h.Write("project/client.json", encode(M{"mcpServers": M{"db": M{"command": "python3", "args": []string{h.Path("installed/server.py"), "notes.db"}}}}))
	rig.Contains(t, h.CLI("import", "project/client.json"), "argument 2 names a path that is not in "+h.Path("project"))
	h.Serving("db", "1.0.0")
	rig.Equal(t, "at first", ask(h, "db/add", nil).Text, "1 rows")
	h.Restart()
	rig.Equal(t, "after a restart", ask(h, "db/add", nil).Text, "2 rows")
	h.Edit("plugins/db/manifest.json", "1.0.0", "1.0.1")
	h.Serving("db", "1.0.1")
	rig.Equal(t, "after a reload", ask(h, "db/add", nil).Text, "3 rows")
	rig.Contains(t, h.Read("project/notes.db"), "a note")
}
