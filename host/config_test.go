package host_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
)

func TestEditsOfARegisteredConfig(t *testing.T) {
	s := start(t)
	must(t, s.Register(t.Context(), manifestOf("a", `"config_schema": {"properties": {"key": {"writeOnly": true}}}`), `{"key": "hunter2"}`, plugin.Plugin{
		OnReload: func(_ context.Context, c plugin.Call) error {
			var config struct {
				Key string
				N   int
			}
			if err := c.Config(&config); err != nil || config.N%2 == 1 || config.Key != "hunter2" {
				return errors.New("odd")
			}
			return nil
		},
	}))
	var editors sync.WaitGroup
	for n := range 20 {
		editors.Go(func() {
			err := s.SetConfig(t.Context(), "a", fmt.Appendf(nil, `{"key": "[redacted]", "N": %d}`, n))
			if refused := n%2 == 1; refused != (err != nil) {
				t.Errorf("edit %d: %v", n, err)
			}
		})
	}
	editors.Wait()

	_, revision, err := s.ConfigWithRevision("a")
	must(t, err)
	patch := []byte(`[{"op": "replace", "path": "/N", "value": 100}]`)
	saved, err := s.PatchConfig(t.Context(), "a", patch, host.ConfigOptions{Revision: revision})
	must(t, err)
	equal(t, fmt.Sprintln(string(saved.Config), saved.InForce), `{"N":100,"key":"[redacted]"} true`+"\n")
	_, err = s.PatchConfig(t.Context(), "a", patch, host.ConfigOptions{Revision: revision})
	wantError(t, err, host.Conflict, "has changed")
}
