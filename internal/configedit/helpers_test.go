package configedit_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/plughost/plughost/manifest"
)

func manifestWith(t testing.TB, fields string) *manifest.Manifest {
	t.Helper()
	m, err := manifest.Parse([]byte(`{"name": "p", "version": "1", ` + fields + `}`))
	check(t, err)
	return m
}

func lookup(name string) (string, bool) {
	value, ok := map[string]string{"KEY": "hunter2", "EMPTY": "", "NESTED": "${env:KEY}"}[name]
	return value, ok
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expect compares the printed form of got with the lines of want.
func expect(t testing.TB, got any, want ...string) {
	t.Helper()
	if got, want := fmt.Sprint(got), strings.Join(want, "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
