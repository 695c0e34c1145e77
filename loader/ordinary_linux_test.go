package loader_test

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// TestAsAnOrdinaryUser repeats the tests of confinement without root's powers.
func TestAsAnOrdinaryUser(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("all tests run as an ordinary user already")
	}
	const nobody = 65534
	home, err := os.MkdirTemp("", "ordinary")
	noError(t, err)
	defer os.RemoveAll(home)
	lendCompiledPackages(t, filepath.Join(home, ".cache", "go-build"))
	noError(t, filepath.WalkDir(home, func(path string, _ fs.DirEntry, err error) error {
		return cmp.Or(err, os.Chown(path, nobody, nobody))
	}))
	tests := filepath.Join(home, "tests")
	copyOwnProgram(t, tests)

	cmd := exec.Command(tests, "-test.run=^TestConfined", "-test.v")
	cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "TMPDIR=" + home, "PATH=" + os.Getenv("PATH"), "CI=" + os.Getenv("CI")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	output, err := cmd.CombinedOutput()
	if t.Logf("%s", output); err != nil {
		t.Fatal(err)
	}
}

// lendCompiledPackages copies what a confined Go plugin needs of the standard library to another
// build cache, which would take 25 s to fill. If Go's cache changes its layout, only that time is lost.
func lendCompiledPackages(t *testing.T, cache string) {
	needProgram(t, "go")
	// One package with assembly is left out, so that a confined build still has to compile from GOROOT.
	const format = `{{if and .Standard .Export (ne .ImportPath "sync/atomic")}}{{.BuildID}} {{.Export}}{{end}}`
	list := exec.Command("go", "list", "-trimpath", "-export", "-deps", "-f", format, "./testdata/explorer")
	list.Env = append(os.Environ(), "CGO_ENABLED=0")
	packages, err := list.Output()
	noError(t, err)
	for line := range strings.Lines(string(packages)) {
		// A build id begins as the name of the entry that leads to the archive does.
		id, archive, _ := strings.Cut(strings.TrimSpace(line), " ")
		id, _, _ = strings.Cut(id, "/")
		action, _ := base64.RawURLEncoding.DecodeString(id)
		entries, _ := filepath.Glob(filepath.Join(archive, "..", "..", fmt.Sprintf("%.1x/%[1]x*-a", action)))
		for _, file := range append(entries, archive) {
			content, err := os.ReadFile(file)
			noError(t, err)
			layout{filepath.Base(file): string(content)}.writeTo(t, filepath.Join(cache, filepath.Base(filepath.Dir(file))))
		}
	}
}
