package observe

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/time/rate"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/wire"
)

// Limits on each plugin's log.
const (
	logLength         = 1000
	logLineBytes      = 8 << 10
	logLinesPerSecond = 500
	logBurst          = 2000
)

type pluginLogs struct {
	mu     sync.Mutex
	byName map[string]*pluginLog
}

// A pluginLog is shared by all versions of one plugin.
type pluginLog struct {
	name    string
	entries feed[inspect.LogEntry]
	rate    *rate.Limiter
	dropped atomic.Int64 // lines over the rate since the last one kept
	debug   atomic.Bool

	// These are guarded by pluginLogs.mu.
	known   bool // a plugin has the name
	readers int  // they go on reading if the plugin comes back
}

// update changes the log of a name, and keeps it only if it is then in use.
func (logs *pluginLogs) update(name string, change func(*pluginLog)) {
	logs.mu.Lock()
	defer logs.mu.Unlock()
	p := logs.byName[name]
	if p == nil {
		p = &pluginLog{name: name, entries: feed[inspect.LogEntry]{capacity: logLength}, rate: rate.NewLimiter(logLinesPerSecond, logBurst)}
	}
	if change(p); p.known || p.readers > 0 {
		logs.byName[name] = p
	} else {
		delete(logs.byName, name)
	}
}

// SetDebug turns one plugin's debug log on or off, whatever the host's level.
func (o *Observer) SetDebug(name string, on bool) {
	o.logs.update(name, func(p *pluginLog) {
		p.debug.Store(on)
		p.known = p.known || on
	})
}

// Logs yields a plugin's log, oldest first. With follow it waits for more until
// ctx ends.
func (o *Observer) Logs(ctx context.Context, name string, follow bool) iter.Seq[inspect.LogEntry] {
	return func(yield func(inspect.LogEntry) bool) {
		var entries *feed[inspect.LogEntry]
		o.logs.update(name, func(p *pluginLog) { entries, p.readers = &p.entries, p.readers+1 })
		defer o.logs.update(name, func(p *pluginLog) { p.readers-- })
		entries.read(ctx, follow)(yield)
	}
}

// LogFunc returns the function that takes the log lines of one version.
func (o *Observer) LogFunc(name, version string) func(wire.LogLine) {
	var p *pluginLog
	o.logs.update(name, func(found *pluginLog) { p, found.known = found, true })
	return func(line wire.LogLine) {
		level := levelOf(line.Level)
		logger := *o.Logger()
		if p.debug.Load() && logger.GetLevel() != zerolog.Disabled {
			logger = logger.Level(zerolog.DebugLevel)
		}
		if level == zerolog.DebugLevel && !p.debug.Load() && logger.GetLevel() > level {
			return
		}
		if !p.rate.Allow() {
			p.dropped.Add(1)
			return
		}
		if n := p.dropped.Swap(0); n > 0 {
			p.write(&logger, zerolog.WarnLevel, version,
				fmt.Sprintf("%d log lines were dropped: the limit is %d a second", n, logLinesPerSecond), nil)
		}
		p.write(&logger, level, version, cut(o.Redact(line.Message)), o.redactFields(line.Fields))
	}
}

func (p *pluginLog) write(logger *zerolog.Logger, level zerolog.Level, version, message string, fields json.RawMessage) {
	p.entries.add(inspect.LogEntry{Time: time.Now(), Plugin: p.name, Version: version, Level: level.String(), Message: message, Fields: fields})

	// The plugin's text goes in a field, where every log format escapes it.
	event := logger.WithLevel(level).Str("plugin", p.name).Str("text", message)
	if fields != nil {
		event = event.RawJSON("fields", fields)
	}
	event.Msg("plugin log")
}

func (o *Observer) redactFields(fields json.RawMessage) json.RawMessage {
	if len(fields) == 0 {
		return nil
	}
	text := cut(o.Redact(string(fields)))
	compact, err := json.Marshal(json.RawMessage(text))
	if err != nil { // cutting or redacting left something that is no longer JSON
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
