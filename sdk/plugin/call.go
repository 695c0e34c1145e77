package plugin

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"

	"github.com/plughost/plughost/internal/protocol"
	"github.com/plughost/plughost/internal/protocol/jsonscan"
	"github.com/plughost/plughost/internal/protocol/strictjson"
)

// Call is what a handler knows of its plugin and its caller, and its way back
// into the host.
type Call struct {
	info       *protocol.HandlerInfo
	link       protocol.Link
	config     *json.RawMessage
	parameters *strictjson.Parameters // of a tool or a skill
	loading    *loading               // set in OnLoad
	asked      *description           // set only by descriptionOf, which wants no call
	bounded    bool                   // something already keeps the timeout, and catches panics
}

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
func (c Call) DataDir() string { return c.info.DataDir }

// StateVersion is, in OnLoad, the version that wrote the state.
func (c Call) StateVersion() string { return c.info.StateVersion }

// Event is the name of the event, tool or lifecycle handler being run.
func (c Call) Event() string { return c.info.Event }

// TaskID identifies the task that the call belongs to.
func (c Call) TaskID() string { return c.link.TaskID() }

// Source is the door or plugin that caused the call.
func (c Call) Source() string { return c.link.Source() }

// Caller names whom the task works for, in nested calls too. It is "" if the task has no caller.
func (c Call) Caller() string { return c.link.CallerName() }

// TraceHeaders returns the W3C headers that continue the call's trace: "traceparent" and,
// if there is one, "tracestate". It is nil if the call is in no trace. Pass the handler's ctx.
func (c Call) TraceHeaders(ctx context.Context) map[string]string { return c.link.TraceHeaders(ctx) }

// Get decodes a value of the task context into the value that into points to.
// It reports false if the key is not set, or the plugin may not read it.
func (c Call) Get(key string, into any) (bool, error) {
	value, ok := c.link.Context()[key]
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
	if err := c.link.Set(key, encoded); err != nil {
		return errorf(protocol.PluginFault, "%v", err) // the plugin's mistake, not its caller's
	}
	return nil
}

// Chunk sends one piece of a streamed result ahead of the result itself.
func (c Call) Chunk(value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("encode a chunk: %w", err)
	}
	if len(encoded) > protocol.MaxChunk {
		return &Error{Code: protocol.TooLarge, Message: protocol.OverLimit("a chunk")}
	}
	c.link.Chunk(encoded)
	return nil
}

// encodeOptional encodes a value that may be absent: what encodes to null gives nil.
func encodeOptional(value any) (json.RawMessage, error) {
	encoded, err := json.Marshal(value)
	if err != nil || jsonscan.IsNull(encoded) {
		return nil, err
	}
	return encoded, nil
}

// Log returns a logger that writes to the plugin's log.
func (c Call) Log() *slog.Logger {
	options := &slog.HandlerOptions{Level: slog.LevelDebug}
	return slog.New(slog.NewJSONHandler(logWriter(c.info.Log), options)).WithGroup("fields")
}

// logWriter turns the records of a JSON log handler into LogLines.
type logWriter func(protocol.LogLine)

func (w logWriter) Write(record []byte) (int, error) {
	var line struct {
		Level, Msg string
		Fields     json.RawMessage
	}
	if err := json.Unmarshal(record, &line); err != nil {
		return 0, err
	}
	if w != nil {
		w(protocol.LogLine{Level: strings.ToLower(line.Level), Message: line.Msg, Fields: line.Fields})
	}
	return len(record), nil
}
