package fleet

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestDeployWatchKeepsTheHabitOfDroppingInAFolder(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	put := func(p rig.Plugin) {
		for name, text := range h.Files(p) {
			h.Write("team/"+p.Name+"/"+name, text)
		}
	}
	says := func(text string) {
		t.Helper()
		h.Until("the command says "+text, func() bool { return strings.Contains(h.Read("watch.log"), text) })
	}
	tax, rates := rig.Plugin{Name: "tax"}, rig.Plugin{Name: "rates"}
	put(tax)
	log, err := os.Create(h.Path("watch.log"))
	rig.Equal(t, "the error", err, nil)
	defer log.Close()
	watch := exec.CommandContext(t.Context(), rig.Program(t), "deploy", "team", "--watch")
	watch.Dir, watch.Env, watch.Stdout, watch.Stderr = h.Dir, h.Env, log, log
	rig.Equal(t, "the error", watch.Start(), nil)
	defer func() { t.Log(h.Read("watch.log")) }()

	says("no host is running")
	h.Start()
	says("tax 1.0.0 is deployed")

	put(tax.At("2.0.0").With("raise ValueError('no rates')"))
	says("no rates")
	put(tax.At("3.0.0").With(`wait("never")`))
	h.Reached("never")
	put(tax.At("4.0.0"))
	says("tax 4.0.0 is deployed")
	says("given up")

	h.CLI("rollback", "tax")
	h.Write("team/tax/.plugin.py.swp", "litter")
	h.Write("team/tax/__pycache__/plugin.pyc", "")
	put(rates)
	says("rates 1.0.0 is deployed")
	h.Write("team/tax/node_modules/a/index.js", "") // no file declares it, so the folder cannot be packed
	rig.Equal(t, "the error", os.Rename(h.Path("team/tax"), h.Path("team/moved")), nil)
	h.Remove("team/rates")
	says(`run "plughost undeploy rates"`)
	h.Serving("rates", "1.0.0")
	h.Serving("tax", "1.0.0")
	rig.Lacks(t, h.Read("watch.log"), "both hold", "undeploy tax", "rejected")
	rig.Equal(t, "the deployments of tax 4.0.0", strings.Count(h.Read("watch.log"), "tax 4.0.0 is"), 1)

	rig.Equal(t, "the error", watch.Process.Signal(os.Interrupt), nil)
	rig.Equal(t, "how it has ended", watch.Wait(), nil)
}
