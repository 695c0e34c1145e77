package mcpclient

import (
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestASessionStaysOnOneSideOfACanary(t *testing.T) {
	t.Parallel()
	h := rig.New(t, rig.Plugin{Name: "tax"})
	h.Set("rollouts", M{"tax": M{"canary": []int{50}}})
	h.Start()
	h.Put(rig.Plugin{Name: "tax", Version: "2.0.0"})
	awaitCanary := func() { h.AtStage("tax", "2.0.0", "canary", "waits for calls") }
	versionsSeen := func(c *client, seen map[any]bool) int {
		for range 12 {
			seen[c.call("tax__info", nil).StructuredContent["version"]] = true
		}
		return len(seen)
	}
	awaitCanary()
	rig.Equal(t, "the versions of a session", versionsSeen(connect(t, h, way{revision: oldRevision}), map[any]bool{}), 1)
	piped, seen := connect(t, h, way{revision: newRevision, stdio: true}), map[any]bool{}
	rig.Equal(t, "the versions over stdio", versionsSeen(piped, seen), 1)
	h.Restart()
	awaitCanary()
	rig.Equal(t, "the versions over stdio, after a restart", versionsSeen(piped, seen), 1)
}
