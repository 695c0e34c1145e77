// These tests run the agent in the built program, against a scripted model.
package agent_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/testdata/modelserver"
)

type M = rig.M

func TestMain(m *testing.M) { rig.Main(m) }

// withModel returns a host, not yet started, whose only model follows the steps.
func withModel(t *testing.T, steps ...modelserver.Step) (*rig.Host, *modelserver.Server) {
	t.Parallel()
	h, model := rig.New(t), modelserver.Start(t, steps...)
	h.Set("models.scripted", M{"base_url": model.URL})
	return h, model
}

// install copies one of the example plugins, and gives it a config.
func install(t *testing.T, h *rig.Host, name string, config M) {
	t.Helper()
	rig.Need(t, "python3")
	if err := os.CopyFS(h.Path("plugins/"+name), os.DirFS(filepath.Join(rig.Root(), "plugins", name))); err != nil {
		t.Fatal(err)
	}
	text, _ := json.Marshal(config)
	h.Write("plugins/"+name+"/config.json", string(text))
}

// follow saves the files that a page of the manual shows, and returns its other blocks by language.
func follow(t *testing.T, h *rig.Host, page string) map[string][]string {
	t.Helper()
	rig.Need(t, "python3")
	text, err := os.ReadFile(filepath.Join(rig.Root(), "docs", page))
	if err != nil {
		t.Fatal(err)
	}
	others := map[string][]string{}
	for _, block := range regexp.MustCompile("(?s)(?:`(plugins/[^`\n]+)`:\n\n)?```(\\w+)\n(.*?)```\n").FindAllStringSubmatch(string(text), -1) {
		if file := block[1]; file != "" {
			h.Write(file, block[3])
		} else {
			others[block[2]] = append(others[block[2]], block[3])
		}
	}
	return others
}

type answer struct {
	Output       any
	Trace        []struct{ Plugin, Event, Outcome string }
	Confirmation struct {
		ID, Tool string
		Args     M
	}
}

func run(h *rig.Host, body M) (a answer) {
	h.Do("POST", "/v1/run?trace=true", body).Decode(&a)
	return a
}

// hooks lists those that ran in the given events, as "plugin:outcome".
func (a answer) hooks(events string) string {
	var hooks []string
	for _, hook := range a.Trace {
		if strings.Contains(events, hook.Event) {
			hooks = append(hooks, hook.Plugin+":"+hook.Outcome)
		}
	}
	return strings.Join(hooks, " ")
}

// read decodes a reply of any status.
func read(t *testing.T, reply rig.Reply) (a answer) {
	t.Helper()
	if err := json.Unmarshal([]byte(reply.Body), &a); err != nil {
		t.Fatal(reply, err)
	}
	return a
}
