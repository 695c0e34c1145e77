package history

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/plughost/plughost/agent/internal/chat"
	"github.com/plughost/plughost/fleet"
)

const (
	// A fleet keeps maxShared conversations of each owner, and each until it has lain idle for sharedLifetime.
	maxShared      = 2000
	sharedLifetime = 30 * 24 * time.Hour
	// trimEvery is after how many new conversations of an owner a host deletes those that are too many.
	trimEvery = 50
	// queryLimit bounds one load or save, with its retries.
	queryLimit = 5 * time.Second
)

// Shared keeps the conversations of a fleet. Each has a mark beside it with the time of
// its last turn, so that the oldest can be found without reading any.
type Shared struct {
	values fleet.Values
	limit  int // of each owner's conversations

	mu    sync.Mutex
	begun map[string]int // how many conversations each owner has begun here
}

func NewShared(values fleet.Values) *Shared {
	return &Shared{values: values, limit: maxShared, begun: map[string]int{}}
}

const messagesPrefix, markPrefix = "conversation/messages/", "conversation/used/"

func folderOf(owner string) string { return fmt.Sprintf("%x/", sha256.Sum256([]byte(owner))) }

func nameOf(owner, session string) string {
	return fmt.Sprintf("%s%x", folderOf(owner), sha256.Sum256([]byte(session)))
}

func (s *Shared) Load(ctx context.Context, owner, session string) ([]json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, queryLimit)
	defer cancel()
	messages, _, err := s.read(ctx, nameOf(owner, session))
	return messages, err
}

func (s *Shared) read(ctx context.Context, name string) (messages []json.RawMessage, version int64, _ error) {
	stored, err := s.values.Get(ctx, messagesPrefix+name)
	if err == nil && stored.Version != 0 {
		err = json.Unmarshal(stored.Data, &messages)
	}
	return messages, stored.Version, err
}

// Append tries again when another host has added a turn meanwhile, so that neither is lost.
func (s *Shared) Append(ctx context.Context, owner, session string, turn []json.RawMessage) (before []json.RawMessage, _ error) {
	ctx, cancel := context.WithTimeout(ctx, queryLimit)
	defer cancel()
	name := nameOf(owner, session)
	for {
		before, version, err := s.read(ctx, name)
		if err == nil {
			err = s.values.Put(ctx, messagesPrefix+name, version, chat.Encode(makeRoom(slices.Concat(before, turn))), sharedLifetime)
		}
		if errors.Is(err, fleet.ErrStale) {
			time.Sleep(rand.N(10 * time.Millisecond))
			continue
		}
		// The turn is safe without these, and the conversation expires in any case.
		if err == nil && s.mark(ctx, name) == nil && version == 0 && s.dueForTrim(owner) {
			_ = s.trim(ctx, owner)
		}
		return before, err
	}
}

func (s *Shared) mark(ctx context.Context, name string) error {
	old, err := s.values.Get(ctx, markPrefix+name)
	if err != nil {
		return err
	}
	return s.values.Put(ctx, markPrefix+name, old.Version, fmt.Appendf(nil, "%020d", time.Now().UnixNano()), sharedLifetime)
}

func (s *Shared) dueForTrim(owner string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.begun[owner]++
	return s.begun[owner]%trimEvery == 1
}

// trim deletes an owner's oldest conversations, but none that has had a turn since the marks were read.
func (s *Shared) trim(ctx context.Context, owner string) error {
	marks, err := s.values.List(ctx, markPrefix+folderOf(owner))
	oldestFirst := slices.SortedFunc(maps.Keys(marks), func(a, b string) int { return slices.Compare(marks[a].Data, marks[b].Data) })
	for _, key := range oldestFirst[:max(len(marks)-s.limit, 0)] {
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
