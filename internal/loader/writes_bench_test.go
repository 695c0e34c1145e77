package loader_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/plughost/plughost/internal/store"
	"github.com/plughost/plughost/testdata/peers"
)

// BenchmarkCopyWithPackages times the working copy of a plugin whose
// node_modules is that of the MCP peers, and that has written one file in it.
func BenchmarkCopyWithPackages(b *testing.B) {
	s, dir := newShelf(b), folderWith(b, nil)
	noError(b, os.CopyFS(dir+"/node_modules", os.DirFS(peers.Modules(b))))
	versions := []string{s.capture(dir), s.capture(layout{"plugin.py": "edited"}.writeTo(b, dir))}
	checkOut := func(name string, version int) *store.Copy {
		c, err := s.state.Checkout(b.Context(), store.Use{Name: name, Digest: versions[version%2]})
		noError(b, err)
		layout{"node_modules/zod/notes": "written"}.writeTo(b, c.Dir)
		return c
	}
	starts := 0
	for _, c := range []struct {
		name string
		run  func()
	}{
		{"first start", func() { checkOut(fmt.Sprint("p", starts), 0).Release() }},
		{"same version", func() { checkOut("p1", 0).Release() }},
		{"new version", func() { checkOut("p1", starts).Release() }},
		{"list the writes", func() { s.Written("p1") }},
	} {
		b.Run(c.name, func(b *testing.B) {
			before := processorTime()
			for b.Loop() {
				starts++
				c.run()
			}
			b.ReportMetric((processorTime()-before).Seconds()*1000/float64(b.N), "cpu-ms")
		})
	}
}
