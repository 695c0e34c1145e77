package history

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/observe"
)

// The gap file tells the next host of a gap that this one could not journal. It is
// made beforehand and overwritten in place, which takes no room on a full disk.
const (
	gapFile     = "history.gap"
	gapFileSize = 2048
)

// A gap is a time in which nothing could be written. The zero value is none.
type gap struct {
	From  time.Time `json:"from,omitzero"`
	To    time.Time `json:"to,omitzero"`
	Cause string    `json:"cause,omitempty"`
	// Calls and Entries count what is lost.
	Calls   int64 `json:"calls,omitempty"`
	Entries int64 `json:"entries,omitempty"`
}

func (g *gap) extend(now time.Time, cause string) {
	if g.To = now; g.From.IsZero() {
		g.From, g.Cause = now, fmt.Sprintf("%.250s", cause)
	}
}

func (g gap) String() string {
	lost := fmt.Sprintf("calls not recorded: %d, entries not recorded: %d", g.Calls, g.Entries)
	if g.Calls+g.Entries == 0 {
		lost = "all that waited was written late, and nothing is lost"
	}
	return fmt.Sprintf("the history could not be written from %s to %s (%s); %s", stamp(g.From), stamp(g.To), g.Cause, lost)
}

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

func loadGap(dir string) (g gap) {
	text, err := os.ReadFile(filepath.Join(dir, gapFile))
	if err != nil || json.Unmarshal(text, &g) != nil {
		g = gap{}
		g.save(dir)
	}
	return g
}

// save fails silently: the host's log then has the only word of the gap.
func (g gap) save(dir string) {
	file, err := os.OpenFile(filepath.Join(dir, gapFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	text, _ := json.Marshal(g)
	_, _ = fmt.Fprintf(file, "%-*s\n", gapFileSize-1, text)
}

// fail begins a gap, or lengthens it. Damage that is news only has the file set aside.
func (s *Store) fail(err error) {
	if s.db != nil && isDamage(err) && s.db.damage.CompareAndSwap(nil, &err) {
		s.signal()
		return
	}
	s.mu.Lock()
	first := s.failure == nil
	if s.failure = err; len(s.waiting) > 0 {
		s.gap.extend(s.waiting[0].Time, err.Error())
	}
	s.gap.extend(time.Now(), err.Error())
	ifKilled := s.gap
	ifKilled.Calls += int64(len(s.waiting))
	s.mu.Unlock()
	ifKilled.Entries += int64(len(s.recent.After(s.written.Load())))
	ifKilled.save(s.dir)
	if first {
		s.log().Error().Err(err).Str("file", filepath.Join(s.dir, FileName)).Msg("the history cannot be written; calls go on")
	}
}

// unwritten counts the calls that a failure has kept from the disk.
func (s *Store) unwritten() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil {
		return 0
	}
	return s.gap.Calls + int64(len(s.waiting))
}

func (s *Store) noteLostEntries(count int64) {
	if count > 0 {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.gap.extend(time.Now(), "entries came faster than the disk took them")
		s.gap.Entries += count
	}
}

// endGap journals the gap, if there was one, now that writes succeed.
func (s *Store) endGap() error {
	s.mu.Lock()
	ended := s.gap
	s.mu.Unlock()
	if ended.From.IsZero() {
		return nil
	}
	// Until the entry is on disk the gap stays open, and no second one is made.
	if s.told.From.IsZero() {
		if s.told = ended; s.Err() != nil {
			ended.To = time.Now()
		}
		s.noteGap(ended.String())
	}
	if err := s.flush(); err != nil {
		return err
	}
	s.mu.Lock()
	rest := gap{From: s.told.To, To: s.gap.To, Cause: s.gap.Cause, Calls: s.gap.Calls - s.told.Calls, Entries: s.gap.Entries - s.told.Entries}
	if rest.Calls+rest.Entries == 0 {
		rest = gap{}
	}
	s.gap, s.told, s.failure = rest, gap{}, nil
	s.mu.Unlock()
	rest.save(s.dir)
	return nil
}

func (s *Store) noteGap(reason string) {
	s.AddEntry(inspect.JournalEntry{State: string(inspect.Failed), Reason: reason, Outcome: string(observe.Gap)})
	s.log().Warn().Str("reason", reason).Msg("the history has a gap")
}
