package wire

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
)

// Config decodes the plugin's config into the value that into points to. The
// config is the same from the start of a call to its end.
func (c Call) Config(into any) error {
	if c.config == nil || len(*c.config) == 0 {
		return nil
	}
	if err := decodeSettings(*c.config, into); err != nil {
		return fmt.Errorf("read the config: %w", err)
	}
	return nil
}

// DataDir is the folder for durable data. All versions of the plugin share it.
func (c Call) DataDir() string { return c.site.DataDir }

// StateVersion is, in OnLoad, the version that wrote the state.
func (c Call) StateVersion() string { return c.site.StateVersion }

// Event is the name of the event, tool or lifecycle handler being run.
func (c Call) Event() string { return c.site.Event }

// TaskID identifies the task that the call belongs to.
func (c Call) TaskID() string { return c.link.TaskID() }

// Source is the door or plugin that caused the call.
func (c Call) Source() string { return c.link.Source() }

// Get decodes a value of the task context into the value that into points to.
// It reports false if the key is not set, or the plugin may not read it.
func (c Call) Get(key string, into any) (bool, error) {
	value, ok := c.link.Context(c.site)[key]
	if !ok {
		return false, nil
	}
	if err := decodeSettings(value, into); err != nil {
		return false, fmt.Errorf("get %q: %w", key, err)
	}
	return true, nil
}

// Set stores a value in the task context. The key is "namespace.key", in a
// namespace that the manifest lets the plugin write.
func (c Call) Set(key string, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("set %q: %w", key, err)
	}
	if err := c.link.Set(c.site, key, encoded); err != nil {
		return Errorf(PluginFault, "%v", err) // the plugin's mistake, not its caller's
	}
	return nil
}

// Chunk sends one piece of a streamed result ahead of the result itself.
func (c Call) Chunk(value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("encode a chunk: %w", err)
	}
	if len(encoded) > MaxMessage-envelopeSize {
		return tooLarge("a chunk")
	}
	c.link.Chunk(encoded)
	return nil
}

// CallTool calls one of the plugin's own tools, or a dependency's. A handler
// that returns its error passes the failure on, and is not blamed for it.
func (c Call) CallTool(ctx context.Context, tool string, args any) (json.RawMessage, error) {
	encoded, err := Optional(args)
	if err != nil {
		return nil, fmt.Errorf("encode the arguments of %q: %w", tool, err)
	}
	return c.ask(ctx, AskCallTool, ToolRequest{Tool: tool, Args: encoded})
}

// CallSkill runs a skill with the given arguments.
func (c Call) CallSkill(ctx context.Context, skill string, args any) (json.RawMessage, error) {
	encoded, err := Optional(args)
	if err != nil {
		return nil, fmt.Errorf("encode the arguments of %q: %w", skill, err)
	}
	return c.ask(ctx, AskCallSkill, SkillRequest{Skill: skill, Args: encoded})
}

// SharedConfig decodes the settings that another plugin lists in its
// shared_config into the value that into points to.
func (c Call) SharedConfig(ctx context.Context, plugin string, into any) error {
	reply, err := c.ask(ctx, AskSharedConfig, SharedConfigRequest{Plugin: plugin})
	if err != nil {
		return err
	}
	if err := decodeSettings(reply, into); err != nil {
		return fmt.Errorf("read the shared config of %q: %w", plugin, err)
	}
	return nil
}

// Emit runs the hooks of an event.
func (c Call) Emit(ctx context.Context, event string, payload any) (Outcome, error) {
	var outcome Outcome
	encoded, err := Optional(payload)
	if err != nil {
		return outcome, fmt.Errorf("encode the payload of %q: %w", event, err)
	}
	reply, err := c.ask(ctx, AskEmit, EmitRequest{Event: event, Payload: encoded})
	if err == nil {
		err = json.Unmarshal(reply, &outcome)
	}
	return outcome, err
}

// PluginInfo describes a plugin that the host knows.
type PluginInfo struct {
	Name        string   `json:"name"`
	Version     string   `json:"version"`
	State       string   `json:"state"`
	Description string   `json:"description"`
	Category    string   `json:"category"`
	Events      []string `json:"events"`
	Tools       []string `json:"tools"`
	Error       string   `json:"error,omitempty"`
	Counts      Counts   `json:"counts"`
}

// Counts says how much a plugin has been called, and how often it was at fault.
type Counts struct {
	Calls  uint64 `json:"calls"`
	Faults uint64 `json:"faults"`
}

// Plugins lists the host's plugins in load order.
func (c Call) Plugins(ctx context.Context) ([]PluginInfo, error) {
	var plugins []PluginInfo
	reply, err := c.ask(ctx, AskPlugins, struct{}{})
	if err == nil {
		err = json.Unmarshal(reply, &plugins)
	}
	return plugins, err
}

func (c Call) ask(ctx context.Context, method string, request any) (json.RawMessage, error) {
	params, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	return c.link.Ask(ctx, c.site, method, params)
}

// Optional encodes a value that may be absent: what encodes to null gives nil.
func Optional(value any) (json.RawMessage, error) {
	encoded, err := json.Marshal(value)
	if err != nil || isNull(encoded) {
		return nil, err
	}
	return encoded, nil
}

func isNull(value []byte) bool { return string(value) == "null" }

// Log returns a logger that writes to the plugin's log.
func (c Call) Log() *slog.Logger {
	options := &slog.HandlerOptions{Level: slog.LevelDebug}
	return slog.New(slog.NewJSONHandler(logWriter(c.site.Log), options)).WithGroup("fields")
}

// logWriter turns the records of a JSON log handler into LogLines.
type logWriter func(LogLine)

func (w logWriter) Write(record []byte) (int, error) {
	var line struct {
		Level, Msg string
		Fields     json.RawMessage
	}
	if err := json.Unmarshal(record, &line); err != nil {
		return 0, err
	}
	if w != nil {
		w(LogLine{Level: strings.ToLower(line.Level), Message: line.Msg, Fields: line.Fields})
	}
	return len(record), nil
}
