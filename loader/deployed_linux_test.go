package loader_test

import (
	"testing"

	"github.com/plughost/plughost/loader"
)

func TestConfinedPluginIsDeployedWithItsWritesAndNoMoreReach(t *testing.T) {
	h := confinedHarness(t)
	other := h.deploy(t, folderWith(t, nil))
	dir := pythonExplorer.put(h, "p", object{"ignore": []string{"out"}, "permissions": object{"read": []string{"."}, "write": []string{"out"}}})
	local := h.start(dir)
	mustCall(t, local, "write", object{"at": "."})
	local.Close()

	f := h.deploy(t, dir)
	noError(t, h.Permit(h.policy, f.Manifest, f.Dir, nil))
	p, err := h.Start(t.Context(), loader.Spec{Manifest: f.Manifest, Digest: f.Digest, SourceDir: f.Dir})
	noError(t, err)
	defer p.Close()
	mustCall(t, p, "read", object{"at": "written"})
	mustCall(t, p, "read", object{"at": f.Dir + "/plugin.py"})
	mustCall(t, p, "write", object{"at": f.Dir + "/out"})
	wantRefused(t, p, "write", object{"at": f.Dir})
	for _, closed := range []string{other.Dir + "/plugin.py", h.path("state/deployed/.p"), h.path("state/plughost-state.json")} {
		wantRefused(t, p, "read", object{"at": closed})
	}
	p.Close()
	noError(t, h.ClearAway("p"))
	wantLayout(t, f.Dir, layout{"out/written": "x"})
	mustCall(t, h.start(dir), "read", object{"at": "written"})

	for _, path := range []string{"..", "../a", "../_shared", "../../data", "../.p"} {
		f := h.deploy(t, h.put("q", object{"command": []string{"true"}, "permissions": object{"read": []string{path}}}, nil))
		wantFailure(t, h.Permit(h.policy, f.Manifest, f.Dir, nil), "state folder")
	}
}
