package logging

import (
	"errors"
	"strings"

	"github.com/rs/zerolog"
)

// Level is the least severity that is logged.
type Level zerolog.Level

// The levels.
const (
	Debug = Level(zerolog.DebugLevel)
	Info  = Level(zerolog.InfoLevel)
	Warn  = Level(zerolog.WarnLevel)
	Error = Level(zerolog.ErrorLevel)
)

func (l Level) String() string { return zerolog.Level(l).String() }

// UnmarshalText reads a level's name, in either case.
func (l *Level) UnmarshalText(text []byte) error {
	levels := map[string]Level{"trace": Debug, "debug": Debug, "info": Info, "warn": Warn, "warning": Warn, "error": Error}
	level, ok := levels[strings.ToLower(string(text))]
	if !ok {
		return errors.New("must be debug, info, warn or error")
	}
	*l = level
	return nil
}

// Format is the look of a log line.
type Format string

// The formats. Auto is Text on a terminal, and JSON otherwise.
const (
	Auto Format = "auto"
	Text Format = "text"
	JSON Format = "json"
)

// UnmarshalText reads a format's name, in either case.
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
