package folders

import (
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestAnAdminInstallsFromAfar(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	repo, probe := newRepository(t, h, "repo"), rig.Plugin{Name: "probe"}
	repo.commit(".", h.Files(probe))
	h.Start()
	afar := h.Afar(h.URL, h.Token)
	rig.Contains(t, afar.CLI("add", repo.url()), "added probe 1.0.0")
	h.Serving("probe", "1.0.0")
	repo.commit(".", h.Files(probe.At("2.0.0")))
	rig.Contains(t, afar.CLI("update", "probe"), "updated probe from 1.0.0", "probe 2.0.0 is active")

	rig.Contains(t, afar.CLIFails("add", h.Path("repo")), "local path")
	rig.Contains(t, afar.CLIFails("add", "npm:files", "--", "./notes"), "relative path")
	h.Do("POST", "/v1/plugins", rig.M{"source": "notes.mcpb"}).Fails("invalid", "local path")
	h.Do("POST", "/v1/plugins/probe/update", rig.M{"dryrun": true}).Fails("invalid", "dryrun")
	outside := rig.M{"name": "../outside", "version": "1.0.0", "mcp": rig.M{"command": "true"}}
	rig.Contains(t, h.Do("POST", "/v1/imports", rig.M{"servers": []rig.M{{"name": "x", "manifest": outside}}}).Body, "cannot be named")

	afar.Write(".mcp.json", `{"mcpServers": {
		"db": {"command": "db-server", "env": {"DB_PASSWORD": "hunter2-hunter2"}, "disabled": true},
		"mine": {"command": "node", "args": ["./server.js"]}}}`)
	rig.Contains(t, afar.CLI("import", ".mcp.json"), "secrets in config.json: db_password", "skipped", "on this machine")
	rig.Contains(t, h.Read("plugins/db/config.json"), "hunter2-hunter2")
	rig.Lacks(t, h.Read("plugins/db/manifest.json"), afar.Dir)
	rig.Equal(t, "the host's folders", entries(t, h.Path("plugins")), []string{"db", "probe"})
	rig.Equal(t, "the other machine's", entries(t, afar.Path("plugins")), nil)
}
