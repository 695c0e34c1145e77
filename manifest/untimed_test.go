package manifest_test

import (
	"testing"
	"time"

	"github.com/plughost/plughost/manifest"
)

func TestWithoutTimeouts(t *testing.T) {
	m, err := manifest.Parse([]byte(`{"name": "a", "version": "1.0.0", "events": ["pre_tool_call"], "skills": [{"name": "s", "description": "d"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	untimed := m.WithoutTimeouts()
	added, err := untimed.ParseTools([]byte(`[{"name": "t", "timeout": "1s"}]`))
	if err != nil {
		t.Fatal(err)
	}
	if shortest := min(untimed.Events[0].Timeout, untimed.Offers[0].Timeout, added[0].Timeout); shortest <= 24*time.Hour {
		t.Errorf("a timeout of %v is left", shortest)
	}
	if m.Events[0].Timeout > time.Minute {
		t.Error("the original has changed")
	}
}
