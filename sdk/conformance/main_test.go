package conformance

import (
	"flag"
	"testing"

	"github.com/plughost/plughost/testdata/bare"
)

func TestMain(m *testing.M) {
	// The longest of these tests wait for timeouts, so more can run at once than there are cores.
	flag.Set("test.parallel", "6")
	bare.Main(m)
}
