// Package e2e tests the built program from outside, as its users meet it.
package e2e

import (
	"testing"
	"time"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// aWhile is many debounces: time enough for the host to do what it should not.
const aWhile = 500 * time.Millisecond

// Code for probes that go wrong.
const (
	syntaxError = "def broken(:"
	loadThrows  = `
def on_load(ctx, state):
    raise RuntimeError("no database")`
)
