package sdkfiles

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheProgramHoldsTheGoSDKAndNoTests(t *testing.T) {
	shipped := Go()
	delete(shipped, "go.mod")
	var want []string
	for _, dir := range []string{"sdk/plugin", "internal/protocol"} {
		err := fs.WalkDir(os.DirFS("../.."), dir, func(name string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
				want = append(want, name)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range want {
		if shipped[name] == nil {
			t.Errorf("%s is not embedded: add a go:embed pattern", name)
		}
		delete(shipped, name)
	}
	for name := range shipped {
		t.Errorf("%s is embedded, and is no source file of the SDK", name)
	}
}

// The compiler holds the code to the language of go.mod's version, and vet to its library.
func TestTheGoSDKBuildsAlone(t *testing.T) {
	dir := t.TempDir()
	for name, content := range Go() {
		file := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, content, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	for _, args := range [][]string{{"build", "-trimpath", "./..."}, {"vet", "-trimpath", "-stdversion", "./..."}} {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOWORK=off", "GOPROXY=off", "GOFLAGS=")
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("go %s: %v\n%s", args[0], err, output)
		}
	}
}
