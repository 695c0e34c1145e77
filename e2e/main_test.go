// Package e2e tests the built program from outside, as its users meet it.
package e2e

import (
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// Code for probes that go wrong.
const (
	syntaxError = "def broken(:"
	loadThrows  = `
def on_load(ctx, state):
    raise RuntimeError("no database")`
)
