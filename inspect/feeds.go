package inspect

import (
	"encoding/json"
	"time"
)

// JournalEntry is one transition of one version of a plugin.
type JournalEntry struct {
	Time    time.Time `json:"time"`
	Plugin  string    `json:"plugin"`
	Version string    `json:"version"`
	State   string    `json:"state"`
	Reason  string    `json:"reason"`
}

// LogEntry is one line of a plugin's log.
type LogEntry struct {
	Time    time.Time       `json:"time"`
	Plugin  string          `json:"plugin"`
	Version string          `json:"version"`
	Level   string          `json:"level"`
	Message string          `json:"message"`
	Fields  json.RawMessage `json:"fields,omitempty"`
}
