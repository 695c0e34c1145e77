package loader_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/plughost/plughost/internal/workcopy"
	"github.com/plughost/plughost/testdata/peers"
)

// BenchmarkCopyWithPackages times the working copy of a plugin whose
// node_modules is that of the MCP peers, and that has written one file in it.
func BenchmarkCopyWithPackages(b *testing.B) {
	h, dir := newHarness(b), folderWith(b, nil)
	noError(b, os.CopyFS(dir+"/node_modules", os.DirFS(peers.Modules(b))))
	versions := []string{h.capture(dir), h.capture(layout{"plugin.py": "edited"}.writeTo(b, dir))}
	checkOut := func(name string, version int) *workcopy.Copy {
		c, err := h.Copies.Checkout(b.Context(), workcopy.Request{Name: name, Digest: versions[version%2]})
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
		{"list the writes", func() { h.Copies.Written("p1") }},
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
