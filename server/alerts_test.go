package server_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// The dashboard cannot draw its page under an alert whose kind it lacks.
func TestTheDashboardKnowsEveryKindOfAlert(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	raised := map[string]bool{}
	sources, _ := filepath.Glob("*.go")
	for _, source := range sources {
		for _, match := range regexp.MustCompile(`\balert\{+(?:Kind: )?"(\w+)"`).FindAllStringSubmatch(read(source), -1) {
			raised[match[1]] = true
		}
	}
	_, promised, _ := strings.Cut(read("openapi.yaml"), "enum: [calls_refused")
	promised, _, _ = strings.Cut(promised, "]")
	if want := strings.Count(promised, ",") + 1; len(raised) != want {
		t.Errorf("openapi.yaml has %d kinds, and the server %v", want, raised)
	}
	script := read("internal/dashboard/assets/alerts.js")
	for kind := range raised {
		if !strings.Contains(script, " "+kind+": { title: ") {
			t.Errorf("alerts.js cannot draw %s", kind)
		}
	}
}
