// Package fleet tests several hosts on one database.
package fleet

import (
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
