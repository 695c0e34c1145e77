package registry

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/registry/internal/feed"
	"github.com/plughost/plughost/internal/wire"
)

// Limits on each plugin's log.
const (
	logLength         = 1000
	logLineBytes      = 8 << 10
	logLinesPerSecond = 500
	logBurst          = 2000
)

// Logger returns the host's logger.
func (r *Registry) Logger() *zerolog.Logger { return r.logger.Load() }

// SetLogger replaces the host's logger.
func (r *Registry) SetLogger(logger zerolog.Logger) { r.logger.Store(&logger) }

// SetDebug turns one plugin's debug log on or off, whatever the host's level.
func (r *Registry) SetDebug(name string, on bool) {
	r.plugins.update(name, func(p *plugin) {
		p.debug.Store(on)
		p.known = p.known || on
	})
}

// Logs yields a plugin's log, oldest first. With follow it waits for more until
// ctx ends.
func (r *Registry) Logs(ctx context.Context, name string, follow bool) iter.Seq[inspect.LogEntry] {
	return func(yield func(inspect.LogEntry) bool) {
		var log *feed.Feed[inspect.LogEntry]
		r.plugins.update(name, func(p *plugin) { log, p.readers = p.log, p.readers+1 })
		defer r.plugins.update(name, func(p *plugin) { p.readers-- })
		log.Read(ctx, follow)(yield)
	}
}

// LogFunc returns the function that takes the log lines of one version.
func (r *Registry) LogFunc(name, version string) func(wire.LogLine) {
	p := r.plugin(name)
	return func(line wire.LogLine) {
		level := levelOf(line.Level)
		logger := *r.Logger()
		if p.debug.Load() && logger.GetLevel() != zerolog.Disabled {
			logger = logger.Level(zerolog.DebugLevel)
		}
		if level == zerolog.DebugLevel && !p.debug.Load() && logger.GetLevel() > level {
			return
		}
		if !p.logRate.Allow() {
			p.dropped.Add(1)
			return
		}
		if n := p.dropped.Swap(0); n > 0 {
			p.write(&logger, zerolog.WarnLevel, version,
				fmt.Sprintf("%d log lines were dropped: the limit is %d a second", n, logLinesPerSecond), nil)
		}
		p.write(&logger, level, version, cut(r.Scrub(line.Message)), r.scrubFields(line.Fields))
	}
}

func (p *plugin) write(logger *zerolog.Logger, level zerolog.Level, version, message string, fields json.RawMessage) {
	p.log.Add(inspect.LogEntry{Time: time.Now(), Plugin: p.name, Version: version, Level: level.String(), Message: message, Fields: fields})

	// The plugin's text goes in a field, where every log format escapes it.
	event := logger.WithLevel(level).Str("plugin", p.name).Str("text", message)
	if fields != nil {
		event = event.RawJSON("fields", fields)
	}
	event.Msg("plugin log")
}

func (r *Registry) scrubFields(fields json.RawMessage) json.RawMessage {
	if len(fields) == 0 {
		return nil
	}
	text := cut(r.Scrub(string(fields)))
	compact, err := json.Marshal(json.RawMessage(text))
	if err != nil { // cutting or scrubbing left something that is no longer JSON
		compact, _ = json.Marshal(map[string]string{"text": text})
	}
	return compact
}

func cut(text string) string {
	if len(text) <= logLineBytes {
		return text
	}
	return strings.ToValidUTF8(text[:logLineBytes], "") + " [cut]"
}

func levelOf(name string) zerolog.Level {
	switch name {
	case "debug":
		return zerolog.DebugLevel
	case "warn", "warning":
		return zerolog.WarnLevel
	case "error":
		return zerolog.ErrorLevel
	}
	return zerolog.InfoLevel
}
