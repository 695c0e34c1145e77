package mcpclient

import (
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestASessionStaysOnOneSideOfACanary(t *testing.T) {
	t.Parallel()
	h := rig.New(t, rig.Plugin{Name: "tax"})
	h.Set("rollouts", M{"tax": M{"canary": []int{50}}})
	h.Start()
	h.Put(rig.Plugin{Name: "tax", Version: "2.0.0"})
	awaitCanary := func() {
		h.Until("the canary has begun", func() bool { return strings.Contains(h.Do("GET", "/v1/plugins/tax", nil).String(), `"stage":"canary"`) })
	}
	// All of these calls together are too few for a verdict.
	versionsSeen := func(c *client, seen map[any]bool) int {
		for range 25 {
			seen[c.call("tax__info", nil).StructuredContent["version"]] = true
		}
		return len(seen)
	}
	awaitCanary()
	rig.Equal(t, "the versions of a session", versionsSeen(connect(t, h, way{revision: oldRevision}), map[any]bool{}), 1)
	rig.Equal(t, "the versions of stateless requests", versionsSeen(connect(t, h, way{revision: newRevision}), map[any]bool{}), 2)
	piped, seen := connect(t, h, way{revision: newRevision, stdio: true}), map[any]bool{}
	rig.Equal(t, "the versions over stdio", versionsSeen(piped, seen), 1)
	h.Restart()
	awaitCanary()
	rig.Equal(t, "the versions over stdio, after a restart", versionsSeen(piped, seen), 1)
}
