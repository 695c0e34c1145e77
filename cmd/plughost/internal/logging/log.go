// Package logging is the program's log: JSON or readable lines, at a level
// that can change, through a queue that never makes the host wait.
package logging

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
	"github.com/plughost/plughost/internal/wakeup"
)

// flushTimeout bounds the wait at exit for a reader that has stopped reading.
const flushTimeout = 2 * time.Second

type Log struct {
	// Unfiltered takes every level. It is for the host, which applies the
	// level itself, since one plugin may log at debug.
	Unfiltered zerolog.Logger

	out     io.Writer
	console zerolog.ConsoleWriter
	queue   queue
	level   atomic.Int32
	asText  atomic.Bool
	closing chan struct{}
	flushed chan struct{}
}

// New starts a log on out. Close it to flush it.
func New(out io.Writer, level Level, format Format) *Log {
	l := &Log{out: out, console: newConsole(out), closing: make(chan struct{}), flushed: make(chan struct{})}
	l.queue.wake = make(chan struct{}, 1)
	l.Unfiltered = withTimestamp(&l.queue)
	l.Configure(level, format)
	go l.writeQueued()
	return l
}

// Logger returns a logger at the level now in force.
func (l *Log) Logger() *zerolog.Logger {
	return new(l.Unfiltered.Level(zerolog.Level(l.level.Load())))
}

// Warnings returns a logger for the standard library, whose lines become warnings with this message.
func (l *Log) Warnings(message string) *log.Logger {
	return log.New(writerFunc(func(line []byte) (int, error) {
		text, event := strings.TrimSpace(string(line)), l.Logger().Warn
		if strings.Contains(text, "TLS handshake error") { // as from each probe of the port, and the client is told
			event = l.Logger().Debug
		}
		event().Str("error", text).Msg(message)
		return len(line), nil
	}), "", 0)
}

func (l *Log) Configure(level Level, format Format) {
	l.level.Store(int32(level))
	l.asText.Store(format == Text || format == Auto && terminal.IsTerminal(l.out))
}

// Close writes out the lines that wait, unless nobody reads them.
func (l *Log) Close() {
	close(l.closing)
	select {
	case <-l.flushed:
	case <-time.After(flushTimeout):
	}
}

func (l *Log) writeQueued() {
	defer close(l.flushed)
	direct := withTimestamp(writerFunc(l.print))
	for last := false; !last; {
		select {
		case <-l.queue.wake:
		case <-l.closing:
			last = true
		}
		lines, dropped := l.queue.take()
		for _, line := range lines {
			_, _ = l.print(line) // a failing log has nowhere to report it
		}
		if dropped > 0 {
			direct.Warn().Int("dropped", dropped).Msg("log lines were dropped, because the log was not read fast enough")
		}
	}
}

func (l *Log) print(line []byte) (int, error) {
	if l.asText.Load() {
		return l.console.Write(line)
	}
	_, err := io.WriteString(l.out, terminal.Escape(string(line)))
	return len(line), err
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// withTimestamp adds the time itself, since zerolog's precision is a global setting.
func withTimestamp(w io.Writer) zerolog.Logger {
	return zerolog.New(w).Hook(zerolog.HookFunc(func(e *zerolog.Event, _ zerolog.Level, _ string) {
		e.Str(zerolog.TimestampFieldName, time.Now().Format("2006-01-02T15:04:05.000Z07:00"))
	}))
}

func newConsole(out io.Writer) zerolog.ConsoleWriter {
	const messageColumn = len("15:04:05.000 INF ")
	colour := terminal.WantsColour(out)
	escape := func(value any) string {
		if value == nil {
			return ""
		}
		return terminal.HangingIndent(fmt.Sprintf("%s", value), messageColumn)
	}
	name := func(key any) string { return terminal.Faint.Paint(escape(key)+"=", colour) }
	return zerolog.ConsoleWriter{
		Out:                 out,
		NoColor:             !colour,
		TimeFormat:          "15:04:05.000",
		FieldsOrder:         []string{"plugin", "version", "state"},
		FormatMessage:       escape,
		FormatFieldName:     name,
		FormatFieldValue:    escape,
		FormatErrFieldName:  name,
		FormatErrFieldValue: func(value any) string { return terminal.Red.Paint(escape(value), colour) },
	}
}

type Level zerolog.Level

const (
	Debug = Level(zerolog.DebugLevel)
	Info  = Level(zerolog.InfoLevel)
	Warn  = Level(zerolog.WarnLevel)
	Error = Level(zerolog.ErrorLevel)
)

func (l Level) String() string { return zerolog.Level(l).String() }

func (l *Level) UnmarshalText(text []byte) error {
	levels := map[string]Level{"trace": Debug, "debug": Debug, "info": Info, "warn": Warn, "warning": Warn, "error": Error}
	level, ok := levels[strings.ToLower(string(text))]
	if !ok {
		return errors.New("must be debug, info, warn or error")
	}
	*l = level
	return nil
}

type Format string

// The formats. Auto is Text on a terminal, and JSON otherwise.
const (
	Auto Format = "auto"
	Text Format = "text"
	JSON Format = "json"
)

func (f *Format) UnmarshalText(text []byte) error {
	switch format := Format(strings.ToLower(string(text))); format {
	case Auto, Text, JSON:
		*f = format
	case "console":
		*f = Text
	default:
		return errors.New("must be auto, text or json")
	}
	return nil
}

// queueLimit is how many bytes of log may wait for a slow reader.
const queueLimit = 4 << 20

// queue takes lines without ever waiting. When it is full it counts them instead.
type queue struct {
	wake chan struct{} // has a value when there may be something to take

	mu      sync.Mutex
	lines   [][]byte
	size    int
	dropped int
}

func (q *queue) Write(line []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.size < queueLimit {
		q.lines = append(q.lines, bytes.Clone(line))
		q.size += len(line)
	} else {
		q.dropped++
	}
	wakeup.Signal(q.wake)
	return len(line), nil
}

// take returns the waiting lines, and how many were dropped after them.
func (q *queue) take() (lines [][]byte, dropped int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	lines, dropped = q.lines, q.dropped
	q.lines, q.size, q.dropped = nil, 0, 0
	return lines, dropped
}
