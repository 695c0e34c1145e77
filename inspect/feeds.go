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
	// By names the caller whose command led to it. It is empty for what the host
	// does by itself, or for an edit of files.
	By string `json:"by,omitempty"`
	// Outcome is "replaced", "reconfigured", "rolled_back", "refused", "crashed" or empty.
	// "installed", "approved" and "denied" tell of a caller's deed, and of no change of state.
	// An entry of no plugin with the outcome "gap" says what the history lacks.
	Outcome string `json:"outcome,omitempty"`
	// Host names the host that made the entry. It is empty outside a fleet.
	Host string `json:"host,omitempty"`
	// Place rises with each entry. It is what [Paging] and [Cursors] refer to.
	Place int64 `json:"-"`
	// Routine says that every start or stop of the host brings such an entry.
	Routine bool `json:"-"`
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
