package settings_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/plughost/plughost/cmd/plughost/internal/settings"
)

func TestOnlyAHostOfAFleetHasAShutdownDelayByDefault(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"{}":                             0,
		"admin: {shutdown_delay: 3s}":    3 * time.Second,
		"database: postgresql://db/app":  10 * time.Second,
		"\ufeffdatabase: ${env:URL}\r\n": 10 * time.Second,
		"database: postgres://db/app\nadmin: {shutdown_delay: 0}": 0,
	} {
		if s, err := load(t, text); err != nil || s.ShutdownDelay() != want {
			t.Errorf("%q: got %v, %v", text, s.ShutdownDelay(), err)
		}
	}
}

func TestNoSlipInTheDatabaseShowsItsPassword(t *testing.T) {
	for _, text := range []string{
		"database postgres://me:hunter@db/app",
		"database:postgres://me:hunter@db/app\nname: a",
		"database=postgres://me:hunter@db/app",
		"datebase: postgres://db/app?password=hunter",
		"database: host=db password=hunter",
		"database: {url: 'postgres://me:hunter@db/app'}",
		"database: [postgres://me:hunter@db/app]",
		"database: postgres://me:a: hunter@db/app",
		"database: postgres://me:${env:hunter}@db/app",
		"admin:\n  database: postgres://me:hunter@db/app",
	} {
		if _, err := load(t, text); err == nil || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestTheVariableBeatsTheFileAndLeavesTheEnvironment(t *testing.T) {
	if _, err := load(t, "database: postgres://file/app"); err != nil {
		t.Fatal(err)
	}
	for value, want := range map[string]string{
		"postgres://variable/app\n": "postgres://variable/app <nil>",
		"":                          "postgres://file/app <nil>",
		"variable":                  "PLUGHOST_DATABASE: must be a URL",
	} {
		t.Setenv("PLUGHOST_DATABASE", value)
		var in settings.Inputs
		in.TakeDatabase()
		s, err := in.Load()
		if got := fmt.Sprint(s.Database, " ", err); !strings.Contains(got, want) || os.Getenv("PLUGHOST_DATABASE") != "" {
			t.Errorf("%q: got %s", value, got)
		}
	}
}

func TestTheFilesVariableIsWithheldThoughItIsBeaten(t *testing.T) {
	if _, err := load(t, "database: ${env:DB_URL}"); err != nil {
		t.Fatal(err)
	}
	t.Setenv("DB_URL", "postgres://file/app")
	t.Setenv("PLUGHOST_DATABASE", "postgres://variable/app")
	var in settings.Inputs
	in.TakeDatabase()
	s, err := in.Load()
	if s.Withhold(); err != nil || os.Getenv("DB_URL") != "" {
		t.Errorf("got %v, and DB_URL=%s", err, os.Getenv("DB_URL"))
	}
}
