package loader_test

import (
	"fmt"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/plughost/plughost/internal/workcopy"
	"github.com/plughost/plughost/loader"
)

// debounce is how long a host lets a folder rest before it reads it.
const debounce = 200 * time.Millisecond

// BenchmarkEditBesidePackages compares a first load with an edit, each from the
// reading of the folder to the release of the running copy.
func BenchmarkEditBesidePackages(b *testing.B) {
	files := layout{}
	for i := range 5000 {
		files[fmt.Sprintf("node_modules/package%d/file%d.js", i/10, i%10)] = fmt.Sprint("exports.n = ", i)
	}
	dir := folderWith(b, files)
	syscall.Sync()
	load := func(h *harness, previous *loader.Folder, spent *time.Duration) *loader.Folder {
		began := time.Now()
		folder := readFolder(b, dir, previous)
		noError(b, h.Capture(b.Context(), folder))
		c, err := h.Copies.Checkout(b.Context(), workcopy.Request{Name: "a", Digest: folder.Digest})
		noError(b, err)
		c.Release()
		*spent += time.Since(began)
		return folder
	}
	var first, edit time.Duration
	for i := 0; b.Loop(); i++ {
		h := newHarness(b)
		folder := load(h, nil, &first)
		layout{"plugin.py": fmt.Sprint("# ", i)}.writeTo(b, dir)
		time.Sleep(debounce)
		load(h, folder, &edit)
	}
	b.ReportMetric(first.Seconds()*1000/float64(b.N), "first-ms")
	b.ReportMetric(edit.Seconds()*1000/float64(b.N), "edit-ms")
	b.ReportMetric(float64(edit)/float64(first), "edit/first")
}

// BenchmarkCaptureEdit is mostly the wait for the disk.
func BenchmarkCaptureEdit(b *testing.B) {
	h, dir := newHarness(b), folderWith(b, nil)
	for i := 0; b.Loop(); i++ {
		layout{"plugin.py": fmt.Sprint("# ", i)}.writeTo(b, dir)
		h.capture(dir)
	}
}

func BenchmarkScan(b *testing.B) {
	for _, count := range []int{100, 1000} {
		root := b.TempDir()
		for i := range count {
			layout{
				"manifest.json": manifestText(`"tools": [{"name": "echo", "parameters": {"type": "object"}}]`),
				"plugin.py":     "pass",
				"config.json":   "{}",
			}.writeTo(b, filepath.Join(root, fmt.Sprint("plugin", i)))
		}
		time.Sleep(debounce)
		scan := func(known map[string]*loader.Folder) map[string]*loader.Folder {
			dirs, _, _ := loader.Scan([]string{root}, nil)
			for _, dir := range dirs {
				known[dir] = readFolder(b, dir, known[dir])
			}
			return known
		}
		b.Run(fmt.Sprint("first/", count), func(b *testing.B) {
			var known map[string]*loader.Folder
			before, began := liveHeap(), processorTime()
			for b.Loop() {
				known = scan(map[string]*loader.Folder{})
			}
			b.ReportMetric((processorTime()-began).Seconds()*1000/float64(b.N), "cpu-ms")
			b.ReportMetric((liveHeap()-before)/float64(len(known)), "kept-B/folder")
			runtime.KeepAlive(known)
		})
		b.Run(fmt.Sprint("again/", count), func(b *testing.B) {
			known := scan(map[string]*loader.Folder{})
			began := processorTime()
			for b.Loop() {
				scan(known)
			}
			b.ReportMetric((processorTime()-began).Seconds()*1000/float64(b.N), "cpu-ms")
		})
	}
}

func liveHeap() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
