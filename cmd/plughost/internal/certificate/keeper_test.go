package certificate

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/plughost/plughost/testdata/certificates"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, dir, cert, key string) Files {
	t.Helper()
	files := Files{filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")}
	must(t, os.WriteFile(files.Cert, []byte(cert), 0o600))
	must(t, os.WriteFile(files.Key, []byte(key), 0o600))
	return files
}

func expect(t *testing.T, k *Keeper, polls int, name, problem string) {
	t.Helper()
	for range polls {
		k.poll()
	}
	if got := k.Serving().Leaf.DNSNames[0]; got != name || !strings.Contains(fmt.Sprint(k.Problem()), problem) {
		t.Errorf("%s serves with the problem %v, want %s with %q", got, k.Problem(), name, problem)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	a, b := certificates.New(t, "a", time.Hour), certificates.New(t, "b", time.Hour)
	windows := func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") }
	for _, c := range []struct{ cert, key, want string }{
		{windows(a.Cert), windows(a.Key), "<nil>"},
		{a.Key + a.Cert + b.Cert, a.Cert + a.Key, "<nil>"},
		{a.Cert, b.Key, "not a certificate and its key"},
		{b.Cert + a.Cert, a.Key, "comes first"},
		{a.Key, a.Cert, "swapped"},
		{"", a.Key, "holds no certificate"},
		{a.Cert + b.Cert[:200], a.Key, "cut short"},
		{a.Cert, a.Key[:60], "no whole private key"},
		{a.Cert, strings.ReplaceAll(a.Key, "PRIVATE", "ENCRYPTED PRIVATE"), "passphrase"},
	} {
		if _, err := Load(write(t, t.TempDir(), c.cert, c.key)); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestOnlyAGoodPairTakesOver(t *testing.T) {
	const none, long = "<nil>", 2 * gracePolls
	a, b, old := certificates.New(t, "a", time.Hour), certificates.New(t, "b", time.Hour), certificates.New(t, "old", -time.Hour)
	dir := t.TempDir()
	files := write(t, dir, old.Cert, old.Key)
	k, err := Load(files)
	must(t, err)
	expect(t, k, 1, "old", "expired")
	write(t, dir, a.Cert, a.Key)
	expect(t, k, 2, "a", none)

	write(t, dir, b.Cert, a.Key)
	expect(t, k, 3, "a", none) // the key may be about to follow
	expect(t, k, long, "a", "not a certificate and its key")
	write(t, dir, b.Cert, b.Key)
	expect(t, k, 2, "b", none)

	write(t, dir, old.Cert, old.Key)
	expect(t, k, long, "b", "expired")
	must(t, os.Remove(files.Key))
	expect(t, k, long, "b", "does not exist")
	write(t, dir, b.Cert, b.Key)
	expect(t, k, 2, "b", none)
}

func TestLinksAreFollowedAnew(t *testing.T) {
	data := filepath.Join(t.TempDir(), "..data")
	point := func(name string) {
		pair, dir := certificates.New(t, name, time.Hour), t.TempDir()
		write(t, dir, pair.Cert, pair.Key)
		must(t, os.Symlink(dir, data+".new"))
		must(t, os.Rename(data+".new", data))
	}
	point("a")
	k, err := Load(Files{filepath.Join(data, "cert.pem"), filepath.Join(data, "key.pem")})
	must(t, err)
	point("b")
	expect(t, k, 2, "b", "<nil>")
}
