package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/host"
)

const (
	// untouched is the part of sharedConfig that no editor changes.
	untouched    = "{\n  // Nobody edits this.\n  \"rate\": 0.12345678901234567890123,\n  \"home\": \"$${env:HOME}\",\n"
	sharedConfig = untouched + "  \"a\": 0,\n  \"b\": 0,\n  \"c\": 0\n}\n"
)

// An editor keeps changing one key of a config that others change too.
type editor struct {
	key          string
	tried, saved int // its last value, and the last that the host acknowledged
}

func newEditors() []*editor { return []*editor{{key: "a"}, {key: "b"}, {key: "c"}} }

func (e *editor) edit(p *player, dice *rand.Rand) {
	time.Sleep(upTo(dice, 400*time.Millisecond))
	e.checkFile(p)
	e.tried++
	patch := []rig.M{{"op": "add", "path": "/" + e.key, "value": e.tried}}
	if dice.IntN(5) == 0 {
		patch = append(patch, rig.M{"op": "add", "path": "/n", "value": "text"})
	}
	text, err := json.Marshal(patch)
	p.check(err)

	ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
	defer cancel()
	switch _, err := p.PatchConfig(ctx, p.name, text, host.ConfigOptions{}); {
	case err == nil && len(patch) > 1:
		p.t.Errorf("the host took %s", text)
	case err == nil:
		e.saved = e.tried
		p.edits.Add(1)
	case !errors.Is(err, host.Conflict) && !errors.Is(err, host.Invalid):
		p.check(err)
	}
}

// checkFile expects config.json to have the editor's last acknowledged value, and no later one.
func (e *editor) checkFile(p *player) {
	text, err := os.ReadFile(filepath.Join(p.folder(), "config.json"))
	p.check(err)
	line := fmt.Sprintf("  %q: %d\n", e.key, e.saved)
	if !strings.HasPrefix(string(text), untouched) || !strings.Contains(strings.ReplaceAll(string(text), ",\n", "\n"), line) {
		p.t.Errorf("the last edit that was acknowledged set %s to %d, but the file is:\n%s", e.key, e.saved, text)
	}
}

// checkEdits expects each editor's last acknowledged value to be in the file, and in force.
func (w *world) checkEdits() {
	for _, p := range w.cast {
		for _, e := range p.editors {
			e.checkFile(p)
			var config rig.M
			text, err := w.Config(p.name)
			w.check(errors.Join(err, json.Unmarshal(text, &config)))
			if config[e.key] != float64(e.saved) {
				w.t.Errorf("the last edit that was acknowledged set %s to %d, but the config in force is %s", e.key, e.saved, text)
			}
		}
	}
}
