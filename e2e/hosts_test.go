package e2e

import (
	"fmt"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestHostsOnOneDirectoryConverge(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a", Live: true}
	first, second, late := rig.Start(t, a), rig.New(t), rig.New(t)
	shared := []string{"--plugins", first.Path("plugins")}
	second.Start(shared...)
	converge := func(version string, hosts ...*rig.Host) {
		t.Helper()
		for _, h := range hosts {
			rig.Equal(t, "digest", h.Serving("a", version).Digest, first.Serving("a", version).Digest)
		}
	}

	traffic := []*rig.Traffic{first.Traffic(1, "a/hold", nil), second.Traffic(1, "a/hold", nil)}
	for i := range 5 {
		first.Put(a.At(fmt.Sprintf("1.%d.0", i+1)))
	}
	converge("1.5.0", second)
	first.Upgrade(a, "2.0.0")
	late.Start(shared...)
	converge("2.0.0", second, late)

	second.Do("PUT", "/v1/plugins/a/config", rig.M{"ttl": 600}).OK()
	first.Configured("a", "ttl", 600)
	late.Configured("a", "ttl", 600)

	// A rollback is one host's own, and ends with the next edit.
	second.CLI("rollback", "a")
	rig.Equal(t, "pinned", second.Serving("a", "1.5.0").Pinned, true)
	converge("2.0.0", late)

	late.Kill()
	first.Put(a.At("3.0.0"))
	late.Start(shared...)
	converge("3.0.0", second, late)

	first.Put(a.At("4.0.0").With(syntaxError))
	for _, h := range []*rig.Host{first, second, late} {
		rig.Equal(t, "version beside a broken edit", h.Refused("a", "SyntaxError").Version, "3.0.0")
	}
	for _, calls := range traffic {
		calls.Stop()
	}
}
