// Package history keeps recent conversations in memory.
package history

import (
	"encoding/json"
	"slices"
	"sync"
)

const maxSessions, maxBytes = 500, 1 << 20

// Store forgets the sessions that were saved longest ago, and the oldest turns
// of a long one. The zero value is ready for use.
type Store struct {
	mu       sync.Mutex
	messages map[string][]json.RawMessage
	order    []string // of saving
}

// Load returns a session's messages.
func (s *Store) Load(session string) []json.RawMessage {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages[session])
}

// Save replaces a session's messages.
func (s *Store) Save(session string, messages []json.RawMessage) {
	messages = slices.Clone(latestTurns(messages))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.messages == nil {
		s.messages = map[string][]json.RawMessage{}
	}
	s.messages[session] = messages
	s.order = append(slices.DeleteFunc(s.order, func(other string) bool { return other == session }), session)
	if len(s.order) > maxSessions {
		delete(s.messages, s.order[0])
		s.order = slices.Delete(s.order, 0, 1)
	}
}

// latestTurns cuts only before a user's message, so that no tool call loses its result.
func latestTurns(messages []json.RawMessage) []json.RawMessage {
	start, size := len(messages), 0
	for i, message := range slices.Backward(messages) {
		if size += len(message); size > maxBytes {
			return messages[start:]
		}
		var shape struct{ Role string }
		if json.Unmarshal(message, &shape) == nil && shape.Role == "user" {
			start = i
		}
	}
	return messages
}
