// Audit-log writes a line of JSON for each run and refusal, and each call of a
// tool, skill, prompt or resource.
//
// No filter knows every secret, so it writes no free text at all: no input,
// header, result or error message, and only the arguments that its config names.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/plughost/plughost/sdk/plugin"
)

type config struct {
	File     string   `json:"file"`
	ShowArgs []string `json:"show_args"`
}

// details are the members of an event that go into the log. After a refusal or
// a failure, Plugin and Stage say whose it was, and where.
type details struct {
	Tool       string                     `json:"tool,omitempty"`
	Kind       string                     `json:"kind,omitempty"`
	Called     string                     `json:"called,omitempty"`
	Args       map[string]json.RawMessage `json:"args,omitempty"`
	Outcome    string                     `json:"outcome,omitempty"`
	Plugin     string                     `json:"plugin,omitempty"`
	Stage      string                     `json:"stage,omitempty"`
	Attempt    int                        `json:"attempt,omitempty"`
	DurationMS float64                    `json:"duration_ms,omitempty"`
	Cut        []string                   `json:"cut,omitempty"`
}

type event struct {
	details
	Error struct {
		Code string `json:"code"`
	} `json:"error"`
}

type line struct {
	Time   time.Time `json:"time"`
	Event  string    `json:"event"`
	Task   string    `json:"task"`
	Source string    `json:"source"`
	details
}

func main() {
	// A log that cannot be written is refused with its config, before a line is lost.
	tryFile := func(_ context.Context, c plugin.Call) error { return write(c, nil) }
	plugin.Serve(plugin.Plugin{
		OnLoad:   func(ctx context.Context, c plugin.Call, _ json.RawMessage) error { return tryFile(ctx, c) },
		OnReload: tryFile,
		Hooks:    map[string]plugin.Func{"*": plugin.Typed(record)},
	})
}

func record(_ context.Context, c plugin.Call, e event) (*event, error) {
	var config config
	if err := c.Config(&config); err != nil {
		return nil, err
	}
	for name := range e.Args {
		if !slices.Contains(config.ShowArgs, name) {
			e.Args[name] = json.RawMessage(`"[hidden]"`)
		}
	}
	e.Outcome = cmp.Or(e.Outcome, e.Error.Code)
	text, err := json.Marshal(line{time.Now().UTC(), c.Event(), c.TaskID(), c.Source(), e.details})
	if err != nil {
		return nil, err
	}
	return nil, write(c, append(text, '\n'))
}

// write opens the log anew each time, so that it can be rotated by renaming it.
// One appending write keeps concurrent lines apart.
func write(c plugin.Call, text []byte) error {
	var config config
	if err := c.Config(&config); err != nil {
		return err
	}
	if !filepath.IsAbs(config.File) {
		config.File = filepath.Join(c.DataDir(), config.File)
	}
	file, err := os.OpenFile(config.File, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}
