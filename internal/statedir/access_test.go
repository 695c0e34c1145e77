package statedir_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/plughost/plughost/internal/statedir"
)

func TestSecretIsPrivateAndKeptUntilRemoved(t *testing.T) {
	dir := t.TempDir()
	secret := func() string {
		token, err := statedir.Token.Secret(dir)
		if err != nil || len(token) < 26 {
			t.Fatalf("got %q, %v", token, err)
		}
		return token
	}
	first := secret()
	if info, err := os.Stat(filepath.Join(dir, "token")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
	if secret() != first {
		t.Error("the token was not kept")
	}
	for range 2 {
		if err := statedir.Token.Remove(dir); err != nil {
			t.Fatal(err)
		}
	}
	if secret() == first {
		t.Error("the token was not renewed")
	}
}
