package conformance

import (
	"testing"

	"github.com/plughost/plughost/testdata/bare"
)

func TestMain(m *testing.M) { bare.Main(m) }
