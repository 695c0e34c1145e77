// Package folders tests Agent Plugins folders, SKILL.md folders and `plughost import`.
package folders

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

type M = rig.M

func TestMain(m *testing.M) { rig.Main(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func encode(value any) string {
	text, _ := json.MarshalIndent(value, "", "  ")
	return string(text)
}

// serverCode is a small MCP server, whose tool "about" tells how it was started.
func serverCode(t *testing.T) string {
	rig.Need(t, "python3")
	return readSource(t, "e2e/mcpplugin/testdata/server.py")
}

func readSource(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join(rig.Root(), name))
	must(t, err)
	return string(text)
}

type about struct {
	Args []string
	Env  map[string]string
	Text string
}

func ask(h *rig.Host, tool string, args M) about {
	var result struct{ StructuredContent about }
	h.Call(tool, args).Result(&result)
	return result.StructuredContent
}
