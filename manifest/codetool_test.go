package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/plughost/plughost/manifest"
)

func TestTheFormatOfAResultIsLeftToTheCodeThatDescribesIt(t *testing.T) {
	const tools = `[{"name": "t", "returns": {"type": "string", "pattern": "^\\w$"}}]`
	m, err := manifest.Parse([]byte(`{"name": "p", "version": "1.0.0", "tools": ` + tools + `}`))
	if err != nil {
		t.Fatal(err)
	}
	inCode, _ := new(manifest.Manifest).ParseTools([]byte(tools))
	expect(t, []bool{m.Tools[0].CheckResult([]byte(`"é"`)) == nil, inCode[0].CheckResult([]byte(`"é"`)) == nil}, "[false true]")
}

func TestAManifestsEntryAmendsWhatTheCodeDescribes(t *testing.T) {
	const inCode = `[{"name": "t", "description": "code", "parameters": {"required": ["a"]}, "returns": {"type": "string"},
		"read_only": true, "timeout": "1s", "risk": "medium", "confirm": false, "concurrent": false, "internal": true}]`
	for entry, want := range map[string]string{
		``:                  "code false false true 1s medium false false true",
		`, "risk": "high"`:  "code false false true 1s high unset false true",
		`, "confirm": true`: "code false false true 1s medium true false true",
		`, "description": "mine", "parameters": {}, "returns": {"type": "integer"}, "read_only": false,
			"timeout": "2s", "risk": "low", "confirm": false, "concurrent": true, "internal": false`: "mine true true false 2s low false true false",
	} {
		m, err := manifest.Parse([]byte(`{"name": "p", "version": "1.0.0", "tools": [{"name": "t"` + entry + `}]}`))
		if err != nil {
			t.Fatal(err)
		}
		tools, err := m.ParseTools([]byte(inCode))
		if err != nil {
			t.Fatal(err)
		}
		tool, confirm := tools[0], any("unset")
		if tool.Confirm != nil {
			confirm = *tool.Confirm
		}
		got := fmt.Sprintln(tool.Description, tool.CheckArgs([]byte("{}")) == nil, tool.CheckResult([]byte("1")) == nil,
			tool.ReadOnly, tool.Timeout, tool.Risk, confirm, tool.Concurrent, tool.Internal)
		if strings.TrimSpace(got) != want {
			t.Errorf("with %s: got %s, want %s", entry, got, want)
		}
	}
}

func TestALongPatternGivesWayToItsFormatInAMessage(t *testing.T) {
	var tool manifest.Tool
	if err := tool.SetParameters([]byte(`{"format": "email", "pattern": "^` + strings.Repeat("[a-z]?", 50) + `$"}`)); err != nil {
		t.Fatal(err)
	}
	expect(t, tool.CheckArgs([]byte(`"a@example.org"`)), `found "a@example.org", want a string in the format "email" that matches the schema's "pattern"`)
}
