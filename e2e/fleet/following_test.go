package fleet

import (
	"crypto/rand"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestAHostThatProvesADeploymentStillFollowsTheFleet(t *testing.T) {
	f, _ := started(t, 2)
	other, proving := f.Hosts[0], f.Hosts[1]
	author := proving.Afar(proving.URL, f.Token)
	a := rig.Plugin{Name: "a"}
	release(author, a.With(`
if (STAGE / "slow").exists() and "`+proving.Dir+`" in os.getcwd():
    wait("restore")`), "1.0.0")
	release(author, a, "2.0.0")
	author.Write("stage/slow", "")
	rolledBack := rig.Go(func() rig.Reply { return other.Do("POST", "/v1/plugins/a/rollback", nil) })
	author.Reached("restore")

	author.Put(a.At("3.0.0").With("wait('start')"))
	deployed := make(chan rig.Output)
	go func() { deployed <- author.Exec(rig.Program(t), "deploy", "plugins/a") }()
	author.Until("the upload has arrived", func() bool {
		stored, _ := filepath.Glob(proving.Path(".plughost/versions/*"))
		return len(stored) == 3
	})
	author.Open("restore")
	author.Reached("start")
	allRun(t, f.Hosts, "a", "1.0.0")
	rolledBack.Wait().OK()
	author.Open("start")
	rig.Equal(t, "exit status of the deployment", (<-deployed).Exit, 0)
}

func TestAHostWhoseFetchIsCutShortIsNotCalledStuck(t *testing.T) {
	f, proxy := cuttable(t, 2)
	author := f.Hosts[0].Afar(f.Hosts[0].URL, f.Token)
	var noise strings.Builder
	for noise.Len() < 1<<20 {
		noise.WriteString(rand.Text())
	}
	author.Put(rig.Plugin{Name: "a"})
	author.Write("plugins/a/noise", noise.String())
	const part = 200_000
	before := proxy.Passed()
	proxy.DropAfter(part)
	deployed := make(chan rig.Output)
	go func() { deployed <- author.Exec(rig.Program(t), "deploy", "plugins/a") }()
	author.Until("a part of the upload has been fetched", func() bool { return proxy.Passed() >= before+part })
	proxy.Cut()
	proxy.Mend()
	if out := <-deployed; out.Exit != 0 {
		t.Fatal(out.Text())
	}
	f.Hosts[1].Serving("a", "1.0.0")
}
