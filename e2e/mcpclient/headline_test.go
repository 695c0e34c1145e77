package mcpclient

import (
	"os"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/testdata/peers"
)

// TestGuardedFilesystemThroughReloads has a client of each revision call the real
// filesystem server through three example plugins, while that server is
// reconfigured, upgraded and rolled back.
func TestGuardedFilesystemThroughReloads(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	h.Write("work/contact.txt", "Write to ada@example.com today.")
	must(t, os.Mkdir(h.Path("work/vault"), 0o755))
	must(t, os.Mkdir(h.Path("first"), 0o755))
	must(t, os.Mkdir(h.Path("second"), 0o755))
	putExample(t, h, "permission-guard", M{"deny": []M{{"tool": "fs/write_*", "path": h.Path("work/vault"), "reason": "the vault is read-only"}}})
	putExample(t, h, "redact", M{})
	putExample(t, h, "audit-log", M{"file": h.Path("audit.jsonl")})
	putFilesystem := func(version string) {
		putServer(h, "fs", []string{"node", peers.Server(t, "filesystem"), h.Path("work"), "${config.extra}"}, M{
			"version":       version,
			"tools":         []M{{"name": "write_file", "risk": "medium"}},
			"config_schema": M{"properties": M{"extra": M{"type": "string", "default": h.Path("first")}}},
		})
	}
	putFilesystem("1.0.0")
	h.Start()

	clients := []*client{connect(t, h, way{revision: oldRevision}), connect(t, h, way{revision: newRevision})}
	var flows, stops []func()
	for _, c := range clients {
		c.tools("fs") // from now on the client checks results against their schemas
		flow, stop := c.keepCalling(h, "fs__read_text_file", M{"path": h.Path("work/contact.txt")}, func(result string) bool {
			return strings.Contains(result, "Write to [email] today.") && !strings.Contains(result, "ada@")
		})
		flows, stops = append(flows, flow), append(stops, stop)
	}

	pid, denials := 0, 0
	for _, step := range []struct {
		name, version, extra string
		take                 func()
	}{
		{"start", "1.0.0", "first", func() {}},
		{"reconfigure", "1.0.0", "second", func() { h.Write("plugins/fs/config.json", jsonOf(M{"extra": h.Path("second")})) }},
		{"upgrade", "2.0.0", "second", func() { putFilesystem("2.0.0") }},
		{"roll back", "1.0.0", "second", func() { h.CLI("rollback", "fs") }},
	} {
		step.take()
		pid = h.Await("fs", "has a new server after "+step.name, func(s rig.Status) bool {
			return s.State == "active" && s.Version == step.version && s.PID != pid
		}).PID
		for i, c := range clients {
			flows[i]()
			rig.Contains(t, c.call("fs__list_allowed_directories", nil).Content[0].Text, h.Path(step.extra))
			c.call("fs__write_file", M{"path": h.Path("work/notes.txt"), "content": step.name})
			c.fails("fs__write_file", M{"path": h.Path("work/vault/key"), "content": "x"}, "denied by permission-guard", "the vault is read-only")
			denials++
		}
		rig.Equal(t, "the allowed write", h.Read("work/notes.txt"), step.name)
	}

	for i, c := range clients {
		stops[i]()
		rig.Equal(t, "list changes", c.toolChanges(h), 0)
		s := c.seen()
		rig.Equal(t, "errors and disconnections", s.Troubles, []string{})
		rig.Equal(t, "streams opened", s.Streams, 1)
	}
	vault, err := os.ReadDir(h.Path("work/vault"))
	must(t, err)
	rig.Equal(t, "files in the vault", len(vault), 0)
	h.Until("every denial is in the audit log", func() bool { return strings.Count(h.Read("audit.jsonl"), `"outcome":"denied"`) == denials })
	rig.Contains(t, h.Read("audit.jsonl"), `"source":"mcp"`, `"tool":"fs/read_text_file"`, `"plugin":"permission-guard"`)
}
