package history

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/plughost/plughost/agent/internal/chat"
	"github.com/plughost/plughost/fleet"
)

const (
	// A fleet keeps maxShared conversations of each owner, of maxSharedBytes in all, and each until it has lain idle for sharedLifetime.
	maxShared, maxSharedBytes = 2000, 128 << 20
	sharedLifetime            = 30 * 24 * time.Hour
	// A host deletes what an owner has too much of once that has begun trimEvery conversations there, or added trimEveryBytes.
	trimEvery, trimEveryBytes = 50, 4 << 20
	// queryLimit bounds one load or save, with its retries.
	queryLimit = 5 * time.Second
)

// Shared keeps the conversations of a fleet. Each has a mark beside it with the time of
// its last turn and its size, so that the oldest can be found without reading any.
type Shared struct {
	values fleet.Values
	limit  amount // of each owner

	mu    sync.Mutex
	added map[string]amount // by each owner here, since its last trim
}

type amount struct{ conversations, bytes int }

func NewShared(values fleet.Values) *Shared {
	return &Shared{values: values, limit: amount{maxShared, maxSharedBytes}, added: map[string]amount{}}
}

const messagesPrefix, markPrefix = "conversation/messages/", "conversation/used/"

func folderOf(owner string) string { return fmt.Sprintf("%x/", sha256.Sum256([]byte(owner))) }

func nameOf(owner, session string) string {
	return fmt.Sprintf("%s%x", folderOf(owner), sha256.Sum256([]byte(session)))
}

func (s *Shared) Load(ctx context.Context, owner, session string) ([]json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, queryLimit)
	defer cancel()
	stored, err := s.values.Get(ctx, messagesPrefix+nameOf(owner, session))
	if err != nil {
		return nil, err
	}
	return messagesIn(stored)
}

func messagesIn(stored fleet.Value) (messages []json.RawMessage, err error) {
	if stored.Version != 0 {
		err = json.Unmarshal(stored.Data, &messages)
	}
	return messages, err
}

// Append tries again when another host has added a turn meanwhile, so that neither is lost.
func (s *Shared) Append(ctx context.Context, owner, session string, turn []json.RawMessage) (before []json.RawMessage, _ error) {
	ctx, cancel := context.WithTimeout(ctx, queryLimit)
	defer cancel()
	name := nameOf(owner, session)
	var oldSize, size int
	err := fleet.Update(ctx, s.values, messagesPrefix+name, func(stored fleet.Value) (data []byte, _ time.Duration, err error) {
		before, err = messagesIn(stored)
		data = chat.Encode(makeRoom(slices.Concat(before, turn)))
		oldSize, size = len(stored.Data), len(data)
		return data, sharedLifetime, err
	})
	// The turn is safe without these, and the conversation expires in any case.
	if err == nil && s.mark(ctx, name, size) == nil && s.dueForTrim(owner, oldSize, size) {
		_ = s.trim(ctx, owner)
	}
	return before, err
}

func (s *Shared) mark(ctx context.Context, name string, size int) error {
	return fleet.Update(ctx, s.values, markPrefix+name, func(fleet.Value) ([]byte, time.Duration, error) {
		return fmt.Appendf(nil, "%020d %d", time.Now().UnixNano(), size), sharedLifetime, nil
	})
}

func (s *Shared) dueForTrim(owner string, oldSize, size int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	added, known := s.added[owner]
	if added.bytes += max(size-oldSize, 0); oldSize == 0 {
		added.conversations++
	}
	due := !known || added.conversations >= trimEvery || added.bytes >= trimEveryBytes
	if due {
		added = amount{}
	}
	s.added[owner] = added
	return due
}

// trim deletes an owner's oldest conversations, but none that has had a turn since the marks were read.
func (s *Shared) trim(ctx context.Context, owner string) error {
	marks, err := s.values.List(ctx, markPrefix+folderOf(owner))
	newestFirst := slices.SortedFunc(maps.Keys(marks), func(a, b string) int { return slices.Compare(marks[b].Data, marks[a].Data) })
	total := 0
	for i, key := range newestFirst {
		_, digits, _ := strings.Cut(string(marks[key].Data), " ")
		size, _ := strconv.Atoi(digits) // a damaged mark counts for nothing
		if total += size; i < s.limit.conversations && total <= s.limit.bytes {
			continue
		}
		messagesKey := messagesPrefix + strings.TrimPrefix(key, markPrefix)
		stored, err := s.values.Get(ctx, messagesKey)
		if err == nil {
			err = s.values.Delete(ctx, key, marks[key].Version)
		}
		if err == nil {
			err = s.values.Delete(ctx, messagesKey, stored.Version)
		}
		if err != nil && !errors.Is(err, fleet.ErrStale) {
			return err
		}
	}
	return err
}
