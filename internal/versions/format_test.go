package versions

import (
	"slices"
	"testing"

	"github.com/plughost/plughost/internal/disk"
)

// gob matches fields by name, and passes over those that it does not know. The
// sample is never written anew: a field that is renamed must fail here.
func TestStoredListingsStayReadable(t *testing.T) {
	var got []listed
	want := []listed{{Path: "lib", Sum: DirSum}, {Path: "lib/\xff", Sum: "f\x01"}}
	if err := disk.ReadGob("testdata/listing", &got); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}
