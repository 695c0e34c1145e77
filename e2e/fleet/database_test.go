package fleet

import (
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestHostsJoin(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t, 2)
	f.Start()
	f.Front().Do("GET", "/v1/plugins", nil).OK()
}
