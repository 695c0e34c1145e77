package workcopy

import (
	"reflect"
	"testing"
	"time"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/versions"
)

// gob matches fields by name, and passes over those that it does not know. The
// samples are never written anew: a field that is renamed must fail here.
func TestStoredBaselinesStayReadable(t *testing.T) {
	file := stamp{versions.File, 7, 8, 9}
	for sample, want := range map[string]any{
		"testdata/baseline": baseline{
			Digest: "digest", Serial: 2, Made: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC),
			Dir: "/state/work/a/1", Source: "/plugins/a", Inode: 6, Linked: true, Packaged: true,
			Files:   map[string]placed{"seed": {"f\x01", "f\x02", file}},
			Earlier: map[string]edit{"gone": {"f\x03", true}},
			Shared:  map[string]sharedFile{"log": {1, file, stamp{versions.Link, 10, 11, 12}}},
		},
		"testdata/baseline-lists": baseline{
			Data: []string{"node_modules/p/graph"}, Strays: []string{"app.db"}, Borrowed: []string{"new.db"},
			Had: map[string][]string{"digest": {"notes"}},
		},
	} {
		got := reflect.New(reflect.TypeOf(want))
		if err := disk.ReadGob(sample, got.Interface()); err != nil || !reflect.DeepEqual(got.Elem().Interface(), want) {
			t.Errorf("%s: got %+v, %v, want %+v", sample, got.Elem(), err, want)
		}
	}
}
