package workcopy_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/plughost/plughost/internal/versions"
	"github.com/plughost/plughost/internal/workcopy"
	"github.com/plughost/plughost/testdata/alone"
	"github.com/plughost/plughost/testdata/statetest"
)

// makeUnreadable puts a loop of links in a file's place, which not even root can open.
func makeUnreadable(t *testing.T, path string) (restore func()) {
	statetest.Must(t, errors.Join(os.Rename(path, path+".hidden"), os.Symlink(path, path)))
	return func() { statetest.Must(t, os.Rename(path+".hidden", path)) }
}

func TestFileWrittenIntoTheStoreOutlastsAReadError(t *testing.T) {
	alone.Run(t, func(ns *alone.Namespace) {
		// The code leaves a linked copy no room for a package folder of its own.
		old, next := treeOf(t, map[string]string{"code": strings.Repeat("x", 1<<20-4<<10)}), statetest.Version(t, "next", "")
		packages := statetest.Version(t, strings.Repeat("larger than the reserve ", 400_000), "")
		old.Packages = map[string]*versions.Tree{"node_modules": packages}
		for _, file := range []string{"versions/" + old.Digest + "/index.json", "packages/" + packages.Digest + "/listing"} {
			disk := t.TempDir()
			ns.Disk(disk, 32<<20)
			s := statetest.Open(t, disk+"/state")
			statetest.Put(t, s, old)
			ns.Fill(disk + "/filler")
			c := checkOut(t, s, old.Digest)
			if _, err := os.Readlink(c.Dir + "/node_modules"); err != nil {
				t.Fatalf("the packages are no link into the store: %v", err)
			}
			statetest.Must(t, os.Remove(disk+"/filler"))
			statetest.Write(t, c.Dir+"/node_modules/notes", "kept")
			statetest.Put(t, s, next)

			restore := makeUnreadable(t, s.Dir.Path(file))
			c.Release()
			if _, err := s.Copies.Checkout(t.Context(), workcopy.Request{Name: "a", Digest: next.Digest}); err == nil {
				t.Fatalf("with %s unreadable, the plugin starts without its file", file)
			}
			restore()
			statetest.WantText(t, checkOut(t, s, next.Digest).Dir+"/node_modules/notes", "kept")
		}
	})
}
