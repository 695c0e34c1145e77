package manifest_test

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/plughost/plughost/manifest"
)

// This checks a plugin's folder and its config, and finds what a host would run.
func Example() {
	dir, err := os.MkdirTemp("", "notes")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	err = os.WriteFile(filepath.Join(dir, manifest.FileName), []byte(`{
		"name": "notes",
		"version": "1.2",
		"mcp": {"command": "notes-server", "args": ["--root", "${config.root}"]},
		"config_schema": {"properties": {"root": {"default": "/srv/notes"}, "token": {"writeOnly": true}}}
	}`), 0o644)
	if err != nil {
		log.Fatal(err)
	}

	m, err := manifest.Read(dir)
	if err != nil {
		log.Fatal(err)
	}
	config, err := m.ParseConfig("config.json", []byte(`{"token": "hunter2"}`), os.LookupEnv)
	if err != nil {
		log.Fatal(err)
	}
	expanded, err := m.Expand(config, os.LookupEnv, "")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Name, m.Version)
	fmt.Println(string(config.Redacted))
	fmt.Println(expanded.Server.Command, expanded.Server.Args)
	// Output:
	// notes 1.2.0
	// {"root":"/srv/notes","token":"[redacted]"}
	// notes-server [--root /srv/notes]
}

// A linter gets every problem at once, each with its line and field.
func ExampleProblems() {
	_, err := manifest.Parse([]byte(`{
		"name": "weather",
		"verson": "1.0.0",
		"tools": [{"name": "forecast", "risk": "none"}]
	}`))
	var problems manifest.Problems
	if errors.As(err, &problems) {
		for _, p := range problems {
			fmt.Printf("line %d, %s: %s\n", p.Line, p.Field, p.Message)
		}
	}
	// Output:
	// line 1, version: is required, as in "version": "1.0.0"
	// line 3, verson: unknown field; did you mean "version"?
	// line 4, tools[0].risk: found "none", want "low", "medium" or "high"
}

func ExampleTool_CheckArgs() {
	var forecast manifest.Tool
	err := forecast.SetParameters([]byte(`{"properties": {"days": {"type": "integer", "minimum": 1, "maximum": 7}}}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(forecast.CheckArgs([]byte(`{"days": 3}`)))
	fmt.Println(forecast.CheckArgs([]byte(`{"days": 30}`)))
	// Output:
	// <nil>
	// days: found 30, want an integer from 1 to 7
}
