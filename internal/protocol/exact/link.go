// Package exact restores what a plugin's language changes in JSON that the
// plugin only passes on.
//
// JavaScript reads 1234567890123456789 as 1234567890123456800, and so does Go
// into an any. Python rounds long decimals. Handlers go on seeing their
// language's numbers, and where they return one unchanged, the original is put back.
package exact

import (
	"bytes"
	"context"
	"encoding/json"
	"sync"

	"github.com/plughost/plughost/internal/protocol"
	"github.com/plughost/plughost/internal/protocol/jsonscan"
)

// Link is the link of a call whose language rounds numbers. It notes those that
// the call is given, and restores them in all that the call sends.
type Link struct {
	protocol.Link
	language Language

	mu   sync.Mutex
	sent *originals // nil while nothing was rounded
}

func NewLink(link protocol.Link, language Language) *Link {
	return &Link{Link: link, language: language}
}

// ForDecoded returns the Link for a Go function that was given input and read it
// as decoded, or nil if input has no long numbers.
func ForDecoded(link protocol.Link, input json.RawMessage, decoded any) *Link {
	language, _ := LanguageNamed("")
	if !language.Rounds(input) {
		return nil
	}
	kept := map[string]bool{}
	anyNumber(protocol.Encode(decoded), func(number []byte) bool {
		if !fitsFloat(number) {
			kept[string(number)] = true
		}
		return false
	})
	language.keepsNumber = func(number []byte) bool { return kept[string(number)] }
	l := NewLink(link, language)
	l.Note(input)
	return l
}

// Note remembers what the call is given, if the language may round something in
// it, and reports whether so.
func (l *Link) Note(given json.RawMessage) bool {
	if !l.language.Rounds(given) || !jsonscan.Valid(given) {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.addLocked(given)
	return true
}

func (l *Link) addLocked(given json.RawMessage) {
	if l.sent == nil {
		l.sent = newOriginals(l.language)
	}
	l.sent.add(given)
}

// Restore puts the originals back in what the call returned. was, which may be
// nil, is what the call was given in its place.
func (l *Link) Restore(returned, was json.RawMessage) json.RawMessage {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sent == nil || !jsonscan.Valid(returned) {
		return returned
	}
	if !jsonscan.Valid(was) {
		was = nil
	}
	restored, _ := l.sent.restore(returned, was)
	return restored
}

// RestoreHook is Restore for the result of a hook, where was is payload or a part
// of it. It also restores spelling and the order of members. lost is a number
// that stands for one of several originals, if there is no telling which.
func (l *Link) RestoreHook(payload, returned, was json.RawMessage) (restored, lost json.RawMessage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if bytes.Equal(returned, was) || l.sent == nil && isIntact(payload, returned) || !jsonscan.Valid(returned) || !jsonscan.Valid(payload) {
		return returned, nil
	}
	l.addLocked(payload)
	return l.sent.restore(returned, was)
}

// isIntact is a quick test for the usual result of a hook, which has nothing to restore.
func isIntact(payload, returned json.RawMessage) bool {
	return !anyNumber(payload, mayBeRespelled) && !bytes.Contains(payload, []byte(`\u`)) && keysInOrder(payload, returned)
}

// keysInOrder reports whether all keys of a, at any depth, come in b in the same order.
func keysInOrder(a, b []byte) bool {
	for want, a := nextKey(a); want != nil; want, a = nextKey(a) {
		for got := []byte(nil); string(got) != string(want); {
			if got, b = nextKey(b); got == nil {
				return false
			}
		}
	}
	return true
}

// nextKey returns a nil key at the end of text.
func nextKey(text []byte) (key, rest []byte) {
	for {
		start := bytes.IndexByte(text, '"')
		if start < 0 {
			return nil, nil
		}
		end := jsonscan.End(text, start)
		if key, text = text[start:end], text[end:]; jsonscan.At(text, jsonscan.SkipSpace(text, 0)) == ':' {
			return key, text
		}
	}
}

func (l *Link) Context() protocol.Values {
	snapshot := l.Link.Context()
	for _, value := range snapshot {
		l.Note(value)
	}
	return snapshot
}

func (l *Link) Set(key string, value json.RawMessage) error {
	return l.Link.Set(key, l.Restore(value, nil))
}

func (l *Link) Chunk(value json.RawMessage) { l.Link.Chunk(l.Restore(value, nil)) }

func (l *Link) Ask(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	result, err := l.Link.Ask(ctx, method, l.Restore(params, nil))
	l.Note(result)
	return result, err
}
