package statedir

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
)

// AccessFile is a one-line file in the state folder that tells clients how to reach the running
// host. Anyone may Read one; only the holder of the folder's lock may change it.
type AccessFile string

const (
	Address   AccessFile = "address"
	Token     AccessFile = "token"
	CallToken AccessFile = "call-token"
	// URL is where a browser reaches the host.
	URL AccessFile = "url"
	// Certificate is there if the host serves TLS, and is the one for commands to expect.
	Certificate AccessFile = "certificate"
)

// Read returns the file's line, or "" if there is no such file in dir.
func (f AccessFile) Read(dir string) (string, error) {
	text, err := os.ReadFile(f.in(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(text)), err
}

// Write replaces the file atomically with one that only the user can read.
func (f AccessFile) Write(dir, line string) error {
	return renameio.WriteFile(f.in(dir), []byte(line+"\n"), 0o600, renameio.WithTempDir(dir), renameio.IgnoreUmask())
}

func (f AccessFile) Remove(dir string) error {
	if err := os.Remove(f.in(dir)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Secret returns the token that the file holds, and generates it first if there is none.
func (f AccessFile) Secret(dir string) (string, error) {
	token, err := f.Read(dir)
	if token != "" || err != nil {
		return token, err
	}
	token = rand.Text()
	return token, f.Write(dir, token)
}

func (f AccessFile) in(dir string) string { return filepath.Join(dir, string(f)) }
