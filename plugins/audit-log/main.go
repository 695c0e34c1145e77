// Audit-log writes a line of JSON for each run and refusal, and each call of a
// tool, skill, prompt or resource.
//
// No filter knows every secret, so it writes no free text at all: no input,
// header, result or error message, and only the arguments that its config names.
package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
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
// a failure, Plugin and Stage say which plugin caused it, and at which stage.
type details struct {
	Tool       string   `json:"tool,omitempty"`
	Kind       string   `json:"kind,omitempty"`
	Called     string   `json:"called,omitempty"`
	Outcome    string   `json:"outcome,omitempty"`
	Plugin     string   `json:"plugin,omitempty"`
	Stage      string   `json:"stage,omitempty"`
	Attempt    int      `json:"attempt,omitempty"`
	DurationMS float64  `json:"duration_ms,omitempty"`
	Cut        []string `json:"cut,omitempty"`
}

type event struct {
	details
	Args  json.RawMessage `json:"args"`
	Error struct {
		Code string `json:"code"`
	} `json:"error"`
}

type line struct {
	Time   time.Time `json:"time"`
	Event  string    `json:"event"`
	Task   string    `json:"task"`
	Caller string    `json:"caller,omitempty"`
	Source string    `json:"source"`
	details
	Args map[string]any `json:"args,omitempty"`
}

func main() {
	var out logFile
	plugin.Serve(plugin.Plugin{
		OnLoad: func(_ context.Context, c plugin.Call, state json.RawMessage) error {
			if err := configure(c, &out); err != nil {
				return err
			}
			return out.resume(state)
		},
		OnReload: func(_ context.Context, c plugin.Call) error { return configure(c, &out) },
		OnUnload: func(context.Context, plugin.Call) (any, error) { return out.handOver(), nil },
		Hooks: map[string]plugin.Func{"*": plugin.Typed(func(_ context.Context, c plugin.Call, e event) (*event, error) {
			return nil, logEvent(c, e, &out)
		})},
	})
}

// configure refuses a log that cannot be written, before a line is lost.
func configure(c plugin.Call, out *logFile) error {
	var config config
	if err := c.Config(&config); err != nil {
		return err
	}
	if !filepath.IsAbs(config.File) {
		config.File = filepath.Join(c.DataDir(), config.File)
	}
	return out.setPath(config.File)
}

func logEvent(c plugin.Call, e event, out *logFile) error {
	var config config
	if err := c.Config(&config); err != nil {
		return err
	}
	args, whole := summarize(e.Args, config.ShowArgs)
	if !whole && !slices.Contains(e.Cut, "args") {
		e.Cut = append(e.Cut, "args")
	}
	e.Outcome = cmp.Or(e.Outcome, e.Error.Code)
	text, err := json.Marshal(line{time.Now().UTC(), c.Event(), c.TaskID(), c.Caller(), c.Source(), e.details, args})
	if err != nil {
		return err
	}
	if err := out.write(append(text, '\n')); err != nil {
		c.Log().Error("the log cannot be written: " + err.Error())
		// This shows in the plugin's status, and does not count as a fault of its version.
		return &plugin.Error{Code: "unavailable", Message: "the log cannot be written: " + err.Error()}
	}
	return nil
}

// What a line keeps of a call's arguments. Those in show_args are not counted, so none can be crowded out.
const (
	maxNames = 64
	maxName  = 128
	maxValue = 8 << 10
)

// summarize returns the arguments as they are logged, and whether none was left out or cut.
func summarize(args json.RawMessage, show []string) (kept map[string]any, whole bool) {
	kept, whole = map[string]any{}, true
	decoder := json.NewDecoder(bytes.NewReader(args))
	if token, _ := decoder.Token(); token != json.Delim('{') {
		return nil, true
	}
	for decoder.More() && (whole || len(show) > 0 || len(kept) < maxNames) {
		var value json.RawMessage
		token, _ := decoder.Token()
		name, isName := token.(string)
		if !isName || decoder.Decode(&value) != nil {
			return kept, false
		}
		switch shown := slices.Contains(show, name); {
		case shown && len(value) <= maxValue:
			kept[name] = value
		case shown:
			kept[name], whole = fmt.Sprintf("[cut: %d bytes]", len(value)), false
		case len(kept) < maxNames && len(name) <= maxName:
			kept[name] = "[hidden]"
		default:
			whole = false
		}
	}
	return kept, whole
}
