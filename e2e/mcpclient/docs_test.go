package mcpclient

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// TestLinesToPaste runs the command of each stdio entry in docs/mcp.md from
// another folder, as an assistant does.
func TestLinesToPaste(t *testing.T) {
	t.Parallel()
	h := rig.New(t, kit)
	h.Write("input", hello+"\n"+message("tools/list", M{}))
	text, err := os.ReadFile(filepath.Join(rig.Root(), "docs", "mcp.md"))
	must(t, err)
	page := strings.ReplaceAll(string(text), "/home/me/plughost", h.Dir)
	h.Write("config.yaml", regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(page)[1])

	commands := []string{regexp.MustCompile(`claude mcp add plughost -- (.*)`).FindStringSubmatch(page)[1]}
	for _, block := range regexp.MustCompile("(?s)```json\n(.*?)```").FindAllStringSubmatch(page, -1) {
		var file map[string]map[string]struct {
			Command string
			Args    []string
		}
		must(t, json.Unmarshal([]byte(block[1]), &file))
		for _, servers := range file {
			commands = append(commands, servers["plughost"].Command+" "+strings.Join(servers["plughost"].Args, " "))
		}
	}
	rig.Equal(t, "entries", len(commands), 3)
	for _, command := range commands {
		rig.Contains(t, h.Exec("sh", "-c", "cd stage && "+command+" < ../input").Text(), "kit__say")
	}
	rig.Equal(t, "the state is beside the settings", callToken(h) != "", true)
}
