package record

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/statedir"
)

// ErrStale means that a record of that revision, or of a later one, is saved already.
var ErrStale = errors.New("a revision at least as new is saved")

// Store keeps records as files in a state folder. It is safe for concurrent use.
type Store struct {
	dir            *statedir.Dir
	storedVersions func() []string

	files sync.RWMutex // shared by saves, exclusive to List

	mu        sync.Mutex            // never held over I/O
	revisions map[string]*revisions // by name, from its first Save until Forget
	named     map[string][]string   // record file or damage report -> its digests; nil until a List succeeds
	kept      map[*State]int        // state -> how many calls of Keep are not released
}

// revisions orders the saves of one name. It is locked during each.
type revisions struct {
	sync.Mutex
	saved, tried uint64 // the highest of each
}

// NewStore returns the records of a state folder. storedVersions lists the
// digests that a damaged record may have named.
func NewStore(dir *statedir.Dir, storedVersions func() []string) *Store {
	return &Store{dir: dir, storedVersions: storedVersions, revisions: map[string]*revisions{}, kept: map[*State]int{}}
}

// List reads every record. One that cannot be read is set aside, and is
// reported by every call until the operator deletes it.
func (s *Store) List() (records []Record, damaged []error) {
	s.files.Lock()
	defer s.files.Unlock()
	entries, err := os.ReadDir(s.dir.Path(statedir.Records))
	if err != nil {
		return nil, []error{err}
	}
	named := map[string][]string{}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		file := s.dir.Path(statedir.Records, entry.Name())
		record, damage := s.read(file)
		if damage == nil {
			records, named[file] = append(records, record), record.digests()
		} else if err := s.setAside(file, damage); err != nil {
			named[file] = s.storedVersions()
			damaged = append(damaged, fmt.Errorf("the record %s is damaged (%w) and cannot be set aside: %w", file, damage, err))
		}
	}
	damaged = append(damaged, s.readDamaged(named)...)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.named = named
	return records, damaged
}

// Get reads the record of one name, which is empty if there is none. One that
// cannot be read is set aside, and Get returns an empty one with the error.
func (s *Store) Get(name string) (Record, error) {
	saved := s.savedRevision(name)
	record, damage := s.read(s.path(name))
	// If the file was lost or is an older backup, its next change must not be refused.
	record.Name, record.Revision = name, max(record.Revision, saved)
	if damage == nil || errors.Is(damage, fs.ErrNotExist) {
		return record, nil
	}
	_, damaged := s.List()
	return record, errors.Join(damaged...)
}

// Snapshot returns a copy of a record for Save, and does no I/O. Take it under
// the lock that guards the record. Saving it deletes no state that the record
// has or that is kept at this moment, even if the copy is then changed to lack it.
func (s *Store) Snapshot(record Record) Record {
	record.reachable = append(record.states(), s.keptStates()...)
	return record.clone()
}

// Save replaces a record atomically and durably, also on a full disk. It fails
// with ErrStale unless the revision is higher than the saved one, so saves may
// run at once and in any order. After any other error it can be tried again.
func (s *Store) Save(record Record) error {
	s.files.RLock()
	defer s.files.RUnlock()
	revisions := s.revisionsOf(record.Name)
	revisions.Lock()
	defer revisions.Unlock()
	file, digests := s.path(record.Name), record.digests()
	if revisions.saved == 0 {
		onDisk, _ := s.read(file) // a missing or damaged one has revision 0
		revisions.saved = onDisk.Revision
	}
	if record.Revision <= revisions.saved {
		return fmt.Errorf("save revision %d of the record of %q: %w", record.Revision, record.Name, ErrStale)
	}
	revisions.tried = max(revisions.tried, record.Revision)
	for _, state := range record.states() {
		if err := s.moveToFile(state, statesDir(file)); err != nil {
			return fmt.Errorf("save the state of %q: %w", record.Name, err)
		}
	}

	// Until the write is known to be durable, a crash may leave either record.
	s.updateNamed(file, func(old []string) []string { return slices.Concat(old, digests) })
	if err := s.dir.WithReserve(func() error { return disk.WriteJSON(file, s.dir.Temp(), record) }); err != nil {
		return fmt.Errorf("save the record of %q: %w", record.Name, err)
	}
	s.updateNamed(file, func([]string) []string { return digests })
	revisions.saved = record.Revision

	// A later revision that failed may have written states that this one does not know.
	if revisions.tried == record.Revision {
		deleteStates(statesDir(file), slices.Concat(record.states(), record.reachable, s.keptStates()))
	}
	return nil
}

// Forget frees the memory that orders the saves of a name, and does no I/O. Call it
// only when the name's newest revision is saved: its file then stands in for that memory.
func (s *Store) Forget(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.revisions, name)
	if file := s.path(name); len(s.named[file]) == 0 {
		delete(s.named, file)
	}
}

// Digests returns the versions that must stay stored: those that a record on the
// disk names or is about to, and all that a damaged one may have named.
func (s *Store) Digests() ([]string, error) {
	if digests, ok := s.namedDigests(); ok {
		return digests, nil
	}
	_, problems := s.List()
	if digests, ok := s.namedDigests(); ok {
		return digests, nil
	}
	return nil, fmt.Errorf("the records cannot be read: %w", errors.Join(problems...))
}

func (s *Store) namedDigests() (digests []string, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Concat(slices.Collect(maps.Values(s.named))...), s.named != nil
}

func (s *Store) updateNamed(file string, change func(old []string) []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.named != nil {
		s.named[file] = change(s.named[file])
	}
}

func (s *Store) revisionsOf(name string) *revisions {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.revisions[name] == nil {
		s.revisions[name] = &revisions{}
	}
	return s.revisions[name]
}

// savedRevision waits for a save of the name that is under way. It is 0 if none is remembered.
func (s *Store) savedRevision(name string) uint64 {
	s.mu.Lock()
	revisions := s.revisions[name]
	s.mu.Unlock()
	if revisions == nil {
		return 0
	}
	revisions.Lock()
	defer revisions.Unlock()
	return revisions.saved
}

// read returns an empty record with any error.
func (s *Store) read(file string) (Record, error) {
	var record Record
	if err := disk.ReadJSON(file, &record); err != nil {
		return Record{}, err
	}
	if s.path(record.Name) != file {
		return Record{}, fmt.Errorf("it is for the name %q", record.Name)
	}
	for _, digest := range record.digests() {
		if err := statedir.CheckDigest(digest); err != nil {
			return Record{}, err
		}
	}
	for _, state := range record.states() {
		state.dir = statesDir(file)
	}
	return record, nil
}

func (s *Store) path(name string) string {
	return s.dir.Path(statedir.Records, statedir.FileName(name)+".json")
}
