// Package history keeps recent conversations: in memory, or for a whole fleet.
package history

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/plughost/plughost/agent/internal/chat"
)

const (
	maxSessions = 500
	maxBytes    = 1 << 20
	// maxOldTurn is what a long turn is shortened to, before any is forgotten for it.
	maxOldTurn = 128 << 10
)

// Conversations are by session, whose name is unique among all owners.
type Conversations interface {
	Load(ctx context.Context, owner, session string) ([]json.RawMessage, error)
	// Append adds a turn, and returns what came before it.
	Append(ctx context.Context, owner, session string, turn []json.RawMessage) (before []json.RawMessage, _ error)
}

// Store makes room with the oldest session of the owner who has most, so that a busy one
// cannot push out the others'. Of a long session it shortens the longest messages, and
// then forgets the oldest turns. The zero value is ready for use.
type Store struct {
	mu       sync.Mutex
	messages map[string][]json.RawMessage
	order    []saved // oldest first
}

type saved struct{ owner, session string }

func (s *Store) Load(_ context.Context, _, session string) ([]json.RawMessage, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages[session]), nil
}

// Append must not be called twice at once for one session.
func (s *Store) Append(ctx context.Context, owner, session string, turn []json.RawMessage) (before []json.RawMessage, _ error) {
	before, _ = s.Load(ctx, owner, session)
	s.Save(owner, session, slices.Concat(before, turn))
	return before, nil
}

func (s *Store) Save(owner, session string, messages []json.RawMessage) {
	messages = slices.Clone(makeRoom(messages))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.messages == nil {
		s.messages = map[string][]json.RawMessage{}
	}
	s.messages[session] = messages
	s.order = append(slices.DeleteFunc(s.order, func(other saved) bool { return other.session == session }), saved{owner, session})
	if len(s.order) <= maxSessions {
		return
	}
	counts, most := map[string]int{}, 0
	for _, one := range s.order {
		counts[one.owner]++
		most = max(most, counts[one.owner])
	}
	oldest := slices.IndexFunc(s.order, func(one saved) bool { return counts[one.owner] == most })
	delete(s.messages, s.order[oldest].session)
	s.order = slices.Delete(s.order, oldest, oldest+1)
}

// makeRoom lets the last turn take half the room, so that it never costs the whole conversation.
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

// mark ends a text that was cut, so that a model knows there was more.
const mark = "\n[shortened]"

// minText is the least that is left of a text. Ids and names are shorter.
const minText = 256

// Fit shortens the longest messages of a turn until it has at most limit bytes.
// If that is not enough, it keeps only the first and the last: the question and
// its answer.
func Fit(turn []json.RawMessage, limit int) []json.RawMessage {
	fitted := turn
	for longest := limit / 2; Size(fitted) > limit && longest >= minText; longest /= 2 {
		fitted = shortenAll(fitted, longest)
	}
	if Size(fitted) > limit && len(turn) > 2 {
		return Fit([]json.RawMessage{turn[0], turn[len(turn)-1]}, limit)
	}
	return fitted
}

func Size(messages []json.RawMessage) (size int) {
	for _, message := range messages {
		size += len(message)
	}
	return size
}

// shortenAll returns the messages with no text longer than limit.
func shortenAll(messages []json.RawMessage, limit int) []json.RawMessage {
	messages = slices.Clone(messages)
	for i, message := range messages {
		if len(message) <= limit {
			continue
		}
		decoder := json.NewDecoder(bytes.NewReader(message))
		decoder.UseNumber()
		var value any
		if decoder.Decode(&value) == nil {
			messages[i] = chat.Encode(shorten("", value, limit))
		}
	}
	return messages
}

// shorten leaves a message one that a model accepts: the arguments of a call
// stay JSON, and an image, which cannot be cut, gives way to a text.
func shorten(key string, value any, limit int) any {
	switch value := value.(type) {
	case string:
		if len(value) <= limit {
			return value
		}
		if key == "arguments" {
			return string(chat.Encode(map[string]string{"shortened": Cut(value, limit/4)}))
		}
		return Cut(value, limit)
	case []any:
		for i, item := range value {
			value[i] = shorten(key, item, limit)
		}
	case map[string]any:
		if key == "content" && value["type"] != "text" && len(chat.Encode(value)) > limit {
			return map[string]any{"type": "text", "text": "[an attachment was left out]"}
		}
		for key, member := range value {
			value[key] = shorten(key, member, limit)
		}
	}
	return value
}

// Cut returns text with at most limit bytes. If it was longer, it ends in a mark that says so.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := max(limit-len(mark), 0)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + mark
}
