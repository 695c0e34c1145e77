package manifest_test

import (
	"runtime"
	"testing"

	"github.com/plughost/plughost/manifest"
)

// BenchmarkRead reads the first manifest of the manual, and reports how much
// memory each one keeps.
func BenchmarkRead(b *testing.B) {
	dir := folder(b, map[string]string{manifest.FileName: examples(b)[0]})
	before := liveBytes()
	var kept []*manifest.Manifest
	b.ReportAllocs()
	for b.Loop() {
		m, err := manifest.Read(dir)
		check(b, err)
		kept = append(kept, m)
	}
	b.ReportMetric((liveBytes()-before)/float64(len(kept)), "kept-B/op")
	runtime.KeepAlive(kept)
}

func liveBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func BenchmarkCheckArgs(b *testing.B) {
	m := mustRead(b, `"tools": [{"name": "t", "parameters": {"type": "object", "required": ["city"],
		"properties": {"city": {"type": "string"}, "days": {"type": "integer", "minimum": 1}}}}]`)
	b.ReportAllocs()
	for args := []byte(`{"city": "Oslo", "days": 3}`); b.Loop(); {
		if err := m.Tools[0].CheckArgs(args); err != nil {
			b.Fatal(err)
		}
	}
}
