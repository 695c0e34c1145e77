// Package history keeps recent conversations in memory.
package history

import (
	"encoding/json"
	"slices"
	"sync"

	"github.com/plughost/plughost/agent/internal/chat"
)

const (
	maxSessions = 500
	maxBytes    = 1 << 20
	// maxOldTurn is what a long turn is shortened to, before any is forgotten for it.
	maxOldTurn = 128 << 10
)

// Store forgets the sessions that were saved longest ago. Of a long one it
// shortens the longest messages, and then forgets the oldest turns. The zero
// value is ready for use.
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
	messages = slices.Clone(makeRoom(messages))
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

// makeRoom lets the last turn take half the room, so that it never costs the
// whole conversation.
func makeRoom(messages []json.RawMessage) []json.RawMessage {
	if Size(messages) <= maxBytes {
		return messages
	}
	last := len(messages) - 1
	for last > 0 && !startsTurn(messages[last]) {
		last--
	}
	earlier, turn := messages[:last], Fit(messages[last:], maxBytes/2)
	room := maxBytes - Size(turn)
	if room < 0 { // it is made of countless parts
		return earlier
	}
	if Size(earlier) > room {
		earlier = latestTurns(shortenTurns(earlier), room)
	}
	return slices.Concat(earlier, turn)
}

func shortenTurns(messages []json.RawMessage) (shortened []json.RawMessage) {
	start := 0
	for i := range messages {
		if i+1 == len(messages) || startsTurn(messages[i+1]) {
			shortened, start = append(shortened, Fit(messages[start:i+1], maxOldTurn)...), i+1
		}
	}
	return shortened
}

// latestTurns cuts only before a user's message, so that no tool call loses its result.
func latestTurns(messages []json.RawMessage, room int) []json.RawMessage {
	start := len(messages)
	for i, message := range slices.Backward(messages) {
		if room -= len(message); room < 0 {
			return messages[start:]
		}
		if startsTurn(message) {
			start = i
		}
	}
	return messages
}

func startsTurn(message json.RawMessage) bool { return chat.Role(message) == "user" }
