package agent_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/testdata/modelserver"
)

func TestKillDuringALongRunKeepsTheStateOfIdlePlugins(t *testing.T) {
	h, _ := withModel(t, modelserver.Call(`busy__hold {"gate": "never"}`))
	h.Put(rig.Plugin{Name: "busy", Manifest: rig.M{"timeout": "5m"}}, rig.Plugin{Name: "idle", Stateful: true})
	h.Start()
	h.Info("idle")
	client := *h // a restart writes to h
	answer := make(chan rig.Reply, 1)
	go func() { answer <- client.Do("POST", "/v1/run", M{"input": "wait"}) }()
	h.Reached("never")

	h.Signal(syscall.SIGTERM)
	h.Until("the state is saved", func() bool { return strings.Contains(h.Read(".plughost/records/idle.json"), `"count"`) })
	rig.Equal(t, "the run has ended", len(answer) > 0, false)
	h.Kill()
	h.Start()
	rig.Equal(t, "count", h.Info("idle").Count, 2)
}
